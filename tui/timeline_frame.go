package tui

import (
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

// A framing is the time that the timeline shows, as one or more panels side by side.
//
// Unzoomed, that is the selected wake. A continuous brain's ticks are specks between long
// waits, so there each of a few ticks gets a panel, all at one scale, and the waits are left
// out. Its slices are replaced and never changed, so that a copy stands alone.
type framing struct {
	panels []period
	// zooms are the periods that the user has zoomed to, innermost last.
	zooms []period
	// framed is the selection that the panels were last made to show, in width columns.
	framed int64
	width  int
	// revealing asks for a zoom to the selection's tick, if that would be too narrow to read.
	revealing bool
}

// A period is a stretch of the session's time. tick is set if it is that tick's panel.
type period struct {
	from, to int64
	tick     int
}

func (p period) length() int64 { return max(p.to-p.from, 1) }

func (p period) touches(s flame.Span) bool {
	return s.Start <= p.to && s.End >= p.from && !p.leavesOut(s)
}

// leavesOut is true for the later ticks that a panel reaches when it is as long as a slow neighbour.
func (p period) leavesOut(s flame.Span) bool { return p.tick > 0 && s.Tick > 0 && s.Tick != p.tick }

func around(centre, length int64) period {
	return period{from: centre - length/2, to: centre - length/2 + length}
}

const (
	panelWidth = 56
	// firstFrame is how much time a wake that has just begun is given.
	firstFrame = 400 * time.Millisecond
)

func (f *framing) zoomed() bool { return len(f.zooms) > 0 }

func (f *framing) unzoom() { *f = framing{} }

func (f *framing) follow() { f.unzoom() }

func (f *framing) reveal() { *f = framing{revealing: true} }

func (f *framing) zoomTo(p period) { f.zooms = append(slices.Clip(f.zooms), p) }

func (f *framing) zoomBack() { f.zooms = f.zooms[:max(len(f.zooms)-1, 0)] }

// periods returns what is on show.
func (f *framing) periods() []period {
	if f.zoomed() {
		return f.zooms[len(f.zooms)-1:]
	}
	return f.panels
}

// fit decides the panels. They stay put for as long as they show the selection.
func (f *framing) fit(s source, width int) {
	moved := f.framed != s.selected.Seq
	f.framed = s.selected.Seq
	if f.width != width {
		f.width = width
		f.panels = nil
	}
	root := s.lineage[0]
	tick := s.enclosing(event.Tick)
	length := tick.End - tick.Start
	if f.revealing && exists(tick) && !s.continuous() && length*8 < root.End-root.Start {
		f.zoomTo(around(tick.Start+length/2, max(length*3/2, 1)))
	}
	f.revealing = false
	switch {
	case !f.zoomed():
		f.fitPanels(s, root, tick)
	case moved && !f.periods()[0].touches(s.selected):
		length := f.periods()[0].length()
		f.zoomBack()
		f.zoomTo(around(s.selected.Start+min(s.selected.End-s.selected.Start, length)/2, length))
	}
}

func (f *framing) fitPanels(s source, root, tick flame.Span) {
	inPanels := s.continuous() && exists(tick)
	shown := slices.ContainsFunc(f.panels, func(p period) bool {
		if inPanels {
			return p.tick == tick.Tick && p.from == tick.Start
		}
		return p.tick == 0 && p.from == root.Start && p.touches(s.selected)
	})
	switch {
	case shown && !s.following && (inPanels || root.Outcome == event.Running):
	case inPanels:
		f.panels = tickPanels(s, tick, max(f.width/panelWidth, min(f.width/36, 2), 1))
	case root.Outcome == event.Running:
		// The frame grows in steps, so that between them bars are seen to grow.
		length := int64(firstFrame)
		for length < root.End-root.Start {
			length += length / 2
		}
		f.panels = []period{{from: root.Start, to: root.Start + length}}
	default:
		f.panels = []period{{from: root.Start, to: root.End}}
	}
}

// tickPanels always has one for the tick.
func tickPanels(s source, tick flame.Span, n int) []period {
	wake := s.parent(tick)
	ticks := append([]flame.Span{tick}, s.latest(wake, event.Tick, tick.Seq, n-1)...)
	slices.Reverse(ticks)
	if !s.following {
		for _, later := range s.trace.Children(wake, tick.Seq, false, n) {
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

// current is the period that zooming and panning start from.
func (f *framing) current(s scene) period {
	periods := f.periods()
	for _, p := range periods {
		if p.touches(s.selected) {
			return p
		}
	}
	if len(periods) == 0 {
		return period{from: s.selected.Start, to: s.selected.End}
	}
	return periods[0]
}

// replace shows another period in place of the innermost zoom, kept within the session.
func (f *framing) replace(s scene, p period) {
	end := max(s.end, f.current(s).to)
	length := min(max(p.length(), int64(f.width)), end)
	from := max(min(p.from, end-length), 0)
	f.zoomBack()
	f.zoomTo(period{from: from, to: from + length})
}

// scale zooms by a factor, keeping one moment where it is.
func (f *framing) scale(s scene, p period, pivot int64, factor float64) {
	from := pivot - int64(float64(pivot-p.from)*factor)
	f.replace(s, period{from: from, to: from + int64(float64(p.length())*factor)})
}

// scaleOnSelection zooms about the middle of what shows of the selection.
func (f *framing) scaleOnSelection(s scene, factor float64) {
	now := f.current(s)
	middle := (max(s.selected.Start, now.from) + min(s.selected.End, now.to)) / 2
	f.scale(s, now, min(max(middle, now.from), now.to), factor)
}

// pan moves by a quarter of the width, in whole columns, so that every bar keeps its shape.
func (f *framing) pan(s scene, direction int) {
	now := f.current(s)
	by := columnsOf(now, f.width).Step * int64(f.width/4*direction)
	f.replace(s, period{from: now.from + by, to: now.to + by})
}

func columnsOf(p period, width int) flame.Window {
	columns := int64(max(width, 1))
	return flame.Window{Start: p.from, Step: (p.length() + columns - 1) / columns, Width: width}
}
