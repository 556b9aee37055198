package flame_test

import (
	"math"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// blockEach makes a session in which each event outside a span is a block. They are a nanosecond apart.
func blockEach(t *testing.T, types ...string) *flame.Trace {
	s := &shelf{rollups: map[int64][]byte{}, gated: event.None}
	roller, err := flame.NewRoller(s, s.put)
	Check(t, err)
	for seq, typ := range types {
		e := event.Event{Label: event.Label{Type: typ}, Seq: int64(seq), Ns: int64(seq), Ref: event.None}
		s.events = append(s.events, e)
		e.Extra = heavy.Extra
		sealed, err := roller.Add(&e)
		Check(t, err)
		if sealed {
			s.blocks++
		}
	}
	trace, err := flame.NewTrace(s)
	Check(t, err)
	return trace
}

func TestAHoldAndTheBreakpointsAreKnownFromAnyLaterBlock(t *testing.T) {
	trace := blockEach(t,
		event.LogInfo, payload.BreakpointsType, payload.HoldType, event.LogInfo, payload.BreakpointsType,
		payload.ReleaseType, event.LogInfo, payload.HoldType, "cognet:load:start")
	const none = event.None
	for seq, want := range [][2]int64{{none, none}, {none, 1}, {2, 1}, {2, 1}, {2, 4}, {none, 4}, {none, 4}, {7, 4}, {none, none}} {
		trace.Rewind(int64(seq))
		status := trace.Status()
		Equal(t, [2]int64{inside.Of(status).Hold, inside.Of(status).Breakpoints}, want)
	}
	Check(t, trace.Err())
}

func TestNoTimePassesWhileABrainIsHeld(t *testing.T) {
	trace := blockEach(t, event.LogInfo, payload.HoldType, payload.ReleaseType)
	trace.Rewind(1)
	trace.SetNow(500)
	Equal(t, trace.End(), 1)
	trace.Rewind(math.MaxInt64)
	trace.SetNow(500)
	Equal(t, trace.End(), 500)
}
