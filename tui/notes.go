package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxNotes is how many of the events inside a span the details list: the latest.
const maxNotes = 60

var noteLabels = map[string]string{
	event.LogInfo:         "log",
	event.LogWarning:      "warning",
	event.LogError:        "error",
	event.Output:          "output",
	event.Action:          "code",
	event.ActionTool:      "calls",
	event.Read:            "read",
	event.ActionResult:    "result",
	event.Interrupt:       "abort",
	event.EngineRetry:     "retry",
	event.EngineReasoning: "thinking",
	payload.HoldType:      "held",
}

// A note is a log line or an entry, or all the chunks of one, or all of a model call's thinking.
type note struct {
	events []*event.Event
	// pieces are those of the events, if they are entries.
	pieces []*piece
}

// describeNotes lists the logs and entries inside a span, and then its world writes. A rerun's difference is given apart.
func describeNotes(s source, span flame.Span, whole func(event.Event) event.Event) (difference, out []paragraph) {
	events, all := s.trace.Notes(span)
	events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Type == payload.UnfinishedType })
	at := slices.IndexFunc(events, isDifference)
	if at >= 0 {
		for _, line := range s.differenceLines(s.pieceOf(whole(events[at])).text) {
			difference = append(difference, paragraph{text: line})
		}
		events = slices.Delete(events, at, at+1)
	}
	notes, writes := sortNotes(s, span, events)
	if len(notes) > maxNotes || !all && len(events) > 0 {
		out = append(out, s.aside("Its latest events; view 4 has them all."))
	}
	for _, n := range notes[max(len(notes)-maxNotes, 0):] {
		out = append(out, n.describe(s, whole))
	}
	if len(writes) > 0 {
		out = append(out, s.says("world", plain.Count(len(writes), "write")))
	}
	for _, e := range writes[:min(len(writes), maxNotes)] {
		verb := e.Type[strings.LastIndexByte(e.Type, ':')+1:]
		out = append(out, paragraph{label: run{s.dim, "  "}, text: run{s.plain, verb + " " + summary(whole(*e))}, clipped: true})
	}
	return difference, out
}

// sortNotes decodes only the entries, which may be chunks.
func sortNotes(s source, span flame.Span, events []event.Event) (notes []*note, writes []*event.Event) {
	var joiner payload.Joiner[note]
	thinking := map[int64]*note{}
	for i := range events {
		e := &events[i]
		switch {
		case e.Entity != "":
			writes = append(writes, e)
		case e.Type == event.EngineReasoning && e.Ref == span.Seq: // it stands before the reply
		case e.Type == event.Read && e.Ref != span.Seq: // a loop may have thousands
		case e.Type == payload.HoldType && payload.HoldOf(*e).Why == payload.Stepped: // they would crowd out the logs
		case e.Type == event.EngineReasoning && thinking[e.Ref] != nil:
			thinking[e.Ref].events = append(thinking[e.Ref].events, e)
		case e.Type == event.EngineReasoning:
			thinking[e.Ref] = &note{events: []*event.Event{e}}
			notes = append(notes, thinking[e.Ref])
		case e.IsEntry():
			p := s.pieceOf(*e)
			n, begins := joiner.Add(p.chunk)
			n.events = append(n.events, e)
			n.pieces = append(n.pieces, p)
			if begins {
				notes = append(notes, n)
			}
		default:
			notes = append(notes, &note{events: []*event.Event{e}})
		}
	}
	return notes, writes
}

func (n *note) describe(s source, whole func(event.Event) event.Event) paragraph {
	var text strings.Builder
	for i, read := range n.events {
		e := whole(*read)
		if n.pieces != nil && len(e.Extra) == len(read.Extra) {
			text.WriteString(n.pieces[i].text)
		} else {
			text.WriteString(noteText(e, s.pieceOf(e)))
		}
	}
	typ := n.events[0].Type
	p := s.says(cmp.Or(noteLabels[typ], strings.TrimPrefix(typ, "cognet:")), text.String())
	if typ == event.LogError {
		p.label.style = s.outcome[event.Failed]
	}
	return p
}

// noteText is the payload of an event that has no text, unless there are words for it.
func noteText(e event.Event, p *piece) string {
	switch {
	case p.text != "" || e.IsEntry():
		return p.text
	case e.Type == payload.HoldType:
		return placeAndReason(payload.HoldOf(e))
	case e.Type == payload.BreakpointsType:
		return breakpointsSummary(payload.BreakpointsOf(e))
	case e.Type == event.EngineRetry:
		wait := time.Duration(gjson.GetBytes(e.Extra, "waitMs").Int()) * time.Millisecond
		return "after " + plain.Duration(wait) + ": " + gjson.GetBytes(e.Extra, "reason").Str
	default:
		return string(e.Extra)
	}
}

// summary is what an event says besides its type.
func summary(e event.Event) string {
	kind, _ := e.Span()
	switch {
	case e.Entity != "":
		name := factName(e.Entity, e.Component)
		return strings.TrimSuffix(name+" = "+e.Text(), " = ")
	case kind == event.NoSpan:
		return noteText(e, decodePiece(e))
	}
	var parts []string
	switch {
	case strings.HasPrefix(e.Type, "cognet:system:"):
		parts = append(parts, e.System)
	case strings.HasPrefix(e.Type, "cognet:"):
		parts = append(parts, e.Phase)
	}
	if e.IsEnd() {
		parts = append(parts, plain.Duration(e.Duration))
	}
	failure := e.Failure()
	if failure != nil {
		parts = append(parts, plain.Failure(failure))
	} else {
		parts = append(parts, string(e.Extra))
	}
	return strings.TrimSpace(strings.Join(parts, "  "))
}
