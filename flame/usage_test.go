package flame_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// asModelCall turns the events of systems into those of model calls, with every kind of end.
func asModelCall(e event.Event) event.Event {
	kind, outcome := e.Span()
	if kind != event.System {
		return e
	}
	e.Type = event.Engine.Type(outcome)
	switch {
	case outcome == event.Running:
		e.Extra = fmt.Appendf(nil, `{"model":"model-%s"}`, e.System)
	case e.Seq%3 == 0:
		e.Extra = fmt.Appendf(nil, `{"tokens":{"input":%d,"output":7,"cached":2,"reasoning":1}}`, e.Seq)
	case e.Seq%3 == 1:
		e.Extra = fmt.Appendf(nil, `{"costUsd":0.000%d,"tokens":{"input":5,"output":%d}}`, e.Seq, e.Seq)
	}
	e.System = ""
	return e
}

// usageOf works it out with no fold and no rollups.
func usageOf(events []event.Event, wake int) usage.ByModel {
	ends := map[int64][]byte{}
	for _, e := range events {
		if e.IsEnd() && (wake == flame.AllWakes || e.Wake == wake) {
			ends[e.Ref] = e.Extra
		}
	}
	used := usage.ByModel{}
	for _, e := range events {
		if e.Type == event.Engine.Type(event.Running) && (wake == flame.AllWakes || e.Wake == wake) {
			used.Add(usage.ModelOf(e.Extra), usage.OfCall(ends[e.Seq]))
		}
	}
	return used
}

// randomCalls makes a session that has two nodes of sixteen blocks. Only the systems that isCall picks become calls.
func randomCalls(t *testing.T, seed uint64, isCall func(start int64) bool) (events []event.Event, trace *flame.Trace) {
	_, trace = Open(t, Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		for e, err := range Random(seed, 40_000) {
			if e.IsEnd() && isCall(e.Ref) || !e.IsEnd() && isCall(e.Seq) {
				e = asModelCall(e)
			}
			events = append(events, e)
			if !yield(e, err) {
				return
			}
		}
	}))
	return events, trace
}

func everySystem(int64) bool { return true }

func TestUsageByWakeAndByPathAddUpToTheWhole(t *testing.T) {
	t.Parallel()
	events, trace := randomCalls(t, 4, everySystem)
	byWake := inside.Of(trace).UsageByWake()
	for wake := range events[len(events)-1].Wake + 1 {
		want := usageOf(events, wake)
		Equal(t, len(byWake[wake]), len(want))
		for model, tally := range want {
			Equal(t, byWake[wake][model], tally)
		}
	}
	totals, _ := trace.Totals(flame.AllWakes)
	byPath := inside.Of(trace).UsageOf(totals, flame.AllWakes)
	for _, total := range totals {
		calls := usage.Prices(nil).Apply(byPath[total]).Calls
		Equal(t, calls > 0, total.Kind == event.Engine)
		Equal(t, calls == 0 || calls == total.Count, true)
	}
}

func TestCallsAreFoundAndCountedByTheirStarts(t *testing.T) {
	t.Parallel()
	rarely := func(start int64) bool { return start%997 < 3 }
	for seed, isCall := range []func(int64) bool{everySystem, rarely} {
		events, trace := randomCalls(t, uint64(seed), isCall)
		var starts []int64
		for _, e := range events {
			if e.Type == event.Engine.Type(event.Running) {
				starts = append(starts, e.Seq)
			}
		}
		nth := func(i int) int64 {
			if i < 0 || i >= len(starts) {
				return 0
			}
			return starts[i]
		}
		for seq := int64(0); seq < 40_000; seq += 101 {
			before, _ := slices.BinarySearch(starts, seq)
			after, _ := slices.BinarySearch(starts, seq+1)
			previous, _ := inside.Of(trace).NextCall(seq, true)
			next, _ := inside.Of(trace).NextCall(seq, false)
			Equal(t, []int64{inside.Of(trace).CallsBefore(seq), previous.Seq, next.Seq}, []int64{int64(before), nth(before - 1), nth(after)})
		}
	}
}

func TestWakesAndTicksAreFoundByTheirNumbers(t *testing.T) {
	t.Parallel()
	_, trace := Open(t, Store(t, t.TempDir(), Ticks{Count: 900, PerWake: 400}.Events))
	wake, found := inside.Of(trace).Numbered(trace.Root(), 2)
	Equal(t, []any{found, wake.Title()}, []any{true, "wake 2"})
	for _, number := range []int{0, 1, 2, 399, 400, 401} {
		tick, found := inside.Of(trace).Numbered(wake, number)
		Equal(t, found, number >= 1 && number <= 400)
		Equal(t, !found || tick.Wake == 2 && tick.Tick == number, true)
	}
	_, found = inside.Of(trace).Numbered(trace.Root(), 4)
	Equal(t, found, false)
}

func TestUsageIsThatOfTheEvents(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		events, trace := randomCalls(t, seed, everySystem)
		wakes := map[int]struct{}{flame.AllWakes: {}}
		for _, e := range events {
			wakes[e.Wake] = struct{}{}
		}
		Equal(t, len(inside.Of(trace).Usage(flame.AllWakes)), 3)
		for wake := range wakes {
			Equal(t, inside.Of(trace).Usage(wake), usageOf(events, wake))
		}
		for seq := int64(1020); seq < 40_000; seq += 3073 {
			trace.Rewind(seq)
			Equal(t, inside.Of(trace).Usage(flame.AllWakes), usageOf(events[:seq+1], flame.AllWakes))
		}
		Check(t, trace.Err())
	}
}
