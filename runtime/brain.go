package runtime

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Brain describes a program that the runtime can load. It holds no state, so
// one value may be launched many times.
type Brain struct {
	// Name identifies the brain in sessions, on the command line and in the store.
	Name string
	// Description is a line for the home screen.
	Description string
	// Source is the path that the brain was compiled from, if it was. Resuming uses it.
	Source string
	// NeedsModel says that the brain calls the model that the user has set. The UI says so at its launch if there is none.
	NeedsModel bool

	// Continuous makes the brain tick on a clock instead of waking on a stimulus.
	Continuous bool
	// Hz is the rate of that clock. Zero means 125.
	Hz float64
	// MaxTicksPerWake fails an invocation brain's wake that never stops. Zero
	// means 10,000, and a negative number means no limit.
	MaxTicksPerWake int

	// New is called once per load, to make the brain's state and the functions
	// that share it. Its context is cancelled when the unload begins.
	New func(ctx context.Context) (Program, error)
}

// A Program is a loaded brain.
type Program struct {
	// Loop is the body of one tick.
	Loop func(ctx context.Context, tick *Tick) error
	// Plugins hold the hooks, which run in this order.
	Plugins []Plugin
	// Close, if set, is called last, even when the load failed and no Shutdown ran.
	Close func()
}

// A Plugin is plumbing around the loop. Any hook may be nil. A hook that fails
// skips those after it, except that every Shutdown runs.
type Plugin struct {
	// Boot runs once, before the first wake. An error fails the load.
	Boot func(ctx context.Context) error
	// Wake runs before each wake's first tick. Spans in it are stamped tick 0.
	Wake func(ctx context.Context, stimuli []event.Event) error
	// Tick runs inside each tick, before the loop.
	Tick func(ctx context.Context, tick int) error
	// Shutdown runs at unload and has five seconds. It does not run when the process dies.
	Shutdown func(ctx context.Context) error
}

// A Tick is what one call of the loop is given.
type Tick struct {
	// Number counts from 1 in each wake.
	Number int
	// Stimuli are those that started the wake or, for a continuous brain, those
	// that came since the last tick. The loop must not change them.
	Stimuli []event.Event

	stopped *atomic.Bool
}

// Stop ends the wake once the current tick is over. Any goroutine may call it.
func (t *Tick) Stop() { t.stopped.Store(true) }

// Text returns the stimuli's contents, one to a line.
func (t *Tick) Text() string {
	lines := make([]string, len(t.Stimuli))
	for i, stimulus := range t.Stimuli {
		lines[i] = stimulus.Text()
	}
	return strings.Join(lines, "\n")
}
