package flame

import (
	"cmp"
	"slices"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// ReadBlock returns the edges of a stored block.
func (upkeep) ReadBlock(source Source, number int64) (index.Block, error) {
	var h head
	err := need(source, partHead.key(0, number), h.code)
	return index.Block{Number: number, FirstSeq: h.firstSeq, LastSeq: h.lastSeq, Events: h.Events}, err
}

// A salvager reads rollups that may be missing or damaged.
type salvager struct {
	source Source
	// err is the first failure of the source itself.
	err error
}

func (s *salvager) rollups(from, to int64) []Rollup {
	rollups, err := s.source.Rollups(from, to)
	s.err = cmp.Or(s.err, err)
	return rollups
}

// read reports whether the part was there, and whole.
func (s *salvager) read(key int64, code func(*codec)) bool {
	rollups := s.rollups(key, key)
	return len(rollups) == 1 && decode(rollups[0].Data, code) == nil
}

// Restore takes the place of [Roller.Add] for a block that the gate has thinned. It makes the
// block from what old has of it and from the events that are left, which end by latestNs. Any
// events that the roller holds become a block of their own first.
//
// If it returns [index.Nothing], it has not taken the events.
func (upkeep) Restore(r *Roller, old Source, thinned index.Block, left []event.Event, latestNs int64) (index.Salvage, error) {
	stored := &salvager{source: old}
	whole, ok := r.readData(stored, thinned.Number)
	if !ok || stored.err != nil {
		return index.Nothing, stored.err
	}
	if r.block.Events > 0 {
		if err := r.seal(); err != nil {
			return index.Nothing, err
		}
	}
	if err := r.dropRemoved(); err != nil {
		return index.Nothing, err
	}

	b := r.block
	earliestNs := b.lastNs
	for i := range left {
		b.add(&left[i])
	}
	b.takeHead(whole.head, earliestNs, latestNs)
	whole.head = b.head
	if whole.calls == nil {
		whole.calls = b.withRemovedCalls(whole.totals)
	}

	var cs covers
	if !stored.read(partCover.key(0, thinned.Number), cs.code) {
		cs = readCovers(stored, thinned.Number)
	}
	salvage := index.Everything
	if !b.applyCovers(cs) {
		salvage = index.TotalsOnly
	}
	r.readPictures(stored, thinned.Number, whole)
	if stored.err != nil {
		return index.Nothing, stored.err
	}

	cs = b.covers()
	if err := r.store(Rollup{Key: partCover.key(0, r.blocks), Data: encode(cs.code)}); err != nil {
		return index.Nothing, err
	}
	spans := slices.DeleteFunc(slices.Clone(b.spans), func(s Span) bool { return s.Depth >= b.outlined })
	return salvage, r.sealAs(whole, spans)
}

// readData returns a summary with a block's head, totals and usage, if they and their names can be
// read. The usage is nil if the index is from before there was any.
func (r *Roller) readData(stored *salvager, number int64) (*summary, bool) {
	r.adoptPaths(stored)
	whole := new(summary)
	var sums totals
	if !stored.read(partHead.key(0, number), whole.head.code) || !stored.read(partTotals.key(0, number), sums.code) {
		return nil, false
	}
	if len(sums) > len(r.renumbered) || whole.head.Ticks > whole.head.Events {
		return nil, false
	}
	for path, total := range sums {
		if total != nil {
			whole.totals.at(r.renumbered[path]).merge(total)
		}
	}
	var ok bool
	whole.calls, ok = r.readCalls(stored, number)
	return whole, ok
}

// adoptPaths takes in the stored paths, up to the first that is missing. Unless totals
// have been lost, each keeps its number.
func (r *Roller) adoptPaths(stored *salvager) {
	next := func() int64 { return partPaths.key(0, int64(len(r.renumbered))) }
	for _, rollup := range stored.rollups(next(), partPaths.key(0, maxPaths)) {
		var batch []path
		if rollup.Key != next() || decode(rollup.Data, func(c *codec) { list(c, &batch, (*path).code) }) != nil {
			return
		}
		for _, p := range batch {
			if p.parent < noPath || p.parent >= len(r.renumbered) {
				return
			}
			if p.parent != noPath {
				p.parent = r.renumbered[p.parent]
			}
			r.renumbered = append(r.renumbered, r.known.intern(p))
		}
	}
}

// dropRemoved forgets the open spans that a live gate has removed since they were folded.
func (r *Roller) dropRemoved() error {
	for _, o := range r.block.fold.sorted() {
		found, err := r.source.Nearest(o.Seq, false)
		if err != nil {
			return err
		}
		if found != o.Seq {
			r.block.fold.drop(o)
		}
	}
	return nil
}

// takeHead gives b the head that it had when it was whole, as far as that agrees with its neighbours.
func (b *block) takeHead(h head, earliestNs, latestNs int64) {
	h.firstSeq, h.firstTick = b.firstSeq, b.firstTick
	h.lastNs = max(min(h.lastNs, latestNs), b.lastNs)
	h.firstNs = min(max(h.firstNs, earliestNs), h.lastNs)
	h.shallowest = min(h.shallowest, b.shallowest)
	b.head = h
}

// readPictures gives whole the block's bars, tick profile and change of the world: as they were
// stored if they can be read, and otherwise as the events that are left show them.
func (r *Roller) readPictures(stored *salvager, number int64, whole *summary) {
	b := r.block
	if !stored.read(partBars.key(0, number), whole.bars.code) || !r.renumber(whole.bars) {
		merger := newBarMerger(b.resolution())
		for s := range b.finished() {
			merger.add(barOf(s))
		}
		whole.bars = merger.bars
	}
	if !stored.read(partTicks.key(0, number), whole.ticks.code) || !whole.ticks.fits(&b.head) {
		whole.ticks = b.thinnedTickProfile()
	}
	if !stored.read(partWorld.key(0, number), whole.world.code) {
		whole.world = b.world
	}
}

// renumber reports whether the paths of all the stored bars are known.
func (r *Roller) renumber(stored bars) bool {
	for i := range stored {
		if stored[i].path >= len(r.renumbered) {
			return false
		}
		stored[i].path = r.renumbered[stored[i].path]
	}
	return true
}

// thinnedTickProfile has a column for every group of the block's ticks, in which those that are
// gone take no time. Nothing tells the place of those that are left, so it is judged by their seqs.
func (b *block) thinnedTickProfile() tickProfile {
	p := tickProfile{shift: b.tickShift()}
	if b.Ticks == 0 {
		return p
	}
	seqsPerTick := float64(b.lastSeq-b.firstSeq+1) / float64(b.Ticks)
	for group := b.firstTick >> p.shift; group <= (b.firstTick+b.Ticks-1)>>p.shift; group++ {
		ticksBefore := max(group<<p.shift-b.firstTick, 0)
		seq := b.firstSeq + int64(float64(ticksBefore)*seqsPerTick)
		p.add(group, TickColumn{First: seq, Slowest: seq, Worst: event.Complete})
	}
	for s := range b.finished() {
		if s.Kind != event.Tick {
			continue
		}
		ticksBefore := min(int64(float64(s.EndSeq-b.firstSeq)/seqsPerTick), b.Ticks-1)
		column := &p.columns[(b.firstTick+ticksBefore)>>p.shift-p.first]
		column.merge(TickColumn{Slowest: s.Seq, Max: s.End - s.Start, Worst: s.Outcome})
	}
	return p
}
