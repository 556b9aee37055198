package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A timeline is the flame graph against time.
type timeline struct {
	simpleView
	chart
	// top is the first row on screen.
	top int
}

// A chart is the timeline laid out in cells.
type chart struct {
	hintRows int
	framing
	drawn []drawnPanel
	rows  []lane
	// lanes is how many the height has room for at each depth.
	lanes int
	// captions go by seq.
	captions map[int64]caption
}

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

// timeAt returns the time at a column of the pane.
func (p drawnPanel) timeAt(x int) int64 { return p.Start + int64(x-p.x)*p.Step }

func (c chart) rowsNeeded() int { return 1 + len(c.rows) + c.hintRows }

func (*timeline) traits() viewTraits { return viewTraits{name: "Timeline", withTree: true} }

func (t *timeline) reading() reading {
	return newReading(t.read, func(c chart) { t.chart = c })
}

// awaitsFirstMessage is when the timeline has only a hint to show.
func (s scene) awaitsFirstMessage() bool {
	loaded := s.selected.Kind == event.Load && s.selected.Outcome == event.Complete
	return loaded && s.following && s.logged.Live && !s.continuous()
}

func (f framing) read(s source, width, height int) chart {
	c := chart{framing: f}
	if s.awaitsFirstTrace() {
		c.hintRows = len(s.howToSend(width))
	}
	if !exists(s.selected) {
		return c
	}
	c.fit(s, max(width-2, 0))
	if width < 4 || height < 2 || s.awaitsFirstMessage() {
		return c
	}
	// Lanes are given up until the rows fit under the ruler.
	c.lanes = min(height-1, 16)
	for {
		widest := c.layOut(s)
		excess := len(c.rows) - (height - 1)
		if excess <= 0 || widest == 1 {
			c.addCaptions(s)
			return c
		}
		c.lanes = max(widest-excess, 1)
	}
}

// layOut fills in the panels and their rows, and returns the most lanes that a depth has.
func (c *chart) layOut(s source) (widest int) {
	const gap = 2
	periods := c.periods()
	each := (c.width - gap*(len(periods)-1)) / len(periods)
	c.drawn = nil
	c.rows = nil
	widest = 1
	for i, p := range periods {
		columns := columnsOf(p, each)
		rows := s.trace.Timeline(columns, c.lanes)
		for _, row := range rows {
			detach(row.Cells)
			for x, cell := range row.Cells {
				if cell.Span != nil && p.leavesOut(*cell.Span) {
					row.Cells[x] = flame.Cell{}
				}
			}
			c.rows = append(c.rows, lane{row.Depth, row.Lane})
			widest = max(widest, row.Lane+1)
		}
		c.drawn = append(c.drawn, drawnPanel{p, columns, 1 + i*(each+gap), rows})
	}
	slices.SortFunc(c.rows, func(a, b lane) int { return cmp.Or(a.depth-b.depth, a.lane-b.lane) })
	c.rows = slices.Compact(c.rows)
	return widest
}

// addCaptions leaves out the bars that are too narrow for one.
func (c *chart) addCaptions(s source) {
	const least = 4
	c.captions = map[int64]caption{s.lineage[0].Seq: s.captionOf(s.lineage[0])}
	for _, panel := range c.drawn {
		for _, row := range panel.rows {
			for x, cell := range row.Cells {
				isLast := x+1 == len(row.Cells) || row.Cells[x+1].Span != cell.Span
				if cell.Span != nil && isLast && x >= least && row.Cells[x-least].Span == cell.Span {
					c.captions[cell.Span.Seq] = s.captionOf(*cell.Span)
				}
			}
		}
	}
}

// detach gives cells copies of their spans, since the trace goes on changing its own.
func detach(cells []flame.Cell) {
	var original, copied *flame.Span
	for i, cell := range cells {
		if cell.Span == nil {
			continue
		}
		if cell.Span != original {
			original = cell.Span
			copied = new(*original)
		}
		cells[i].Span = copied
	}
}

func (t *timeline) move(s scene, m motion) intent {
	selected := s.selected
	if !exists(selected) {
		return pick{nothing}
	}
	switch m {
	case left, right:
		return pickFound(func(s source) flame.Span { return s.neighbour(selected, m.sign()) })
	case pageUp, pageDown:
		return pickFound(func(s source) flame.Span { return s.sibling(selected, 10*m.sign()) })
	case first, last:
		return pickFound(func(s source) flame.Span { return s.farthestSibling(selected, m.sign()) })
	case up:
		return pickFound(func(s source) flame.Span { return s.span(selected.Parent) })
	case down:
		return pickFound(func(s source) flame.Span { return s.firstChild(selected) })
	case enter:
		whole := period{from: selected.Start, to: selected.End}
		if !t.zoomed() || whole != t.current(s) {
			t.zoomTo(whole)
		}
	case back:
		t.zoomBack()
	case zoomIn:
		t.scaleOnSelection(s, 0.5)
	case zoomOut:
		t.scaleOnSelection(s, 2)
	case panLeft, panRight:
		t.pan(s, m.sign())
	}
	return pick{nothing}
}

// turnWheel zooms about the pointer.
func (t *timeline) turnWheel(s scene, m motion, x int) intent {
	panel, overPanel := t.panelAt(x)
	switch {
	case m != up && m != down:
		return t.move(s, m)
	case overPanel && m == up:
		t.scale(s, panel.period, panel.timeAt(x), 0.8)
	case overPanel:
		t.scale(s, panel.period, panel.timeAt(x), 1.25)
	}
	return pick{nothing}
}

func (t *timeline) panelAt(x int) (drawnPanel, bool) {
	for _, p := range t.drawn {
		if x >= p.x && x < p.x+p.Width {
			return p, true
		}
	}
	return drawnPanel{}, false
}

func (t *timeline) click(_ scene, x, y int) intent {
	panel, overPanel := t.panelAt(x)
	row := t.top + y - 1
	if !overPanel || row < t.top || row >= len(t.rows) {
		return nil
	}
	cells := panel.cells(t.rows[row])
	if cells == nil || cells[x-panel.x].Span == nil {
		return nil
	}
	clicked := *cells[x-panel.x].Span
	inRun := cells[x-panel.x].Dense && clicked.Outcome == event.Complete
	return pickIfFound(func(s source) flame.Span {
		if inRun { // a run's span is its first, which may lie far to the left
			return or(s.spanNear(panel.timeAt(x), clicked.Depth), s.span(clicked.Seq))
		}
		return s.span(clicked.Seq)
	})
}

// spanNear returns a span of the given depth at about that time.
func (s source) spanNear(ns int64, depth int) flame.Span {
	e, ok := s.eventNear(s.seqAt(ns)+1, false)
	if !ok {
		return nothing
	}
	span := s.owner(e)
	for exists(span) && span.Depth > depth {
		span = s.span(span.Parent)
	}
	return span
}

func (t *timeline) note(s scene) string {
	switch {
	case len(t.drawn) == 0:
		return ""
	case len(t.rows) > 0 && s.logged.Gated >= s.selected.Seq:
		return "thinned by --keep"
	case t.zoomed():
		return "zoomed to " + plain.Duration(time.Duration(t.drawn[0].length()))
	case t.drawn[0].tick > 0:
		return "waits left out"
	default:
		return ""
	}
}
