package rerun

import (
	"context"

	"github.com/brainflame/brainflame/runtime/event"
)

// The host waits at each gate until the steps before it are done, and then calls [Pass.Left].

// nextGate returns nil if there is none. The mutex is held.
func (p *Pass) nextGate() *step {
	for ; p.gate < len(p.steps); p.gate++ {
		s := p.steps[p.gate]
		if s.kind.isGate() && !s.isDone {
			return s
		}
	}
	return nil
}

// comeTo waits at a gate, even in a rerun that is live. The mutex is held.
func (p *Pass) comeTo(gate *step, done <-chan struct{}) {
	p.atGate = gate
	p.hurryAbortBefore(gate.index)
	if !gate.isGranted && p.mode == following {
		p.awaitTurn(gate, done, p.over)
	}
	if p.mode == live {
		p.awaitTurn(gate, done, p.ended)
	}
}

// Left says that the host has done what it waited for.
func (p *Pass) Left() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.atGate == nil {
		return
	}
	p.markDone(p.atGate)
	if p.atGate.lateCall != nil {
		p.markDone(p.atGate.lateCall)
	}
	p.atGate = nil
}

// AwaitCall lets a script have what it had in the record between the start of a tick and its call.
func (p *Pass) AwaitCall(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gate := p.atGate
	if gate != nil && gate.lateCall != nil {
		p.markDone(gate)
		p.awaitTurn(gate.lateCall, ctx.Done(), p.over)
	}
}

// Ticked is [Pass.Left] for the start of a tick. A script's has begun only once it is called.
func (p *Pass) Ticked() {
	p.mu.Lock()
	isScript := p.rouse != nil
	p.mu.Unlock()
	if !isScript {
		p.Left()
	}
}

// AwaitWake reports whether a wake is to begin. If none is, it returns when ctx is done.
func (p *Pass) AwaitWake(ctx context.Context) bool {
	p.mu.Lock()
	gate := p.nextGate()
	begins := gate != nil && gate.kind == wakeStart
	if begins {
		p.comeTo(gate, ctx.Done())
		begins = gate.isGranted && p.mode != stopped
	}
	if begins {
		p.openWindow(gate.index + 1)
	}
	p.mu.Unlock()
	if !begins {
		<-ctx.Done()
	}
	return begins
}

// AwaitTick reports whether a continuous brain's wake, whose context ctx is, has another tick.
func (p *Pass) AwaitTick(ctx context.Context, at Place) (bool, *Difference) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gate := p.nextGate()
	switch {
	case gate != nil && gate.kind == tickStart:
		p.comeTo(gate, ctx.Done())
		p.crossings = 0
		return true, p.judge(p.missingBefore(gate.index))
	case p.abort != nil:
		p.hurryAbortBefore(len(p.steps))
		p.waiters++
		p.unlocked(func() { <-ctx.Done() })
		p.waiters--
		return false, nil
	default:
		return false, p.judge(goesOn(at))
	}
}

// AwaitRootEnd comes before the end of a wake, the load or the unload. failure may be nil.
func (p *Pass) AwaitRootEnd(kind event.Kind, at Place, failure *event.Error) *Difference {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() { p.liveFailed = p.liveFailed || p.mode == live && failure != nil }()
	gate := p.nextGate()
	lastTick := 0
	for gate != nil && gate.kind == tickStart {
		lastTick = gate.place.Tick
		gate.isDone = true
		gate = p.nextGate()
	}
	var recorded *event.Error
	if gate != nil && gate.kind == rootEnd && gate.event.Type == kind.Type(event.Failed) {
		recorded = gate.event.Failure()
	}
	var early *Difference
	switch {
	case failure != nil && recorded == nil:
		early = p.judge(fails(kind, at, failure))
	case lastTick > 0:
		early = p.judge(endsEarly(at, lastTick))
	}
	if gate == nil || gate.kind != rootEnd {
		p.hurryAbortBefore(len(p.steps))
		return early
	}
	if early != nil {
		p.atGate = gate
		p.hurryAbortBefore(gate.index)
		return early
	}
	p.advance()
	p.comeTo(gate, nil)
	p.excuseAfterAbort(gate.index)
	p.show(gate.index)
	missing := p.missingBefore(gate.index)
	if missing == nil && failure == nil && recorded != nil {
		return p.judge(failsNoMore(kind, at, recorded))
	}
	return p.judge(missing)
}

// judge returns a difference, which may be nil, if it is the rerun's first. The mutex is held.
func (p *Pass) judge(difference *Difference) *Difference {
	if difference == nil || p.mode != following {
		return nil
	}
	return p.leave(difference)
}
