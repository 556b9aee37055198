package sessionlog_test

import (
	"errors"
	"path/filepath"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestABrainContinuesFromGivenEvents(t *testing.T) {
	history := Run(t, ticking(3, quiet), plainOptions, "one", "two").Events
	log, err := folders.Continue(t.TempDir(), "test", inOrder(history), sessionlog.Options{})
	Check(t, err)
	record := StartOn(t, log, ticking(3, quiet), plainOptions, "three").Wait()

	sameEvents(t, "the continued session", record.Events[:len(history)], history)
	Equal(t, record.Find("run:start")[2].Wake, 3)
	info, err := sessionlog.Stat(record.Path)
	Check(t, err)
	Equal(t, info.Status, sessionlog.Closed)
	Equal(t, info.FirstMessage, "one")
}

func TestAHistoryThatBreaksOffLeavesNoSession(t *testing.T) {
	dir := t.TempDir()
	_, err := folders.Continue(dir, "test", func(yield func(event.Event, error) bool) {
		ManyWakes(3)(yield)
		yield(event.Event{}, errors.New("the file is cut short"))
	}, sessionlog.Options{})
	Holds(t, err, "cut short")
	Equal(t, namesIn(t, filepath.Join(dir, "sessions")), nil)
}
