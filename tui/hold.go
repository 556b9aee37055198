package tui

import (
	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A hold is where the brain stands still. It is zero if it does not.
type hold struct {
	payload.Hold
	// seq is that of its event, and in that of the innermost span that is open there.
	seq, in int64
}

func (h hold) exists() bool { return h.Why != "" }

// isOrWillBeHeld stays true from one step to the next.
func (f facts) isOrWillBeHeld() bool { return f.hold.exists() || f.breakpoints.Pausing }

// updateHolding reads an event only when it is another than before. Neither a hold nor a breakpoint outlives its process.
func (o *traceOwner) updateHolding(status flame.Status) {
	f := &o.known.facts
	if !f.live() {
		f.hold = hold{}
		f.breakpoints = payload.Breakpoints{}
		return
	}
	now, before := inside.Of(status), inside.Of(f.status)
	if now.Hold != before.Hold {
		e, _ := o.trace.Event(now.Hold) // without one, it is not held
		f.hold = hold{Hold: payload.HoldOf(e), seq: e.Seq, in: e.Ref}
	}
	if now.Breakpoints != before.Breakpoints {
		e, _ := o.trace.Event(now.Breakpoints)
		f.breakpoints = payload.BreakpointsOf(e)
	}
}

// heldAt returns the span that the brain is held after, or else in. Between a continuous brain's
// ticks it returns nothing, since the latest tick says more than a wake that may be a day long.
func (s source) heldAt() flame.Span {
	if !s.hold.exists() {
		return nothing
	}
	span := s.span(s.hold.in)
	if s.hold.After != nil {
		span = or(s.span(*s.hold.After), span)
	}
	if span.Kind == event.Wake && s.continuous() {
		return nothing
	}
	return span
}

// placeAndReason words a hold so that it can follow "held".
func placeAndReason(h payload.Hold) string {
	const widestName = 24
	name, _ := fit(h.Name, widestName)
	switch h.Why {
	case payload.InCode:
		return "at a breakpoint in the code"
	case payload.AtFailure, payload.AtSlowTick:
		return "after " + name + " · " + h.Why
	default:
		return "before " + name + " · " + h.Why
	}
}
