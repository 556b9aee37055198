package flame

import (
	"cmp"
	"slices"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Window is a stretch of time cut into columns.
type Window struct {
	// Start is the left edge and Step the width of a column, in nanoseconds. With
	// Start a multiple of Step, a scrolled picture does not shimmer.
	Start, Step int64
	Width       int
}

// End is the right edge.
func (w Window) End() int64 { return w.Start + w.Step*int64(w.Width) }

// Columns returns the columns that a span takes, from the first to past the last,
// cut to the window. A span too short for a column takes each one that it touches.
func (w Window) Columns(s Span) (from, to int) {
	return w.columns(s.Start, s.End, s.End-s.Start >= w.Step)
}

func (w Window) columns(start, end int64, wide bool) (from, to int) {
	if wide {
		// Rounding both edges makes neighbours tile without overlap.
		return w.column(start + w.Step/2), w.column(end + w.Step/2)
	}
	return w.column(start), w.column(end + w.Step)
}

func (w Window) column(ns int64) int {
	return int(min(max(ns-w.Start, 0)/w.Step, int64(w.Width)))
}

// A Row is one lane of one depth, with a cell for each column.
type Row struct {
	Depth, Lane int
	Cells       []Cell
}

// A Cell is what shows in one column of a row. The zero value is empty.
type Cell struct {
	// Span is the gravest span in the cell. Neighbouring cells of one bar share it.
	Span *Span
	// Dense means that the spans here are too short for a column. Span is then
	// one of those, or the first of their run, and Busy is the share of the
	// column's time that they take together.
	Dense bool
	Busy  float32
}

// Timeline lays out the spans in a window: a row for each depth and lane in use,
// in that order. Concurrent spans past the first so many lanes share the last.
func (t *Trace) Timeline(w Window, lanes int) []Row {
	if w.Width <= 0 || w.Step <= 0 {
		return nil
	}
	g := grid{Window: w, lastLane: min(max(lanes, 1)-1, lastLane)}
	edge := t.sealed + 1 // the first block that lies wholly after the window
	t.walk(false, func(n node) step {
		switch {
		case n.lastNs < w.Start:
		case n.firstNs > w.End():
			edge = n.index << (fanBits * n.level)
			return stop
		case !t.isTail(n) && n.resolution() <= w.Step:
			bars := cachedPart(t, &t.bars, partBars, n, (*bars).code)
			for i := range bars {
				g.draw(&bars[i].Span, bars[i].count, bars[i].busy)
			}
		case n.level > 0:
			return descend
		default:
			for _, s := range t.block(n).endedSpans() {
				g.draw(s, 1, s.End-s.Start)
			}
		}
		return next
	})
	later := t.openAt(edge, w)
	for i := range later {
		g.draw(&later[i], 1, later[i].End-later[i].Start)
	}
	slices.SortFunc(g.rows, func(a, b Row) int { return cmp.Or(a.Depth-b.Depth, a.Lane-b.Lane) })
	return g.rows
}

// openAt returns, as they finally were, the spans that were open at the start of a block.
func (t *Trace) openAt(index int64, w Window) []Span {
	if index > t.sealed {
		return t.openWithin(w)
	}
	var spans []Span
	for _, s := range t.edge(index) {
		spans = append(spans, t.settled(s))
	}
	return spans
}

type grid struct {
	Window
	lastLane int
	rows     []Row
	// barred has, for each row and outcome, a run of columns that bars have taken already.
	barred [][event.Unfinished + 1]columnRun
	// place holds each row's index in rows, plus one.
	place [maxDepth + 1][lastLane + 1]int16
}

// draw adds a span, or a run of count spans that are busy for so long in all.
func (g *grid) draw(s *Span, count, busy int64) {
	if s.End < g.Start || s.Start >= g.End() {
		return
	}
	wide := count == 1 && s.End-s.Start >= g.Step
	from, to := g.columns(s.Start, s.End, wide)
	if from == to {
		return
	}
	lane := min(s.Lane, g.lastLane)
	if g.place[s.Depth][lane] == 0 {
		g.rows = append(g.rows, Row{Depth: s.Depth, Lane: lane, Cells: make([]Cell, g.Width)})
		g.barred = append(g.barred, [event.Unfinished + 1]columnRun{})
		g.place[s.Depth][lane] = int16(len(g.rows))
	}
	row := g.place[s.Depth][lane] - 1
	if wide && !g.barred[row][s.Outcome].extend(from, to) {
		return
	}
	cells := g.rows[row].Cells
	density := float32(busy) / float32(max(s.End-s.Start, 1))
	for x := from; x < to; x++ {
		cell := &cells[x]
		if !wide {
			left := g.Start + int64(x)*g.Step
			cell.Busy += density * float32(min(s.End, left+g.Step)-max(s.Start, left)) / float32(g.Step)
		}
		if cell.Span == nil || outranks(s.Outcome, wide, cell.Span.Outcome, !cell.Dense) {
			cell.Span, cell.Dense = s, !wide
		}
	}
}

type columnRun struct{ from, to int }

// extend adds columns to the run, or begins another with them. It reports whether any were new.
func (r *columnRun) extend(from, to int) bool {
	before := *r
	if from > r.to || to < r.from {
		*r = columnRun{from, to}
	} else {
		*r = columnRun{min(r.from, from), max(r.to, to)}
	}
	return *r != before
}

// outranks gives a cell to the graver outcome, and between equals to the bar.
func outranks(a event.Outcome, aWide bool, b event.Outcome, bWide bool) bool {
	if a != b {
		return severity(a) > severity(b)
	}
	return aWide && !bWide
}
