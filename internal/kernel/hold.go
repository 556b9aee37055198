package kernel

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// A brain is held by blocking the goroutine that has come to the place, and then each other as
// it comes to a span. The session's clock stands still meanwhile, which keeps held time out of
// every total and time limit without any of them knowing of holds.

// A holder's mutex is taken before the load's.
type holder struct {
	// isActive spares a brain that nobody means to hold all the rest.
	isActive atomic.Bool
	held     atomic.Pointer[heldTime]

	mu          sync.Mutex
	breakpoints []string
	// pausing is why the next span, or with toTick the next tick, is to be held before.
	pausing string
	toTick  bool
	// stepsAhead counts the steps that were asked for before the last one had arrived.
	stepsAhead int
	// stops are where goroutines stand. The first is the one on record.
	stops []*stop
	// thrower is the span of the latest failure, and thrown its message.
	thrower *Span
	thrown  string
}

// A stop is a place that a goroutine has come to.
type stop struct {
	payload.Hold
	// in is the innermost span that is open there.
	in *Span
	// names are the breakpoints that apply to it. Its Why is set if it needs none.
	names    []string
	isTick   bool
	released chan struct{}
}

// heldTime is that of the holds that are over, and when the present one began, if there is one.
type heldTime struct {
	past  time.Duration
	since time.Time
}

// Now is the time for the brain's beats and timers. It stands still while the brain is held.
func (l *Load) Now() time.Time {
	held := l.holder.held.Load()
	switch {
	case held == nil:
		return time.Now()
	case held.since.IsZero():
		return time.Now().Add(-held.past)
	default:
		return held.since.Add(-held.past)
	}
}

// Until is how long to wait for a time of [Load.Now] before asking again. It is 0 once that has come.
func (l *Load) Until(due time.Time) time.Duration {
	const leastWhileHeld = 10 * time.Millisecond
	left := max(due.Sub(l.Now()), 0)
	held := l.holder.held.Load()
	if left > 0 && held != nil && !held.since.IsZero() {
		return max(left, leastWhileHeld)
	}
	return left
}

// hasScreen reports whether anyone could answer an approval, or let a brain go.
func (l *Load) hasScreen() bool { return l.Attended || l.Log.Audience().IsWatching() }

// standAt returns when the brain may go on from a place.
func (l *Load) standAt(at *stop) {
	if !l.join(at) {
		return
	}
	for {
		select {
		case <-at.released:
			return
		case <-time.After(steer.WatchingEvery):
		}
		if !l.hasScreen() {
			l.LetGo()
		}
	}
}

// join reports whether the goroutine has to wait.
func (l *Load) join(at *stop) bool {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	if at.in.stamp.Wake == 0 || at.in.isTooLate() || at.in.Aborted() || !l.hasScreen() {
		return false
	}
	isFirst := len(h.stops) == 0
	if isFirst && !h.takes(at) {
		return false
	}
	at.released = make(chan struct{})
	h.stops = append(h.stops, at)
	if isFirst {
		l.beginHold()
	}
	return true
}

// takes reports whether there is a reason to hold at a place, and uses up a step if that is all.
func (h *holder) takes(at *stop) bool {
	why := h.why(at)
	if why == payload.Stepped && h.stepsAhead > 0 {
		h.stepsAhead--
		return false
	}
	return why != ""
}

func (h *holder) why(at *stop) string {
	switch {
	case at.Why != "":
		return at.Why
	case slices.ContainsFunc(at.names, h.has):
		return payload.AtBreakpoint
	case h.toTick && !at.isTick:
		return ""
	default:
		return h.pausing
	}
}

func (h *holder) has(breakpoint string) bool { return slices.Contains(h.breakpoints, breakpoint) }

// The methods from here to recordBreakpoints need the holder's mutex held.

func (l *Load) beginHold() {
	h := &l.holder
	at := h.stops[0]
	shown := at.Hold
	shown.Why = h.why(at)
	l.setHeld(true)
	_ = at.in.Record(event.Label{Type: payload.HoldType}, shown, journal.Lifecycle) // only an unload refuses it
	l.setPausing("", false)
}

// endHold lets the first goroutine go, and those after it up to one that has a reason to stay.
func (l *Load) endHold(keeps func(*stop) bool) {
	h := &l.holder
	if len(h.stops) == 0 {
		return
	}
	l.setHeld(false)
	_ = l.Record(payload.ReleaseType, nil, journal.Lifecycle) // only an unload refuses it
	for {
		close(h.stops[0].released)
		h.stops = h.stops[1:]
		if len(h.stops) == 0 {
			l.noteActivity()
			return
		}
		if keeps(h.stops[0]) {
			l.beginHold()
			return
		}
	}
}

func (l *Load) setHeld(isHeld bool) {
	var next heldTime
	before := l.holder.held.Load()
	if before != nil {
		next.past = before.past
	}
	typ := event.ClockPause
	if isHeld {
		next.since = time.Now()
	} else {
		next.past += time.Since(before.since)
		typ = event.ClockResume
	}
	l.holder.held.Store(&next)
	l.Mutex.Lock()
	l.Log.SetClockStopped(isHeld)
	l.Mutex.Unlock()
	if l.Continuous {
		_ = l.Record(typ, nil, journal.Lifecycle) // only an unload refuses it
	}
}

func (l *Load) setPausing(why string, toTick bool) {
	h := &l.holder
	isNews := (why == "") != (h.pausing == "")
	h.pausing = why
	h.toTick = toTick
	h.stepsAhead = 0
	l.noteActivity()
	if isNews {
		l.recordBreakpoints()
	}
}

func (l *Load) noteActivity() {
	h := &l.holder
	h.isActive.Store(len(h.breakpoints) > 0 || h.pausing != "" || len(h.stops) > 0)
}

func (l *Load) recordBreakpoints() {
	h := &l.holder
	state := payload.Breakpoints{On: append([]string{}, h.breakpoints...), Pausing: h.pausing != ""}
	_ = l.Record(payload.BreakpointsType, state, journal.Lifecycle) // only an unload refuses it
}

// AdoptBreakpoints takes over those that were set before the load began.
func (l *Load) AdoptBreakpoints() {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	h.breakpoints = l.Log.Audience().Breakpoints()
	l.noteActivity()
	if h.isActive.Load() {
		l.recordBreakpoints()
	}
}

// SetBreakpoint sets or clears one.
func (l *Load) SetBreakpoint(what string, on bool) {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	l.Log.Audience().SetBreakpoint(what, on)
	h.breakpoints = l.Log.Audience().Breakpoints()
	l.noteActivity()
	l.recordBreakpoints()
}

// Pause holds the brain before its next span.
func (l *Load) Pause() {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.stops) == 0 {
		l.setPausing(payload.Paused, false)
	}
}

// Step lets a brain that is held run to its next span or tick.
func (l *Load) Step(toTick bool) {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case len(h.stops) > 0:
		l.setPausing(payload.Stepped, toTick)
		l.endHold(h.takes)
	case h.pausing == payload.Stepped && h.toTick == toTick:
		h.stepsAhead++
	}
}

// Continue lets the brain run to its next breakpoint.
func (l *Load) Continue() {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	l.setPausing("", false)
	l.endHold(h.takes)
}

// LetGo releases every goroutine that is held, and forgets a pause or a step that is under way.
func (l *Load) LetGo() {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	l.setPausing("", false)
	l.endHold(keepsNone)
}

// EndHolds releases what a wake that has ended has left held. A step goes on to the next wake.
func (l *Load) EndHolds() {
	h := &l.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	l.endHold(keepsNone)
}

func keepsNone(*stop) bool { return false }
