// Package report reads what an agent did, and writes that for people: as Markdown, or as a page.
//
// A [Session] gives the conversation as [Step] values, one at a time, which is all that `show`
// needs. The two exports gather those, the model calls and the failures in one [Report].
//
// Nothing here reads every event. Entries come from the session's highlights, spans and totals
// from its index, and prompts as the parts that the file keeps once. The events themselves were
// rejected, because each model call's repeats the whole conversation.
//
// Texts are kept as they were recorded. Each format makes them safe as it writes them.
package report

import (
	"iter"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A Session is an open one. It is for one goroutine, as its trace is.
type Session struct {
	Reader *sessionlog.Reader
	Trace  *flame.Trace
	Info   sessionlog.Info
	Prices usage.Prices
}

// Children yields the spans directly inside parent, in the order of their starts.
func (s Session) Children(parent flame.Span) iter.Seq[flame.Span] {
	const page = 256
	return func(yield func(flame.Span) bool) {
		for after := parent.Seq; ; {
			spans := s.Trace.Children(parent, after, false, page)
			for _, span := range spans {
				if !yield(span) {
					return
				}
				after = span.Seq
			}
			if len(spans) < page {
				return
			}
		}
	}
}

// endOf returns the zero event for a span with no end. Its EndSeq is another's event.
func (s Session) endOf(span flame.Span) event.Event {
	if !hasEnded(span) {
		return event.Event{}
	}
	return inside.Of(s.Trace).Brief(span.EndSeq)
}

func hasEnded(span flame.Span) bool {
	return span.Outcome != event.Running && span.Outcome != event.Unfinished
}

// lineOf returns a span's ancestors from the root down, and then the span.
func (s Session) lineOf(span flame.Span) (line []flame.Span) {
	for found := true; found; span, found = s.Trace.Span(span.Parent) {
		line = append(line, span)
	}
	slices.Reverse(line)
	return line
}
