package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

type lane struct{ depth, lane int }

type drawnPanel struct {
	period
	flame.Window
	x    int
	rows []flame.Row
}

func (p drawnPanel) cells(l lane) []flame.Cell {
	for _, row := range p.rows {
		if row.Depth == l.depth && row.Lane == l.lane {
			return row.Cells
		}
	}
	return nil
}

func window(p period, width int) flame.Window {
	columns := int64(max(width, 1))
	return flame.Window{Start: p.from, Step: (p.length() + columns - 1) / columns, Width: width}
}

func (t *timeline) draw(s scene, width, height int) []string {
	t.drawn, t.rows = nil, nil
	if !exists(s.selected) || width < 4 || height < 2 {
		return nil
	}
	if s.selected.Kind == event.Load && s.selected.Outcome == event.Complete && s.following && s.trace.Extent().Live && !s.continuous() {
		return append(frame(nil, width, height/2-1), s.hint("Send a message, and watch "+s.load.Name+" think here.", width)...)
	}
	panels := t.arrange(s, width-2)
	lanes := t.layOut(s, panels, width-2, height-1)

	selected := lane{s.selected.Depth, min(s.selected.Lane, lanes-1)}
	scroll := scroller{cursor: slices.Index(t.rows, selected), top: t.top}
	from, to := scroll.show(len(t.rows), height-1)
	t.top = from

	ruler := newLine(width)
	for _, panel := range t.drawn {
		drawRuler(ruler.to("", panel.x), s, panel)
	}
	lines := []string{ruler.String()}
	for _, row := range t.rows[from:to] {
		l := newLine(width).to("", 1)
		if root := s.lineage[0]; panels[0].tick > 0 && row.depth == 0 {
			s.spanBar(l, &root, width-2, root.Seq == s.selected.Seq)
		} else {
			for _, panel := range t.drawn {
				drawCells(l.to("", panel.x), s, panel, panel.cells(row), row == selected)
			}
		}
		lines = append(lines, l.String())
	}
	return lines
}

// layOut fills in the panels and their rows, with as many lanes as the height has
// room for, and returns that number.
func (t *timeline) layOut(s scene, panels []period, width, height int) (lanes int) {
	const gap = 2
	each := (width - gap*(len(panels)-1)) / len(panels)
	for lanes = min(height, 16); ; lanes = max(lanes-max(len(t.rows)-height, 1), 1) {
		t.drawn, t.rows = nil, nil
		widest := 1
		for i, p := range panels {
			w := window(p, each)
			panel := drawnPanel{p, w, 1 + i*(each+gap), s.trace.Timeline(w, lanes)}
			for _, row := range panel.rows {
				t.rows, widest = append(t.rows, lane{row.Depth, row.Lane}), max(widest, row.Lane+1)
			}
			t.drawn = append(t.drawn, panel)
		}
		slices.SortFunc(t.rows, func(a, b lane) int { return cmp.Or(a.depth-b.depth, a.lane-b.lane) })
		if t.rows = slices.Compact(t.rows); len(t.rows) <= height || widest == 1 {
			return lanes
		}
		lanes = widest
	}
}

// drawRuler labels round times, counted from the start of the wake, and underlines the selection.
func drawRuler(l *line, s scene, p drawnPanel) {
	const labelRoom = 13
	origin, prefix := s.lineage[0].Start, ""
	text := []rune(newLine(p.Width).String())
	write := func(x int, label string) {
		if runes := []rune("▏" + label); x+len(runes) <= len(text) && (x == 0 || text[x-1] == ' ') && text[x] == ' ' {
			copy(text[x:], runes)
		}
	}
	// Far into a wake, three figures would make every label the same.
	if offset := p.Start - origin; offset > 8*p.length() || offset < 0 || p.tick > 0 {
		write(0, "at "+plain.Duration(time.Duration(offset)))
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

func drawCells(l *line, s scene, p drawnPanel, cells []flame.Cell, holdsSelection bool) {
	// The selection is drawn even where it is too short to own a cell.
	if from, to := p.Columns(s.selected); holdsSelection && cells != nil && p.touches(s.selected) {
		for x := from; x < to; x++ {
			if cells[x].Span == nil || cells[x].Span.Outcome == event.Complete || cells[x].Span.Seq == s.selected.Seq {
				cells[x] = flame.Cell{Span: &s.selected}
			}
		}
	}
	for x := 0; x < len(cells); {
		cell, n := cells[x], 1
		for x+n < len(cells) && !cell.Dense && cells[x+n].Span == cell.Span && !cells[x+n].Dense {
			n++
		}
		switch x += n; {
		case cell.Span == nil:
			l.fill("", " ", n)
		case cell.Dense && cell.Span.Outcome == event.Complete:
			l.fill(s.paint(cell.Span).ink, densities[min(int(cell.Busy*float32(len(densities))), len(densities)-1)], 1)
		default:
			s.spanBar(l, cell.Span, n, cell.Span == &s.selected && (!s.following || !s.trace.Extent().Live))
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

func (t *theme) spanBar(l *line, span *flame.Span, width int, picked bool) {
	b := bar{paint: t.paint(span), picked: picked, label: title(*span), figure: plain.Duration(span.Duration()), texture: " "}
	if span.Outcome != event.Complete {
		b.glyph = plain.Glyph(span.Outcome)
	}
	if word := span.Outcome.String(); b.glyph != "" && span.Outcome != event.Running && textWidth(b.label)+len(word)+4 <= width {
		b.label += " " + word
	}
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
	case t.mono:
		closing = run{fill, "]"}
		l.put(fill, cmp.Or(map[bool]string{true: b.glyph}[width == 2], "["))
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
	if spare := end - 1 - l.used - textWidth(b.figure); spare >= 2 && b.figure != "" {
		l.fill(fill, " ", 1).fill(fill, b.texture, spare-2).fill(fill, " ", 1).put(fill, b.figure)
	}
	l.fill(fill, b.texture, end-1-l.used).runs(closing)
}
