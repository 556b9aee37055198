package report

import (
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Kind says what a step is. The page's template and styles go by these words.
type Kind string

// A Message is to the brain, a Reply from it, and a Notice from the kernel.
const (
	Message Kind = "message"
	Reply   Kind = "reply"
	Notice  Kind = "notice"
	ToolUse Kind = "tool"
	// Only a [Report] has these. The last is for a failure that no other step shows.
	ModelCall Kind = "call"
	Thrown    Kind = "failure"
)

// A Step is one thing in the conversation.
type Step struct {
	Kind Kind
	// Seq is that of its first event. Parent is the span that it belongs in, or event.None.
	Seq, Parent int64
	// Wake is 0 outside one. A message has the wake that took it.
	Wake int
	// Text is for a message, a reply or a notice. The other kinds have a field each.
	Text    string
	Tool    *Tool
	Call    *Call
	Failure *Failure
}

// size is about what the step adds to a file.
func (s *Step) size() int {
	const markup = 400
	size := markup + len(s.Text)
	if s.Tool != nil {
		size += len(s.Tool.Arguments) + len(s.Tool.Result) + len(s.Tool.Error)
	}
	if s.Call != nil {
		size += markup + len(s.Call.Reply.Text) + len(s.Call.Reply.Reasoning)
	}
	return size
}

// A Tool is a call of a tool, or a run of code, with its result.
type Tool struct {
	Name string
	// Arguments are in Language: "json", or "typescript" for code.
	Arguments, Language string
	Result              string
	// Error says why it gave no value.
	Error string
	State State
	// Span is the one that ran it, and has the kind event.NoSpan if the log has none.
	Span flame.Span
}

// HasSpan reports whether the log has a span for the call.
func (t *Tool) HasSpan() bool { return t.Span.Kind != event.NoSpan }

// Took is empty for a call without a span.
func (t *Tool) Took() string {
	if !t.HasSpan() {
		return ""
	}
	return plain.Duration(t.Span.Duration())
}

// A State is the word for an outcome, or "denied".
type State string

// denied is that of a call which a person did not allow. Its span is complete.
const denied State = "denied"

func stateOf(outcome event.Outcome) State { return State(outcome.String()) }

// Glyph is the mark that tells the state without colour.
func (s State) Glyph() string {
	for outcome := range event.Unfinished + 1 {
		if s == stateOf(outcome) {
			return plain.Glyph(outcome)
		}
	}
	return "⊘"
}

// IsComplete is false for a denial.
func (s State) IsComplete() bool { return s == stateOf(event.Complete) }

// Abridged cuts the middle from a text of more than limit bytes, and marks the place.
func Abridged(text string, limit int) string {
	plain.Fit([]*string{&text}, limit)
	return text
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}

// firstWords gives the beginning of a text, on one line.
func firstWords(text string, characters int) string {
	const widestCharacter = 4
	head := text[:min(len(text), 2*widestCharacter*characters)]
	words := []rune(plain.Line(strings.Join(strings.Fields(strings.ToValidUTF8(head, "")), " ")))
	if len(words) <= characters && len(head) == len(text) {
		return string(words)
	}
	return string(words[:min(len(words), characters)]) + "…"
}

// spanSeq is event.None for a step that has no span.
func (s *Step) spanSeq() int64 {
	switch {
	case s.Call != nil:
		return s.Call.Span.Seq
	case s.Failure != nil:
		return s.Failure.Span.Seq
	case s.Tool != nil && s.Tool.HasSpan():
		return s.Tool.Span.Seq
	default:
		return event.None
	}
}

// Anchor is the step's id in a page.
func (s *Step) Anchor() string { return fmt.Sprint("step-", s.Seq) }
