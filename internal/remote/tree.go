package remote

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// maxDepth is the runtime's limit, without the wake. Deeper spans are hung at it.
	maxDepth = 255
	// Some libraries take a start from a clock of whole milliseconds, so less than this means nothing.
	clockGrain = int64(2 * time.Millisecond)
	// A span may begin after its parent's end by this much and be believed: work that the same program
	// has left to run on, or a message that waited in a queue. Beyond, a clock is wrong.
	latestFollowUp = int64(time.Minute)
	latestDelivery = int64(24 * time.Hour)
)

// none stands where a node has no parent, child or sibling.
const none = -1

// A tree is the spans of one trace, arranged. A million of them must fit in little memory, so a
// span is a number: its place in spans and then in missing, and in nodes.
type tree struct {
	// spans are in the order of their ids, and logs in that of their spans' ids and then of their coming.
	spans, logs []entry
	// missing stand for the parents that never came.
	missing []entry
	nodes   []node
	// tops is the first of the spans without a parent, which are siblings.
	tops int32
	// order has the spans as they start.
	order []int32
	steps int32
}

type node struct {
	parent, child, sibling int32
	// enter and leave are its steps in a walk of the tree, which order the events of one moment. They are 0 until then.
	enter, leave int32
}

func (t *tree) span(n int32) *entry {
	if int(n) < len(t.spans) {
		return &t.spans[n]
	}
	return &t.missing[int(n)-len(t.spans)]
}

// arrange makes a tree of a trace's entries, which it reorders and changes. isWritten tells
// the spans that an earlier wake has.
func (t *tree) arrange(entries []entry, isWritten func(id uint64) bool) {
	t.sortOut(entries)
	t.findParents(isWritten)
	t.cutCycles()

	t.order = slices.Grow(t.order[:0], len(t.nodes))[:len(t.nodes)]
	for n := range t.order {
		t.order[n] = int32(n)
	}
	slices.SortFunc(t.order, func(a, b int32) int {
		first, second := t.span(a), t.span(b)
		return cmp.Or(cmp.Compare(first.start, second.start), cmp.Compare(first.end, second.end), cmp.Compare(first.at, second.at))
	})
	t.limitDepth()
	t.link()
	t.steps = 0
	for n := t.tops; n != none; n = t.nodes[n].sibling {
		t.walk(n, 0)
	}
	slices.SortFunc(t.order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(t.span(a).start, t.span(b).start), cmp.Compare(t.nodes[a].enter, t.nodes[b].enter))
	})
}

// sortOut parts spans from logs, and drops what has come twice.
func (t *tree) sortOut(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.traits&isLog, b.traits&isLog), cmp.Compare(a.id, b.id),
			cmp.Compare(a.traits&isOpen, b.traits&isOpen), cmp.Compare(a.at, b.at))
	})
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.id == b.id && a.traits&isLog == b.traits&isLog })
	spans := len(entries)
	for spans > 0 && entries[spans-1].traits.has(isLog) {
		spans--
	}
	t.spans, t.logs = entries[:spans], entries[spans:]
	slices.SortFunc(t.logs, func(a, b entry) int { return cmp.Or(cmp.Compare(a.parent, b.parent), cmp.Compare(a.at, b.at)) })
}

func (t *tree) find(id uint64) (int32, bool) {
	n, isFound := slices.BinarySearchFunc(t.spans, id, func(e entry, id uint64) int { return cmp.Compare(e.id, id) })
	return int32(n), isFound
}

// logsOf returns the log records that name a span.
func (t *tree) logsOf(id uint64) []entry {
	first, _ := slices.BinarySearchFunc(t.logs, id, func(e entry, id uint64) int { return cmp.Compare(e.parent, id) })
	last := first
	for last < len(t.logs) && t.logs[last].parent == id {
		last++
	}
	return t.logs[first:last]
}

// findParents makes up each missing one to cover its children. Those hang under the root, if that has come.
func (t *tree) findParents(isWritten func(id uint64) bool) {
	t.missing = t.missing[:0]
	t.nodes = slices.Grow(t.nodes[:0], len(t.spans)+1)
	var madeUp map[uint64]int32
	root := int32(none)
	for n := range t.spans {
		e := &t.spans[n]
		parent, isFound := t.find(e.parent)
		switch {
		case isFound:
		case e.parent == 0:
			parent = none
			if root == none || e.start < t.spans[root].start {
				root = int32(n)
			}
		case isWritten(e.parent):
			parent = none
		default:
			if madeUp == nil {
				madeUp = map[uint64]int32{}
			}
			parent = t.makeUpParent(e, madeUp)
		}
		t.nodes = append(t.nodes, node{parent: parent})
	}
	for range t.missing {
		t.nodes = append(t.nodes, node{parent: root})
	}
}

func (t *tree) makeUpParent(child *entry, madeUp map[uint64]int32) int32 {
	n, isMade := madeUp[child.parent]
	if !isMade {
		n = int32(len(t.spans) + len(t.missing))
		madeUp[child.parent] = n
		t.missing = append(t.missing, entry{
			id: child.parent, start: child.start, end: child.end, at: child.at, source: child.source, traits: isMissing | isOpen,
		})
	}
	parent := t.span(n)
	parent.start = min(parent.start, child.start)
	parent.end = max(parent.end, child.end)
	return n
}

// cutCycles takes its parent from the earliest span of each. It uses enter to mark where it has been.
func (t *tree) cutCycles() {
	for from := range t.nodes {
		mark := int32(from + 1)
		n := int32(from)
		for n != none && t.nodes[n].enter == 0 {
			t.nodes[n].enter = mark
			n = t.nodes[n].parent
		}
		if n == none || t.nodes[n].enter != mark {
			continue
		}
		earliest := n
		for other := t.nodes[n].parent; other != n; other = t.nodes[other].parent {
			if t.span(other).start < t.span(earliest).start {
				earliest = other
			}
		}
		t.nodes[earliest].parent = none
	}
}

// limitDepth hangs the spans that lie too deep under their deepest ancestor that may have children.
// It uses leave for a span's depth, from 1.
func (t *tree) limitDepth() {
	if len(t.nodes) <= maxDepth {
		return
	}
	var path []int32
	for from := range t.nodes {
		for n := int32(from); n != none && t.nodes[n].leave == 0; n = t.nodes[n].parent {
			path = append(path, n)
		}
		for _, n := range slices.Backward(path) {
			at := &t.nodes[n]
			at.leave = 1
			if at.parent != none && t.nodes[at.parent].leave == maxDepth {
				at.parent = t.nodes[at.parent].parent
			}
			if at.parent != none {
				at.leave += t.nodes[at.parent].leave
			}
		}
		path = path[:0]
	}
}

// link lists each span's children, in t.order.
func (t *tree) link() {
	t.tops = none
	for n := range t.nodes {
		t.nodes[n].child = none
	}
	for _, n := range slices.Backward(t.order) {
		first := &t.tops
		if t.nodes[n].parent != none {
			first = &t.nodes[t.nodes[n].parent].child
		}
		t.nodes[n].sibling = *first
		*first = n
	}
}

// walk numbers the steps under a span, which has been moved by shift, and moves those whose clocks
// were wrong. It returns the traits of the model calls there, other than those inside tools.
func (t *tree) walk(n int32, shift int64) (calls traits) {
	t.steps++
	t.nodes[n].enter = t.steps
	parent := t.span(n)
	var siblingShift int64
	for c := t.nodes[n].child; c != none; c = t.nodes[c].sibling {
		child := t.span(c)
		var inherited int64
		if child.source == parent.source {
			inherited = shift
		}
		siblingShift = shiftFor(child, parent, inherited, 0, siblingShift)
		child.start += siblingShift
		child.end += siblingShift
		calls |= t.walk(c, siblingShift)
	}
	t.steps++
	t.nodes[n].leave = t.steps
	return t.countOnce(n, calls)
}

// shiftFor returns the first of the shifts that makes a child's start believable, or else the one that puts it at its parent's.
func shiftFor(child, parent *entry, shifts ...int64) int64 {
	var mayLag int64
	switch {
	case child.traits.has(isJoined): // its time on the wall includes the holds that its wake's length leaves out
	case child.traits.has(isOwn) || parent.traits.has(isOpen):
		mayLag = math.MaxInt64
	case child.traits.has(isConsumer):
		mayLag = latestDelivery
	case child.source == parent.source:
		mayLag = latestFollowUp
	}
	for _, shift := range shifts {
		lead := parent.start - (child.start + shift)
		lag := child.start + shift - parent.end
		switch {
		case 0 < lead && lead < clockGrain:
			return shift + lead
		case 0 < lag && lag < clockGrain && !child.traits.has(isOwn):
			return shift - lag
		case lead <= 0 && lag <= mayLag:
			return shift
		}
	}
	return parent.start - child.start
}

// countOnce leaves one model call where two libraries have recorded the same, one inside the other.
// That is the inner one, unless only the outer has tokens.
func (t *tree) countOnce(n int32, inside traits) traits {
	e := t.span(n)
	switch {
	case e.traits.has(isTool | isOwn):
		return 0
	case !e.traits.has(isModelCall):
		return inside
	case inside.has(hasTokens) || inside.has(isModelCall) && !e.traits.has(hasTokens):
		e.traits &^= isModelCall
		return inside
	case inside.has(isModelCall):
		t.demoteUnder(n)
	}
	return e.traits & (isModelCall | hasTokens)
}

func (t *tree) demoteUnder(n int32) {
	for c := t.nodes[n].child; c != none; c = t.nodes[c].sibling {
		if !t.span(c).traits.has(isTool) {
			t.span(c).traits &^= isModelCall
			t.demoteUnder(c)
		}
	}
}
