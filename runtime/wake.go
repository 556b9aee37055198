package runtime

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime/event"
)

type wake struct {
	number  int
	span    *kernel.Span
	cancel  context.CancelCauseFunc
	stopped atomic.Bool
	// panicked is set if a wake hook panicked after the abort.
	panicked *event.Error
}

// serve runs one wake after another until the brain is no longer wanted.
func (h *Host) serve(wanted context.Context) {
	var beats clock
	for {
		var missed int
		var ok bool
		switch {
		case h.load.Rerun != nil:
			ok = h.load.Rerun.AwaitWake(wanted)
			if ok {
				h.Resume()
			}
		case h.brain.Continuous:
			missed, ok = h.awaitBeat(wanted, &beats)
		default:
			ok = h.awaitStimulus(wanted)
		}
		if !ok {
			return
		}
		w, stimuli := h.begin(wanted)
		if w == nil {
			return
		}
		h.leaveGate()
		failure := h.think(w, stimuli, &beats, missed)
		h.awaitRecordedEnd(w.span, event.Wake, failure)
		outcome := h.finish(w, failure)
		h.leaveGate()
		if outcome != event.Complete && h.brain.Continuous && h.options.Unattended {
			return
		}
	}
}

func (h *Host) awaitStimulus(wanted context.Context) bool {
	for feed := h.options.Feed; wanted.Err() == nil; {
		h.mu.Lock()
		ready := len(h.inbox) > 0 && !h.held
		h.mu.Unlock()
		if ready {
			return true
		}
		select {
		case <-wanted.Done():
		case <-h.nudge:
		case text, open := <-feed:
			switch {
			case open:
				h.feed(wanted, text)
			case h.options.Unattended:
				return false
			default:
				feed = nil
			}
		}
	}
	return false
}

func (h *Host) feed(ctx context.Context, text string) {
	h.sending.Lock()
	defer h.sending.Unlock()
	h.deliverUnattended(ctx, text)
}

// begin starts a wake, unless the unload has begun, and takes its stimuli.
func (h *Host) begin(wanted context.Context) (*wake, []event.Event) {
	h.sending.Lock()
	defer h.sending.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	if wanted.Err() != nil {
		return nil, nil
	}
	// Only an abort calls cancel. The context has no cancellable parent, so leaving it leaks nothing.
	signal, cancel := context.WithCancelCause(context.WithoutCancel(wanted))
	number := h.load.Log.NextWake()
	h.wake = &wake{number: number, cancel: cancel, span: h.load.Root(signal, event.Wake, number, nil)}
	stimuli := h.inbox
	h.inbox = nil
	return h.wake, stimuli
}

// think runs the wake's hooks and ticks. It returns an error only for a failure.
func (h *Host) think(w *wake, stimuli []event.Event, beats *clock, missed int) error {
	if h.options.InterruptAfter > 0 {
		over := make(chan struct{})
		defer close(over)
		go h.abortAt(w, h.load.Now().Add(h.options.InterruptAfter), over)
	}
	for _, plugin := range h.program.Plugins {
		if plugin.Wake == nil {
			continue
		}
		if err := guard(func() error { return plugin.Wake(w.span.Context(), stimuli) }); err != nil {
			if w.span.Aborted() {
				w.panicked = kernel.PanicIn(err)
				return nil
			}
			return err
		}
	}
	for n := 1; ; n++ {
		if !h.awaitRecordedTick(w, n) && !w.span.Aborted() {
			return nil
		}
		outcome, err := h.tick(w, &Tick{Number: n, Stimuli: stimuli, stopped: &w.stopped}, missed)
		if outcome == event.Failed {
			return err
		}
		if w.stopped.Load() || w.span.Aborted() {
			return nil
		}
		if !h.brain.Continuous {
			if n == h.brain.MaxTicksPerWake {
				return kernel.Errorf("COGNET_MAX_TICKS",
					"the wake ran %d ticks without stopping: call stop when the work is done, or raise maxTicksPerWake", n)
			}
			continue
		}
		if h.load.IsDry() {
			continue
		}
		var ok bool
		if missed, ok = h.awaitBeat(w.span.Context(), beats); !ok {
			return nil
		}
	}
}

func (h *Host) tick(w *wake, tick *Tick, missed int) (event.Outcome, error) {
	var fields map[string]any
	var data any
	if missed > 0 {
		fields = map[string]any{"missed": missed}
		data = fields
	}
	w.span.ApproachTick(tick.Number)
	span, err := h.startTick(w, tick, data)
	if h.load.Rerun != nil {
		h.load.Rerun.Ticked()
		defer h.load.Rerun.Left()
	}
	if err != nil {
		return event.Interrupted, err
	}
	var inHooks time.Duration
	for _, plugin := range h.program.Plugins {
		if plugin.Tick != nil && err == nil {
			began := time.Now()
			err = guard(func() error { return plugin.Tick(span.Context(), tick.Number) })
			inHooks += time.Since(began)
		}
	}
	if err == nil {
		err = guard(func() error { return h.program.Loop(span.Context(), tick) })
	}
	if inHooks > 0 {
		if fields == nil {
			fields = map[string]any{}
		}
		fields["hookMs"] = float64(inHooks) / 1e6
	}
	outcome, err := span.End(err, fields)
	if h.brain.Continuous {
		span.AfterTick(h.period())
	}
	if outcome == event.Failed {
		span.AfterFailure(err)
	}
	return outcome, err
}

// abortAt aborts a wake at a time of the brain's, unless it is over by then.
func (h *Host) abortAt(w *wake, due time.Time, over <-chan struct{}) {
	for h.load.Until(due) > 0 {
		select {
		case <-over:
			return
		case <-time.After(h.load.Until(due)):
		}
	}
	h.interrupt(w.number)
}

// startTick gives a continuous brain's later ticks the stimuli that were logged before their starts.
func (h *Host) startTick(w *wake, tick *Tick, data any) (*kernel.Span, error) {
	if h.brain.Continuous && tick.Number > 1 {
		h.sending.Lock()
		defer h.sending.Unlock()
		h.mu.Lock()
		tick.Stimuli, h.inbox = h.inbox, nil
		h.mu.Unlock()
	}
	span, err := w.span.StartTick(tick.Number, data)
	if err != nil && h.brain.Continuous {
		h.putBack(tick.Stimuli)
	}
	return span, err
}

// putBack returns the stimuli of a tick that an abort has kept from starting.
func (h *Host) putBack(stimuli []event.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inbox = slices.Concat(stimuli, h.inbox)
}

// finish ends the wake. A failure that came before an abort stays a failure.
func (h *Host) finish(w *wake, failure error) event.Outcome {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.load.EndHolds()
	h.wake = nil
	switch {
	case failure != nil:
		w.span.EndAs(event.Failed, kernel.Describe(failure), nil)
		h.fail(fmt.Errorf("wake %d failed: %w", w.number, failure))
		if h.brain.Continuous {
			h.hold(true)
		}
		return event.Failed
	case w.span.Aborted():
		w.span.EndAs(event.Interrupted, w.panicked, nil)
		return event.Interrupted
	default:
		w.span.EndAs(event.Complete, nil, nil)
		return event.Complete
	}
}
