package watch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

// A recorder turns a program's exchanges into wakes. Unless it says otherwise, all of it is for the queue's goroutine.
//
// What it cannot write, the log has refused: that is counted there, and the program goes on.
type recorder struct {
	program *Program
	load    *kernel.Load
	queue   *queue
	// playback is nil unless this is a rerun.
	playback *playback

	// wakes are the open ones, oldest first.
	wakes   []*wake
	history history
	stored  wire.Stored
	packer  packer

	hasHeard       bool
	interruption   *interruption
	latestOfOurs   *interruption
	isShuttingDown bool

	// These are for any goroutine. awake has the numbers of the open wakes, and unseen
	// counts the exchanges that found no room in the queue.
	awake        sync.Map
	unseen       atomic.Int64
	isRerunEnded atomic.Bool
}

func newRecorder(p *Program) *recorder {
	r := &recorder{program: p, load: p.load, queue: newQueue()}
	if p.options.Record != nil {
		r.playback = newPlayback(r, p.options.Record)
		r.queue.add(r.playback.takeCues)
	}
	return r
}

// isAwake is for any goroutine.
func (r *recorder) isAwake(wake int) bool {
	_, isOpen := r.awake.Load(wake)
	return isOpen || wake == steer.AnyWake
}

// stopRerun says that a person has stopped the program, so that what it leaves undone is no difference. It is for any goroutine.
func (r *recorder) stopRerun() { r.isRerunEnded.Store(true) }

// noteShed counts the start and the end of each exchange that was not seen.
func (r *recorder) noteShed() {
	unseen := r.unseen.Swap(0)
	if unseen > 0 {
		r.load.Mutex.Lock()
		defer r.load.Mutex.Unlock()
		r.load.Log.Shed(2 * int(unseen))
	}
}

// wakeFor finds a call its wake, and records its message.
func (r *recorder) wakeFor(c *call, message string, hasMessage bool) *wake {
	w := r.wakeToJoin(c, hasMessage)
	stimulus := payload.Stimulus{Source: payload.Source{Channel: payload.FromProgram}, Content: r.shortened(message)}
	if w == nil {
		stimulus.Source.Channel = payload.FromUser
		r.endIdleWakes(c)
	}
	if hasMessage {
		_, _ = r.load.Commit(context.Background(), event.Stimulus, stimulus)
	}
	if w == nil {
		w = r.beginWake(c)
	}
	return w
}

// wakeToJoin returns nil for a call that begins one.
func (r *recorder) wakeToJoin(c *call, hasMessage bool) *wake {
	own := c.conversation.wake
	latest := r.latestWake()
	switch {
	case hasMessage && c.conversation.leads:
		return nil
	case own != nil && own.takesCalls():
		return own
	case latest != nil && latest.isBusyFor(c):
		return latest // a parallel call, or a sub-agent's
	default:
		return nil
	}
}

// latestWake returns the latest that takes calls, or nil.
func (r *recorder) latestWake() *wake {
	for _, w := range slices.Backward(r.wakes) {
		if w.takesCalls() {
			return w
		}
	}
	return nil
}

// endIdleWakes ends those that the program has turned away from, as the next call shows.
func (r *recorder) endIdleWakes(next *call) {
	for _, w := range slices.Clone(r.wakes) {
		if !w.isBusyFor(next) {
			w.end(nil)
		}
	}
}

func (r *recorder) beginWake(first *call) *wake {
	signal, cancel := context.WithCancelCause(context.Background())
	w := &wake{recorder: r, number: r.load.Log.NextWake(), cancel: cancel, agent: first.agent, outcome: event.Complete}
	w.span = r.load.Root(signal, event.Wake, w.number, nil)
	first.conversation.leads = true
	r.wakes = append(r.wakes, w)
	r.awake.Store(w.number, true)
	if r.program.options.InterruptAfter > 0 {
		w.limit = time.AfterFunc(r.program.options.InterruptAfter, func() { _ = r.program.Do(steer.Interrupt{Wake: w.number}) })
	}
	return w
}

func (r *recorder) forget(w *wake) {
	r.wakes = slices.DeleteFunc(r.wakes, func(open *wake) bool { return open == w })
	r.awake.Delete(w.number)
}

func (r *recorder) interrupt(isOurs bool) {
	r.abortAll(kernel.ByUser)
	r.noteInterruption(isOurs)
}

func (r *recorder) shutDown() {
	r.isShuttingDown = true
	r.abortAll(kernel.ByShutdown)
}

// abortAll logs the abort even between wakes, for a rerun to repeat.
func (r *recorder) abortAll(reason kernel.Abort) {
	if r.latestWake() == nil {
		_ = r.load.Record(event.Interrupt, map[string]kernel.Abort{"reason": reason}, journal.Lifecycle)
	}
	for _, w := range slices.Clone(r.wakes) {
		if w.takesCalls() {
			w.abort(reason)
		}
	}
}

// endWakes ends all with the program, and reports whether one has taken its crash.
func (r *recorder) endWakes(crash *event.Error) (isShown bool) {
	for _, w := range slices.Clone(r.wakes) {
		isShown = isShown || w.takesCalls()
		w.end(crash)
	}
	return isShown
}

// shortened makes a text fit in an entry, whatever its escapes. The model call has all of it.
func (r *recorder) shortened(text string) string {
	text = r.load.Secrets().Redact(text) // or the cut could leave half of one
	plain.Fit([]*string{&text}, kernel.MaxEntry/8)
	return text
}
