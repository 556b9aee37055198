package launch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// A Running is a brain on its session, from before its load to after its unload.
// Its methods are safe for concurrent use.
type Running struct {
	Log *sessionlog.Writer
	// Program is set if a watched one stands in for the brain.
	Program *watch.Program

	closeOnce   func() error
	options     runtime.Options
	reload      bool
	forwarding  *forwarding
	rerun       *rerunning
	lifetime    context.Context
	endLifetime context.CancelFunc
	start       sync.Once
	done        chan struct{}
	failure     error // set before done is closed

	mu      sync.Mutex
	brain   runtime.Brain
	host    host
	problem string
	// conclusion is that of a rerun that has met no difference.
	conclusion *steer.Finding
}

// A host runs a brain, or a watched program.
type host interface {
	steer.Target
	Run(context.Context) error
	Log(text string, isError bool)
}

func newRunning(log *sessionlog.Writer, brain runtime.Brain, options runtime.Options, reload bool) *Running {
	r := runningOn(log, inside.Of(runtime.NewHost(brain, log, options)))
	r.brain = brain
	r.options = options
	r.reload = reload
	return r
}

func runningOn(log *sessionlog.Writer, first host) *Running {
	r := &Running{Log: log, host: first, done: make(chan struct{})}
	r.lifetime, r.endLifetime = context.WithCancel(context.Background())
	r.closeOnce = sync.OnceValue(func() error {
		_ = r.Unload()
		return log.Close()
	})
	return r
}

// Close unloads the brain and ends the session. It returns what went wrong with
// keeping the record; the brain's own failures are for Unload.
func (r *Running) Close() error { return r.closeOnce() }

// Path is the session's file.
func (r *Running) Path() string { return r.Log.Path() }

// Start loads the brain, and returns at once.
func (r *Running) Start() {
	r.start.Do(func() {
		go func() {
			defer close(r.done)
			r.failure = r.run()
		}()
	})
}

func (r *Running) run() error {
	var before error
	if r.rerun != nil {
		before = r.runRecord()
		if !r.rerun.carriesOn || r.rerun.HasStopped() || r.lifetime.Err() != nil {
			return before
		}
		r.replaceHost(runtime.NewHost(r.brain, r.Log, r.options))
	}
	if r.reload {
		return errors.Join(before, r.runReloading())
	}
	return errors.Join(before, r.host.Run(r.lifetime))
}

// Done is closed once the brain has been unloaded, or has failed to load for good.
func (r *Running) Done() <-chan struct{} { return r.done }

// Unload waits for the brain to go, and returns what runtime.Host.Run did for its latest load.
func (r *Running) Unload() error {
	r.endLifetime()
	r.start.Do(func() { close(r.done) })
	<-r.done
	return r.failure
}

func (r *Running) currentHost() host {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.host
}

// Do passes a command on. If a save may yet mend a failed load, a message waits for that.
func (r *Running) Do(command steer.Command) error {
	send, isSend := command.(steer.Send)
	if !isSend {
		return r.currentHost().Do(command)
	}
	r.mu.Lock() // or the next load could empty the mailbox in between
	defer r.mu.Unlock()
	err := r.host.Do(send)
	if r.reload && errors.Is(err, journal.ErrNotLoaded) {
		r.Log.Journal().Mailbox().Post(send.Text)
		return nil
	}
	return err
}

// State says what the log does not.
func (r *Running) State() steer.State {
	if r.Program != nil {
		return r.Program.State()
	}
	state := steer.State{Unheard: r.Log.Journal().Mailbox().Len()}
	select {
	case <-r.done:
	default:
		state.MayLoad = true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	state.Continuous = r.brain.Continuous
	state.Problem = r.problem
	state.Rerun = r.finding()
	if r.rerun != nil && !r.rerun.carriesOn {
		state.NoInput = rerun.ErrTakesNoMessage.Error()
	}
	return state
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
