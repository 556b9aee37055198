package rerun

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// An abort came at some instant between two events, and a brain that was running may have
// looked at its signal on either side of that. So it is given as late as can be: when the
// brain is waiting, or when it is about to do what it had not done by then. What a brain
// does in running over is dropped, and is no difference.

// aborting is the state of the present wake.
type aborting struct {
	// abort is nil for a wake that has none.
	abort *step
	// crossings counts the starts and ends of spans in the wake, or in a continuous brain's tick.
	crossings int64
	// isHurried means that the brain has come to the abort, and hasOverrun that it was running then.
	isHurried, hasOverrun bool
	// overrun is the first act that was dropped, which may turn out to be a changed one.
	overrun *Act
	// passedBy is closed once the conductor has given up on an act.
	passedBy chan struct{}
}

func isShutdown(abort *step) bool {
	return abort.event == nil || gjson.GetBytes(abort.event.Extra, "reason").Str != "user"
}

// Cross comes before the start and the end of each tick, phase and system. They show how far
// the brain has come where it makes no request.
func (p *Pass) Cross(kind event.Kind, isEnd bool) {
	if kind == event.Tick && !isEnd && p.Load.IsContinuous() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.crossings++
	if p.abort != nil && p.crossings > p.abort.count {
		p.catchUpWithAbort()
	}
}

// The rest needs the mutex held.

func (p *Pass) hurryAbortBefore(index int) {
	if p.abort != nil && p.abort.index < index && !p.abort.isDone {
		p.isHurried = true
		p.wakeConductor()
	}
}

// catchUpWithAbort waits for the abort, if the brain has nothing left to do before that.
func (p *Pass) catchUpWithAbort() {
	if p.mode != following || p.abort.isDone || p.isTickBeforeAbort() || p.firstMissing(p.abort.index) != nil {
		return
	}
	p.hasOverrun = true
	p.hurryAbortBefore(len(p.steps))
	p.awaitTurn(p.abort, p.over, p.ended)
}

func (p *Pass) isTickBeforeAbort() bool {
	gate := p.nextGate()
	return gate != nil && gate.index < p.abort.index
}

// forgives reports whether an act that matches nothing is one of running over.
func (p *Pass) forgives(act *Act) bool {
	switch {
	case p.abort == nil || p.firstMissing(min(p.head, p.abort.index)) != nil:
		return false
	case p.abort.isDone:
		return p.hasOverrun || p.abort.event == nil
	case p.isTickBeforeAbort():
		return false
	}
	p.catchUpWithAbort()
	if !p.abort.isDone && !p.areOthersBehind(act) {
		return false
	}
	p.hasOverrun = true
	if p.overrun == nil {
		p.overrun = act
	}
	return true
}

// areOthersBehind reports whether the acts that have yet to come before the abort are those of
// other branches of the brain. Goroutines can be waited for, and a script has to be guessed at.
func (p *Pass) areOthersBehind(act *Act) bool {
	if p.rouse != nil {
		return p.abort.isRacing && !p.isDueInPlace(act)
	}
	p.awaitTurn(p.abort, p.over, p.passedBy)
	if p.firstMissing(p.abort.index) == nil {
		return true
	}
	if !p.isDueInPlace(act) { // the goroutine whose act has changed, if there is one, is to report it
		p.unlocked(func() {
			select {
			case <-p.over:
			case <-time.After(shortPatience):
			}
		})
	}
	return false
}

// isDueInPlace reports whether the record has an act of the same type and place still to come before the abort.
func (p *Pass) isDueInPlace(act *Act) bool {
	from := min(p.firstUnclaimed(act.kind()), p.abort.index)
	return slices.ContainsFunc(p.steps[from:p.abort.index], func(s *step) bool {
		return s.kind.isAct() && !s.isClaimed && s.event.Type == act.Type && s.place == act.Place
	})
}

// excuseAfterAbort is for the end of a wake in which the abort met a running brain. One goroutine
// may then have seen it before an act that it got to in the record. The history keeps those entries.
func (p *Pass) excuseAfterAbort(end int) {
	if !p.hasOverrun || p.mode != following {
		return
	}
	for _, s := range p.steps[min(p.abort.index, end):end] {
		s.isClaimed = true
		if s.isEntry() && s.written == nil {
			s.written = s.event
		}
	}
}
