package kernel

import (
	"cmp"
	"context"
	"maps"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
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
	request  []byte
	playback *Playback
}

// Begin opens an effect under the span that ctx runs in. Unlike a phase, it may be part of the
// load or the unload. Its request is on record when Begin returns; after an error it must not
// act, and nor must it if it has a [Effect.Playback].
func Begin(ctx context.Context, kind event.Kind, request any) (*Effect, error) {
	s, err := child(ctx, kind)
	if err != nil {
		return nil, err
	}
	l := s.Load()
	l.lockInTurn()
	s.setLabel(kind, "")
	l.Mutex.Unlock()
	extra := l.payloadUpTo(limitFor(kind), request)
	s.parent.approachEffect(kind, extra)
	match := rerun.Match{IsReal: true}
	if l.Rerun != nil && !s.isTooLate() {
		match = s.match(kind.Type(event.Running), extra)
	}
	err = l.insist(s.Signal(), kind.Type(event.Running), func() (bool, error) {
		if s.episode.ended || l.closed {
			return false, errNoWake(kind)
		}
		return l.openEffect(s, extra), nil
	})
	if err != nil {
		s.parent.matched(match)
		return nil, err
	}
	e := &Effect{Span: s, request: extra}
	e.watchAbort()
	if !match.IsReal {
		e.preparePlayback(match)
	}
	s.matched(match)
	begun, isWanted := ctx.Value(begunKey{}).(func(*Effect))
	if isWanted {
		begun(e)
	}
	return e, nil
}

type begunKey struct{}

// WhenBegun has begun called for each effect under the context, once that is on record.
func WhenBegun(ctx context.Context, begun func(*Effect)) context.Context {
	return context.WithValue(ctx, begunKey{}, begun)
}

// openEffect reports whether the log had room. l.Mutex is held.
func (l *Load) openEffect(s *Span, extra []byte) bool {
	l.keepLate(s.parent, journal.Entry)
	s.record.Ns = 0 // an attempt that found no room has set it
	ticket := l.Log.Start(&s.record, s.stamp, s.parent.nearestKept(), extra, s.class())
	if l.keep(s, ticket) {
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

// Seq is that of its start.
func (e *Effect) Seq() int64 { return e.record.Seq }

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
	if e.outer.Err() != nil && !e.Aborted() {
		given := result
		result = map[string]any{"cancelled": true}
		maps.Copy(result, given)
	}
	e.Span.EndAs(outcome, failure, result)
	e.afterEnd(outcome, failure)
}

func (e *Effect) afterEnd(outcome event.Outcome, failure *event.Error) {
	e.cancel(ErrDismissed)
	if outcome == event.Failed && e.Load().holder.isActive.Load() {
		e.afterFailure(payload.EffectNameOf(e.record.Kind, e.request), cmp.Or(failure, new(event.Error)).Message)
	}
}
