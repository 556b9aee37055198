package rerun

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Record is a session, read for one rerun.
type Record struct {
	// Inherited is the seq of the session's kernel:fork, or event.None. What comes before that is
	// the work of other code, and is taken as it stands.
	Inherited int64
	// Loads has at least one.
	Loads []*Load
	// Wakes, Requests and Outputs count what a rerun compares. Reads are among the requests.
	Wakes, Requests, Outputs int
	lastSeq                  int64
}

// A Load is one stay of the brain in memory.
type Load struct {
	payload.Load
	// IsCutShort means that the record stops before its unload has ended.
	IsCutShort bool

	steps   []*step
	dates   []dates
	startMs int64
	failed  bool
}

// dates are what a script read up to the end of one span.
type dates struct {
	until    Place
	readings [][2]int64
}

// EndOf gives the place of the end of a tick or a root span, such that later ends have later places.
func EndOf(kind event.Kind, wake, tick int) Place {
	switch kind {
	case event.Unload:
		return Place{Wake: math.MaxInt}
	case event.Wake:
		return Place{Wake: wake, Tick: math.MaxInt}
	default:
		return Place{Wake: wake, Tick: tick}
	}
}

// Read takes all of a session's events. It refuses a record that could not answer a brain, and says why.
func Read(events iter.Seq2[event.Event, error]) (*Record, error) {
	r := newReader(event.None)
	// A fault in what a fork has inherited does not matter, which only a later event can tell.
	var fault error
	for e, err := range events {
		switch {
		case err != nil:
			return nil, err
		case e.Type == payload.ForkType:
			r = newReader(e.Seq)
			fault = nil
		case fault == nil:
			fault = r.add(&e)
		}
	}
	if fault != nil {
		return nil, fault
	}
	r.closeLoad()
	if len(r.record.Loads) == 0 {
		return nil, errors.New("it holds no load of a brain")
	}
	for _, load := range r.record.Loads {
		r.record.count(load)
	}
	return r.record, nil
}

func (r *Record) count(load *Load) {
	for _, s := range load.steps {
		switch s.kind {
		case wakeStart:
			r.Wakes++
		case request, read:
			r.Requests++
		case output:
			r.Outputs++
		}
	}
}

// IsContinuous reports whether the brain ticked on a clock.
func (l *Load) IsContinuous() bool { return l.Mode == payload.Continuous }

// arrange puts the steps in order, and works out what the conductor needs to know of each.
func (l *Load) arrange() {
	slices.SortStableFunc(l.steps, func(a, b *step) int { return cmp.Compare(a.ns, b.ns) })
	var previous *step
	var wakeNs int64
	// Of the open effects, those that are unending last until an abort.
	var open, unending int
	// tick is that of the latest request.
	var tick int
	var isAwake, isRacy bool
	for i, s := range l.steps {
		s.index = i
		if s.kind == wakeStart || previous == nil {
			wakeNs = s.ns
		}
		s.sinceWake = time.Duration(s.ns - wakeNs)
		if previous != nil && open == 0 {
			s.ownTime = time.Duration(s.ns - previous.ns)
		}
		followsAnswer := previous != nil && previous.kind == answer && previous.effect != s.effect
		switch s.kind {
		case request:
			isRacy = open > 0 || isRacy && s.place.Tick == tick
			s.isRacing = isRacy
			tick = s.place.Tick
			open++
			if s.effect.end == nil {
				unending++
			}
		case read, output, abort:
			s.isRacing = isRacy
		case answer, cancel:
			s.isRacing = followsAnswer || open > 1 && previous.effect != s.effect
			if s == s.effect.end {
				open--
			}
		case timer:
			s.isRacing = followsAnswer
			isRacy = isRacy || open > 0
		case delivery:
			s.isRacing = isAwake
		case wakeStart, tickStart:
			s.isRacing = followsAnswer
			isAwake = true
		case rootEnd:
			isAwake = false
			open -= unending
			unending = 0
			isRacy = open > 0
		}
		if s.kind == cancel {
			s.ownTime = s.effect.End.Duration
		}
		previous = s
	}
}
