package flame

import (
	"iter"
	"slices"
	"sort"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

// Span returns the span that starts at seq.
func (t *Trace) Span(seq int64) (Span, bool) {
	if seq < 0 || seq > t.LastSeq() {
		return Span{}, false
	}
	n := t.locate(seq)
	b := t.loaded(n)
	if b == nil {
		// An ancestor usually crosses blocks, and its own need not be read then.
		if s, ok := t.outliving(seq); ok {
			return s, !t.gated(n) || t.exists(seq)
		}
		if i, ok := findSpan(t.outline(n), seq); ok && !t.gated(n) {
			return t.outline(n)[i], true
		}
		b = t.block(n)
	}
	if i, ok := findSpan(b.spans, seq); ok {
		return t.settled(b.spans[i]), true
	}
	return Span{}, false
}

func (t *Trace) outline(n node) outline {
	if n.outlined <= n.shallowest {
		return nil
	}
	return cachedPart(t, &t.outlines, partOutline, n, (*outline).code)
}

// settled completes a span that was still open at the end of its block.
func (t *Trace) settled(s Span) Span {
	if s.Outcome == event.Running {
		if whole, ok := t.outliving(s.Seq); ok {
			return whole
		}
	}
	return s
}

// outliving finds a span that is open, or that ended in a later block than it started in.
func (t *Trace) outliving(seq int64) (Span, bool) {
	open := t.tail.fold.open[seq]
	if open != nil {
		return t.asOfNow(open), true
	}
	if s, ok := t.crossing[seq]; ok {
		return s, true
	}
	s, endedInTail := t.tail.findInherited(seq)
	if endedInTail {
		return s, true
	}
	found, err := read(t.source, partSpan.key(0, seq), func(c *codec) {
		s.code(c)
		c.require(s.Seq == seq)
	})
	if t.failed(err) || !found {
		return Span{}, false
	}
	makeRoom(&t.crossing)
	t.crossing[seq] = s
	return s, true
}

// Root stands for the session in [Trace.Children]: the parent of wakes and loads.
func (t *Trace) Root() Span {
	return Span{Seq: event.None, EndSeq: t.LastSeq(), Parent: event.None, End: t.End(), Depth: -1, Outcome: event.Complete}
}

// Children returns up to limit of parent's children, nearest first: those that
// start after seq, or before it if back is set.
func (t *Trace) Children(parent Span, seq int64, back bool, limit int) []Span {
	from, to := max(parent.Seq, seq)+1, parent.EndSeq
	if back {
		from, to = parent.Seq+1, min(parent.EndSeq, seq-1)
	}
	var children []Span
	t.scan(from, to, back, func(h *head) bool { return h.shallowest <= parent.Depth+1 }, func(n node) bool {
		for s := range t.spansAt(n, min(parent.Depth+1, maxDepth), max(from, n.firstSeq), to, back) {
			if len(children) >= limit {
				break
			}
			if s.Parent == parent.Seq {
				children = append(children, t.settled(*s))
			}
		}
		return len(children) < limit
	})
	return children
}

// spansAt yields the spans of one depth that start in a block, between two seqs.
func (t *Trace) spansAt(n node, depth int, from, to int64, back bool) iter.Seq[*Span] {
	var spans []Span
	var places []int32
	if depth < n.outlined && (depth == 0 || !t.gated(n)) {
		spans = t.outline(n)
		for i := range spans {
			if spans[i].Depth == depth {
				places = append(places, int32(i))
			}
		}
	} else {
		b := t.block(n)
		spans = b.spans
		places = b.atDepth(depth)
	}
	first := sort.Search(len(places), func(i int) bool { return spans[places[i]].Seq >= from })
	end := sort.Search(len(places), func(i int) bool { return spans[places[i]].Seq > to })
	order := slices.All(places[first:max(first, end)])
	if back {
		order = slices.Backward(places[first:max(first, end)])
	}
	return func(yield func(*Span) bool) {
		for _, place := range order {
			if !yield(&spans[place]) {
				return
			}
		}
	}
}

// scan visits the blocks between two seqs that may hold what is wanted, until
// visit returns false. It jumps over those that the gate has emptied.
func (t *Trace) scan(from, to int64, back bool, wanted func(*head) bool, visit func(node) bool) {
	t.walk(back, func(n node) step {
		if from > to || n.lastSeq < from || n.firstSeq > to || !wanted(&n.head) {
			return next
		}
		if t.gated(n) {
			edge := max(from, n.firstSeq)
			if back {
				edge = min(to, n.lastSeq)
			}
			kept, err := t.source.Nearest(edge, back)
			if t.failed(err) || kept == event.None {
				return stop
			}
			if back {
				to = kept
			} else {
				from = kept
			}
			if from > to || n.lastSeq < from || n.firstSeq > to {
				return next
			}
		}
		if n.level > 0 {
			return descend
		}
		if visit(n) {
			return next
		}
		return stop
	})
}

// NextOrigin returns the first span to end after seq, or the last to end before
// it if back is set, that is the origin of a failure or of an interruption.
func (t *Trace) NextOrigin(outcome event.Outcome, seq int64, back bool) (found Span, ok bool) {
	from, to := seq+1, t.LastSeq()
	if back {
		from, to = 0, min(seq-1, to)
	}
	t.scan(from, to, back, func(h *head) bool {
		return outcome == event.Failed && h.Failures > 0 || outcome == event.Interrupted && h.Interruptions > 0
	}, func(n node) bool {
		for _, s := range t.block(n).endedSpans() {
			if s.Origin && s.Outcome == outcome && s.EndSeq >= from && s.EndSeq <= to && (!ok || back == (s.EndSeq > found.EndSeq)) {
				found, ok = *s, true
			}
		}
		return !ok
	})
	return found, ok
}

// Counts sums up the whole trace.
func (t *Trace) Counts() (sum Counts) {
	t.walk(false, func(n node) step {
		sum.add(n.Counts)
		return next
	})
	return sum
}

// Trouble counts the failures and the interruptions that arose between two seqs, both included.
func (t *Trace) Trouble(from, to int64) (failures, interruptions int64) {
	var sum Counts
	t.walk(false, func(n node) step {
		switch {
		case n.lastSeq < from || n.firstSeq > to || n.Failures+n.Interruptions == 0:
		case n.firstSeq >= from && n.lastSeq <= to:
			sum.add(n.Counts)
		case n.level > 0:
			return descend
		default:
			for _, s := range t.block(n).endedSpans() {
				if s.EndSeq >= from && s.EndSeq <= to {
					sum.addEnded(s)
				}
			}
		}
		return next
	})
	return sum.Failures, sum.Interruptions
}

// Notes returns the logs, entries, world writes and other plain events inside a
// span, in order. Of a span that fills more than two blocks it returns only those
// in the last, and reports that they are not all.
func (t *Trace) Notes(span Span) (notes []event.Event, all bool) {
	first, last := t.locate(span.Seq), t.locate(span.EndSeq)
	blocks := []node{last}
	if last.index == first.index+1 {
		blocks = []node{first, last}
	}
	inside := map[int64]bool{span.Seq: true}
	within := func(seq int64) bool {
		known, ok := inside[seq]
		for at := seq; !ok && at > span.Seq; known, ok = inside[at] {
			s, found := t.Span(at)
			if !found {
				break
			}
			at = s.Parent
		}
		inside[seq] = known
		return known
	}
	var during [][]event.Event
	count := 0
	for _, n := range blocks {
		during = append(during, t.block(n).notesBetween(span.Seq, span.EndSeq))
		count += len(during[len(during)-1])
	}
	notes = slices.Grow(notes, count)
	// Neighbours mostly lie in the same span.
	ref, refIsWithin := span.Seq, true
	for _, events := range during {
		for i := range events {
			if events[i].Ref != ref {
				ref = events[i].Ref
				refIsWithin = within(ref)
			}
			if refIsWithin {
				notes = append(notes, events[i])
			}
		}
	}
	return notes, last.index <= first.index+1
}

// notesBetween returns those after one seq, up to another.
func (b *block) notesBetween(after, last int64) []event.Event {
	from := sort.Search(len(b.notes), func(i int) bool { return b.notes[i].Seq > after })
	to := sort.Search(len(b.notes), func(i int) bool { return b.notes[i].Seq > last })
	return b.notes[from:max(from, to)]
}

// Event returns the event at seq, unless the gate has removed it.
func (t *Trace) Event(seq int64) (event.Event, bool) {
	events, err := t.source.Events(seq, seq)
	if t.failed(err) || len(events) == 0 {
		return event.Event{}, false
	}
	return events[0], true
}

// A Status is what the kernel's records say about the brain at the trace's end.
type Status struct {
	// Load is the seq of the latest cognet:load:start, or event.None.
	Load int64
	// Loaded is true from the end of a load to the start of its unload.
	Loaded bool
	// Paused is true while a continuous brain's clock stands still.
	Paused bool
	// Waiting counts the stimuli that came since the latest wake began.
	Waiting int
	// Wake is the latest open wake, if Awake. Aborted means that it was asked to stop, at AbortedAt.
	Wake           Span
	Awake, Aborted bool
	AbortedAt      int64

	statusPart
}

// Status returns the state of the brain at the trace's end.
func (t *Trace) Status() Status {
	b := t.tail
	status := Status{Load: b.load, Loaded: b.loaded, Paused: b.paused, Waiting: b.waiting}
	for _, o := range b.fold.wakes {
		if !status.Awake || o.Seq > status.Wake.Seq {
			status.Wake, status.Awake = t.outliving(o.Seq)
			status.Aborted, status.AbortedAt = o.aborted, o.abortedAt
		}
	}
	stopped := stops{Hold: b.hold, Breakpoints: b.breakpoints}
	approvals := t.openDigest().approvals
	if len(approvals) > 0 {
		stopped.Approvals = len(approvals)
		stopped.Approval = approvals[0].Seq
	}
	status.statusPart = inside.Hide(stopped)
	return status
}

// Numbered returns the wake with a number, if parent is the root, or else parent's tick with it.
// It halves its way there, since there may be millions.
func (t insideTrace) Numbered(parent Span, number int) (Span, bool) {
	// firstFrom returns the first such span after an offset into parent, and its number, which is 0 if there is none.
	firstFrom := func(offset int) (Span, int) {
		const page = 4
		for after := parent.Seq + int64(offset); ; {
			spans := t.Children(parent, after, false, page)
			for _, s := range spans {
				switch {
				case s.Kind == event.Wake && parent.Seq == event.None:
					return s, s.Wake
				case s.Kind == event.Tick && parent.Seq != event.None:
					return s, s.Tick
				}
				after = s.Seq
			}
			if len(spans) < page {
				return Span{}, 0
			}
		}
	}
	span, found := firstFrom(sort.Search(int(parent.EndSeq-parent.Seq), func(offset int) bool {
		_, n := firstFrom(offset)
		return n == 0 || n >= number
	}))
	return span, found == number && number > 0
}
