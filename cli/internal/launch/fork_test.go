package launch_test

import (
	"context"
	"errors"
	"testing"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
)

func awaitLines(t *testing.T, path, prefix string, n int) (record Record) {
	Eventually(t, prefix, func() bool {
		record = Read(t, path)
		return len(record.Find(prefix)) >= n
	})
	return record
}

func TestAForkForTheUIHasTheOptionsButNotTheFeed(t *testing.T) {
	feed := make(chan string, 2)
	feed <- "one"
	l := &launch.Launcher{
		Dir: t.TempDir(), Brains: []runtime.Brain{Once(func(context.Context) error { return nil })},
		Options: runtime.Options{Feed: feed, Model: "small"},
	}
	defer l.Close()
	old, err := l.Prepare("test", "")
	Check(t, err)
	old.Start()
	awaitLines(t, old.Path(), "run:complete", 1)
	Check(t, old.Unload())
	feed <- "for the old one"

	fork, messages, err := l.Fork(old.Path(), 1)
	Check(t, err)
	Equal(t, messages, []string{"one"})
	fork.Start()
	awaitLines(t, fork.Path(), "load:complete", 2)
	Check(t, fork.Do(steer.Send{Text: "edited"}))
	record := awaitLines(t, fork.Path(), "run:complete", 1)
	Equal(t, record.Lines("stimulus"), []string{"stimulus:text edited"})
	Equal(t, payload.LoadOf(record.Find("load:start")[1]).Options.Model, "small")

	l.BadSetting = errors.New("no such protocol")
	_, _, err = l.Fork(old.Path(), 1)
	Holds(t, err, "no such protocol")
}
