package flame

import (
	"cmp"
	"slices"
	"sort"

	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A versionedSource tells whether its index is recent enough to have the usage of each block.
type versionedSource interface{ KeepsUsage() (bool, error) }

// readUsage returns the usage that was stored for a block. It is nil if the index is from
// before there was any, and ok is false if it has been lost.
func (s *salvager) readUsage(number int64) (calls callSums, ok bool) {
	calls = callSums{}
	if s.read(partUsage.key(0, number), calls.code) {
		return calls, true
	}
	versioned, knows := s.source.(versionedSource)
	if !knows {
		return nil, true
	}
	keeps, err := versioned.KeepsUsage()
	s.err = cmp.Or(s.err, err)
	return nil, !keeps
}

// readCalls is readUsage with the roller's numbers for the paths.
func (r *Roller) readCalls(stored *salvager, number int64) (callSums, bool) {
	calls, ok := stored.readUsage(number)
	if calls == nil {
		return nil, ok
	}
	renumbered := callSums{}
	for _, group := range calls.groups() {
		if group.path >= len(r.renumbered) {
			return nil, false
		}
		renumbered.add(callGroup{wake: group.wake, path: r.renumbered[group.path], model: group.model}, calls[group])
	}
	return renumbered, true
}

// withRemovedCalls returns the usage of a thinned block for which none was stored. The calls
// that its totals have beyond those that are left count with no model and no tokens.
func (b *block) withRemovedCalls(whole totals) callSums {
	left := map[int]int64{}
	for group, tally := range b.calls {
		left[group.path] += tally.Calls
	}
	wake := AllWakes
	if b.minWake == b.maxWake {
		wake = b.minWake
	}
	for path, total := range whole {
		if total != nil && b.fold.paths.list[path].kind == event.Engine && total.Count > left[path] {
			b.calls.add(callGroup{wake: wake, path: path}, usage.Tally{Calls: total.Count - left[path]})
		}
	}
	return b.calls
}

// SalvageUsage returns the usage that a session's trace would give after a rebuild of its index,
// without one. Of the events, old need only give model calls and loads. It need have no rollups
// but those of thinned blocks.
func (upkeep) SalvageUsage(old Source) (usage.ByModel, error) {
	extent, err := old.Extent()
	if err != nil {
		return nil, err
	}
	thinned, err := readThinned(old, extent)
	if err != nil {
		return nil, err
	}

	used := usage.ByModel{}
	var fold Fold
	var block *thinnedBlock // that of the event which is being folded
	fold.onCall = func(o *openSpan, tally usage.Tally) {
		if block != nil {
			block.left++
		}
		if block == nil || block.stored == nil {
			used.Add(o.model, tally)
		}
	}
	err = eachEvent(old, 0, extent.LastSeq, func(e *event.Event) {
		block = thinned.around(e.Seq)
		fold.Add(e)
	})
	if err != nil {
		return nil, err
	}
	for o := range fold.openIn(AllWakes) {
		if o.Kind == event.Engine {
			used.Add(o.model, usage.OfCall(nil))
		}
	}

	for _, block := range thinned {
		block.stored.each(AllWakes, func(group callGroup, tally usage.Tally) { used.Add(group.model, tally) })
		if block.stored == nil && block.calls > block.left {
			used.Add("", usage.Tally{Calls: block.calls - block.left})
		}
	}
	return used, nil
}

// A thinnedBlock is what an old index says of the model calls in a block that the gate has passed.
type thinnedBlock struct {
	firstSeq, lastSeq int64
	// stored is nil if the index keeps no usage.
	stored callSums
	// calls is how many its totals have, and left how many of those have been met as events.
	calls, left int64
}

// thinnedBlocks are in order.
type thinnedBlocks []thinnedBlock

// around returns the block that a seq lies in, or nil.
func (blocks thinnedBlocks) around(seq int64) *thinnedBlock {
	i := sort.Search(len(blocks), func(i int) bool { return blocks[i].lastSeq >= seq })
	if i == len(blocks) || blocks[i].firstSeq > seq {
		return nil
	}
	return &blocks[i]
}

// readThinned leaves out the blocks that a rebuild could not restore.
func readThinned(old Source, extent Extent) (thinnedBlocks, error) {
	if extent.Gated == event.None {
		return nil, nil
	}
	stored := &salvager{source: old}
	var r Roller
	r.adoptPaths(stored)
	mayHaveCalls := func(p path) bool { return p.kind == event.Engine || p.name == overflowName }
	if !slices.ContainsFunc(r.known.list, mayHaveCalls) {
		return nil, stored.err
	}

	var blocks thinnedBlocks
	for number := int64(0); number < extent.Blocks && stored.err == nil; number++ {
		whole, ok := r.readData(stored, number)
		if !ok {
			continue
		}
		if whole.head.firstSeq > extent.Gated {
			break
		}
		block := thinnedBlock{firstSeq: whole.head.firstSeq, lastSeq: whole.head.lastSeq, stored: whole.calls}
		for path, total := range whole.totals {
			if total != nil && r.known.list[path].kind == event.Engine {
				block.calls += total.Count
			}
		}
		blocks = append(blocks, block)
	}
	return blocks, stored.err
}
