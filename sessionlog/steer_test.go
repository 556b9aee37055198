package sessionlog_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestLongMessagesFromSeveralViewersCrossWhole(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{})
	defer log.Close()
	sent := map[steer.Command]int{}
	var senders sync.WaitGroup
	for _, command := range []steer.Command{
		steer.Send{Text: strings.Repeat("猫\n", 100_000)}, steer.Send{Text: strings.Repeat("pause\n", 50_000)}, steer.Pause{}, steer.Resume{},
		steer.Step{}, steer.Step{ToTick: true}, steer.Break{What: "GET a\nb", On: true}, steer.Break{What: "think"},
	} {
		sent[command]++
		viewer, _ := Open(t, log.Path())
		senders.Go(func() { Check(t, inside.Of(viewer).Do(command)) })
	}
	senders.Wait()
	if t.Failed() {
		return // what was not sent would be awaited for ever
	}
	for range len(sent) {
		Equal(t, sent[<-log.Journal().Commands()], 1)
	}
	viewer, _ := Open(t, log.Path())
	Holds(t, inside.Of(viewer).Do(steer.Send{Text: strings.Repeat("x", 1<<20)}), "may have 524 kB")
}

func TestMessagesThatNoBrainTakesWaitForTheNextLoad(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{})
	defer log.Close()
	viewer, _ := Open(t, log.Path())
	for range 20 {
		Check(t, inside.Of(viewer).Do(steer.Send{Text: "hello"}))
	}
	Eventually(t, "every message", func() bool { return len(log.Journal().Commands())+log.Journal().Mailbox().Len() == 20 })
}
