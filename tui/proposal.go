package tui

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A proposal is the oldest approval that waits for an answer. It is zero if none does.
type proposal struct {
	seq int64
	// waiting counts it and those behind it.
	waiting int
	tool    string
	// wants says what kind of thing the lines are.
	wants string
	// lines are all that will be done, wrapped to width. They never change.
	lines []proposalLine
	width int
}

type proposalLine struct {
	run
	// wrapped means that it goes on from the line before.
	wrapped bool
}

func (p proposal) exists() bool { return p.waiting > 0 }

// findProposal wraps once for each approval and width.
func (s source) findProposal(width int) proposal {
	stops := inside.Of(s.status)
	if !s.live() || s.replay.on || s.status.Aborted || stops.Approvals == 0 {
		return proposal{}
	}
	latest := kept[proposal](s)
	if latest.seq != stops.Approval || latest.width != width {
		start, ok := s.wholeEvent(stops.Approval)
		if !ok {
			return proposal{} // what cannot be shown cannot be approved
		}
		*latest = proposal{seq: start.Seq, width: width}
		latest.set(s.theme, payload.ApprovalOf(start))
	}
	latest.waiting = stops.Approvals
	return *latest
}

// wholeEvent is never an excerpt.
func (s source) wholeEvent(seq int64) (event.Event, bool) {
	e, ok := s.trace.Event(seq)
	if !ok || isSurelyWhole(e) {
		return e, ok
	}
	log, err := s.openWhole()
	if err != nil {
		return e, false
	}
	defer log.Close() //nolint:errcheck // read only
	return readWhole(log, e)
}

func (p *proposal) set(t *theme, asked payload.Approval) {
	p.tool = asked.Tool
	switch {
	case asked.Diff != "":
		p.wants = "this change"
		p.addDiff(t, asked.Diff)
	case asked.Command != "":
		p.wants = "this command"
		p.add(t.bold, asked.Command)
	default:
		p.wants = "these arguments"
		p.addArguments(t, asked.Arguments)
	}
	if asked.Note != "" {
		p.add(t.dim, asked.Note)
	}
}

func (p *proposal) addDiff(t *theme, diff string) {
	inHunks := false
	for line := range strings.Lines(diff) {
		inHunks = inHunks || strings.HasPrefix(line, "@@")
		switch {
		case !inHunks:
			p.add(t.bold, line)
		case line[0] == '+':
			p.add(t.added, line)
		case line[0] == '-':
			p.add(t.code, line)
		case line[0] == ' ':
			p.add(t.plain, line)
		default:
			p.add(t.dim, line)
		}
	}
}

// addArguments gives each field a line. A text of several lines stands behind a bar, so that it cannot pass for further fields.
func (p *proposal) addArguments(t *theme, arguments payload.Arguments) {
	if !arguments.IsObject() {
		p.add(t.plain, string(arguments))
		return
	}
	gjson.Parse(string(arguments)).ForEach(func(name, value gjson.Result) bool {
		label := strings.Trim(strconv.Quote(name.Str), `"`) + ": "
		switch {
		case strings.Contains(value.Str, "\n"):
			p.add(t.plain, label+"\n  │ "+strings.ReplaceAll(value.Str, "\n", "\n  │ "))
		case value.Type == gjson.String:
			p.add(t.plain, label+strconv.Quote(value.Str))
		default:
			p.add(t.plain, label+value.Raw)
		}
		return true
	})
	if len(p.lines) == 0 {
		p.add(t.dim, "(none)")
	}
}

// proposalMargin is the columns beside a line's text, where the mark of a wrapped one goes.
const proposalMargin = 4

// add leaves nothing out: it cuts no line, and drops no space.
func (p *proposal) add(s style, text string) {
	room := max(p.width-proposalMargin, 2)
	for line := range strings.Lines(text) {
		wrapped := false
		for _, piece := range inPieces(spelledOut(strings.TrimSuffix(line, "\n")), 16*room) {
			for part := range strings.SplitSeq(ansi.Hardwrap(piece, room, true), "\n") {
				p.lines = append(p.lines, proposalLine{run{s, part}, wrapped})
				wrapped = true
			}
		}
	}
}

// inPieces cuts a text after so many bytes, if it has more than a byte a column. A row of the
// screen takes only so many, however little room they need.
func inPieces(text string, size int) (pieces []string) {
	if isSimple(text) {
		return []string{text}
	}
	from := 0
	for i := range text {
		if i-from >= size {
			pieces = append(pieces, text[from:i])
			from = i
		}
	}
	return append(pieces, text[from:])
}

// spelledOut names each character that would not show, or that would change how others do.
func spelledOut(line string) string {
	if isSimple(line) {
		return line
	}
	var shown strings.Builder
	for _, r := range line {
		switch {
		case r == '\t':
			shown.WriteString("    ")
		case !unicode.IsPrint(r), unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			fmt.Fprintf(&shown, "⟨%U⟩", r)
		default:
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
