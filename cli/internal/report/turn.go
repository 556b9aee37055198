package report

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Turn is a wake with its steps, or some steps that lie between two wakes.
type Turn struct {
	// Span has the kind event.NoSpan between wakes, and then only its Seq is set.
	Span  flame.Span
	Steps []*Step
	Usage usage.Usage
	// Failures counts those that the report lists.
	Failures int
	// Ending is a sentence for a wake that was stopped, or has no end.
	Ending string
}

// IsWake is false for the steps between two wakes.
func (t *Turn) IsWake() bool { return t.Span.Kind == event.Wake }

// State is for a wake.
func (t *Turn) State() State { return stateOf(t.Span.Outcome) }

// Title is a heading for the turn.
func (t *Turn) Title() string {
	if !t.IsWake() {
		return "Outside any wake"
	}
	return fmt.Sprint("Wake ", t.Span.Wake)
}

// Question gives the first words of the turn's first message, if it has one.
func (t *Turn) Question() string {
	const characters = 80
	for _, step := range t.Steps {
		if step.Kind == Message {
			return firstWords(step.Text, characters)
		}
	}
	return ""
}

// Figures gives a wake's time, tokens and cost.
func (t *Turn) Figures() string { return dotted(plain.Duration(t.Span.Duration()), spent(t.Usage)) }

// Caught tells of the failures inside a wake that did not fail itself.
func (t *Turn) Caught() string {
	if t.Failures == 0 || !t.IsWake() || t.Span.Outcome == event.Failed {
		return ""
	}
	return plain.Count(t.Failures, "failure") + " inside"
}

func (s Session) endingOf(wake flame.Span) string {
	switch wake.Outcome {
	case event.Running:
		return "It was still running when this was written."
	case event.Unfinished:
		return "Its end was never written: the process died."
	case event.Interrupted:
		switch gjson.GetBytes(s.endOf(wake).Extra, "reason").Str {
		case "user":
			return "The user interrupted it."
		case "shutdown":
			return "It was interrupted when the brain was shut down."
		}
		return "It was interrupted."
	default:
		return ""
	}
}

// Anchor is the turn's id in a page.
func (t *Turn) Anchor() string {
	if !t.IsWake() {
		return fmt.Sprint("between-", t.Span.Seq)
	}
	return fmt.Sprint("wake-", t.Span.Wake)
}
