package kernel

import (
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
	ns := l.Log.Now()
	// To the script, a wake or a tick that has yet to call it has not begun.
	for s := l.recorded.newest; s != nil && s.record.Ns > l.calledNs; s = s.older {
		if s.record.Kind == event.Wake || s.record.Kind == event.Tick {
			ns = s.record.Ns - 1
		}
	}
	if len(l.tape.Timers) < maxTaped {
		l.tape.Timers = append(l.tape.Timers, [2]int64{delayMs, ns})
	}
}

// NoteCall says that the script begins a hook or its loop.
func (l *Load) NoteCall() {
	l.lockInTurn()
	defer l.Mutex.Unlock()
	l.calledNs = l.Log.Now()
}

func (s *Span) takesTape() bool { return s.parent == nil || s.record.Kind == event.Tick }

// withTape empties the tape into the payload of an end. l.Mutex is held.
func (l *Load) withTape(extra []byte) []byte {
	taped, _ := marshalExactly(l.tape.Tape) // it has only whole numbers
	l.tape = tape{}
	return withFirstField(taped[:len(taped)-1], extra)
}
