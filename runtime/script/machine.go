package script

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/bundle"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/js"
	"github.com/brainflame/brainflame/runtime/world"
)

// A machine is a JavaScript engine and the one goroutine that runs it, a job at a time.
//
// Stopping code by force runs no catch or finally and drops the waiting microtasks, so
// Go owns all that has to be tidied then: the open spans, the timers and the calls.
type machine struct {
	vm       *goja.Runtime
	prelude  *goja.Object
	code     *bundle.Bundle
	declared []string // the names of the loop and the hooks; set by the load
	load     *kernel.Load
	root     *frame
	nudge    chan struct{}
	// life ends when the machine is closed.
	life context.Context
	die  context.CancelFunc
	// operations counts the effects that are under way.
	operations atomic.Int32
	// delivering gives the script its tools' results in the log's order, which is a rerun's.
	delivering sync.Mutex

	// These belong to the machine's goroutine.
	current  *frame
	timers   timerQueue
	rejected rejectionQueue
	settled  []func()
	world    world.World
	chance   chance

	mu      sync.Mutex
	jobs    []job
	running *episode // that of the job under way, if any
	closed  bool
	episode *episode // of the latest call
	calls   map[int64]*call
	spans   map[int64]*frame
	lastID  int64
}

// A frame is what the running code is inside: the context that a brain in Go would
// have been passed. It follows the code across await, and into timers.
type frame struct {
	ctx     context.Context
	episode *episode
	// span and outer are set inside a phase or a system.
	span  *kernel.Span
	outer *frame
	// While the span is open, id is its key in the machine's spans, and older and newer
	// are its neighbours among those of its episode. The machine's mutex guards them.
	id           int64
	older, newer *frame
}

type job struct {
	frame *frame
	run   func() error
}

func newMachine(ctx context.Context, code *bundle.Bundle) (m *machine, err error) {
	span, err := kernel.From(ctx, "a script")
	if err != nil {
		return nil, err
	}
	m = &machine{vm: js.New(), code: code, load: span.Load(), nudge: make(chan struct{}, 1), calls: map[int64]*call{}, spans: map[int64]*frame{}}
	m.root = &frame{ctx: ctx, episode: m.episodeOf(ctx)}
	m.current = m.root
	m.life, m.die = context.WithCancel(context.Background())
	m.chance.seed = m.load.Seed
	m.vm.SetRandSource(m.random)
	m.vm.SetTimeSource(m.date)
	m.vm.SetAsyncContextTracker(tracker{m})
	m.vm.SetPromiseRejectionTracker(m.trackRejection)
	if m.prelude, err = js.Start(m.vm, "brain", m.host()); err != nil {
		return nil, err
	}
	if m.load.Rerun != nil {
		m.load.Rerun.HostScript(m.rouse)
	}
	go m.serve()
	return m, nil
}

func (m *machine) export(name string, args ...goja.Value) (goja.Value, error) {
	return js.Method(m.prelude, name)(nil, args...)
}

// tracker carries the current frame across await.
type tracker struct{ m *machine }

func (t tracker) Grab() any           { return t.m.current }
func (t tracker) Resumed(grabbed any) { t.m.current = grabbed.(*frame) }
func (t tracker) Exited()             { t.m.current = t.m.root }

// post queues a job. Any goroutine may call it.
func (m *machine) post(f *frame, run func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs = append(m.jobs, job{f, run})
	m.rouse()
}

func (m *machine) rouse() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

func (m *machine) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.die()
	m.vm.Interrupt(nil)
	m.rouse()
}

// serve takes turns between the jobs and the timers, so that neither starves the other.
func (m *machine) serve() {
	for {
		m.mu.Lock()
		jobs, closed := m.jobs, m.closed
		m.jobs = nil
		m.mu.Unlock()
		if closed {
			return
		}
		for _, j := range jobs {
			m.perform(j)
		}
		var due <-chan time.Time
		next, wait := m.nextTimer()
		if next != nil {
			if wait <= 0 {
				m.fire(next)
				continue
			}
			due = time.After(wait)
		}
		select {
		case <-m.nudge:
		case <-due:
		}
	}
}

// perform runs a job and the microtasks that follow from it, unless its wake has been stopped by force.
func (m *machine) perform(j job) {
	m.mu.Lock()
	wanted := !m.closed && !j.frame.episode.isStopped()
	if wanted {
		m.running = j.frame.episode
	}
	m.mu.Unlock()
	if !wanted {
		return
	}
	m.current = j.frame
	err := protect(j.run)
	if err == nil {
		err = m.reportRejections()
	}
	m.rejected = rejectionQueue{}

	m.mu.Lock()
	m.running = nil
	if !m.closed {
		m.vm.ClearInterrupt()
	}
	m.mu.Unlock()
	if _, forced := errors.AsType[*goja.InterruptedError](err); err != nil && !forced {
		m.crashed(err)
	}
	// A call ends only now, so that what it left for its microtasks lies inside its span.
	for _, settle := range m.settled {
		settle()
	}
	m.settled, m.current = nil, m.root
}

// protect keeps a fault in the engine from ending the process.
func protect(run func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = kernel.Panicked(value)
		}
	}()
	return run()
}

// crashed handles what JavaScript cannot catch, which is as a rule endless recursion.
func (m *machine) crashed(err error) {
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		err = &event.Error{Code: "COGNET_STACK_OVERFLOW", Message: js.Overflow, Stack: m.code.Trace(overflow.String())}
	}
	if !m.abandon(m.current.episode, err) {
		_ = runtime.Emit(m.current.ctx, event.LogError, map[string]string{"value": err.Error()}) // only an unload refuses it
	}
}

func (m *machine) setTimer(id int64, ms float64, callback goja.Callable) {
	wait := time.Duration(max(min(ms, 1<<31), 0) * 1e6)
	run := func() error {
		_, err := callback(nil)
		return err
	}
	m.timers.add(&timer{id: id, delayMs: wait.Milliseconds(), due: m.load.Now().Add(wait), job: job{m.current, run}})
}

// nextTimer returns nil if none is to fire before the machine is next roused. In a rerun they
// fire in the recorded order, and not by the clock.
func (m *machine) nextTimer() (_ *timer, wait time.Duration) {
	next := m.timers.next()
	if m.load.Rerun != nil {
		delayMs, isTurn, followsClock := m.load.Rerun.NextTimer(&m.timers)
		if isTurn {
			return m.timers.firstWith(delayMs), 0
		}
		if !followsClock {
			return nil, 0
		}
	}
	if next == nil {
		return nil, 0
	}
	return next, m.load.Until(next.due)
}

func (m *machine) fire(t *timer) {
	m.timers.remove(t.id)
	if !t.frame.isInTool() {
		m.load.NoteTimer(t.delayMs)
	}
	m.perform(t.job)
}
