package kernel

import (
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// thoughtsEvery is how long thinking gathers before it is recorded: an event for each
	// token would be many times its size.
	thoughtsEvery = 200 * time.Millisecond
	// maxThoughts keeps an event within its limit, even if every byte needs an escape.
	maxThoughts = MaxTelemetry / 8
)

// Thoughts records thinking as it comes, so that it can be watched, and survives a kill.
type Thoughts struct {
	Span    *Span
	mu      sync.Mutex
	pending strings.Builder
	// timer is set while anything is pending.
	timer *time.Timer
}

// Add takes the next piece.
func (t *Thoughts) Add(piece string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending.WriteString(piece)
	if t.timer == nil && piece != "" {
		t.timer = time.AfterFunc(thoughtsEvery, t.Flush)
	}
}

// Flush records what has gathered.
func (t *Thoughts) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer == nil {
		return
	}
	t.timer.Stop()
	t.timer = nil
	for rest := t.pending.String(); rest != ""; {
		part := journal.Cut(rest, maxThoughts)
		rest = rest[max(len(part), 1):]
		_ = t.Span.Record(event.Label{Type: event.EngineReasoning}, map[string]string{"content": part}, journal.Telemetry) // only an unload refuses it
	}
	t.pending.Reset()
}
