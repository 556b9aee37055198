// Package render makes the messages of package air, from a history in Go's memory or in a script's.
package render

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
)

// A History is a session's entries, in order. Only the latest are read, so that a long
// session costs what a short one does.
type History interface {
	Len() int
	Type(i int) string
	Seq(i int) int64
	Entry(i int) payload.Entry
	// Identity is comparable, and differs once another entry has taken this one's place.
	Identity(i int) any
}

// Events are a History.
type Events []event.Event

// Len implements [History].
func (h Events) Len() int { return len(h) }

// Type implements [History].
func (h Events) Type(i int) string { return h[i].Type }

// Seq implements [History].
func (h Events) Seq(i int) int64 { return h[i].Seq }

// Entry implements [History].
func (h Events) Entry(i int) payload.Entry { return payload.EntryOf(h[i]) }

// Identity implements [History].
func (h Events) Identity(i int) any {
	if len(h[i].Extra) == 0 {
		return nil
	}
	return &h[i].Extra[0]
}

// A memory is what a load keeps from one render to the next.
type memory struct {
	mu       sync.Mutex
	runs     runs
	warnings warnings
}

type memoryKey struct{}

// An Input is air's Context, with any kind of history.
type Input struct {
	Base, Scope string
	State       any
	History     History `json:"-"`
	Budget      int
}

// Messages is air.RenderFor. With a context that is no brain's, it is air.Render.
func Messages(ctx context.Context, input Input) ([]engine.Message, error) {
	messages, err := instructions(input)
	if err != nil {
		return nil, err
	}
	budget := kernel.DefaultBudget
	kept := new(memory)
	span, _ := kernel.From(ctx, "render")
	if span != nil {
		budget = span.Load().Budget()
		kept = kernel.Shared(span.Load(), memoryKey{}, func() *memory { return kept })
	}
	if input.Budget > 0 {
		budget = input.Budget
	}
	kept.mu.Lock()
	defer kept.mu.Unlock()
	entries, skipped := recent(input.History, budget, &kept.runs)
	shown, omitted := newest(turnsOf(entries), budget)
	if span != nil {
		kept.warnings.warn(span, input, budget, skipped, omitted)
	}
	for _, turn := range shown {
		messages = appendTurn(messages, turn)
	}
	return messages, nil
}

// instructions returns the system message, if there is anything for one.
func instructions(input Input) ([]engine.Message, error) {
	parts := []string{strings.TrimSpace(input.Base)}
	if input.Scope != "" {
		parts = append(parts, "Code that you pass to the run tool may use:\n```ts\n"+strings.TrimSpace(input.Scope)+"\n```")
	}
	if input.State != nil {
		state, err := json.Marshal(input.State)
		if err != nil {
			return nil, fmt.Errorf("render the state: %w", err)
		}
		parts = append(parts, "Your state:\n"+string(state))
	}
	text := strings.TrimSpace(strings.Join(parts, "\n\n"))
	if text == "" {
		return nil, nil
	}
	return []engine.Message{{Role: "system", Content: text}}, nil
}

// appendTurn joins what one speaker said in a row, since many chat templates insist that speakers take turns.
func appendTurn(messages []engine.Message, t turn) []engine.Message {
	if len(messages) == 0 || messages[len(messages)-1].Role != t[0].Role {
		return append(messages, t...)
	}
	last := &messages[len(messages)-1]
	last.Content = strings.TrimSpace(last.Content + "\n\n" + t[0].Content)
	last.Calls = t[0].Calls
	last.Kept = cmp.Or(t[0].Kept, last.Kept)
	return append(messages, t[1:]...)
}
