package kernel

import (
	"cmp"
	"context"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// An effect is anything that a brain gets from outside itself. Those that take time are an
// [Effect], and the others pass [Read]. Each is recorded with its request and its result,
// which is enough to answer it again, and none is shed.

// An Effect is the span of a model call, a tool, a capsule run, a fetch or an approval.
type Effect struct {
	*Span
	ctx    context.Context
	cancel context.CancelCauseFunc
	// request is the payload of its start.
	request []byte
}

// Begin opens an effect under the span that ctx runs in. Unlike a phase, it may be part of the
// load or the unload. Its request is on record when Begin returns; after an error it must not act.
func Begin(ctx context.Context, kind event.Kind, request any) (*Effect, error) {
	s, err := child(ctx, kind)
	if err != nil {
		return nil, err
	}
	l := s.Load()
	extra := l.payloadUpTo(limitFor(kind), request)
	s.parent.approachEffect(kind, extra)
	err = l.insist(s.Signal(), kind.Type(event.Running), func() (bool, error) {
		if s.episode.ended || l.closed {
			return false, errNoWake(kind)
		}
		return l.openEffect(s, extra), nil
	})
	if err != nil {
		return nil, err
	}
	e := &Effect{Span: s, request: extra}
	e.watchAbort()
	return e, nil
}

// openEffect reports whether the log had room. l.Mutex is held.
func (l *Load) openEffect(s *Span, extra []byte) bool {
	l.keepLate(s.parent, journal.Entry)
	s.record.Ns = 0 // an attempt that found no room has set it
	s.kept = l.Log.Start(&s.record, s.parent.nearestKept(), extra, s.class())
	if s.kept {
		l.recorded.add(s)
		l.noteEffect(s)
	}
	return s.kept
}

// watchAbort makes the context, which the brain cannot detach from the wake.
func (e *Effect) watchAbort() {
	ctx, cancel := context.WithCancelCause(e.Span.Context())
	ignoreAbort := context.AfterFunc(e.Signal(), func() { cancel(context.Cause(e.Signal())) })
	ignoreClose := e.Load().AtClose(func() { cancel(ByShutdown) })
	if e.Aborted() {
		cancel(e.episode.cause())
	}
	e.ctx = ctx
	e.cancel = func(cause error) {
		ignoreAbort()
		ignoreClose()
		cancel(cause)
	}
}

// Context is for the effect's work. It is done when the caller's is, when the wake is
// aborted, when the brain is unloaded, and when the effect has ended.
func (e *Effect) Context() context.Context { return e.ctx }

// Cancel stops the effect's work, and leaves its span open.
func (e *Effect) Cancel(cause error) { e.cancel(cause) }

// End is [Span.End], and stops whatever work is left.
func (e *Effect) End(err error, result map[string]any) (event.Outcome, error) {
	outcome, failure, err := e.judge(err)
	e.EndAs(outcome, failure, result)
	return outcome, err
}

// EndAs is [Span.EndAs], and stops whatever work is left.
func (e *Effect) EndAs(outcome event.Outcome, failure *event.Error, result map[string]any) {
	e.Span.EndAs(outcome, failure, result)
	e.cancel(ErrDismissed)
	if outcome == event.Failed && e.Load().holder.isActive.Load() {
		e.afterFailure(payload.EffectNameOf(e.record.Kind, e.request), cmp.Or(failure, new(event.Error)).Message)
	}
}
