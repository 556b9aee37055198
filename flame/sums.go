package flame

import "github.com/brainflame/brainflame/runtime/event"

// AllWakes asks [Trace.Totals] for the whole session.
const AllWakes = -1

// A sum is the totals of one wake, or of all, over the first so many blocks. A
// growing session only ever adds to it.
type sum struct {
	blocks  int64
	totals  totals
	partial bool
}

// cachedSums bounds the wakes whose sums are kept.
const cachedSums = 8

// Totals returns a total per path, parents before their children, for one wake or
// for AllWakes. A session's totals are always exact. A wake's are partial if it
// shares a block with another and the gate has thinned that block.
func (t *Trace) Totals(wake int) (all []*Total, partial bool) {
	sealed := t.sum(wake)
	var merged totals
	merged.merge(sealed.totals)
	for _, s := range t.tail.endedSpans() {
		if wake == AllWakes || s.Wake == wake {
			merged.addSpan(s)
		}
	}
	t.addOpen(&merged, wake)
	if len(merged) > len(t.known.list) {
		t.failed(errDamaged)
		return nil, false
	}

	// A parent's number is less than its children's. Going down gives a total even
	// to a parent that has no span of its own here.
	for number := len(merged) - 1; number >= 0; number-- {
		if total, p := merged[number], t.known.list[number]; total != nil {
			total.Kind, total.Name = p.kind, p.name
			total.path = number
			if p.parent != noPath {
				total.Parent = merged.at(p.parent)
			}
		}
	}
	var roots []*Total
	for _, total := range merged {
		switch {
		case total == nil:
		case total.Parent == nil:
			roots = append(roots, total)
		default:
			total.Parent.Children = append(total.Parent.Children, total)
		}
	}
	var flatten func([]*Total)
	flatten = func(siblings []*Total) {
		for _, total := range siblings {
			all = append(all, total)
			flatten(total.Children)
		}
	}
	flatten(roots)
	return all, sealed.partial
}

// Like returns the session's total for the spans with the same path as s that have ended.
func (t *Trace) Like(s Span) *Total {
	return t.ended(func(number int) bool { return number == s.path })
}

// Of returns the session's total for the spans of one kind that have ended.
func (t *Trace) Of(kind event.Kind) *Total {
	return t.ended(func(number int) bool { return number < len(t.known.list) && t.known.list[number].kind == kind })
}

func (t *Trace) ended(wanted func(path int) bool) *Total {
	total := new(Total)
	for _, parts := range []totals{t.sum(AllWakes).totals, t.tail.endedTotals()} {
		for number, part := range parts {
			if part != nil && wanted(number) {
				total.merge(part)
			}
		}
	}
	return total
}

func (t *Trace) sum(wake int) *sum {
	s := t.sums[wake]
	if s == nil {
		if len(t.sums) == 0 || len(t.sums) >= cachedSums {
			t.sums = map[int]*sum{AllWakes: t.sums[AllWakes]}
		}
		s = new(sum)
		t.sums[wake] = s
	}
	if s.blocks == t.sealed {
		return s
	}
	t.walkSealed(t.sealed, false, func(n node) step {
		switch {
		case n.lastBlock() < s.blocks || wake != AllWakes && (wake < n.minWake || wake > n.maxWake):
		case n.index<<(fanBits*n.level) < s.blocks:
			return descend
		case wake == AllWakes || n.minWake == n.maxWake:
			s.totals.merge(readPart(t, partTotals, n, (*totals).code))
		case n.level > 0:
			return descend
		default:
			s.partial = s.partial || t.gated(n)
			for _, span := range t.block(n).endedSpans() {
				if span.Wake == wake {
					s.totals.addSpan(span)
				}
			}
		}
		return next
	})
	s.blocks = t.sealed
	return s
}

// Ticks returns the session's ticks in at most width columns, and how many ticks
// each column stands for: a power of two, so that columns stay put as more come.
func (t *Trace) Ticks(width int) (columns []TickColumn, each int64) {
	place := t.tail.firstTick + t.tail.Ticks
	open := t.openDigest().ticks
	profile := tickProfile{shift: shiftFor(place+int64(len(open)), max(width, 1))}
	t.walk(false, func(n node) step {
		switch {
		case n.Ticks == 0:
		case n.firstTick+n.Ticks > place:
			t.failed(errDamaged)
		case !t.isTail(n) && (n.tickShift() <= profile.shift || n.level == 0 && t.gated(n)):
			stored := cachedPart(t, &t.ticks, partTicks, n, (*tickProfile).code)
			if stored.fits(&n.head) {
				profile.merge(stored)
			} else {
				t.failed(errDamaged)
			}
		case n.level > 0:
			return descend
		default:
			profile.merge(t.block(n).tickProfile(profile.shift))
		}
		return next
	})
	for _, tick := range open {
		profile.addSpan(place, new(t.asOfNow(tick)))
		place++
	}
	return profile.columns, 1 << profile.shift
}
