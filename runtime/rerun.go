package runtime

import (
	"context"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

// In a rerun the record takes the place of the feed and the clock. Outside one, all here does nothing.

// conducted is a host as a rerun drives it.
type conducted struct {
	*Host
	dismiss context.CancelCauseFunc
}

func (c conducted) Deliver(entry event.Event) {
	if entry.Type == event.Stimulus {
		c.feed(context.Background(), entry.Text())
		return
	}
	_, _ = c.load.Commit(context.Background(), entry.Type, entry.Extra) // a full log shows at the brain's next entry
}

func (c conducted) Interrupt() { c.abort(anyWake, kernel.ByUser) }

func (c conducted) Unload() {
	c.dismiss(kernel.ByShutdown)
	c.abort(anyWake, kernel.ByShutdown)
}

func (c conducted) Now() time.Time { return c.load.Now() }

func (h *Host) conduct(dismiss context.CancelCauseFunc) (stop func()) {
	if h.load.Rerun == nil {
		return func() {}
	}
	return h.load.Rerun.Conduct(conducted{h, dismiss})
}

// stopRerun is for an abort or an unload that the record does not have, after which nothing can be compared.
func (h *Host) stopRerun() {
	if h.load.Rerun != nil {
		h.load.Rerun.Stop()
	}
}

// awaitRecordedTick reports whether the record has that tick of a continuous brain's wake.
func (h *Host) awaitRecordedTick(w *wake, tick int) bool {
	if h.load.Rerun == nil || !h.brain.Continuous {
		return true
	}
	isRecorded, difference := h.load.Rerun.AwaitTick(w.span.Context(), rerun.Place{Wake: w.number, Tick: tick})
	w.span.Report(difference)
	return isRecorded
}

// awaitRecordedEnd comes before the end of a root span, whose code has returned err.
func (h *Host) awaitRecordedEnd(root *kernel.Span, kind event.Kind, err error) {
	if h.load.Rerun == nil {
		return
	}
	var failure *event.Error
	if err != nil && (kind == event.Wake || !root.Aborted()) {
		failure = kernel.Describe(err)
	}
	root.Report(h.load.Rerun.AwaitRootEnd(kind, root.Place(), failure))
}

// leaveGate follows what the host has waited for.
func (h *Host) leaveGate() {
	if h.load.Rerun != nil {
		h.load.Rerun.Left()
	}
}
