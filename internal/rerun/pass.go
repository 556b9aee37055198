package rerun

import (
	"context"
	"errors"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// ErrTakesNoMessage refuses a message that is sent during a pass.
var ErrTakesNoMessage = errors.New("a rerun takes only the messages of its record")

// A Host is what a pass drives. None of its methods waits for the brain.
type Host interface {
	// Deliver writes an entry, and gives it to the brain if it is a message.
	Deliver(entry event.Event)
	// Interrupt aborts the running wake as Escape does, and Unload as quitting does.
	Interrupt()
	Unload()
	// Now stands still while the brain is held.
	Now() time.Time
}

// A Pass is the rerun of one load. It is the log to give that load's host.
type Pass struct {
	*Run
	Load *Load

	// host is set before the brain's code runs.
	host Host
	// nudge wakes the conductor, and ended is closed when that has gone.
	nudge, ended chan struct{}

	// The rest is guarded by the run's mutex.
	steps []*step
	// head is the first step that is neither done nor passed by.
	head int
	// waiters counts those who wait for a step after the head.
	waiters int
	// isStuck means that nothing has been done since the conductor last passed a step by.
	isStuck bool
	// gate is at or before the next gate, and atGate is one that the host has come to and not left.
	gate   int
	atGate *step
	// unshown is the first step whose entry the brain may not see yet.
	unshown int
	// delivering is the step of the entry that the host is writing.
	delivering *step

	matcher
	aborting
	script
}

func newPass(r *Run, load *Load) *Pass {
	p := &Pass{Run: r, Load: load, steps: load.steps, nudge: make(chan struct{}, 1), ended: make(chan struct{})}
	p.lastDateMs = load.startMs
	p.lastDateAt = time.Now()
	p.openWindow(0)
	return p
}

// Journal is how the runtime writes.
func (p *Pass) Journal() journal.Writer { return guardedLog{p.log, p.Run} }

// finish lets go of the steps, whose requests are most of a record.
func (p *Pass) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(len(p.steps))
	p.Load.steps = nil
}

// The methods from here to show need the run's mutex held.

func (p *Pass) unlocked(work func()) {
	p.mu.Unlock()
	defer p.mu.Lock()
	work()
}

func (p *Pass) markDone(s *step) {
	s.isDone = true
	p.isStuck = false
	p.advance()
}

// advance lets an act go ahead at once, and wakes the conductor for any other step.
func (p *Pass) advance() {
	p.mayFireAny = false
	for p.head < len(p.steps) && p.steps[p.head].isDone {
		p.head++
	}
	p.show(0)
	if p.head < len(p.steps) && p.steps[p.head].kind.isAct() {
		p.steps[p.head].grant()
	} else {
		p.wakeConductor()
	}
}

func (p *Pass) wakeConductor() {
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

func (s *step) grant() {
	if !s.isGranted && s.turn != nil {
		close(s.turn)
	}
	s.isGranted = true
}

// awaitTurn lets go of the mutex until the step is granted, or one of the channels is closed.
func (p *Pass) awaitTurn(s *step, done, alsoDone <-chan struct{}) {
	if s.isGranted {
		return
	}
	if s.turn == nil {
		s.turn = make(chan struct{})
	}
	turn := s.turn
	p.waiters++
	p.unlocked(func() {
		select {
		case <-turn:
		case <-done:
		case <-alsoDone:
		}
	})
	p.waiters--
}

// show lets the brain see the entries that are written, in the record's order. A script is
// given a reply's pieces all at once, so their entries wait for their turns. Before upTo, none waits.
func (p *Pass) show(upTo int) {
	for ; p.unshown < len(p.steps); p.unshown++ {
		s := p.steps[p.unshown]
		isEarly := s.written == nil || s.isPiece && s.index > p.head
		if isEarly && p.unshown >= upTo && s.isEntry() {
			return
		}
		if s.written != nil {
			p.shown = append(p.shown, *s.written)
		}
	}
}

// Wrote takes each entry as it is written, with the log's mutex held. It returns it as the brain sees it.
func (p *Pass) Wrote(match Match, e event.Event) event.Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := match.step
	if s == nil && p.delivering != nil && p.delivering.event.Type == e.Type {
		s = p.delivering
	}
	if s != nil && p.mode == following {
		e.Seq, e.Ms, e.Ns, e.Ref = s.event.Seq, s.event.Ms, s.event.Ns, s.event.Ref
		s.written = &e
		p.show(0)
		return e
	}
	e.Seq += p.record.lastSeq + 1
	if p.mode == live {
		p.shown = append(p.shown, e)
	} else {
		p.strays = append(p.strays, e)
	}
	return e
}

// leave ends the following of the record, at a difference. The mutex is held.
func (p *Pass) leave(difference *Difference) *Difference {
	p.mode = stopped
	if p.mayGoLive {
		p.mode = live
		p.show(len(p.steps))
		p.shown = append(p.shown, p.strays...)
		difference.Summary += "; from here on it is live"
	}
	return difference
}

// Found must follow each difference that a pass returns, with the seq of its notice.
func (p *Pass) Found(difference *Difference, notice int64) {
	p.mu.Lock()
	p.difference = difference
	p.finding = &steer.Finding{Summary: difference.Summary, Differs: true, At: notice}
	p.mu.Unlock()
	p.endFollowing()
}

// Stop ends the rerun with no finding, unless it is live.
func (p *Pass) Stop() {
	p.mu.Lock()
	wasFollowing := p.mode == following
	if wasFollowing {
		p.mode = stopped
	}
	p.mu.Unlock()
	if wasFollowing {
		p.endFollowing()
	}
}

func (p *Pass) endFollowing() {
	p.mu.Lock()
	host := p.host
	p.mu.Unlock()
	if host != nil && p.HasStopped() {
		host.Unload()
	}
	p.endsOnce.Do(func() { close(p.over) })
	p.wakeConductor()
	p.wakeScript()
}

// SkipsShutdown reports whether the brain's shutdown hooks have no record to run against.
func (p *Pass) SkipsShutdown() bool { return p.HasStopped() || p.Load.IsCutShort && !p.IsLive() }

// The rest is for an effect that has been matched, and is played back.

// AwaitBeginning waits for the turn of its first piece or its headers.
func (p *Pass) AwaitBeginning(ctx context.Context, effect *Effect) {
	if effect.beginning != nil {
		p.Done(p.await(ctx, effect.beginning))
	}
}

// AwaitEntry waits for the turn of one of its inner entries.
func (p *Pass) AwaitEntry(ctx context.Context, effect *Effect, entry event.Event) Match {
	return p.await(ctx, effect.entries[entry.Seq])
}

func (p *Pass) await(ctx context.Context, s *step) Match {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaitTurn(s, ctx.Done(), p.over)
	return Match{step: s}
}

// AwaitEnd waits for the turn of its end. With no effect, or one that was interrupted, that is the abort.
func (p *Pass) AwaitEnd(ctx context.Context, effect *Effect) Match {
	_, hasDeadline := ctx.Deadline()
	if effect == nil || effect.end == nil || effect.WasCancelled() && hasDeadline {
		select {
		case <-ctx.Done():
		case <-p.over:
		}
	}
	if effect == nil || effect.end == nil {
		return Match{}
	}
	match := p.await(ctx, effect.end)
	p.mu.Lock()
	defer p.mu.Unlock()
	if effect.WasCancelled() && ctx.Err() == nil && p.mode == following {
		match.Difference = p.leave(p.orEarlier(effect.end, notGivenUp(effect)))
	}
	return match
}

// Done follows each match, once its event has been written.
func (p *Pass) Done(match Match) {
	if match.step != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.markDone(match.step)
	}
}
