package tui

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A caption is what tells a span from others of its name.
type caption struct {
	// asked is the beginning of a wake's message, and failures counts those inside one that completed.
	asked    string
	failures int64
	model    string
	denied   bool
	// remark is "inferred" for such a tool, and says which attempt a model call is.
	remark string
}

// captions are those of the spans that were on screen of late.
type captions map[captionKey]caption

type captionKey struct {
	seq     int64
	outcome event.Outcome
}

const maxCaptions = 4096

func (s source) captionOf(span flame.Span) caption {
	if span.Kind != event.Wake && span.Kind != event.Engine && span.Kind != event.Tool {
		return caption{}
	}
	known := kept[captions](s)
	key := captionKey{span.Seq, span.Outcome}
	c, isKnown := (*known)[key]
	if isKnown {
		return c
	}
	switch span.Kind {
	case event.Wake:
		c.asked = s.askedOf(span)
		if span.Outcome == event.Complete {
			c.failures, _ = s.trace.Trouble(span.Seq, span.EndSeq)
		}
	case event.Engine:
		start := inside.Of(s.trace).Brief(span.Seq)
		c.model = usage.ModelOf(start.Extra)
		if s.watched() && gjson.GetBytes(start.Extra, "attempt").Int() > 1 {
			c.remark = "attempt " + plain.Number(gjson.GetBytes(start.Extra, "attempt").Int())
		}
	default:
		if s.watched() {
			c.remark = "inferred"
		}
		end, _ := s.trace.Event(span.EndSeq)
		c.denied = span.Outcome == event.Complete && payload.IsDenial(end)
	}
	if *known == nil || len(*known) >= maxCaptions {
		*known = captions{}
	}
	(*known)[key] = c
	return c
}

func (s source) askedOf(wake flame.Span) string {
	stimulus, found := s.stimulusOf(wake)
	if !found {
		return ""
	}
	return firstWords(payload.EntryOf(stimulus).Text)
}

// beginningOf gives the seq of the message that a wake answers, or else its own.
func (s source) beginningOf(wake flame.Span) int64 {
	stimulus, found := s.stimulusOf(wake)
	if !found {
		return wake.Seq
	}
	return stimulus.Seq
}

// stimulusOf gives the last message between the start of the wake before and a wake's own.
func (s source) stimulusOf(wake flame.Span) (stimulus event.Event, found bool) {
	if s.continuous() || wake.Kind != event.Wake {
		return event.Event{}, false // a continuous brain's messages go to ticks
	}
	after := max(wake.Seq-recallReach, event.None)
	for _, before := range s.latest(s.trace.Root(), event.Wake, wake.Seq, 1) {
		after = max(after, before.Seq)
	}
	stimuli, _ := inside.Of(s.reader).Stimuli(after, wake.Seq, 1) // the trace reports a file that cannot be read
	if len(stimuli) == 0 || payload.IsFromProgram(stimuli[0]) {   // which is a sub-agent's, in the wake before
		return event.Event{}, false
	}
	return stimuli[0], true
}

// firstWords gives more of a text than one line can show, with single spaces between its words.
func firstWords(text string) string {
	text = strings.TrimSpace(text)
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), lineOfPayload/2)], "")), " ")
}

// mark is that of a wake that completed with failures inside, or else empty.
func (c caption) mark() string {
	if c.failures == 0 {
		return ""
	}
	return " " + plain.Glyph(event.Failed) + plain.Number(c.failures)
}

// addTo leaves the bar room for its figure.
func (c caption) addTo(b *bar, width int) {
	const margins, leastWords = 9, 6
	if c.denied {
		b.glyph = "⊘"
	}
	b.label += c.mark()
	room := width - textWidth(b.label+b.figure) - margins
	if c.remark != "" && room >= len(c.remark) {
		b.label += "  " + c.remark
	}
	if c.asked != "" && room >= leastWords {
		words, _ := fit(c.asked, room)
		b.label += "  " + words
	}
}
