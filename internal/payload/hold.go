package payload

import "github.com/brainflame/brainflame/runtime/event"

// The events of holding a brain. A load begins with no hold and no breakpoints.
const (
	// HoldType carries a [Hold]. The session's clock stands still from there to the next ReleaseType.
	HoldType    = "kernel:hold"
	ReleaseType = "kernel:release"
	// BreakpointsType carries [Breakpoints], whenever they change.
	BreakpointsType = "kernel:breakpoints"
)

// A Hold says where a brain stands still, and why. Its event lies in the innermost span that is open there.
type Hold struct {
	Why string `json:"why"`
	// Kind and Name are those of the span that it is held before or, for a failure or a slow
	// tick, after. A tick's name has its number. They are empty for [InCode].
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	// After is the seq of the start of the span that it is held after, if it is.
	After *int64 `json:"after,omitempty"`
}

// The reasons for a [Hold].
const (
	Paused       = "paused"
	Stepped      = "step"
	AtBreakpoint = "breakpoint"
	InCode       = "code"
	AtFailure    = "failure"
	AtSlowTick   = "slow"
)

// Breakpoints are where a brain will be held.
type Breakpoints struct {
	// On has each as --break takes it: a span's name, tick=N, failure or slow.
	On []string `json:"on"`
	// Pausing means that it will be held before its next span, or is stepping to its next tick.
	Pausing bool `json:"pausing,omitempty"`
}

// HoldOf reads an event of [HoldType].
func HoldOf(e event.Event) Hold { return read[Hold](e) }

// BreakpointsOf reads an event of [BreakpointsType].
func BreakpointsOf(e event.Event) Breakpoints { return read[Breakpoints](e) }
