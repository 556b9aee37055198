package sessionlog_test

import (
	"context"
	goruntime "runtime"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
)

func bytesAllocatedBy(work func()) uint64 {
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	work()
	goruntime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// The printer of a headless run asks after each output, under the brain's mutex.
func TestAskingForNewEntriesDoesNotGoThroughThoseThatWait(t *testing.T) {
	const waiting, looks = 20_000, 100
	cost := make(chan uint64)
	rig := Start(t, Once(func(ctx context.Context) error {
		for range waiting {
			Check(t, runtime.Say(ctx, "word"))
		}
		all, err := runtime.Entries(ctx, event.None)
		cost <- bytesAllocatedBy(func() {
			for range looks {
				latest, _ := runtime.Entries(ctx, all[len(all)-2].Seq)
				Equal(t, len(latest), 1)
			}
		})
		return err
	}), plainOptions)
	rig.Await("load:complete", 1)
	release := holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "go"))
	if each := <-cost / looks; each > 10*waiting {
		t.Errorf("with %d entries waiting, a look at the latest allocates %d bytes", waiting, each)
	}
	release()
}
