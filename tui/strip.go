package tui

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A strip is every tick of the session on one line, each column as high as its slowest.
type strip struct{ tickProfile }

// A tickProfile is what the strip shows, at one version of the trace and one width.
type tickProfile struct {
	version, width int
	columns        []flame.TickColumn
	// each is how many ticks a column stands for.
	each int64
	// ticks is the total of those that have ended, and rate how many came in a second of late.
	ticks *flame.Total
	rate  float64
}

const (
	stripLabel = " ticks "
	// rateTicks is how many of the latest ticks the real rate is taken from.
	rateTicks = 64
)

var heights = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

func (p *strip) reading() reading {
	return newReading(p.read, func(profile tickProfile) { p.tickProfile = profile })
}

func (p tickProfile) read(s source, width, _ int) tickProfile {
	if p.version == s.version && p.width == width {
		return p
	}
	p = tickProfile{version: s.version, width: width, ticks: s.trace.Of(event.Tick)}
	// The room for the summary is fixed, or the columns would regroup as its figures change.
	summaryWidth := 27
	if s.continuous() {
		summaryWidth += 21
		p.rate = realRate(s)
	}
	p.columns, p.each = s.trace.Ticks(max(width-len(stripLabel)-summaryWidth, width/3))
	return p
}

// realRate is how many ticks a second the latest wake last ran at.
func realRate(s source) float64 {
	wakes := s.latest(s.trace.Root(), event.Wake, math.MaxInt64, 1)
	if len(wakes) == 0 {
		return 0
	}
	ticks := s.latest(wakes[0], event.Tick, math.MaxInt64, rateTicks)
	if len(ticks) == 0 {
		return 0
	}
	newest, oldest := ticks[0], ticks[len(ticks)-1]
	if newest.Start <= oldest.Start {
		return 0
	}
	return float64(newest.Tick-oldest.Tick) / time.Duration(newest.Start-oldest.Start).Seconds()
}

func (p *strip) draw(s scene, width, _ int) []string {
	label := s.dim
	if s.focused {
		label = s.chip
	}
	l := newLine(width).put(label, stripLabel)
	tallest := int64(1)
	for _, column := range p.columns {
		tallest = max(tallest, column.Max)
	}
	selected := p.selected(s)
	for i, column := range p.columns {
		tint := s.accent
		glyph := heights[min(int(float64(column.Max)/float64(tallest)*8), 7)]
		switch {
		case column.Worst != event.Complete && column.Worst != event.Running:
			tint = s.outcome[column.Worst]
			glyph = plain.Glyph(column.Worst)
		case time.Duration(column.Max) > s.budget():
			tint = s.overBudget
		case column.Worst == event.Running:
			tint = s.outcome[event.Running]
		}
		switch {
		case i != selected || s.following && !s.focused:
		case s.mono || !slices.Contains(heights, glyph):
			tint += s.reverse
		default:
			tint = s.bold + s.underline // a full block in reverse would look like a gap
		}
		l.fill(tint, glyph, 1)
	}
	return []string{l.flush(p.summary(s)...).String()}
}

func (p *strip) summary(s scene) (runs []run) {
	add := func(tint style, text string) {
		if len(runs) > 0 {
			text = " · " + text
		}
		runs = append(runs, run{tint, text})
	}
	if p.rate > 0 {
		decimals := min(max(2-int(math.Log10(p.rate)), 0), 2)
		add(s.plain, fmt.Sprintf("%.*f Hz", decimals, p.rate))
	}
	if s.continuous() {
		add(s.dim, plain.Number(s.counts.Missed)+" missed")
	}
	if p.ticks.Count > 0 {
		add(s.dim, "p50 "+plain.Duration(p.ticks.Percentile(50)))
		add(s.dim, "max "+plain.Duration(p.ticks.Max))
	}
	if p.each > 1 {
		add(s.dim, plain.Number(p.each)+" a column")
	}
	return runs
}

// selected returns the column that the selection lies in or after, or -1.
func (p *strip) selected(s scene) int {
	return sort.Search(len(p.columns), func(i int) bool { return p.columns[i].First > s.selected.Seq }) - 1
}

func (p *strip) move(s scene, m motion) intent {
	tick := s.enclosing(event.Tick)
	if exists(tick) && (m == up || m == down) {
		return jumpToFound(func(s source) flame.Span { return s.neighbour(tick, m.sign()) })
	}
	return jumpToFound(p.spanAt(p.columnAfter(s, m)))
}

// columnAfter returns the column that a motion leads to.
func (p *strip) columnAfter(s scene, m motion) int {
	step, vertical := m.vertical(10, len(p.columns))
	if !vertical {
		step = m.sign()
	}
	return max(min(p.selected(s)+step, len(p.columns)-1), 0)
}

// likelyNext matters in a long session, where each column lies in another block.
func (p *strip) likelyNext(s scene) (likely []func(source) flame.Span) {
	for _, m := range []motion{left, right, pageUp, pageDown, first, last} {
		likely = append(likely, p.spanAt(p.columnAfter(s, m)))
	}
	return likely
}

func (p *strip) click(_ scene, x, _ int) intent { return jumpToFound(p.spanAt(x - len(stripLabel))) }

func jumpToFound(find func(source) flame.Span) lookup {
	return func(s source) intent { return jumpTo{find(s)} }
}

// spanAt returns what finds a column's span, or nothing if there is no such column.
func (p *strip) spanAt(i int) func(source) flame.Span {
	if i < 0 || i >= len(p.columns) {
		return func(source) flame.Span { return nothing }
	}
	column := p.columns[i]
	next := int64(math.MaxInt64)
	if i+1 < len(p.columns) {
		next = p.columns[i+1].First
	}
	return func(s source) flame.Span { return spanBehind(s, column, next) }
}

// spanBehind returns the span that gives a column its look. The next column begins at the seq next.
func spanBehind(s source, column flame.TickColumn, next int64) flame.Span {
	origin, ok := s.trace.NextOrigin(column.Worst, column.First, false)
	if ok && origin.Tick > 0 && origin.Seq < next {
		return origin
	}
	tick := s.span(column.Slowest)
	if exists(tick) {
		return tick
	}
	// The gate has removed it. The next event that is left stands in.
	e, ok := s.eventNear(column.Slowest, false)
	if !ok {
		return nothing
	}
	return s.owner(e)
}
