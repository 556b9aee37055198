package flame

import (
	"cmp"
	"math"
	"slices"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// cachedBlocks is more than any one frame reads, and 8 MB of small ones.
	cachedBlocks = 24
	// cachedEdges is more than a tree has rows.
	cachedEdges = 128
	// cachedParts bounds each cache of small rollups. A full one is emptied.
	cachedParts = 4096
)

// A Trace answers questions about a session, past or growing, at a cost that
// follows the answer's size and not the session's. It is for one goroutine.
//
// Its methods return no errors. What cannot be read is left out of their answers,
// and [Trace.Err] says why.
type Trace struct {
	tracePart
	source Source
	extent Extent
	// horizon is the last event that the trace shows. Only a replay lowers it.
	horizon int64
	now     int64
	known   paths
	err     error

	// sealed counts the blocks before tail, the one that the horizon lies in.
	sealed int64
	tail   *block
	digest openDigest

	blocks      []cachedBlock // the most recently used last
	heads       map[int64]head
	bars        map[int64]bars
	ticks       map[int64]tickProfile
	calls       map[int64]callSums
	outlines    map[int64]outline
	crossing    map[int64]Span
	edges       map[int64][]Span
	sums        map[int]*sum
	worldBefore struct {
		index  int64
		change *worldChange
	}
}

type cachedBlock struct {
	index int64
	*block
}

// NewTrace reads the end of source.
func NewTrace(source Source) (*Trace, error) {
	t := &Trace{source: source, horizon: math.MaxInt64, tail: newBlock(firstSeed(), nil)}
	t.tracePart = inside.Hide(insideTrace{t})
	t.tail.fold.paths = &t.known
	t.Refresh()
	return t, t.err
}

// Err returns the first error that reading the session has met.
func (t *Trace) Err() error { return t.err }

func (t *Trace) failed(err error) bool {
	t.err = cmp.Or(t.err, err)
	return err != nil
}

// Refresh takes in what has been committed since the last call, and reports
// whether there was any. However much that is, it reads at most one block.
func (t *Trace) Refresh() bool {
	extent, err := t.source.Extent()
	if t.failed(err) || extent == t.extent && t.tail.Events > 0 {
		return false
	}
	t.extent = extent
	t.advance()
	return true
}

// Rewind shows the session as it was when the event at seq had just happened,
// with the spans that were open then running. [math.MaxInt64] undoes it.
func (t *Trace) Rewind(seq int64) {
	t.horizon, t.now = seq, 0
	t.advance()
}

// SetNow moves the clock that running spans end at. It never goes before the latest event,
// nor past it while the brain is held.
func (t *Trace) SetNow(ns int64) { t.now = ns }

// advance makes the tail the block that the horizon lies in, folded up to it.
func (t *Trace) advance() {
	last, index := min(t.horizon, t.extent.LastSeq), t.extent.Blocks
	if last < t.extent.LastSeq {
		t.walkSealed(t.extent.Blocks, false, func(n node) step {
			if n.lastSeq < last {
				return next
			}
			index = n.index
			return n.descendOr(stop)
		})
	}
	tail := t.furthestFold(index, last)
	if tail == nil {
		from, err := readSeed(t.source, index, &t.known)
		if t.failed(err) {
			return
		}
		tail = t.resume(from)
	}
	if tail != t.tail {
		t.setAsideTail()
	}
	if index < t.sealed {
		t.sums = nil
	}
	t.sealed = index
	t.tail = tail
	t.fill(t.tail, last)
}

// furthestFold returns the fold of a block that has got furthest without passing a seq, or nil.
func (t *Trace) furthestFold(index, last int64) *block {
	b := t.cached(index)
	if b != nil && b.lastSeq > last {
		b = nil
	}
	if index == t.sealed && t.tail.lastSeq <= last && (b == nil || b.lastSeq <= t.tail.lastSeq) {
		return t.tail
	}
	return b
}

// setAsideTail keeps the tail for when it is read as a sealed block, or a replay ends.
func (t *Trace) setAsideTail() {
	other := t.cached(t.sealed)
	if t.tail.Events > 0 && (other == nil || other.lastSeq < t.tail.lastSeq) {
		t.cache(t.sealed, t.tail)
	}
}

// resume starts a block without the spans that the gate has removed, which would
// otherwise hold their lanes for ever.
func (t *Trace) resume(from seed) *block {
	b := newBlock(from, &t.known)
	for _, o := range b.fold.sorted() {
		if o.Seq <= t.extent.Gated && !t.exists(o.Seq) {
			b.fold.drop(o)
		}
	}
	return b
}

func (t *Trace) exists(seq int64) bool {
	found, err := t.source.Nearest(seq, false)
	return !t.failed(err) && found == seq
}

// A streamingSource saves the list that [Source.Events] makes. visit must not use the source.
type streamingSource interface {
	EachEvent(from, to int64, visit func(*event.Event)) error
}

func eachEvent(source Source, from, to int64, visit func(*event.Event)) error {
	stream, streams := source.(streamingSource)
	if streams {
		return stream.EachEvent(from, to, visit)
	}
	events, err := source.Events(from, to)
	for i := range events {
		visit(&events[i])
	}
	return err
}

// fill folds a block's events up to a seq.
func (t *Trace) fill(b *block, last int64) {
	if last <= b.lastSeq {
		return
	}
	t.failed(eachEvent(t.source, b.lastSeq+1, last, b.addForReader))
}

// End is the time that the trace reaches.
func (t *Trace) End() int64 {
	if t.tail.hold != event.None {
		return t.tail.lastNs
	}
	return max(t.now, t.tail.lastNs)
}

// LastSeq is the latest event that the trace shows, or event.None.
func (t *Trace) LastSeq() int64 { return t.tail.lastSeq }

// Extent is how far the session had got at the last Refresh.
func (t *Trace) Extent() Extent { return t.extent }

// A node is a block, or a run of 16^level blocks.
type node struct {
	level int
	index int64
	head
}

func (n node) lastBlock() int64 { return (n.index+1)<<(fanBits*n.level) - 1 }

// A step is what a walk does after visiting a node.
type step uint8

const (
	next    step = iota // go on to the node after it
	descend             // visit its children
	stop
)

// descendOr descends unless n is a block.
func (n node) descendOr(s step) step {
	if n.level > 0 {
		return descend
	}
	return s
}

func (t *Trace) isTail(n node) bool { return n.level == 0 && n.index == t.sealed }

// walk visits the largest nodes that make up the trace, in order or against it.
// The tail is the last of them, and has no stored rollups.
func (t *Trace) walk(back bool, visit func(node) step) {
	tail := node{index: t.sealed, head: t.tail.head}
	if back && visit(tail) == stop {
		return
	}
	if t.walkSealed(t.sealed, back, visit) && !back {
		visit(tail)
	}
}

// walkSealed is walk over the first so many blocks. It reports whether it got through.
func (t *Trace) walkSealed(blocks int64, back bool, visit func(node) step) bool {
	nodes := make([]node, 0, fan)
	for level := 0; blocks>>(fanBits*level) > 0; level++ {
		count := blocks >> (fanBits * level)
		for index := count - 1; index >= count&^(fan-1); index-- {
			nodes = append(nodes, node{level: level, index: index})
		}
	}
	if back {
		slices.Reverse(nodes)
	}
	// nodes is a stack: the next to visit is last.
	for len(nodes) > 0 {
		n := nodes[len(nodes)-1]
		nodes = nodes[:len(nodes)-1]
		if !t.readHead(&n) {
			return false
		}
		switch visit(n) {
		case stop:
			return false
		case descend:
			for i := range int64(fan) {
				if !back {
					i = fan - 1 - i
				}
				nodes = append(nodes, node{level: n.level - 1, index: n.index<<fanBits + i})
			}
		}
	}
	return true
}

// readHead fills in n's head. It reads those of n's siblings too, which a walk wants next.
func (t *Trace) readHead(n *node) bool {
	key := partHead.key(n.level, n.index)
	if _, ok := t.heads[key]; !ok {
		makeRoom(&t.heads)
		rollups, err := t.source.Rollups(key&^(fan-1), key|(fan-1))
		t.failed(err)
		for _, r := range rollups {
			var h head
			if !t.failed(decode(r.Data, h.code)) {
				t.heads[r.Key] = h
			}
		}
	}
	var ok bool
	if n.head, ok = t.heads[key]; !ok {
		t.failed(errDamaged)
	}
	return ok
}

func makeRoom[V any](cache *map[int64]V) {
	if *cache == nil || len(*cache) >= cachedParts {
		*cache = map[int64]V{}
	}
}

// readPart returns a part of n, or nothing of it if it cannot be read whole.
func readPart[V any](t *Trace, p part, n node, code func(*V, *codec)) V {
	var value, nothing V
	if t.failed(need(t.source, p.key(n.level, n.index), func(c *codec) { code(&value, c) })) {
		return nothing
	}
	return value
}

// cachedPart returns a part of n through its cache.
func cachedPart[V any](t *Trace, cache *map[int64]V, p part, n node, code func(*V, *codec)) V {
	key := p.key(n.level, n.index)
	value, ok := (*cache)[key]
	if !ok {
		value = readPart(t, p, n, code)
		makeRoom(cache)
		(*cache)[key] = value
	}
	return value
}

// locate returns the block that seq lies in, or the tail if it lies past the end.
func (t *Trace) locate(seq int64) node {
	found := node{index: t.sealed, head: t.tail.head}
	if seq < found.firstSeq {
		t.walkSealed(t.sealed, false, func(n node) step {
			if n.lastSeq < seq {
				return next
			}
			if n.level == 0 {
				found = n
			}
			return n.descendOr(stop)
		})
	}
	return found
}

// loaded returns the block if it is in memory.
func (t *Trace) loaded(n node) *block {
	if t.isTail(n) {
		return t.tail
	}
	b := t.cached(n.index)
	if b != nil {
		t.fill(b, n.lastSeq) // one that was the tail may stop short
	}
	return b
}

// cached returns a block from the cache, or nil, and counts that as a use.
func (t *Trace) cached(index int64) *block {
	for _, c := range t.blocks {
		if c.index == index {
			t.cache(index, c.block)
			return c.block
		}
	}
	return nil
}

// block returns the block, folding it again if need be.
func (t *Trace) block(n node) *block {
	if b := t.loaded(n); b != nil {
		return b
	}
	from, err := readSeed(t.source, n.index, &t.known)
	if t.failed(err) {
		return newBlock(firstSeed(), &t.known)
	}
	b := t.resume(from)
	b.spans = make([]Span, 0, min(n.Events, index.LargeBlock)/2+int64(len(from.open)))
	t.fill(b, n.lastSeq)
	t.cache(n.index, b)
	return b
}

func (t *Trace) cache(index int64, b *block) {
	t.blocks = slices.DeleteFunc(t.blocks, func(c cachedBlock) bool { return c.index == index })
	if len(t.blocks) == cachedBlocks {
		t.blocks = slices.Delete(t.blocks, 0, 1)
	}
	t.blocks = append(t.blocks, cachedBlock{index, b})
}

// edge returns the spans that were open at the start of a block, oldest first, as they were then.
// The last lane may hold any number. Its oldest stands for them all.
func (t *Trace) edge(index int64) []Span {
	spans, ok := t.edges[index]
	if ok {
		return spans
	}
	from, err := readSeed(t.source, index, &t.known)
	t.failed(err)
	var crowded [maxDepth + 1]bool
	for _, o := range from.open {
		hidden := o.Lane == lastLane && crowded[o.Depth]
		if !hidden && (o.Seq > t.extent.Gated || t.exists(o.Seq)) {
			spans = append(spans, o.Span)
			crowded[o.Depth] = crowded[o.Depth] || o.Lane == lastLane
		}
	}
	if len(t.edges) == 0 || len(t.edges) >= cachedEdges {
		t.edges = map[int64][]Span{}
	}
	t.edges[index] = spans
	return spans
}

// gated reports whether the gate may have removed events from n.
func (t *Trace) gated(n node) bool { return n.firstSeq <= t.extent.Gated }
