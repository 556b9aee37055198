package rerun

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

type stepKind uint8

const (
	// The brain's acts. A call is the entry before a tool's or a capsule's request, which is what is judged.
	request stepKind = iota
	read
	output
	call

	// An answer is a part of an effect's result: its beginning, an entry in it, or its end.
	answer
	// A cancel is the end of an effect that the brain gave up.
	cancel
	timer
	// A lateCall is a tick reaching a script that has had a timer or a result since the tick's start.
	lateCall
	// A delivery is an entry that the brain does not write, which is as a rule a message.
	delivery
	abort
	unload

	// The gates are where the host waits.
	wakeStart
	tickStart
	rootEnd
)

func (k stepKind) isAct() bool  { return k <= call }
func (k stepKind) isGate() bool { return k >= wakeStart }

// A Place is where in a brain's run something happens.
type Place struct {
	Wake, Tick    int
	Phase, System string
}

// A step is one thing that happened, in the order that a rerun keeps.
type step struct {
	kind  stepKind
	index int
	ns    int64
	place Place
	// event is nil for a tick, a timer, a beginning and a step that the record only implies.
	event *event.Event
	// effect is that of a request, an answer or a cancel.
	effect *Effect
	// lateCall is that of a tick, if it has one.
	lateCall *step
	// count is a timer's delay in milliseconds, or how many starts and ends of spans came before an abort.
	count int64

	// ownTime is how long the brain may have worked for it, and sinceWake how far into its wake it came.
	ownTime, sinceWake time.Duration
	// isRacing means that the brain may still be busy with the step before. In an act or
	// an abort, it means that the brain had concurrent effects.
	isRacing bool

	// The rest is guarded by the run's mutex.
	// isPiece means that it is an output with more of its message to come.
	isPiece                      bool
	isClaimed, isGranted, isDone bool
	// turn is made by the first to wait, and closed when the step is granted.
	turn chan struct{}
	// written is the entry as the brain is shown it.
	written *event.Event
}

func (s *step) isEntry() bool { return s.event != nil && s.event.IsEntry() }

// An Effect is one as it was recorded.
type Effect struct {
	Start event.Event
	// End has no type if the process died first.
	End event.Event
	// Inner is what happened inside it.
	Inner []event.Event

	request, beginning, end *step
	// entries are the steps of those in Inner, by seq.
	entries map[int64]*step
}

// Outcome counts an effect with no end as interrupted.
func (e *Effect) Outcome() event.Outcome {
	_, outcome := e.End.Span()
	if outcome == event.Running {
		return event.Interrupted
	}
	return outcome
}

// WasCancelled reports whether the brain itself gave it up.
func (e *Effect) WasCancelled() bool { return e.end != nil && e.end.kind == cancel }

// Result returns the entry that answered a tool's call or a capsule's code, if there is one.
func (e *Effect) Result() (result payload.Result, found bool) {
	for _, inner := range slices.Backward(e.Inner) {
		if inner.Type == event.ActionResult {
			err := json.Unmarshal(inner.Extra, &result)
			return result, err == nil && result.OK == (result.Error == nil)
		}
	}
	return result, false
}
