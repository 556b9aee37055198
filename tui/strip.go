package tui

import (
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A strip is every tick of the session on one line, each column as high as its slowest.
type strip struct {
	stamp   stamp
	columns []flame.TickColumn
	summary []run
}

const (
	stripLabel = " ticks "
	// rateTicks is how many of the latest ticks the real rate is taken from.
	rateTicks = 64
)

var heights = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

func (p *strip) draw(s scene, width, _ int) []string {
	anywhere := s
	if anywhere.selected = nothing; p.stamp.renew(anywhere, width, 1) {
		p.measure(s, width)
	}
	l, label := newLine(width), s.dim
	if s.focused {
		label = s.chip
	}
	l.put(label, stripLabel)
	tallest := int64(1)
	for _, column := range p.columns {
		tallest = max(tallest, column.Max)
	}
	selected := p.selected(s)
	for i, column := range p.columns {
		tint, glyph := s.accent, heights[min(int(float64(column.Max)/float64(tallest)*8), 7)]
		switch {
		case column.Worst != event.Complete && column.Worst != event.Running:
			tint, glyph = s.outcome[column.Worst], plain.Glyph(column.Worst)
		case time.Duration(column.Max) > s.budget():
			tint = s.overBudget
		case column.Worst == event.Running:
			tint = s.outcome[event.Running]
		}
		if i == selected && (!s.following || s.focused) {
			tint += s.reverse
		}
		l.fill(tint, glyph, 1)
	}
	return []string{l.flush(p.summary...).String()}
}

func (p *strip) measure(s scene, width int) {
	p.summary = nil
	add := func(tint style, text string) {
		if len(p.summary) > 0 {
			text = " · " + text
		}
		p.summary = append(p.summary, run{tint, text})
	}
	reserved := 27
	if s.continuous() {
		reserved += 21
		if rate := realRate(s); rate > 0 {
			add(s.plain, fmt.Sprintf("%.*f Hz", min(max(2-int(math.Log10(rate)), 0), 2), rate))
		}
		add(s.dim, plain.Number(s.trace.Counts().Missed)+" missed")
	}
	if ticks := s.trace.Of(event.Tick); ticks.Count > 0 {
		add(s.dim, "p50 "+plain.Duration(ticks.Percentile(50)))
		add(s.dim, "max "+plain.Duration(ticks.Max))
	}
	// The room for the summary is fixed, or the columns would regroup as its figures change.
	var each int64
	if p.columns, each = s.trace.Ticks(max(width-len(stripLabel)-reserved, width/3)); each > 1 {
		add(s.dim, plain.Number(each)+" a column")
	}
}

// realRate is how many ticks a second the latest wake last ran at.
func realRate(s scene) float64 {
	wakes := s.latest(s.trace.Root(), event.Wake, math.MaxInt64, 1)
	if len(wakes) == 0 {
		return 0
	}
	ticks := s.latest(wakes[0], event.Tick, math.MaxInt64, rateTicks)
	if n := len(ticks); n > 1 && ticks[0].Start > ticks[n-1].Start {
		return float64(ticks[0].Tick-ticks[n-1].Tick) / time.Duration(ticks[0].Start-ticks[n-1].Start).Seconds()
	}
	return 0
}

// selected returns the column that the selection lies in or after, or -1.
func (p *strip) selected(s scene) int {
	return sort.Search(len(p.columns), func(i int) bool { return p.columns[i].First > s.selected.Seq }) - 1
}

func (p *strip) move(s scene, m motion) intent {
	if tick := s.enclosing(event.Tick); exists(tick) && (m == up || m == down) {
		return s.neighbour(tick, map[motion]int{up: -1, down: 1}[m])
	}
	step, _ := m.vertical(10, len(p.columns))
	step += map[motion]int{left: -1, right: 1}[m]
	return p.tickAt(s, max(min(p.selected(s)+step, len(p.columns)-1), 0))
}

func (p *strip) click(s scene, x, _ int) intent { return p.tickAt(s, x-len(stripLabel)) }

// tickAt returns the tick that gives a column its look.
func (p *strip) tickAt(s scene, i int) flame.Span {
	if i < 0 || i >= len(p.columns) {
		return nothing
	}
	column := p.columns[i]
	if origin, ok := s.trace.NextOrigin(column.Worst, column.First, false); ok && origin.Tick > 0 &&
		(i+1 == len(p.columns) || origin.Seq < p.columns[i+1].First) {
		return origin
	}
	if tick := s.span(column.Slowest); exists(tick) {
		return tick
	}
	// The gate has removed it. The next event that is left stands in.
	if e, ok := s.eventNear(column.Slowest, false); ok {
		return s.owner(e)
	}
	return nothing
}
