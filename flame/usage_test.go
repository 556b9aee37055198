package flame_test

import (
	"fmt"
	"testing"

	"github.com/brainflame/brainflame/flame"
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
		if e.IsEnd() {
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

func TestUsageIsThatOfTheEvents(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		var events []event.Event
		wakes := map[int]struct{}{flame.AllWakes: {}}
		_, trace := Open(t, Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
			for e, err := range Random(seed, 40_000) { // which has two nodes of sixteen blocks
				e = asModelCall(e)
				events = append(events, e)
				wakes[e.Wake] = struct{}{}
				if !yield(e, err) {
					return
				}
			}
		}))
		Equal(t, len(trace.Usage(flame.AllWakes)), 3)
		for wake := range wakes {
			Equal(t, trace.Usage(wake), usageOf(events, wake))
		}
		for seq := int64(1020); seq < 40_000; seq += 3073 {
			trace.Rewind(seq)
			Equal(t, trace.Usage(flame.AllWakes), usageOf(events[:seq+1], flame.AllWakes))
		}
		Check(t, trace.Err())
	}
}
