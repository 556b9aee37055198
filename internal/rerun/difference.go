package rerun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Difference is where a brain has left its record.
type Difference struct {
	// Summary is one line: the wake, the span, and what has happened.
	Summary string
	// lines begin with "- " for the record, "+ " for the rerun, "  " for both, or "@ " for a heading.
	lines []string
	hint  string
}

// Error gives the summary, the diff, and what may have caused it.
func (d *Difference) Error() string {
	return strings.TrimSpace(d.Summary + "\n" + strings.Join(append(slices.Clone(d.lines), d.hint), "\n"))
}

var nouns = map[event.Kind]string{event.Engine: "model call", event.Tool: "tool call", event.Capsule: "capsule run", event.Fetch: "fetch"}

// path names a place and, if it is one, the span that an act starts there.
func (p Place) path(typ string, extra []byte) string {
	steps := []string{"outside a wake"}
	if p.Wake > 0 {
		steps = []string{fmt.Sprint("wake ", p.Wake)}
	}
	if p.Tick > 0 {
		steps = append(steps, fmt.Sprint("tick ", p.Tick))
	}
	var effect string
	kind, _ := event.Label{Type: typ}.Span()
	if kind != event.NoSpan {
		effect = payload.EffectNameOf(kind, extra)
	}
	for _, name := range []string{p.Phase, p.System, effect} {
		if name != "" {
			steps = append(steps, plain.Line(name))
		}
	}
	return strings.Join(steps, " › ")
}

func nounOf(typ string, extra []byte) string {
	kind, _ := event.Label{Type: typ}.Span()
	if typ != event.Read {
		return cmp.Or(nouns[kind], "output")
	}
	switch gjson.GetBytes(extra, "from").Str {
	case "store":
		return "read of the store"
	case "mcp":
		return "list of MCP tools"
	default:
		return "read of the knowledge"
	}
}

// textOf gives an act as a person would look for it. Acts that differ may have the same.
func textOf(typ string, extra []byte) string {
	field := func(name string) string { return gjson.GetBytes(extra, name).String() }
	kind, _ := event.Label{Type: typ}.Span()
	switch {
	case kind == event.Engine:
		return field("model") + ", on " + field("messages|@reverse|0.content")
	case kind == event.Tool:
		return field("name") + " " + field("arguments")
	case kind == event.Capsule:
		return field("code")
	case kind == event.Fetch:
		return field("method") + " " + field("url")
	case typ == event.Read:
		return field("from") + " " + field("name")
	}
	entry := payload.EntryOf(event.Event{Extra: extra})
	if entry.Text == "" && entry.Chunk != nil && entry.Chunk.Final {
		return "(the end of a message)"
	}
	return cmp.Or(entry.Text, string(extra))
}

func isMissing(s *step) *Difference {
	typ, extra := s.event.Type, s.event.Extra
	return &Difference{
		Summary: fmt.Sprintf("%s: the record's %s is missing", s.place.path(typ, extra), nounOf(typ, extra)),
		lines:   marked("- ", textOf(typ, extra)),
	}
}

// isExtra takes the act that the record has next, or nil.
func isExtra(act *Act, instead *step) *Difference {
	d := &Difference{Summary: fmt.Sprintf("%s: this %s is extra", act.Place.path(act.Type, act.Extra), nounOf(act.Type, act.Extra))}
	if instead != nil {
		d.Summary += ": the record goes on with its " + nounOf(instead.event.Type, instead.event.Extra)
		d.lines = marked("- ", textOf(instead.event.Type, instead.event.Extra))
	}
	d.lines = append(d.lines, marked("+ ", textOf(act.Type, act.Extra))...)
	return d
}

func differs(act *Act, recorded *step) *Difference {
	was := recorded.event
	d := &Difference{Summary: fmt.Sprintf("%s: the %s differs from the record", act.Place.path(act.Type, act.Extra), nounOf(act.Type, act.Extra))}
	before, after := textOf(was.Type, was.Extra), textOf(act.Type, act.Extra)
	switch {
	case act.Type == event.Engine.Type(event.Running) && was.Type == act.Type:
		d.compareModelCalls(was.Extra, act.Extra)
	case before != after:
		d.lines = changes(before, after)
	case act.Type == event.Fetch.Type(event.Running):
		d.Summary += ": its body has changed"
		d.lines = jsonChanges(was.Extra, act.Extra)
		d.hint = "Only a digest of a request's body is recorded."
	default:
		d.lines = jsonChanges(was.Extra, act.Extra)
	}
	return d
}

func notGivenUp(effect *Effect) *Difference {
	typ, extra := effect.Start.Type, effect.Start.Extra
	return &Difference{
		Summary: fmt.Sprintf("%s: the brain waits for this %s, which in the record it gave up", effect.request.place.path(typ, extra), nounOf(typ, extra)),
		lines:   marked("  ", textOf(typ, extra)),
		hint:    "Has a time limit changed, or a loop that stopped reading?",
	}
}

func rootName(kind event.Kind, at Place) string {
	if kind == event.Wake {
		return fmt.Sprint("wake ", at.Wake)
	}
	return "the " + kind.String()
}

func fails(kind event.Kind, at Place, failure *event.Error) *Difference {
	return &Difference{
		Summary: rootName(kind, at) + " has failed, and in the record it did not",
		lines:   marked("+ ", plain.Failure(failure)+"\n"+failure.Stack),
	}
}

func failsNoMore(kind event.Kind, at Place, recorded *event.Error) *Difference {
	return &Difference{
		Summary: rootName(kind, at) + " failed in the record, and now it does not",
		lines:   marked("- ", plain.Failure(recorded)),
	}
}

func goesOn(at Place) *Difference {
	return &Difference{Summary: at.path("", nil) + ": this tick is extra: in the record the wake had ended"}
}

func endsEarly(at Place, lastTick int) *Difference {
	return &Difference{Summary: fmt.Sprintf("wake %d has ended early: in the record it goes on to tick %d", at.Wake, lastTick)}
}
