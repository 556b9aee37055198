package sessionlog_test

import (
	"context"
	"errors"
	"iter"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// listedFailures checks that they are the same with the index and without.
func listedFailures(t *testing.T, path string) int64 {
	t.Helper()
	indexed, err := folders.StatPriced(path, nil)
	Check(t, errors.Join(err, indexed.UsageErr))
	path = copyOf(t, path)
	execute(t, path, "UPDATE session SET index_version = 1")
	unindexed, err := folders.StatPriced(path, nil)
	Check(t, errors.Join(err, unindexed.UsageErr))
	Equal(t, unindexed.Failures, indexed.Failures)
	return indexed.Failures
}

func TestTheListCountsAFailureWhereItArose(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		events iter.Seq2[event.Event, error]
		want   int64
	}{
		"none":                 {Support{Turns: 3}.Events, 0},
		"a tool, caught":       {Support{Turns: 3, Broken: 2}.Events, 1},
		"through four spans":   {Agent, 1},
		"interrupted":          {Ticks{Count: 500, PerWake: 500, Interrupted: 400}.Events, 0},
		"early in a long one":  {Ticks{Count: 500, PerWake: 500, Failed: 4}.Events, 1},
		"past the index's end": {Ticks{Count: 500, PerWake: 500, Failed: 500}.Events, 1},
		"denied":               {typed(`kernel:tool:start {}`, `kernel:tool:complete {"error":{"kind":"denied"}}`, `cognet:mine:failed {}`), 0},
	} {
		t.Run(name, func(t *testing.T) { Equal(t, listedFailures(t, Store(t, t.TempDir(), c.events)), c.want) })
	}
}

func TestTheListCountsTheFailuresThatTheTraceDoes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		path := Store(t, t.TempDir(), Random(seed, 900*int64(seed+1)))
		_, trace := Open(t, path)
		Equal(t, listedFailures(t, path), trace.Counts().Failures)
	}
}

func TestTheListCountsFailuresUnderTheGate(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{Keep: 5})
	rig := StartOn(t, log, ticking(5000, func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Number%1000 == 1 {
			_ = runtime.RunPhase(ctx, "caught", func(context.Context) error { return errors.New("no") })
		}
		return nil
	}), plainOptions)
	rig.Converse("go")
	Check(t, errors.Join(log.Close(), rig.Reader.Close()))
	Equal(t, numberIn(t, log.Path(), "SELECT gated_seq > 0 FROM session"), 1)
	Equal(t, listedFailures(t, log.Path()), 5)
}

func BenchmarkListPriced(b *testing.B) {
	dir := manySessions(b, Support{Turns: 20, Broken: 3}.Events)
	b.Run("baseline-list", func(b *testing.B) {
		for b.Loop() {
			_, _, err := sessionlog.List(dir)
			Check(b, err)
		}
	})
	b.Run("usage-and-failures", func(b *testing.B) {
		for b.Loop() {
			_, _, err := folders.ListPriced(dir, nil)
			Check(b, err)
		}
	})
}
