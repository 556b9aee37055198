package render

import (
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// An omission is what a model is not shown of the entries that were read.
type omission struct {
	// Of all exchanges, which each begin with a message of the user's, some are left out.
	exchanges, all int
	// steps are the other turns left out: those of the latest exchange, or from before the first.
	steps int
	// bytes are cut from turns that are shown.
	bytes int
}

// count takes the turns that are shown to be the one at asked, and those from a place on.
func (o *omission) count(turns []turn, from, asked int) {
	for i, turn := range turns {
		isLeftOut := i < from && i != asked
		switch {
		case turn.fromUser() && isLeftOut:
			o.all++
			o.exchanges++
		case turn.fromUser():
			o.all++
		case isLeftOut && (i > asked || o.all == 0):
			o.steps++
		}
	}
}

func (o omission) parts() (parts []string) {
	if o.exchanges > 0 {
		parts = append(parts, fmt.Sprintf("the oldest %s of %s", plain.Number(o.exchanges), plain.Count(o.all, "exchange")))
	}
	if o.steps > 0 {
		parts = append(parts, plain.Count(o.steps, "earlier step"))
	}
	if o.bytes > 0 {
		parts = append(parts, plain.Count(o.bytes, "byte")+" from long messages")
	}
	return parts
}

// warnings are a load's, about what its renders leave out.
type warnings struct {
	latest string
	// The history's first entries, up to one of that seq, had so many exchanges.
	entries   int
	lastSeq   int64
	exchanges int
}

// warn logs an omission and the entries before it that were skipped, if that is news. Only
// the first stands in the conversation, since a long chat has one at every turn.
func (w *warnings) warn(span *kernel.Span, input Input, budget, skipped int, omitted omission) {
	older := w.exchangesBefore(input.History, skipped)
	omitted.exchanges += older
	omitted.all += older
	parts := omitted.parts()
	if len(parts) == 0 {
		return
	}
	text := fmt.Sprintf("history is left out, to fit a budget of %s: %s", plain.Count(budget, "byte"), strings.Join(parts, ", and "))
	switch {
	case w.latest == "" && input.Budget <= 0 && span.Load().MayRaiseBudget():
		span.Notify("history", text+". --budget allows more")
	case w.latest == "":
		span.Notify("history", text)
	case w.latest != text:
		_ = span.Record(event.Label{Type: event.LogWarning}, map[string]string{"value": text}, journal.Notable) // only an unload refuses it
	}
	w.latest = text
}

// exchangesBefore counts on from the last time, if the history has only grown since.
func (w *warnings) exchangesBefore(history History, end int) int {
	if end == 0 {
		return 0
	}
	if w.entries > history.Len() || w.entries > 0 && history.Seq(w.entries-1) != w.lastSeq {
		w.entries = 0
		w.exchanges = 0
	}
	for ; w.entries < end; w.entries++ {
		if history.Type(w.entries) == event.Stimulus {
			w.exchanges++
		}
	}
	for ; w.entries > end; w.entries-- {
		if history.Type(w.entries-1) == event.Stimulus {
			w.exchanges--
		}
	}
	w.lastSeq = history.Seq(end - 1)
	return w.exchanges
}
