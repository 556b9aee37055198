package tui

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// resultLines is how much of a tool's call or a result the conversation shows; the details have it all.
	resultLines = 8
	// maxSetMessages bounds how many messages are kept wrapped.
	maxSetMessages = 256
)

// A conversation is the session's entries, with a line for each wake that did not complete.
type conversation struct{ passage }

// A passage is the part of the conversation that is on screen.
type passage struct {
	stamp stamp
	// Unless it is scrolled, it ends with the conversation. If it is, bottom is its last line.
	scrolled bool
	bottom   linePlace
	lines    []messageLine
}

// A linePlace counts lines from the first of the message at a seq, and may lie outside it.
type linePlace struct {
	seq  int64
	line int
}

type messageLine struct {
	linePlace
	*speaker
	text string
}

// A speaker is how the lines of a message look.
type speaker struct {
	name, gutter run
	body         style
}

// setMessages keeps the messages that were wrapped of late.
type setMessages map[setKey][]messageLine

type setKey struct {
	seq           int64
	pieces, width int
	brain         string
}

func (c *conversation) reading() reading {
	return newReading(c.read, func(p passage) { c.passage = p })
}

func (p passage) read(s source, width, height int) passage {
	now := stamp{version: s.version, width: width, height: height}
	if p.stamp == now {
		return p
	}
	bottom := p.bottom
	if !p.scrolled || bottom.seq > s.lastSeq {
		bottom = linePlace{s.lastSeq + 1, -1}
	}
	t := kept[transcript](s)
	t.reach(s, bottom.seq)
	if p.stamp == (stamp{}) { // as a key leaves it
		t.gaveUp = false
	}
	later := t.linesFrom(s, bottom.seq, width, max(bottom.line+1, height)+1)
	earlier := t.linesBefore(s, bottom.seq, width, height+max(-bottom.line-1, 0))
	lines := slices.Concat(earlier, later)
	if len(lines) == 0 && p.scrolled {
		return passage{}.read(s, width, height)
	}

	end := min(max(len(earlier)+bottom.line+1, height), len(lines))
	p = passage{stamp: now, lines: lines[max(end-height, 0):end]}
	p.scrolled = end > 0 && (end < len(lines) || t.high <= s.lastSeq)
	if end > 0 {
		p.bottom = lines[end-1].linePlace
	}
	return p
}

// linesFrom returns the first n lines of the messages from a seq on, as far as there are any.
func (t *transcript) linesFrom(s source, seq int64, width, n int) (lines []messageLine) {
	for pages := 0; len(lines) < n; {
		next := t.from(seq)
		if next < t.from(s.lastSeq+1) {
			m := t.messages[next]
			set := m.lines(s, width)
			lines = append(lines, set[:min(len(set), n-len(lines))]...)
			seq = m.seq() + 1
			continue
		}
		pages++
		if pages > maxPagesAKey || !t.growOn(s) {
			break
		}
	}
	return lines
}

// linesBefore returns the last n lines of the messages before a seq, as far as there are any.
func (t *transcript) linesBefore(s source, seq int64, width, n int) []messageLine {
	for pages := 0; ; pages++ {
		var sets [][]messageLine
		missing := n
		for _, m := range slices.Backward(t.messages[:t.from(seq)]) {
			if missing == 0 {
				break
			}
			set := m.lines(s, width)
			set = set[max(len(set)-missing, 0):]
			sets = append(sets, set)
			missing -= len(set)
		}
		t.gaveUp = t.gaveUp || missing > 0 && pages == maxPagesAKey
		if missing == 0 || t.gaveUp || !t.growBack(s) {
			slices.Reverse(sets)
			return slices.Concat(sets...)
		}
	}
}

func (s scene) margin() int { return min(max(textWidth(s.load.Name), 7), 12) + 3 }

func (m *message) lines(s source, width int) []messageLine {
	set := kept[setMessages](s)
	said := m.upTo(s.lastSeq)
	key := setKey{m.seq(), len(said), width, s.load.Name}
	lines, ok := (*set)[key]
	if ok {
		return lines
	}
	if *set == nil || len(*set) >= maxSetMessages {
		*set = setMessages{}
	}
	lines = said.wrap(s.scene, width)
	(*set)[key] = lines
	return lines
}

func (m message) wrap(s scene, width int) (lines []messageLine) {
	var joined strings.Builder
	size := 0
	for _, p := range m {
		joined.WriteString(p.text[:min(len(p.text), max(maxWrapped-size, 0))])
		size += len(p.text)
	}
	first := m[0]
	who, text := speakerOf(s, first, joined.String())
	if text == "" && who.gutter.text == "" && !strings.HasPrefix(first.typ, "cognet:stimulus:") {
		return nil
	}
	parts := wrapBeginning(text, size+len(text)-joined.Len(), width-s.margin()-textWidth(who.gutter.text)-1)
	more := len(parts) - resultLines
	if more > 1 && (first.typ == event.ActionResult || first.typ == event.ActionTool) {
		// The last line stays, since that is where an error is.
		parts = append(parts[:resultLines-1:resultLines-1], "… "+plain.Count(more, "more line"), parts[len(parts)-1])
	}
	for i, part := range parts {
		lines = append(lines, messageLine{linePlace{first.seq, i}, &who, part})
	}
	return lines
}

// speakerOf returns the look of the message that begins with a piece, and its text with any mark.
func speakerOf(s scene, p *piece, text string) (speaker, string) {
	switch {
	case p.typ == "" && p.outcome == event.Running:
		return speaker{body: s.dim}, "↻ " + text
	case p.typ == "":
		return speaker{body: s.outcome[p.outcome]}, plain.Glyph(p.outcome) + " " + text
	case p.typ == event.LogWarning:
		return speaker{body: s.outcome[event.Interrupted]}, "! " + text
	case strings.HasPrefix(p.typ, "cognet:stimulus:"):
		return speaker{name: run{s.bold, "you"}, body: s.plain}, text
	case p.denied:
		return speaker{run{s.dim, "⊘ result"}, run{s.dim, "│ "}, s.dim}, text
	case p.typ == event.ActionTool:
		return speaker{run{s.code, "calls"}, run{s.code, "│ "}, s.code}, text
	case p.typ == event.ActionResult:
		name := run{s.outcome[p.outcome], plain.Glyph(p.outcome) + " result"}
		return speaker{name, run{s.dim, "│ "}, s.dim}, cmp.Or(text, "(no output)")
	case strings.HasPrefix(p.typ, "cognet:action:"):
		return speaker{run{s.code, "runs"}, run{s.code, "│ "}, s.code}, text
	default:
		return speaker{name: run{s.heading, cmp.Or(s.load.Name, "brain")}, body: s.plain}, text
	}
}

func (c *conversation) draw(s scene, width, _ int) (lines []string) {
	if len(c.lines) == 0 {
		return s.hint("Nothing has been said.", width)
	}
	for _, shown := range c.lines {
		l := newLine(width).to("", 1)
		if shown.line == 0 {
			l.within(shown.name.style, shown.name.text, s.margin()-1)
		}
		lines = append(lines, l.to("", s.margin()).runs(shown.gutter).put(shown.body, shown.text).String())
	}
	return lines
}

func (c *conversation) follow() { c.passage = passage{} }

func (c *conversation) move(_ scene, m motion) intent {
	delta, vertical := m.vertical(max(c.stamp.height-1, 1), math.MaxInt)
	switch {
	case m == first:
		c.passage = passage{scrolled: true}
	case m == last:
		c.follow()
	case vertical && len(c.lines) > 0:
		c.passage = passage{scrolled: true, bottom: linePlace{c.bottom.seq, c.bottom.line + delta}}
	case vertical:
		c.follow() // which looks further back
	}
	return nil
}

// click selects the span that said the line.
func (c *conversation) click(_ scene, _, y int) intent {
	if y >= len(c.lines) {
		return nil
	}
	seq := c.lines[y].seq
	return pickIfFound(func(s source) flame.Span {
		e, ok := s.trace.Event(seq)
		if !ok {
			return nothing
		}
		return s.ownerOrNext(e)
	})
}

func (c *conversation) note(silent bool) string {
	if silent {
		return "nothing has been said"
	}
	return ""
}
