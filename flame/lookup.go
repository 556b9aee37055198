package flame

// A blockLookup saves a reader from going through all of a block's spans. A block grows with
// the spans that are open, so it may have any number. Each part is made when it is first asked for.
type blockLookup struct {
	// byDepth has the places in spans, of the first so many of them.
	byDepth [][]int32
	sorted  int
	// inherited has the places of the inherited spans, by their seqs.
	inherited map[int64]int
	// ended and totals hold until the next span starts or ends.
	ended  []*Span
	totals totals
}

// atDepth returns the places in spans of those at one depth, in order.
func (b *block) atDepth(depth int) []int32 {
	l := &b.lookup
	for ; l.sorted < len(b.spans); l.sorted++ {
		d := b.spans[l.sorted].Depth
		for len(l.byDepth) <= d {
			l.byDepth = append(l.byDepth, nil)
		}
		l.byDepth[d] = append(l.byDepth[d], int32(l.sorted))
	}
	if depth >= len(l.byDepth) {
		return nil
	}
	return l.byDepth[depth]
}

func (b *block) findInherited(seq int64) (Span, bool) {
	l := &b.lookup
	if l.inherited == nil {
		l.inherited = map[int64]int{}
	}
	for i := len(l.inherited); i < len(b.inherited); i++ {
		l.inherited[b.inherited[i].Seq] = i
	}
	i, ok := l.inherited[seq]
	if !ok {
		return Span{}, false
	}
	return b.inherited[i], true
}

// endedSpans is what finished yields.
func (b *block) endedSpans() []*Span {
	if b.lookup.ended == nil {
		b.lookup.ended = make([]*Span, 0, len(b.inherited)+len(b.spans)/2)
		for s := range b.finished() {
			b.lookup.ended = append(b.lookup.ended, s)
		}
	}
	return b.lookup.ended
}

// endedTotals sums those up.
func (b *block) endedTotals() totals {
	if b.lookup.totals == nil {
		b.lookup.totals = totals{}
		for _, s := range b.endedSpans() {
			b.lookup.totals.addSpan(s)
		}
	}
	return b.lookup.totals
}

func (l *blockLookup) forgetEnded() {
	l.ended = nil
	l.totals = nil
}
