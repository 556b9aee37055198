package runtime

import (
	"context"
	"time"
)

// A clock keeps a continuous brain's beats on a fixed grid, so that a late tick
// does not push back those after it.
type clock struct {
	origin time.Time // beat 0; zero until the clock runs, and again after a pause
	last   int64     // the beat that the latest tick ran on
}

// awaitBeat waits for the next beat and returns how many were skipped before it.
// It reports false if ctx is done first.
func (h *Host) awaitBeat(ctx context.Context, c *clock) (missed int, ok bool) {
	period := h.period()
	next := max(c.last+1, int64((h.load.Now().Sub(c.origin)+period-1)/period))
	for ctx.Err() == nil {
		h.mu.Lock()
		paused := h.held
		h.mu.Unlock()

		var due <-chan time.Time
		switch {
		case paused:
			c.origin = time.Time{}
		case c.origin.IsZero():
			*c = clock{origin: h.load.Now()}
			h.takeFeed(ctx)
			return 0, true
		default:
			due = time.After(h.load.Until(c.origin.Add(time.Duration(next) * period)))
		}
		select {
		case <-ctx.Done():
		case <-h.nudge:
		case <-due:
			beat := max(c.last+1, int64(h.load.Now().Sub(c.origin)/period))
			missed, c.last = int(beat-c.last-1), beat
			h.takeFeed(ctx)
			return missed, true
		}
	}
	return 0, false
}

// period is the time between beats, and so a tick's budget.
func (h *Host) period() time.Duration { return time.Duration(float64(time.Second) / h.brain.Hz) }

// takeFeed delivers the feed's next message, if one is waiting.
func (h *Host) takeFeed(ctx context.Context) {
	select {
	case text, open := <-h.options.Feed:
		if open {
			h.feed(ctx, text)
		}
	default:
	}
}
