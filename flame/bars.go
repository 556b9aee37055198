package flame

import "github.com/brainflame/brainflame/runtime/event"

const (
	// resolutionSteps is how many columns wide a node may be drawn from its bars alone.
	resolutionSteps = 64
	// A small block gets a step for every eventsPerStep, or its bars would rival its events in size.
	eventsPerStep = 64
	fewestSteps   = 16
)

// resolution is the shortest span, and the shortest gap, that a node's bars keep.
func (h *head) resolution() int64 {
	return (h.lastNs - h.firstNs) / min(max(h.Events/eventsPerStep, fewestSteps), resolutionSteps)
}

// A bar is one span, or a run of short ones in one lane with one outcome. Keeping
// outcomes apart is what leaves one failure among a million spans red at any zoom.
type bar struct {
	// Span is the first of a run, with the End of the last.
	Span
	count int64
	busy  int64 // the sum of the spans' durations
}

type bars []bar

func barOf(s *Span) bar { return bar{Span: *s, count: 1, busy: s.End - s.Start} }

func (bs *bars) code(c *codec) {
	list(c, (*[]bar)(bs), func(b *bar, c *codec) {
		b.code(c)
		number(c, &b.count)
		number(c, &b.busy)
	})
}

// A barMerger joins the bars that are too short and too close to tell apart. No
// gap inside a run is as long as the resolution, so at that scale or a coarser
// one a run covers exactly the columns that its spans do.
type barMerger struct {
	resolution int64
	bars       bars
	runs       map[runKey]int // where in bars the latest run of each sort is
}

type runKey struct {
	depth, lane int32
	outcome     int32
}

func newBarMerger(resolution int64) *barMerger {
	return &barMerger{resolution: max(resolution, 1), runs: map[runKey]int{}}
}

func (m *barMerger) add(b bar) {
	if b.count == 1 && b.End-b.Start >= m.resolution && b.Lane != lastLane {
		m.bars = append(m.bars, b)
		return
	}
	key := runKey{int32(b.Depth), int32(b.Lane), int32(b.Outcome)}
	if i, ok := m.runs[key]; ok && b.Start-m.bars[i].End < m.resolution {
		run := &m.bars[i]
		run.Start, run.End = min(run.Start, b.Start), max(run.End, b.End)
		run.count += b.count
		run.busy += b.busy
		return
	}
	m.runs[key] = len(m.bars)
	m.bars = append(m.bars, b)
}

// A TickColumn stands for one or more ticks in a row.
type TickColumn struct {
	// First is the seq of the first tick, and Slowest that of the one that took Max.
	First, Slowest int64
	Max            int64
	// Worst is the gravest outcome among them.
	Worst event.Outcome
}

func (c *TickColumn) merge(more TickColumn) {
	if more.Max > c.Max {
		c.Max, c.Slowest = more.Max, more.Slowest
	}
	if severity(more.Worst) > severity(c.Worst) {
		c.Worst = more.Worst
	}
}

// A tickProfile groups ticks by their place in the session, shifted right. The
// groups of all nodes thus line up, and merge without error.
type tickProfile struct {
	shift   int
	first   int64 // the group of columns[0]
	columns []TickColumn
}

// shiftFor returns the least shift that fits that many ticks in that many columns.
func shiftFor(ticks int64, columns int) int {
	shift := 0
	for (ticks-1)>>shift >= int64(columns) {
		shift++
	}
	return shift
}

func (h *head) tickShift() int { return shiftFor(h.Ticks, resolutionSteps) }

func (p *tickProfile) add(group int64, column TickColumn) {
	if len(p.columns) == 0 {
		p.first = group
	}
	if last := len(p.columns) - 1; group > p.first+int64(last) {
		p.columns = append(p.columns, column)
	} else {
		p.columns[last].merge(column)
	}
}

func (p *tickProfile) addSpan(place int64, s *Span) {
	p.add(place>>p.shift, TickColumn{First: s.Seq, Slowest: s.Seq, Max: int64(s.Duration() - s.waited), Worst: s.Outcome})
}

// merge appends a later profile. If that is the coarser one, as it may be where
// the gate has been, each of its columns fills several.
func (p *tickProfile) merge(more tickProfile) {
	for i, column := range more.columns {
		from := (more.first + int64(i)) << more.shift
		for group := from >> p.shift; group <= (from+1<<more.shift-1)>>p.shift; group++ {
			p.add(group, column)
		}
	}
}

func (b *block) tickProfile(shift int) tickProfile {
	p, place := tickProfile{shift: shift}, b.firstTick
	for _, s := range b.endedSpans() {
		if s.Kind == event.Tick {
			p.addSpan(place, s)
			place++
		}
	}
	return p
}

// fits reports whether this can be the profile of the node with that head.
func (p *tickProfile) fits(h *head) bool {
	if h.Ticks == 0 {
		return len(p.columns) == 0
	}
	last := (h.firstTick + h.Ticks - 1) >> p.shift
	return p.shift == h.tickShift() && p.first == h.firstTick>>p.shift && int64(len(p.columns)) == last-p.first+1
}

func (p *tickProfile) code(c *codec) {
	bounded(c, &p.shift, 40)
	number(c, &p.first)
	var before int64
	list(c, &p.columns, func(column *TickColumn, c *codec) {
		offset(c, &column.First, before)
		offset(c, &column.Slowest, column.First)
		number(c, &column.Max)
		bounded(c, &column.Worst, event.Unfinished)
		c.require(inOrder(0, column.Max, maxNs))
		before = column.First
	})
}
