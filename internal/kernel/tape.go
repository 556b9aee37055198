package kernel

import (
	"context"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxTaped bounds each list of a tape, which keeps it well inside a payload's limit.
const maxTaped = 10_000

// A tape gathers what a script has had of time, until the next end of a tick or of a root
// span takes it. The load's mutex guards it.
type tape struct {
	payload.Tape
	isUsed bool
	// isCallLate means that the script has had a timer or a result while a tick was on its way to it.
	isCallLate bool
}

// Date is the time that a script is told.
func (l *Load) Date() time.Time {
	now := time.Now()
	if l.Rerun != nil {
		now = l.Rerun.Date()
	}
	ms := now.UnixMilli()
	l.lockInTurn()
	defer l.Mutex.Unlock()
	l.tape.isUsed = true
	dates := l.tape.Dates
	switch {
	case len(dates) > 0 && dates[len(dates)-1][0] == ms:
		dates[len(dates)-1][1]++
	case len(dates) < maxTaped:
		l.tape.Dates = append(dates, [2]int64{ms, 1})
	}
	return now
}

// NoteTimer records that one of a script's timers fires.
func (l *Load) NoteTimer(delayMs int64) {
	l.lockInTurn()
	defer l.Mutex.Unlock()
	l.tape.isUsed = true
	if len(l.tape.Timers) < maxTaped {
		l.tape.Timers = append(l.tape.Timers, [2]int64{delayMs, l.scriptNs()})
	}
}

// isTaped reports whether the end's own time is not enough, since it does not tell which ticks and
// timers the script had seen by then. Capsule runs are given together, whenever each has ended.
func (e *Effect) isTaped() bool {
	return e.record.Kind != event.Capsule && e.outer.Value(begunKey{}) != nil
}

// NoteResult records that a script is given the effect's result, and reports whether it has one yet.
func (e *Effect) NoteResult() bool {
	if !e.isTaped() {
		return true
	}
	l := e.Load()
	l.lockInTurn()
	hasEnded := e.ended
	if hasEnded && len(l.tape.Results) < maxTaped {
		l.tape.isUsed = true
		l.tape.Results = append(l.tape.Results, [2]int64{e.record.Seq, l.scriptNs()})
	}
	l.Mutex.Unlock()
	if hasEnded && e.playback != nil {
		l.Rerun.Done(e.playback.untold)
	}
	return hasEnded
}

// scriptNs is the time by the script's order, in which a wake or a tick that has yet to call it has not
// begun. A continuous brain's tick is taped instead, since whole effects may come before its call. l.Mutex is held.
func (l *Load) scriptNs() int64 {
	ns := l.Log.Now()
	for s := range l.recorded.newestFirst {
		if s.record.Ns <= l.calledNs {
			break
		}
		if s.record.Kind == event.Tick && l.Continuous {
			l.tape.isCallLate = true
			break
		}
		if s.record.Kind == event.Wake || s.record.Kind == event.Tick {
			ns = s.record.Ns - 1
		}
	}
	return ns
}

// AwaitCall comes before the script is asked to run a hook or its loop. In a rerun, it waits for the turn of that.
func (l *Load) AwaitCall(ctx context.Context) {
	if l.Rerun != nil {
		l.Rerun.AwaitCall(ctx)
	}
}

// NoteCall says that the script begins a hook or its loop.
func (l *Load) NoteCall() {
	if l.Rerun != nil {
		l.Rerun.Left()
	}
	l.lockInTurn()
	defer l.Mutex.Unlock()
	l.calledNs = l.Log.Now()
	if l.tape.isCallLate {
		l.tape.isCallLate = false
		l.tape.CalledNs = l.calledNs
	}
}

func (s *Span) takesTape() bool { return s.parent == nil || s.record.Kind == event.Tick }

// withTape empties the tape into the payload of an end. l.Mutex is held.
func (l *Load) withTape(extra []byte) []byte {
	taped, _ := marshalExactly(l.tape.Tape) // it has only whole numbers
	l.tape = tape{}
	return withFirstField(taped[:len(taped)-1], extra)
}
