package script

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// forceAfter is how long aborted code may go on.
	forceAfter = 500 * time.Millisecond
	// loadLimit is how long the top level, or a boot hook, may take. Waiting for an effect extends it.
	loadLimit = 10 * time.Second
)

// An episode is the calls that one cancellation ends: a wake's, the load's, a shutdown hook's or a tool's.
type episode struct {
	done <-chan struct{}
	// A tool's is stopped with outer, the one that called it, too. outer may be nil.
	isTool bool
	outer  *episode
	// signal belongs to the machine's goroutine, and deadline to the callers'.
	signal   goja.Value
	deadline time.Time
	// stopped, guarded by the machine's mutex, means that none of its jobs may run any more.
	stopped bool
	// newestSpan, guarded likewise, leads to all its open spans.
	newestSpan *frame
}

// isStopped is called with the machine's mutex held.
func (e *episode) isStopped() bool { return e.stopped || e.outer != nil && e.outer.stopped }

// A call is Go waiting for one of the brain's functions.
type call struct {
	episode *episode
	result  chan error
}

// episodeOf is called with m.mu held, or before the machine runs.
func (m *machine) episodeOf(ctx context.Context) *episode {
	if m.episode == nil || m.episode.done != ctx.Done() {
		m.episode = &episode{done: ctx.Done()}
	}
	return m.episode
}

// call runs start on the machine, and waits until JavaScript settles the call that it is given.
func (m *machine) call(ctx context.Context, limit time.Duration, start func(call goja.Value) error) error {
	m.mu.Lock()
	e := m.episodeOf(ctx)
	m.mu.Unlock()
	m.load.AwaitCall(ctx)
	return m.callIn(ctx, e, limit, func(call goja.Value) error {
		m.load.NoteCall()
		return start(call)
	})
}

func (m *machine) callIn(ctx context.Context, e *episode, limit time.Duration, start func(call goja.Value) error) error {
	c := &call{e, make(chan error, 1)}
	m.mu.Lock()
	m.lastID++
	id := m.lastID
	m.calls[id] = c
	m.mu.Unlock()
	m.post(&frame{ctx: ctx, episode: c.episode}, func() error { return start(m.vm.ToValue(id)) })

	var expired, forced <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	for aborted := ctx.Done(); ; {
		select {
		case err := <-c.result:
			return err
		case <-aborted:
			if c.episode.deadline.IsZero() {
				c.episode.deadline = m.load.Now().Add(forceAfter)
			}
			aborted, forced = nil, time.After(m.load.Until(c.episode.deadline))
		case <-forced:
			left := m.load.Until(c.episode.deadline)
			if left > 0 { // the brain has been held meanwhile
				forced = time.After(left)
				continue
			}
			m.force(c.episode, context.Cause(ctx))
		case <-expired:
			if expired = time.After(limit); m.operations.Load() == 0 {
				m.force(c.episode, kernel.Errorf("COGNET_TIMEOUT", "the load was still running after %v: is there a loop at top level or in a boot hook?", limit))
			}
		}
	}
}

func (m *machine) settle(id int64, failure goja.Value) {
	err := m.failure(failure)
	m.settled = append(m.settled, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if c := m.calls[id]; c != nil {
			delete(m.calls, id)
			c.result <- err
		}
	})
}

// force stops whatever is running and all that the episode has pending. It does not
// wait for the engine, which a regular expression can keep from noticing. For a tool it stops
// only the tool's own code, since the wake goes on.
func (m *machine) force(e *episode, cause error) {
	m.mu.Lock()
	e.stopped = true
	if m.running == e || m.running != nil && !e.isTool {
		m.vm.Interrupt(nil)
	}
	m.mu.Unlock()
	m.abandon(e, cause)
}

// abandon ends an episode's open spans, innermost first, and its call, if it has one.
func (m *machine) abandon(e *episode, cause error) (hadCall bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for e.newestSpan != nil {
		f := e.newestSpan
		m.removeSpan(f)
		_, _ = f.span.End(cause, nil)
	}
	for id, c := range m.calls {
		if c.episode == e {
			delete(m.calls, id)
			c.result <- cause
			hadCall = true
		}
	}
	return hadCall
}

// addSpan notes that a frame's span is open. m.mu is held.
func (m *machine) addSpan(f *frame) {
	m.spans[f.id] = f
	f.older = f.episode.newestSpan
	if f.older != nil {
		f.older.newer = f
	}
	f.episode.newestSpan = f
}

// removeSpan undoes addSpan. m.mu is held.
func (m *machine) removeSpan(f *frame) {
	delete(m.spans, f.id)
	if f.older != nil {
		f.older.newer = f.newer
	}
	if f.newer != nil {
		f.newer.older = f.older
	} else {
		f.episode.newestSpan = f.older
	}
	f.older, f.newer = nil, nil
}

// signal returns the AbortSignal of the current wake or tool.
func (m *machine) signal() (_ goja.Value, err error) {
	f := m.current
	if f.episode.signal != nil {
		return f.episode.signal, nil
	}
	reason := func() string {
		if f.episode.isTool && errors.Is(context.Cause(f.ctx), context.DeadlineExceeded) {
			return "timeout"
		}
		reason, _ := errors.AsType[kernel.Abort](context.Cause(f.ctx))
		return string(reason)
	}
	if f.episode.signal, err = m.export("makeSignal", m.vm.ToValue(reason)); err == nil {
		context.AfterFunc(f.ctx, func() {
			m.post(f, func() error {
				_, err := m.export("fire", f.episode.signal)
				return err
			})
		})
	}
	return f.episode.signal, err
}

// enter, leave and end are the hot path, so they take goja's own arguments and not reflected ones.
// A hold blocks the machine's goroutine in them, and so stops the whole script as a debugger would.
func (m *machine) enter(in goja.FunctionCall) goja.Value {
	kind, outer := event.System, m.current
	if in.Argument(0).ToBoolean() {
		kind = event.Phase
	}
	name := in.Argument(1).String()
	kernel.Approach(outer.ctx, kind, name)
	m.mu.Lock()
	span, err := (*kernel.Span)(nil), context.Canceled
	if !outer.episode.isStopped() {
		span, err = kernel.Start(outer.ctx, kind, name)
	}
	m.lastID++
	id := m.lastID
	if err == nil {
		m.current = &frame{ctx: span.Context(), episode: outer.episode, span: span, outer: outer, id: id}
		m.addSpan(m.current)
	}
	m.mu.Unlock()
	m.check(err)
	return m.vm.ToValue(id)
}

func (m *machine) leave(in goja.FunctionCall) goja.Value {
	left := m.current
	m.current = left.outer
	result, isPromise := in.Argument(0).Export().(*goja.Promise)
	isDone := isPromise && result.State() == goja.PromiseStateFulfilled
	if isDone {
		m.endSpan(left.id, nil)
	}
	return m.vm.ToValue(isDone)
}

func (m *machine) end(in goja.FunctionCall) goja.Value {
	outcome := m.endSpan(in.Argument(0).ToInteger(), m.failure(in.Argument(1)))
	return m.vm.ToValue(outcome == event.Interrupted)
}

// endSpan takes a span that a forced stop has ended for interrupted.
func (m *machine) endSpan(id int64, err error) event.Outcome {
	outcome := event.Interrupted
	m.mu.Lock()
	f := m.spans[id]
	if f != nil {
		m.removeSpan(f)
		outcome, _ = f.span.End(err, nil)
	}
	m.mu.Unlock()
	if outcome == event.Failed {
		f.span.AfterFailure(err)
	}
	return outcome
}

// failure turns the prelude's description of a throw into an error, and undefined into nil.
func (m *machine) failure(described goja.Value) error {
	if described == nil || goja.IsUndefined(described) {
		return nil
	}
	failure := new(event.Error)
	if err := json.Unmarshal([]byte(described.String()), failure); err != nil {
		return err
	}
	failure.Stack = m.code.Trace(failure.Stack)
	return failure
}

// thrown turns an error into an AxonError.
func (m *machine) thrown(err error) goja.Value {
	failure := kernel.Describe(err)
	value, err := m.export("makeError", m.vm.ToValue(failure.Code), m.vm.ToValue(failure.Message))
	if err != nil {
		panic(err) // goja's way to pass on what it returned
	}
	return value
}

// check throws err, if there is one.
func (m *machine) check(err error) {
	if err != nil {
		panic(m.thrown(err))
	}
}
