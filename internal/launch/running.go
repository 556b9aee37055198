package launch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// A Running is a brain on its session, from before its load to after its unload.
// Its methods are safe for concurrent use.
type Running struct {
	Log *sessionlog.Writer
	// Close unloads the brain and ends the session. It returns what went wrong with
	// keeping the record; the brain's own failures are for Unload.
	Close func() error

	options    runtime.Options
	reload     bool
	forwarding *forwarding
	wanted     context.Context
	dismiss    context.CancelFunc
	start      sync.Once
	done       chan struct{}
	failure    error // set before done is closed

	mu      sync.Mutex
	brain   runtime.Brain
	host    *runtime.Host
	problem string
}

func newRunning(log *sessionlog.Writer, brain runtime.Brain, options runtime.Options, reload bool) *Running {
	r := &Running{
		Log: log, brain: brain, options: options, reload: reload, host: runtime.NewHost(brain, log, options),
		done: make(chan struct{}),
	}
	r.wanted, r.dismiss = context.WithCancel(context.Background())
	r.Close = sync.OnceValue(func() error {
		_ = r.Unload()
		return log.Close()
	})
	return r
}

// Start loads the brain, and returns at once.
func (r *Running) Start() {
	r.start.Do(func() {
		go func() {
			defer close(r.done)
			if r.reload {
				r.failure = r.runReloading()
			} else {
				r.failure = r.host.Run(r.wanted)
			}
		}()
	})
}

// Done is closed once the brain has been unloaded, or has failed to load for good.
func (r *Running) Done() <-chan struct{} { return r.done }

// Unload waits for the brain to go, and returns what runtime.Host.Run did for its latest load.
func (r *Running) Unload() error {
	r.dismiss()
	r.start.Do(func() { close(r.done) })
	<-r.done
	return r.failure
}

func (r *Running) currentHost() *runtime.Host {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.host
}

// Continuous reports whether the brain ticks on a clock.
func (r *Running) Continuous() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.brain.Continuous
}

// Send gives the brain a message. It does not wait for room in a full log. If a save may yet
// mend a failed load, the message waits for that.
func (r *Running) Send(text string) error {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	r.mu.Lock() // or the next load could empty the mailbox in between
	defer r.mu.Unlock()
	err := r.host.Send(now, text)
	if r.reload && errors.Is(err, journal.ErrNotLoaded) {
		r.Log.Journal().Mailbox().Post(text)
		return nil
	}
	return err
}

// Unheard counts the messages that wait for a load, and tells whether one may still come.
func (r *Running) Unheard() (messages int, mayLoad bool) {
	messages = r.Log.Journal().Mailbox().Len()
	select {
	case <-r.done:
		return messages, false
	default:
		return messages, true
	}
}

// shed says how much telemetry found no room in the spool, if any.
func (r *Running) shed() error {
	events := r.Log.Journal().ShedSoFar()
	if events == 0 {
		return nil
	}
	return fmt.Errorf("the log could not keep up with session %s, and shed %s", r.Log.ID(), plain.Count(events, "event"))
}

// dropped names the messages that are in neither a wake nor the log, once the brain has gone.
func (r *Running) dropped() (err error) {
	_, texts := r.Log.Journal().Mailbox().Take()
	for _, text := range texts {
		err = errors.Join(err, fmt.Errorf("a message was dropped, since the brain did not load: %s", text))
	}
	return err
}

// Interrupt aborts the running wake, if there is one.
func (r *Running) Interrupt() { r.currentHost().Interrupt() }

// SetPaused stops a continuous brain's clock, or lets any brain go on.
func (r *Running) SetPaused(paused bool) {
	if paused {
		r.currentHost().Pause()
	} else {
		r.currentHost().Resume()
	}
}

// Problem says why the latest save was not loaded. It is empty when all is well.
func (r *Running) Problem() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.problem
}
