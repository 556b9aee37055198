package sessionlog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestAGatedReleasedSessionShowsWhatThatReleaseDid(t *testing.T) {
	t.Parallel()
	want := storedViews(t, gatedViews)
	path := copyOf(t, gatedSession)
	got := visitTo(t, path)
	Equal(t, got.views, want)
	Equal(t, got.loss, "")
	checkMended(t, path, want)

	execute(t, path, "UPDATE session SET index_version = 0")
	Equal(t, visitTo(t, path).views, want)

	execute(t, path, damages["deleted"])
	got = visitTo(t, path)
	Equal(t, got.Totals, want.Totals)
	Equal(t, got.loss, "")
}

func TestTotalsThatAreGoneAreSaidToBeAndTheFileIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"all":           damages["deleted"],
		"the table":     damages["dropped"],
		"the names":     fmt.Sprintf("DELETE FROM rollups WHERE key >> 58 = %d", index.Paths),
		"of one block":  fmt.Sprintf("DELETE FROM rollups WHERE key = %d", index.Totals.Key(0, 1)),
		"one head":      fmt.Sprintf("DELETE FROM rollups WHERE key = %d", index.Head.Key(0, 1)),
		"wakes' covers": fmt.Sprintf("DELETE FROM rollups WHERE key >> 58 = %d", index.Seed),
	} {
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, gatedSession)
			execute(t, path, statement)
			before := read(t, path)
			Holds(t, visitTo(t, path).loss, "--keep", "lost")
			checkUntouched(t, path, before)
		})
	}
}

// gatedRun has wakes that end in thinned blocks, names that only removed ticks had, and
// blocks that are whole between those that are not.
func gatedRun(t *testing.T, log *sessionlog.Writer) *Rig {
	return StartOn(t, log, ticking(500, func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Text() == "talk" {
			return runtime.Say(ctx, "this tick stays")
		}
		return runtime.RunSystem(ctx, fmt.Sprint(tick.Text(), tick.Number/100), nothing)
	}), plainOptions)
}

func TestAGatedSessionNeedsNothingOfItsRollups(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{Keep: 5})
	rig := gatedRun(t, log)
	for _, message := range []string{"a", "b", "talk", "c", "d", "e", "f"} {
		rig.Converse(message)
	}
	Check(t, errors.Join(log.Close(), rig.Reader.Close()))
	want := visitTo(t, log.Path())
	Equal(t, want.rebuilds, 0)
	Equal(t, numberIn(t, log.Path(), "SELECT count(*) FROM thinned JOIN rollups USING (key)"), 0)

	for _, name := range []string{"deleted", "dropped", "garbled"} {
		path := copyOf(t, log.Path())
		execute(t, path, damages[name])
		got := visitTo(t, path)
		Equal(t, got.Totals, want.Totals)
		Equal(t, got.loss, "")
		checkMended(t, path, got.views)
	}

	path := copyOf(t, log.Path())
	execute(t, path, "UPDATE session SET index_version = 0")
	Equal(t, visitTo(t, path).views, want.views)

	execute(t, path, "UPDATE session SET index_version = 99")
	before := read(t, path)
	Equal(t, visitTo(t, path).views, want.views)
	checkUntouched(t, path, before)

	execute(t, log.Path(), "DELETE FROM thinned WHERE key = ?", index.Totals.Key(0, 1))
	Holds(t, visitTo(t, log.Path()).loss, "lost")
}

func ticksIn(t *testing.T, path string) int64 {
	_, trace := Open(t, path)
	return trace.Of(event.Tick).Count
}

func TestAResumeRebuildsFirstAndThenGates(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, string){
		"released": func(*testing.T, string) {},
		"with damage that opening does not meet": func(t *testing.T, path string) {
			visitTo(t, path)
			execute(t, path, "UPDATE rollups SET data = x'00' WHERE key = ?", index.World.Key(0, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := ticksIn(t, copyOf(t, gatedSession))
			path := copyOf(t, gatedSession)
			prepare(t, path)
			log, err := sessionlog.Resume(t.TempDir(), path, sessionlog.Options{Keep: 5})
			Check(t, err)
			rig := gatedRun(t, log)
			for range 5 { // which is enough to merge the first blocks
				rig.Converse("go")
			}
			Check(t, log.Close())
			Equal(t, visitTo(t, path).rebuilds, 0)
			Equal(t, ticksIn(t, path), before+2500)
			if left := len(Read(t, path).Find("tick:complete")); left > 500 {
				t.Errorf("%d ticks are left", left)
			}
		})
	}
}

func TestASessionWhoseTotalsAreGoneCanBeResumed(t *testing.T) {
	t.Parallel()
	path := copyOf(t, gatedSession)
	execute(t, path, damages["deleted"])
	before := ticksIn(t, path)
	log, err := sessionlog.Resume(t.TempDir(), path, sessionlog.Options{Keep: 5})
	Check(t, err)
	gatedRun(t, log).Converse("go")
	Check(t, log.Close())
	Equal(t, ticksIn(t, path), before+500)
}

func TestALiveSessionGoesOnWhenItsIndexIsDamaged(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"deleted", "dropped", "garbled"} {
		for _, keep := range []int{0, 5} {
			t.Run(fmt.Sprint(name, " keeping ", keep), func(t *testing.T) {
				log := create(t, sessionlog.Options{Keep: keep})
				rig := gatedRun(t, log)
				rig.Converse("a")
				early, err := rig.Reader.Trace()
				Check(t, err)
				execute(t, log.Path(), damages[name])
				late := watch(t, log.Path())
				lateTrace := late.trace(t)
				for wakes := int64(2); wakes <= 7; wakes++ {
					rig.Converse("b")
					early.Refresh()
					lateTrace.Refresh()
					Equal(t, early.Of(event.Tick).Count, 500*wakes)
					Equal(t, lateTrace.Of(event.Tick).Count, 500*wakes)
				}
				Equal(t, late.rebuilds, 1)
				Check(t, log.Close())
				lateTrace.Refresh()
				seenLive := viewsOf(t, lateTrace)
				Check(t, errors.Join(rig.Reader.Close(), late.Close()))
				after := visitTo(t, log.Path())
				Equal(t, after.Totals, seenLive.Totals)
				Equal(t, after.loss, "")
				checkMended(t, log.Path(), after.views)
			})
		}
	}
}

func TestAPrivateIndexKeepsUpWithALiveGate(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Gate(5, time.Nanosecond))
	rig := gatedRun(t, log)
	rig.Converse("talk")
	// The writer never reads this again, so it goes on gating.
	execute(t, log.Path(), "DELETE FROM rollups WHERE key = ?", index.Outline.Key(0, 0))
	reader := watch(t, log.Path())
	trace := reader.trace(t)
	for _, message := range []string{"a", "b", "talk", "c"} {
		rig.Converse(message)
		trace.Refresh()
	}
	Check(t, log.Close())
	trace.Refresh()
	info, err := reader.Info()
	Check(t, err)
	Equal(t, info.Loss, "")
	Equal(t, reader.rebuilds, 1)
	if trace.Extent().Gated < 40_000 {
		t.Errorf("the gate stopped at event %d", trace.Extent().Gated)
	}
	Equal(t, trace.Of(event.Tick).Count, 2500)
	Equal(t, viewsOf(t, trace).Totals, visitTo(t, log.Path()).Totals)
}

func TestARecoveryGoesOnWithoutADamagedIndex(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{})
	rig := gatedRun(t, log)
	rig.Converse("a")
	execute(t, log.Path(), damages["garbled"]+"; PRAGMA wal_checkpoint(FULL)")
	release := holdLock(t, log.Path())
	rig.Host.Log("the last word", false)
	Check(t, log.Close())
	release()
	if _, err := os.Stat(log.Path() + "-spool"); err != nil {
		t.Fatal("there is nothing to recover:", err)
	}
	if !slices.ContainsFunc(Read(t, log.Path()).Events, func(e event.Event) bool { return e.Type == event.LogInfo }) {
		t.Error("the last event was not recovered")
	}
	Equal(t, ticksIn(t, log.Path()), 500)
}
