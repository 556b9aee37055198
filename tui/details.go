package tui

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A paragraph is a piece of the details: a label, then text that wraps under itself.
type paragraph struct {
	label, text run
	// clipped keeps each line whole or cuts it, as code and stacks need.
	clipped bool
	// brief, if set, is shown in place of a clipped text that does not fit.
	brief string
	// listed text is facts with " · " between them, which is where it wraps.
	listed bool
}

// details describes the selected span, or what a view's own cursor is on.
type details struct {
	ofSpan, ofOther typeset
	// other is the view's description, or nil.
	other description
	// subject and selected are what was last drawn: the first paragraph of another description, or a span.
	subject    string
	selected   int64
	top, shown int
	length     int
	// isSeeking scrolls to the text that is sought, the next time that it is drawn.
	isSeeking bool
}

// typeset is paragraphs broken into lines.
type typeset struct {
	stamp  stamp
	width  int
	blocks []block
	length int
}

// A block is a paragraph's lines, of which the first is the given one of the details.
type block struct {
	paragraph
	lines     []string
	firstLine int
}

func describeNothing(scene, func(event.Event) event.Event) []paragraph { return nil }

// asRead leaves an excerpt as it is.
func asRead(e event.Event) event.Event { return e }

func (t typeset) rowsNeeded() int { return t.length }

func (d *details) reading() reading {
	return newReading(d.ofSpan.read, func(t typeset) { d.ofSpan = t })
}

func (t typeset) read(s source, width, _ int) typeset {
	if t.stamp == s.stamp(width, 0) {
		return t
	}
	t = t.again(describeSpan(s, asRead), width)
	t.stamp = s.stamp(width, 0)
	return t
}

// again sets paragraphs, and wraps only those that it does not have already.
func (t typeset) again(paragraphs []paragraph, width int) typeset {
	wrapped := map[paragraph][]string{}
	if t.width == width {
		for _, b := range t.blocks {
			wrapped[b.paragraph] = b.lines
		}
	}
	set := typeset{width: width}
	for _, p := range paragraphs {
		if wrapped[p] == nil {
			wrapped[p] = p.wrap(width)
		}
		set.blocks = append(set.blocks, block{p, wrapped[p], set.length})
		set.length += len(wrapped[p])
	}
	return set
}

func (p paragraph) indent(width int) int { return min(textWidth(p.label.text), width/2) + 1 }

func (p paragraph) wrap(width int) []string {
	room := width - p.indent(width) - 1
	switch {
	case p.brief != "" && len(wrap(p.text.text, room)) > 1:
		return wrap(p.brief, math.MaxInt32)
	case p.clipped:
		return wrap(p.text.text, math.MaxInt32)
	case p.listed:
		return wrap(breakList(p.text.text, room), room)
	default:
		return wrap(p.text.text, room)
	}
}

func breakList(text string, width int) string {
	facts := strings.Split(text, " · ")
	lines := facts[:1:1]
	for _, fact := range facts[1:] {
		longer := lines[len(lines)-1] + " · " + fact
		if textWidth(longer) <= width {
			lines[len(lines)-1] = longer
		} else {
			lines = append(lines, "· "+fact)
		}
	}
	return strings.Join(lines, "\n")
}

func (t typeset) drawLine(n int, sought match.Text, mark style) string {
	after := sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].firstLine > n })
	b := t.blocks[after-1]
	indent := b.indent(t.width)
	l := newLine(t.width).to("", 1)
	if n == b.firstLine {
		l.within(b.label.style, b.label.text, indent-1)
	}
	return l.to("", indent).runs(marked([]run{{b.text.style, b.lines[n-b.firstLine]}}, sought, mark)...).String()
}

// find returns the first line that holds a text, or 0.
func (t typeset) find(sought match.Text) int {
	for _, b := range t.blocks {
		at := slices.IndexFunc(b.lines, sought.In)
		if at >= 0 {
			return b.firstLine + at
		}
	}
	return 0
}

func (d *details) showOther(other description) { d.other = other }

func (d *details) draw(s scene, width, height int) (lines []string) {
	set := d.ofSpan
	subject := ""
	if d.other != nil {
		paragraphs := d.other(s, asRead)
		d.ofOther = d.ofOther.again(paragraphs, width)
		set = d.ofOther
		subject = plainText(paragraphs[:min(len(paragraphs), 1)])
	}
	if subject != d.subject || d.other == nil && d.selected != s.selected.Seq {
		d.top = 0
	}
	sought := match.New(s.sought)
	if d.isSeeking && set.find(sought) >= height-1 {
		d.top = set.find(sought) - height/2
	}
	d.isSeeking = false
	d.subject = subject
	d.selected = s.selected.Seq
	d.length = set.length
	d.shown = height
	d.top = max(min(d.top, set.length-height), 0)
	for n := d.top; n < min(d.top+height, set.length); n++ {
		lines = append(lines, set.drawLine(n, sought, s.match))
	}
	more := set.length - d.top - height
	if more > 0 && height > 3 {
		lines[height-1] = newLine(width).put(s.dim, " ↓ "+plain.Count(more+1, "more line")).String()
	}
	return lines
}

func plainText(paragraphs []paragraph) string {
	var text strings.Builder
	for _, p := range paragraphs {
		text.WriteString(plain.Text(p.label.text+p.text.text) + "\n")
	}
	return text.String()
}

func (d *details) move(_ scene, m motion) intent {
	delta, _ := m.vertical(max(d.shown-1, 1), d.length)
	d.top = max(d.top+delta, 0)
	return pick{nothing}
}

func (d *details) click(scene, int, int) intent { return nil }
