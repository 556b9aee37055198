package flame

import (
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// A wakeCover is how much of a wake its children had covered at the end of a block, or at its own
// end if that came first. Without it, the ticks that the gate removes would count as self time.
type wakeCover struct {
	seq int64
	// since and covered are those of an [openSpan].
	since, covered int64
	nested         bool
}

// covers are those of the wakes that were open at some time in a block.
type covers []wakeCover

func (cs *covers) code(c *codec) {
	list(c, (*[]wakeCover)(cs), func(w *wakeCover, c *codec) {
		number(c, &w.seq)
		number(c, &w.since)
		number(c, &w.covered)
		c.flag(&w.nested)
		c.require(inOrder(0, w.since, maxNs) && inOrder(0, w.covered, maxNs))
	})
}

func (cs *covers) addOpen(open []openSpan) {
	for _, o := range open {
		if o.Kind == event.Wake {
			*cs = append(*cs, wakeCover{seq: o.Seq, since: o.since, covered: o.covered, nested: o.Nested})
		}
	}
}

func (cs *covers) addEnded(s *Span) {
	if s.Kind == event.Wake && s.Outcome != event.Running {
		*cs = append(*cs, wakeCover{seq: s.Seq, covered: max(int64(s.Duration()-s.Self), 0), nested: s.Nested})
	}
}

// applyCovers corrects the wakes of a block that was folded without some of its ticks. It
// reports whether that has reached all those that are still open.
func (b *block) applyCovers(cs covers) bool {
	bySeq := map[int64]wakeCover{}
	for _, w := range cs {
		bySeq[w.seq] = w
	}
	for s := range b.finished() {
		w, ok := bySeq[s.Seq]
		if ok {
			s.Self = max(s.Duration()-time.Duration(w.covered), 0)
			s.Nested = w.nested
		}
	}
	reachedAll := true
	for _, o := range b.fold.open {
		w, ok := bySeq[o.Seq]
		if ok {
			o.since, o.covered, o.Nested = w.since, w.covered, w.nested
		} else if o.Kind == event.Wake {
			reachedAll = false
		}
	}
	return reachedAll
}

func (b *block) covers() covers {
	var cs covers
	cs.addOpen(b.seed().open)
	for s := range b.finished() {
		cs.addEnded(s)
	}
	return cs
}

// readCovers gathers a block's covers from as many of its other parts as can be read.
func readCovers(stored *salvager, number int64) covers {
	var cs covers
	var end, start seed
	if stored.read(partSeed.key(0, number), end.code) {
		cs.addOpen(end.open)
	}
	var spans outline
	stored.read(partOutline.key(0, number), spans.code)
	if number > 0 && stored.read(partSeed.key(0, number-1), start.code) {
		for _, o := range start.open {
			isStillOpen := slices.ContainsFunc(cs, func(w wakeCover) bool { return w.seq == o.Seq })
			var whole Span
			if o.Kind == event.Wake && !isStillOpen && stored.read(partSpan.key(0, o.Seq), whole.code) {
				spans = append(spans, whole)
			}
		}
	}
	for i := range spans {
		cs.addEnded(&spans[i])
	}
	return cs
}

// Cover returns the rollup to keep with a block's head, totals and usage, and the paths, before
// the gate thins it. It fails unless those can all be read.
func (upkeep) Cover(source Source, block index.Block) (Rollup, error) {
	end, err := readSeed(source, block.Number+1, new(paths))
	if err != nil {
		return Rollup{}, err
	}
	var sums totals
	if err := need(source, partTotals.key(0, block.Number), sums.code); err != nil {
		return Rollup{}, err
	}
	if len(sums) > end.paths {
		return Rollup{}, errDamaged
	}
	if err := need(source, partUsage.key(0, block.Number), new(callSums).code); err != nil {
		return Rollup{}, err
	}
	stored := salvager{source: source}
	cs := readCovers(&stored, block.Number)
	return Rollup{Key: partCover.key(0, block.Number), Data: encode(cs.code)}, stored.err
}
