package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Log is where a host records. *sessionlog.Writer is the implementation; the
// method is not for other callers.
type Log interface {
	Journal() journal.Writer
}

// Options are the user's choices for one load. The zero value is ready to use.
type Options struct {
	// Feed holds messages that the host takes one at a time, whenever the brain is
	// ready: after each wake, or for a continuous brain before each tick.
	Feed <-chan string
	// Unattended unloads the brain when only a person could make it go on: an
	// invocation brain once Feed is closed and empty, a continuous one after an
	// abort or a failure.
	Unattended bool
	// InterruptAfter, if positive, aborts any wake that runs for that long.
	InterruptAfter time.Duration
	// Values records what the world's components are set to.
	Values bool

	// Model names the model behind package engine, and BaseURL its server. With
	// no Model no host is contacted.
	Model, BaseURL string
	// API is that server's protocol: "chat" (the default), "responses" or "anthropic".
	API string
	// Budget is about how many bytes of history air.RenderFor shows. Zero means 48,000.
	Budget int
	// APIKey is sent to that server, and cut from everything that is recorded.
	APIKey string
	// ModelTimeout is how long that server may say nothing. Zero means two minutes.
	ModelTimeout time.Duration
	// Base is the file of standing instructions. Knowledge is the folder behind
	// package knowledge. Both default to what lies in the brain's Source folder.
	Base, Knowledge string
	// Workspace is the folder that the brain, its capsule and the built-in tools work in. It
	// defaults to the current one.
	Workspace string

	// Allow names the tools that act without asking, with commas between them and * as a wildcard.
	Allow string
	// MCP is the file that names MCP servers. It defaults to mcp.json in the brain's Source folder.
	MCP string

	optionsPart
}

// A Host is one load of a brain. Its methods are safe for concurrent use.
type Host struct {
	hostPart
	brain   Brain
	options Options
	load    *kernel.Load
	program Program       // set before the first wake
	nudge   chan struct{} // tells the serving goroutine to look at the state below

	// sending keeps the inbox in the log's order, and makes the log tell which wake or tick took a message.
	sending sync.Mutex

	mu      sync.Mutex
	stage   stage
	inbox   []event.Event // stimuli that no tick has seen
	held    bool          // the clock is paused, or the inbox waits after an abort
	wake    *wake         // nil between wakes
	failure error         // of the first wake that failed
}

type stage uint8

const (
	loading stage = iota
	loaded
	unloaded
)

// NewHost prepares brain to run with its record in log. Nothing happens until [Host.Run].
func NewHost(brain Brain, log Log, options Options) *Host {
	if brain.Continuous && brain.Hz == 0 {
		brain.Hz = 125
	}
	if brain.MaxTicksPerWake == 0 {
		brain.MaxTicksPerWake = 10_000
	}
	more := inside.Of(options.optionsPart)
	seed := rand.Text()
	pass, isRerun := log.(*rerun.Pass)
	if isRerun {
		seed = pass.Load.Seed
	}
	h := &Host{brain: brain, options: options, nudge: make(chan struct{}, 1), load: &kernel.Load{
		Mutex:      log.Journal().Mutex(),
		Log:        log.Journal(),
		Brain:      brain.Name,
		Source:     brain.Source,
		Continuous: brain.Continuous,
		Seed:       seed,
		Rerun:      pass,
		BaseURL:    options.BaseURL,
		APIKey:     options.APIKey,
		Keys:       kernel.SecretsOf(options.APIKey, more.OtherKey),
		Allow:      options.Allow,
		Attended:   more.Attended,
		Patience:   cmp.Or(options.ModelTimeout, 2*time.Minute),
		Options: payload.Options{
			Values: options.Values, Budget: options.Budget,
			Model: options.Model, API: options.API, BaseURL: withoutSecrets(options.BaseURL),
			Base: options.Base, Knowledge: options.Knowledge, Workspace: options.Workspace,
		},
	}}
	h.hostPart = inside.Hide(insideHost{h})
	return h
}

// withoutSecrets keeps of the query only the API's version, which a resume needs.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.RawQuery = url.Values{"api-version": parsed.Query()["api-version"]}.Encode()
	parsed.User, parsed.Fragment = nil, ""
	return parsed.String()
}

// Send logs a message as a stimulus, for the next wake or, in a continuous brain,
// the next tick. It also does what [Host.Resume] does. A message sent before the
// load is complete is logged when it is. One that no wake of this load sees goes to
// the next host on the same log. ctx limits the wait for a full log.
func (h *Host) Send(ctx context.Context, text string) error {
	if h.load.Rerun != nil {
		return rerun.ErrTakesNoMessage
	}
	h.sending.Lock()
	defer h.sending.Unlock()
	h.mu.Lock()
	stage := h.stage
	h.mu.Unlock()
	switch stage {
	case loading:
		h.load.Log.Mailbox().Post(text)
		return nil
	case unloaded:
		return journal.ErrNotLoaded
	default:
		return h.deliver(ctx, text)
	}
}

// deliver logs a stimulus and queues it. h.sending is held.
func (h *Host) deliver(ctx context.Context, text string) error {
	stimulus, err := h.load.Commit(ctx, event.Stimulus, payload.Stimulus{Source: payload.Source{Channel: payload.FromUser}, Content: text})
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stage == unloaded {
		h.load.Log.Mailbox().Return([]event.Event{stimulus})
		return nil
	}
	h.inbox = append(h.inbox, stimulus)
	h.hold(false)
	return nil
}

// Interrupt aborts the running wake, as Escape does, and reports whether there
// was one. It returns at once; the wake ends when its tick does.
func (h *Host) Interrupt() bool { return h.interrupt(anyWake) }

// Pause stops a continuous brain's clock between ticks. The wake stays live.
func (h *Host) Pause() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.brain.Continuous && h.stage == loaded {
		h.hold(true)
	}
}

// Resume restarts a paused clock, and releases the stimuli that an abort held back.
func (h *Host) Resume() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hold(false)
}

// Log records a line on the brain's behalf, outside any span: as cognet:log:error
// if isError is set, else as cognet:log:info. It is for text that reaches the
// host by another way, such as what the brain printed.
func (h *Host) Log(text string, isError bool) { h.load.LogLine(text, isError) }

// hold pauses or releases the brain. h.mu is held.
func (h *Host) hold(held bool) {
	if h.brain.Continuous && held != h.held {
		typ := event.ClockResume
		if held {
			typ = event.ClockPause
		}
		_ = h.load.Record(typ, nil, journal.Lifecycle)
	}
	h.held = held
	select {
	case h.nudge <- struct{}{}:
	default:
	}
}

const anyWake = steer.AnyWake

// interrupt is the abort that a person, or their time limit, asks for.
func (h *Host) interrupt(number int) bool {
	h.stopRerun()
	return h.abort(number, kernel.ByUser)
}

// abort reports whether the wake was running, and not aborted before.
func (h *Host) abort(number int, reason kernel.Abort) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := h.wake
	if w == nil || w.span.Aborted() || number != anyWake && number != w.number {
		return false
	}
	w.span.Abort(w.cancel, reason)
	h.load.LetGo()
	if reason == kernel.ByUser {
		h.hold(true)
	}
	return true
}
