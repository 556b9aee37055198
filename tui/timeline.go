package tui

import (
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A timeline is the flame graph against time.
//
// It shows one or more panels side by side. Unzoomed, that is the selected wake.
// A continuous brain's ticks are specks between long waits, so there each of a few
// ticks gets a panel, all at one scale, and the waits are left out.
type timeline struct {
	panels []period
	// zooms are the periods that the user has zoomed to, innermost last.
	zooms []period
	// framed is the selection that the panels were last made to show.
	framed int64
	width  int

	// What was last drawn, for the mouse.
	drawn []drawnPanel
	rows  []lane
	top   int
}

// A period is a stretch of the session's time. tick is set if it is that tick's panel.
type period struct {
	from, to int64
	tick     int
}

func (p period) length() int64 { return max(p.to-p.from, 1) }

func (p period) touches(s flame.Span) bool { return s.Start <= p.to && s.End >= p.from }

const (
	panelWidth = 56
	// firstFrame is how much time a wake that has just begun is given.
	firstFrame = 400 * time.Millisecond
)

func (t *timeline) zoomed() bool { return len(t.zooms) > 0 }

func (t *timeline) unzoom() { t.zooms, t.panels = nil, nil }

// arrange decides the panels. They stay put for as long as they show the selection.
func (t *timeline) arrange(s scene, width int) []period {
	moved := t.framed != s.selected.Seq
	if t.framed = s.selected.Seq; t.width != width {
		t.width, t.panels = width, nil
	}
	if t.zoomed() {
		if zoom := &t.zooms[len(t.zooms)-1]; moved && !zoom.touches(s.selected) {
			*zoom = around(s.selected.Start+min(s.selected.End-s.selected.Start, zoom.length())/2, zoom.length())
		}
		return t.zooms[len(t.zooms)-1:]
	}
	root, tick := s.lineage[0], s.enclosing(event.Tick)
	inPanels := s.continuous() && exists(tick)
	shown := slices.ContainsFunc(t.panels, func(p period) bool {
		return inPanels && p.tick == tick.Tick && p.from == tick.Start || !inPanels && p.tick == 0 && p.from == root.Start && p.touches(s.selected)
	})
	switch {
	case shown && !s.following && (inPanels || root.Outcome == event.Running):
	case inPanels:
		t.panels = tickPanels(s, s.parent(tick), tick, max(width/panelWidth, min(width/36, 2), 1))
	case root.Outcome == event.Running:
		// The frame grows in steps, so that between them bars are seen to grow.
		length := int64(firstFrame)
		for length < root.End-root.Start {
			length += length / 2
		}
		t.panels = []period{{from: root.Start, to: root.Start + length}}
	default:
		t.panels = []period{{from: root.Start, to: root.End}}
	}
	return t.panels
}

// tickPanels always has one for the tick. Its parent is its wake, if the log has that.
func tickPanels(s scene, parent, tick flame.Span, n int) []period {
	ticks := append([]flame.Span{tick}, s.latest(parent, event.Tick, tick.Seq, n-1)...)
	slices.Reverse(ticks)
	if !s.following {
		for _, later := range s.trace.Children(parent, tick.Seq, false, n) {
			if later.Kind == event.Tick && later.Outcome != event.Running && (len(ticks) < n || ticks[n/2].Seq < tick.Seq) {
				ticks = append(ticks, later)
				ticks = ticks[max(len(ticks)-n, 0):]
			}
		}
	}
	var longest int64
	for _, tick := range ticks {
		longest = max(longest, tick.End-tick.Start)
	}
	panels := make([]period, len(ticks))
	for i, tick := range ticks {
		panels[i] = period{tick.Start, tick.Start + longest, tick.Tick}
	}
	return panels
}

func around(centre, length int64) period {
	return period{from: centre - length/2, to: centre - length/2 + length}
}

// reveal zooms to the selection's tick, if that would be too narrow to read.
func (t *timeline) reveal(s scene) {
	t.unzoom()
	tick := s.enclosing(event.Tick)
	if length := tick.End - tick.Start; exists(tick) && !s.continuous() && length*8 < s.lineage[0].End-s.lineage[0].Start {
		t.zooms = []period{around(tick.Start+length/2, max(length*3/2, 1))}
	}
}

// current is the period that zooming and panning start from.
func (t *timeline) current(s scene) period {
	panels := t.arrange(s, t.width)
	return panels[max(slices.IndexFunc(panels, func(p period) bool { return p.touches(s.selected) }), 0)]
}

// replace shows another period in place of the innermost zoom, kept within the session.
func (t *timeline) replace(s scene, p period) {
	end := max(s.trace.End(), t.current(s).to)
	length := min(max(p.length(), int64(t.width)), end)
	p.from = max(min(p.from, end-length), 0)
	t.zooms = append(t.zooms[:max(len(t.zooms)-1, 0)], period{from: p.from, to: p.from + length})
}

// scale zooms by a factor, keeping one moment where it is.
func (t *timeline) scale(s scene, p period, pivot int64, factor float64) {
	from := pivot - int64(float64(pivot-p.from)*factor)
	t.replace(s, period{from: from, to: from + int64(float64(p.length())*factor)})
}

func (t *timeline) zoomAt(s scene, x int, in bool) {
	if panel, ok := t.panelAt(x); ok {
		t.scale(s, panel.period, panel.Start+int64(x-panel.x)*panel.Step, map[bool]float64{true: 0.8, false: 1.25}[in])
	}
}

func (t *timeline) move(s scene, m motion) intent {
	selected := s.selected
	if !exists(selected) {
		return nothing
	}
	switch now := t.current(s); m {
	case left, right:
		return s.neighbour(selected, map[motion]int{left: -1, right: 1}[m])
	case pageUp, pageDown:
		return s.sibling(selected, map[motion]int{pageUp: -10, pageDown: 10}[m])
	case up:
		return s.span(selected.Parent)
	case down:
		return s.firstChild(selected)
	case first:
		return s.firstChild(s.parent(selected))
	case last:
		return s.lastChild(s.parent(selected))
	case enter:
		if zoom := (period{from: selected.Start, to: selected.End}); !t.zoomed() || zoom != now {
			t.zooms = append(t.zooms, zoom)
		}
	case back:
		t.zooms = t.zooms[:max(len(t.zooms)-1, 0)]
	case zoomIn, zoomOut:
		middle := (max(selected.Start, now.from) + min(selected.End, now.to)) / 2
		t.scale(s, now, min(max(middle, now.from), now.to), map[motion]float64{zoomIn: 0.5, zoomOut: 2}[m])
	case panLeft, panRight:
		// A whole number of columns, so that every bar keeps its shape.
		by := window(now, t.width).Step * int64(t.width/4) * map[motion]int64{panLeft: -1, panRight: 1}[m]
		t.replace(s, period{from: now.from + by, to: now.to + by})
	}
	return nothing
}

func (t *timeline) panelAt(x int) (drawnPanel, bool) {
	i := slices.IndexFunc(t.drawn, func(p drawnPanel) bool { return x >= p.x && x < p.x+p.Width })
	if i < 0 {
		return drawnPanel{}, false
	}
	return t.drawn[i], true
}

func (t *timeline) click(s scene, x, y int) intent {
	panel, ok := t.panelAt(x)
	if y += t.top - 1; !ok || y < t.top || y >= len(t.rows) {
		return nothing
	}
	if cells := panel.cells(t.rows[y]); cells != nil && cells[x-panel.x].Span != nil {
		cell := cells[x-panel.x]
		if cell.Dense && cell.Span.Outcome == event.Complete {
			// A run's span is its first, which may lie far to the left.
			return or(spanNear(s, panel.Start+int64(x-panel.x)*panel.Step, cell.Span.Depth), s.span(cell.Span.Seq))
		}
		return s.span(cell.Span.Seq)
	}
	return nothing
}

// spanNear returns a span of the given depth at about that time.
func spanNear(s scene, ns int64, depth int) flame.Span {
	span := nothing
	if e, ok := s.eventNear(s.seqAt(ns)+1, false); ok {
		span = s.owner(e)
	}
	for exists(span) && span.Depth > depth {
		span = s.span(span.Parent)
	}
	return span
}

func (t *timeline) describe(scene) []paragraph { return nil }

func (t *timeline) note(s scene) string {
	switch {
	case len(t.drawn) == 0:
		return ""
	case len(t.rows) > 0 && s.trace.Extent().Gated >= s.selected.Seq:
		return "thinned by --keep"
	case t.zoomed():
		return "zoomed to " + plain.Duration(time.Duration(t.drawn[0].length()))
	case t.drawn[0].tick > 0:
		return "waits left out"
	default:
		return ""
	}
}
