package flame

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Total sums up the spans that share a path of names from the root.
type Total struct {
	Kind event.Kind
	Name string
	// Parent is nil at the root. Children are in order of first appearance.
	Parent   *Total
	Children []*Total

	// Count includes the spans that are running or unfinished, which count for as
	// long as they are known to have run.
	Count, Failed, Interrupted, Unfinished int64
	// Only an approval's Time and Max include waiting for a person.
	Time, Self, Max time.Duration
	// FailedTime and InterruptedTime are the shares of Time. Hook is the share
	// that ticks spent in their hooks.
	FailedTime, InterruptedTime, Hook time.Duration
	// SelfIn is the share of Self of the spans that failed, were interrupted or are unfinished.
	SelfIn struct{ Failed, Interrupted, Unfinished time.Duration }
	// Slowest is the span that took Max.
	Slowest int64

	histogram histogram
	// path is set by [Trace.Totals].
	path int
}

// Path returns the names from the root down to t.
func (t *Total) Path() []string {
	if t == nil {
		return nil
	}
	return append(t.Parent.Path(), t.Name)
}

// Overflow reports whether this is the one total that takes every span whose
// path came after a session's first 10,000.
func (t *Total) Overflow() bool { return t.Kind == event.Other && t.Name == overflowName }

// Percentile returns the duration that p percent of the spans stayed within, by
// nearest rank. It is within 3.2% of the exact one.
func (t *Total) Percentile(p float64) time.Duration {
	rank := max(int64(math.Ceil(p*float64(t.Count)/100)), 1)
	if rank >= t.Count {
		return t.Max
	}
	for i, n := range t.histogram.counts {
		if rank -= n; rank <= 0 {
			return min(bucketMiddle(t.histogram.first+i), t.Max)
		}
	}
	return t.Max
}

// Histogram counts the spans in n bins, evenly spaced on a logarithmic scale from
// the quickest to the slowest.
func (t *Total) Histogram(n int) []int64 {
	bins := make([]int64, n)
	for i, count := range t.histogram.counts {
		bins[i*n/max(len(t.histogram.counts), n)] += count
	}
	return bins
}

func (t *Total) addSpan(s *Span) {
	d := s.Duration() - s.waited
	if t.Count == 0 || d > t.Max {
		t.Max, t.Slowest = d, s.Seq
	}
	t.Count++
	t.Time += d
	t.Self += s.Self
	t.Hook += s.hook
	t.histogram.add(bucketOf(d), 1)
	switch s.Outcome {
	case event.Failed:
		t.Failed++
		t.FailedTime += d
		t.SelfIn.Failed += s.Self
	case event.Interrupted:
		t.Interrupted++
		t.InterruptedTime += d
		t.SelfIn.Interrupted += s.Self
	case event.Unfinished:
		t.Unfinished++
		t.SelfIn.Unfinished += s.Self
	}
}

func (t *Total) merge(more *Total) {
	if more.Count > 0 && (t.Count == 0 || more.Max > t.Max) {
		t.Max, t.Slowest = more.Max, more.Slowest
	}
	t.Count += more.Count
	t.Failed += more.Failed
	t.Interrupted += more.Interrupted
	t.Unfinished += more.Unfinished
	t.Time += more.Time
	t.Self += more.Self
	t.FailedTime += more.FailedTime
	t.InterruptedTime += more.InterruptedTime
	t.Hook += more.Hook
	t.SelfIn.Failed += more.SelfIn.Failed
	t.SelfIn.Interrupted += more.SelfIn.Interrupted
	t.SelfIn.Unfinished += more.SelfIn.Unfinished
	for i, n := range more.histogram.counts {
		if n != 0 {
			t.histogram.add(more.histogram.first+i, n)
		}
	}
}

func (t *Total) code(c *codec) {
	for _, v := range []*int64{&t.Count, &t.Failed, &t.Interrupted, &t.Unfinished, &t.Slowest} {
		number(c, v)
	}
	for _, v := range []*time.Duration{
		&t.Time, &t.Self, &t.Max, &t.FailedTime, &t.InterruptedTime, &t.Hook, &t.SelfIn.Failed, &t.SelfIn.Interrupted, &t.SelfIn.Unfinished,
	} {
		number(c, v)
	}
	t.histogram.code(c)
	var counted int64
	for _, n := range t.histogram.counts {
		c.require(n <= maxSeq)
		counted += n
	}
	c.require(counted == t.Count && inOrder(0, t.Count, maxSeq) && inOrder(0, int64(t.Max), maxNs))
}

// totals are indexed by path, and nil for the paths that had no span.
type totals []*Total

func (ts *totals) at(path int) *Total {
	if path >= len(*ts) {
		*ts = append(*ts, make(totals, path+1-len(*ts))...)
	}
	if (*ts)[path] == nil {
		(*ts)[path] = new(Total)
	}
	return (*ts)[path]
}

func (ts *totals) addSpan(s *Span) { ts.at(s.path).addSpan(s) }

func (ts *totals) merge(more totals) {
	for path, total := range more {
		if total != nil {
			ts.at(path).merge(total)
		}
	}
}

func (ts *totals) code(c *codec) {
	var present []int
	for path, total := range *ts {
		if total != nil {
			present = append(present, path)
		}
	}
	before := noPath
	list(c, &present, func(path *int, c *codec) {
		bounded(c, path, maxPaths)
		c.require(*path > before)
		before = *path
		ts.at(*path).code(c)
	})
}

// A histogram has sixteen buckets to each doubling of duration, so a bucket's
// middle is within 1/32 of anything in it.
type histogram struct {
	first  int // the bucket of counts[0]
	counts []int64
}

const (
	subBits    = 4
	lastBucket = 64 << subBits
)

func bucketOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-subBits-1, 0)
	return shift<<subBits + int(d>>shift)
}

func bucketMiddle(bucket int) time.Duration {
	shift := max(bucket>>subBits-1, 0)
	return time.Duration(bucket-shift<<subBits)<<shift + (1<<shift)/2
}

func (h *histogram) add(bucket int, n int64) {
	switch {
	case len(h.counts) == 0:
		h.first, h.counts = bucket, make([]int64, 1)
	case bucket < h.first:
		h.first, h.counts = bucket, slices.Concat(make([]int64, h.first-bucket), h.counts)
	case bucket >= h.first+len(h.counts):
		h.counts = append(h.counts, make([]int64, bucket+1-h.first-len(h.counts))...)
	}
	h.counts[bucket-h.first] += n
}

// code writes the counts in order, with a run of empty buckets as its negated length.
func (h *histogram) code(c *codec) {
	var runs []int64
	for _, n := range h.counts {
		switch last := len(runs) - 1; {
		case n > 0:
			runs = append(runs, n)
		case last >= 0 && runs[last] < 0:
			runs[last]--
		default:
			runs = append(runs, -1)
		}
	}
	bounded(c, &h.first, lastBucket)
	list(c, &runs, func(n *int64, c *codec) { number(c, n) })
	if !c.reading {
		return
	}
	for _, n := range runs {
		switch {
		case n > 0:
			h.counts = append(h.counts, n)
		case n < -lastBucket || len(h.counts) == 0:
			c.damaged = true
		default:
			h.counts = append(h.counts, make([]int64, -n)...)
		}
		c.require(h.first+len(h.counts) <= lastBucket)
		if c.damaged {
			return
		}
	}
}
