package sessionlog_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	goruntime "runtime"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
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

func TestEntriesNeedNoRoomThatOnlySQLiteCanGive(t *testing.T) {
	t.Parallel()
	const entries = 12 // more than the spool has room for at first
	large := strings.Repeat("x", 3<<20)
	said := make(chan error)
	rig := Start(t, Once(func(ctx context.Context) error {
		var err error
		for range entries {
			err = errors.Join(err, runtime.Say(ctx, large))
		}
		said <- err
		return nil
	}), plainOptions)
	rig.Await("load:complete", 1)
	path := rig.Log.Path()
	release := holdLock(t, path)
	Check(t, rig.Send(t.Context(), "go"))
	Check(t, <-said)
	killed, _ := asIfKilled(t, path)
	Equal(t, countOf(killed, event.Output), entries)

	release()
	Eventually(t, "a spool of the usual size", func() bool {
		stat, err := os.Stat(path + "-spool")
		return err == nil && stat.Size() == spoolHeader+32<<20
	})
	Equal(t, countOf(rig.Stop(), event.Output), entries)
}

func countOf(record Record, typ string) (n int) {
	for _, e := range record.Events {
		if e.Type == typ {
			n++
		}
	}
	return n
}

func TestAnEntryDoesNotWaitForALockToGo(t *testing.T) {
	t.Parallel()
	refusals := make(chan error, 10_000)
	rig := StartOn(t, create(t, sessionlog.SmallRing), Once(func(ctx context.Context) error {
		// At a second each, the test would give up first.
		for len(refusals) < cap(refusals) && ctx.Err() == nil {
			if err := runtime.Say(ctx, strings.Repeat("x", 1000)); err != nil {
				refusals <- err
			}
		}
		return nil
	}), plainOptions)
	rig.Await("load:complete", 1)
	defer holdLock(t, rig.Log.Path())()
	Check(t, rig.Send(t.Context(), "go"))
	Eventually(t, "every refusal", func() bool { return len(refusals) == cap(refusals) })
	Holds(t, <-refusals, "no room", "lock")
}

// isCommitting reports whether any drain of this process is inside a transaction, or waiting to begin one.
func isCommitting() bool {
	stacks := make([]byte, 1<<20)
	return bytes.Contains(stacks[:goruntime.Stack(stacks, true)], []byte("sessionlog.(*conn).transact"))
}

// It is not parallel, so that the only drain is its own.
func TestTheBrainsMutexIsFreeWhileTheDrainWaitsForSQLite(t *testing.T) {
	rig := startEcho(t)
	defer holdLock(t, rig.Log.Path())()
	rig.Host.Log("something to commit", false)
	mutex := rig.Log.Journal().Mutex()
	Eventually(t, "the mutex free during a transaction", func() bool {
		if !mutex.TryLock() {
			return false
		}
		defer mutex.Unlock()
		return isCommitting()
	})
}
