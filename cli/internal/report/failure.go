package report

import (
	"errors"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// longestError bounds an error's message with its causes, and its stack.
const longestError = 16 << 10

// A Failure is told by the span that threw, and not by those that its error passed through.
type Failure struct {
	Span flame.Span
	// Place is the path of titles down to the span.
	Place          string
	Message, Stack string
}

func (s Session) failure(span flame.Span) *Failure {
	thrown := s.endOf(span).Failure()
	f := &Failure{Span: span, Place: s.placeOf(span), Message: failureText(thrown)}
	if thrown != nil {
		f.Stack = Abridged(thrown.Stack, longestError)
	}
	return f
}

// failureText gives the message, and a line for each cause that adds to it.
func failureText(thrown *event.Error) string {
	if thrown == nil {
		return "no error was recorded"
	}
	lines := []string{plain.Failure(thrown)}
	for {
		cause, found := errors.AsType[*event.Error](thrown.Cause)
		if !found {
			return Abridged(strings.Join(lines, "\n"), longestError)
		}
		if !strings.Contains(thrown.Message, plain.Failure(cause)) {
			lines = append(lines, "caused by: "+plain.Failure(cause))
		}
		thrown = cause
	}
}

func (s Session) placeOf(span flame.Span) string {
	var titles []string
	for _, ancestor := range s.lineOf(span) {
		titles = append(titles, ancestor.Title())
	}
	return strings.Join(titles, " › ")
}
