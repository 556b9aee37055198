package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

func (t *timeline) draw(s scene, width, height int) []string {
	if s.awaitsFirstTrace() {
		return s.howToSend(width)
	}
	if s.awaitsFirstMessage() && width >= 4 {
		hint := "Send a message, and watch " + s.load.Name + " think here."
		if s.watched() {
			hint = "The model calls of " + s.load.Name + " will show here."
		}
		return s.hint(hint, width)
	}
	if len(t.drawn) == 0 {
		return nil
	}
	selected := lane{s.selected.Depth, min(s.selected.Lane, t.lanes-1)}
	scroll := scroller{cursor: slices.Index(t.rows, selected), top: t.top}
	from, to := scroll.show(len(t.rows), height-1)
	t.top = from

	ruler := newLine(width)
	for _, panel := range t.drawn {
		drawRuler(ruler.to("", panel.x), s, panel)
	}
	lines := []string{ruler.String()}
	root := s.lineage[0]
	for _, row := range t.rows[from:to] {
		l := newLine(width).to("", 1)
		if t.drawn[0].tick > 0 && row.depth == 0 {
			s.spanBar(l, &root, t.captions[root.Seq], width-2, root.Seq == s.selected.Seq)
		} else {
			for _, panel := range t.drawn {
				cells := panel.cells(row)
				if row == selected {
					cells = withSelection(cells, panel, &s.selected)
				}
				t.drawCells(l.to("", panel.x), &s, cells)
			}
		}
		lines = append(lines, l.String())
	}
	return lines
}

// drawRuler labels round times, counted from the start of the wake, and underlines the selection.
func drawRuler(l *line, s scene, p drawnPanel) {
	const labelRoom = 13
	origin, prefix := s.lineage[0].Start, ""
	text := []rune(newLine(p.Width).String())
	write := func(x int, label string) {
		runes := []rune("▏" + label)
		if x+len(runes) <= len(text) && (x == 0 || text[x-1] == ' ') && text[x] == ' ' {
			copy(text[x:], runes)
		}
	}
	// Far into a wake, three figures would make every label the same.
	offset := p.Start - origin
	if offset > 8*p.length() || offset < 0 || p.tick > 0 {
		label := "at " + plain.Duration(time.Duration(offset))
		if p.tick > 0 { // its bar may be too short for its name
			label = "tick " + plain.Number(p.tick) + " " + label
		}
		write(0, label)
		origin, prefix = p.Start, "+"
	}
	step := int64(1)
	for i := 0; step < labelRoom*p.Step; i++ {
		step = step * [...]int64{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10, …
	}
	for at := (p.Start - origin + step - 1) / step * step; origin+at < p.End(); at += step {
		write(int((origin+at-p.Start)/p.Step), prefix+plain.Round(time.Duration(at)))
	}
	from, to := p.Columns(s.selected)
	if !p.touches(s.selected) || s.following {
		from, to = 0, 0
	}
	l.raw(s.dim, string(text[:from]), from).raw(s.extent, string(text[from:to]), to-from).raw(s.dim, string(text[to:]), len(text)-to)
}

// densities show how much of a column's time the short spans in it take.
var densities = []string{"▏", "▎", "▍", "▌", "▋", "▊"}

// withSelection puts the selection in a copy of its row, even where it is too short to own a cell.
func withSelection(cells []flame.Cell, p drawnPanel, selected *flame.Span) []flame.Cell {
	if cells == nil || !p.touches(*selected) {
		return cells
	}
	cells = slices.Clone(cells)
	from, to := p.Columns(*selected)
	for x := from; x < to; x++ {
		owner := cells[x].Span
		if owner == nil || owner.Outcome == event.Complete || owner.Seq == selected.Seq {
			cells[x] = flame.Cell{Span: selected}
		}
	}
	return cells
}

func (c *chart) drawCells(l *line, s *scene, cells []flame.Cell) {
	for len(cells) > 0 {
		cell := cells[0]
		n := 1
		for n < len(cells) && !cell.Dense && cells[n].Span == cell.Span && !cells[n].Dense {
			n++
		}
		cells = cells[n:]
		switch {
		case cell.Span == nil:
			l.fill("", " ", n)
		case cell.Dense && cell.Span.Outcome == event.Complete:
			l.fill(s.paint(cell.Span).ink, densities[min(int(cell.Busy*float32(len(densities))), len(densities)-1)], 1)
		default:
			s.spanBar(l, cell.Span, c.captions[cell.Span.Seq], n, cell.Span == &s.selected && (!s.following || !s.logged.Live))
		}
	}
}

func (t *theme) paint(span *flame.Span) paint {
	switch {
	case span.Outcome == event.Complete:
		return t.named(span.Kind, span.Name)
	case span.Depth%2 == 1:
		return t.shaded[span.Outcome]
	default:
		return t.states[span.Outcome]
	}
}

func (t *theme) spanBar(l *line, span *flame.Span, c caption, width int, picked bool) {
	b := bar{paint: t.paint(span), picked: picked, label: cmp.Or(c.model, title(*span)), figure: plain.Duration(span.Duration()), texture: " "}
	if span.Outcome != event.Complete {
		b.glyph = plain.Glyph(span.Outcome)
	}
	word := span.Outcome.String()
	if b.glyph != "" && span.Outcome != event.Running && textWidth(b.label)+len(word)+4 <= width {
		b.label += " " + word
	}
	c.addTo(&b, width)
	if span.Outcome == event.Unfinished {
		b.texture = "░"
	}
	t.bar(l, b, width)
}

// A bar is a box of a flame graph.
type bar struct {
	paint
	picked bool
	// The glyph always shows, the label if it fits, and the figure if there is room to spare.
	glyph, label, figure string
	texture              string
}

func (t *theme) bar(l *line, b bar, width int) {
	fill := b.fill
	if b.picked {
		fill = b.paint.picked
	}
	end := l.used + width
	// The last cell is not quite full, which leaves a hairline between neighbours.
	closing := run{b.ink, "▉"}
	switch {
	case width <= 0:
		return
	case width == 1 && b.glyph != "":
		l.put(fill, b.glyph)
		return
	case t.mono && width == 1:
		closing = run{fill, "|"}
	case t.mono && width == 2:
		closing = run{fill, "]"}
		l.put(fill, cmp.Or(b.glyph, "["))
	case t.mono:
		closing = run{fill, "]"}
		l.put(fill, "[")
	case b.picked:
		closing = run{fill, " "}
	}
	text, room := b.label, end-1-l.used
	if b.glyph != "" {
		text = b.glyph + " " + text
	}
	if !t.mono && textWidth(text) < room {
		text = " " + text
	}
	if room < 4 && textWidth(text) > room {
		text = b.glyph
	}
	l.within(fill, text, room)
	spare := end - 1 - l.used - textWidth(b.figure)
	if spare >= 2 && b.figure != "" {
		l.fill(fill, " ", 1).fill(fill, b.texture, spare-2).fill(fill, " ", 1).put(fill, b.figure)
	}
	l.fill(fill, b.texture, end-1-l.used).runs(closing)
}
