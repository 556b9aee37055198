package flame

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// An openDigest is what questions need of the spans that are open at a trace's end. It
// holds while only the clock moves, so that a frame costs the same however many they are.
type openDigest struct {
	tail    *block
	lastSeq int64
	running bool

	// drawn leaves out the spans that an older one hides on the timeline.
	drawn, ticks, calls, approvals []*openSpan
	// crowds are the running spans of one wake, or of all, by path.
	crowds    map[int]*crowd
	crowdWake int
}

// openSpansRun tells whether the open spans are running, as opposed to unfinished.
func (t *Trace) openSpansRun() bool { return t.extent.Live || t.horizon < t.extent.LastSeq }

// asOfNow returns an open span as the trace shows it.
func (t *Trace) asOfNow(o *openSpan) Span {
	if t.openSpansRun() {
		return o.at(event.Running, t.tail.lastSeq, t.End())
	}
	return o.at(event.Unfinished, t.tail.lastSeq, cmp.Or(o.until, t.tail.lastNs))
}

// Open returns the spans without an end, oldest first: running in a live session,
// else unfinished. The slice is good until the trace next changes.
func (t *Trace) Open() []Span {
	open := slices.Collect(insideTrace{t}.OpenBackward())
	slices.Reverse(open)
	return open
}

// OpenBackward yields what [Trace.Open] returns, newest first, and costs only what is taken from it.
func (t insideTrace) OpenBackward() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for o := t.tail.fold.newest; o != nil; o = o.older {
			if !yield(t.asOfNow(o)) {
				return
			}
		}
	}
}

func (t *Trace) openDigest() *openDigest {
	d := &t.digest
	if d.tail == t.tail && d.lastSeq == t.tail.lastSeq && d.running == t.openSpansRun() {
		return d
	}
	*d = openDigest{tail: t.tail, lastSeq: t.tail.lastSeq, running: t.openSpansRun()}
	var inLastLane [maxDepth + 1]*openSpan
	for o := t.tail.fold.oldest; o != nil; o = o.newer {
		switch o.Kind {
		case event.Tick:
			d.ticks = append(d.ticks, o)
		case event.Engine:
			d.calls = append(d.calls, o)
		case event.Approval:
			d.approvals = append(d.approvals, o)
		}
		if o.Lane == lastLane {
			cover := inLastLane[o.Depth]
			if cover != nil && cover.Start <= o.Start && (d.running || cover.until == o.until) {
				continue
			}
			inLastLane[o.Depth] = o
		}
		d.drawn = append(d.drawn, o)
	}
	return d
}

// openWithin returns the open spans that show in a window.
func (t *Trace) openWithin(w Window) (spans []Span) {
	d := t.openDigest()
	for _, o := range d.drawn {
		stoppedBefore := !d.running && o.until > 0 && max(o.until, o.Start) < w.Start
		if o.Start < w.End() && !stoppedBefore {
			spans = append(spans, t.asOfNow(o))
		}
	}
	return spans
}

// addOpen adds the open spans of one wake, or of AllWakes.
func (t *Trace) addOpen(to *totals, wake int) {
	d := t.openDigest()
	if !d.running {
		for o := range t.tail.fold.openIn(wake) {
			to.addSpan(new(t.asOfNow(o)))
		}
		return
	}
	if d.crowds == nil || d.crowdWake != wake {
		d.crowds = gatherCrowds(t.tail.fold.openIn(wake), t.tail.lastNs)
		d.crowdWake = wake
	}
	for path, c := range d.crowds {
		to.at(path).merge(c.totalAt(t.End()))
	}
}

// A crowd is running spans with one path. Their total at a later time follows from that at an earlier.
type crowd struct {
	total  Total
	ns     int64
	starts []int64 // in order
	// uncovered counts those with no running child, whose self time grows too.
	uncovered int64
}

func gatherCrowds(open iter.Seq[*openSpan], ns int64) map[int]*crowd {
	crowds := map[int]*crowd{}
	for o := range open {
		c := crowds[o.path]
		if c == nil {
			c = &crowd{ns: ns}
			crowds[o.path] = c
		}
		span := o.at(event.Running, o.Seq, ns)
		c.total.addSpan(&span)
		c.starts = append(c.starts, o.Start)
		if o.children == 0 {
			c.uncovered++
		}
	}
	for _, c := range crowds {
		slices.Sort(c.starts)
	}
	return crowds
}

func (c *crowd) totalAt(ns int64) *Total {
	passed := time.Duration(ns - c.ns)
	total := c.total
	total.Time += passed * time.Duration(total.Count)
	total.Self += passed * time.Duration(c.uncovered)
	total.Max += passed
	total.histogram = histogram{}
	bucketFrom := func(start int64) int { return bucketOf(time.Duration(max(ns-start, 0))) }
	for starts := c.starts; len(starts) > 0; {
		bucket := bucketFrom(starts[len(starts)-1])
		longer := sort.Search(len(starts), func(i int) bool { return bucketFrom(starts[i]) <= bucket })
		total.histogram.add(bucket, int64(len(starts)-longer))
		starts = starts[:longer]
	}
	return &total
}
