package flame

import (
	"fmt"
	"iter"
	"slices"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Rollup is one stored part of a summary. Only this package reads its Data.
type Rollup struct {
	Key  int64
	Data []byte
}

// A Source is a stored session. What lies within an [Extent] that it has given
// does not change, except that the gate may remove events.
type Source interface {
	// Extent says how far the session has got.
	Extent() (Extent, error)
	// Events returns the events from one seq to another, both included.
	Events(from, to int64) ([]event.Event, error)
	// Rollups returns those with keys from one to another, both included, in order.
	Rollups(from, to int64) ([]Rollup, error)
	// Nearest returns the seq of the closest event at or after seq, or at or
	// before it if back is set. It is event.None if there is none.
	Nearest(seq int64, back bool) (int64, error)
}

// An Extent is how far a session has got.
type Extent struct {
	// Blocks counts the blocks whose rollups are stored.
	Blocks  int64
	LastSeq int64
	// Gated is the seq up to which the gate has removed ordinary ticks, or event.None.
	Gated int64
	// Live means that a process is writing it, so open spans are still running.
	Live bool
}

const (
	// A block is sealed at its number of events or at blockBytes of payload, whichever
	// comes first, so that folding it again takes a few milliseconds.
	blockBytes = 1 << 20
	// fanBits is the log of how many nodes make one of the next level.
	fanBits = index.FanBits
	fan     = 1 << fanBits
)

// A part is one of the things stored about a node.
type part index.Part

const (
	partHead    = part(index.Head)
	partTotals  = part(index.Totals)
	partBars    = part(index.Bars)
	partTicks   = part(index.Ticks)
	partWorld   = part(index.World)
	partSeed    = part(index.Seed)
	partOutline = part(index.Outline)
	partPaths   = part(index.Paths)
	partSpan    = part(index.Span)
	partCover   = part(index.Cover)
	partUsage   = part(index.Usage)
	partModels  = part(index.Models)
	partHolding = part(index.Holding)
)

func (p part) key(level int, number int64) int64 { return index.Part(p).Key(level, number) }

// read decodes one stored part, and reports whether it was there.
func read(source Source, key int64, code func(*codec)) (bool, error) {
	rollups, err := source.Rollups(key, key)
	if err != nil || len(rollups) == 0 {
		return false, err
	}
	return true, decode(rollups[0].Data, code)
}

// need is read for a part that has to be there.
func need(source Source, key int64, code func(*codec)) error {
	found, err := read(source, key, code)
	if err == nil && !found {
		return fmt.Errorf("%w: rollup %x is missing", errDamaged, key)
	}
	return err
}

// readSeed returns the state at the start of the given block, with its paths added to known.
func readSeed(source Source, index int64, known *paths) (seed, error) {
	from := firstSeed()
	if index == 0 {
		return from, nil
	}
	if err := need(source, partSeed.key(0, index-1), from.code); err != nil {
		return firstSeed(), err
	}
	if from.hasOpenCalls() {
		if err := need(source, partModels.key(0, index-1), from.codeModels); err != nil {
			return firstSeed(), err
		}
	}
	if err := need(source, partHolding.key(0, index-1), from.codeHolding); err != nil {
		return firstSeed(), err
	}
	if from.paths <= len(known.list) {
		return from, nil
	}
	// The reader's own fold may have got part of the way into a stored batch, so all are read.
	rollups, err := source.Rollups(partPaths.key(0, 0), partPaths.key(0, int64(from.paths-1)))
	if err != nil {
		return from, err
	}
	var stored []path
	for _, r := range rollups {
		var batch []path
		if err := decode(r.Data, func(c *codec) { list(c, &batch, (*path).code) }); err != nil {
			return from, err
		}
		stored = append(stored, batch...)
	}
	// A rebuild may have put them in other batches since the seed was read.
	if len(stored) < from.paths {
		return from, errDamaged
	}
	for _, p := range stored[len(known.list):from.paths] {
		if p.parent < noPath || p.parent >= len(known.list) {
			return from, errDamaged
		}
		known.add(p)
	}
	return from, nil
}

// A Roller makes a session's rollups as its events are written.
type Roller struct {
	rollerPart
	source Source
	store  func(Rollup) error
	blocks int64
	known  paths
	stored int // how many of the known paths are stored
	block  *block
	// size is the number of events at which the block is sealed.
	size int64
	// renumbered gives the number in known of each path of the index that it restores from.
	renumbered []int
}

// NewRoller carries on from where source ends. The roller hands what it makes to
// store, after which source must return it.
func NewRoller(source Source, store func(Rollup) error) (*Roller, error) {
	extent, err := source.Extent()
	if err != nil {
		return nil, err
	}
	r := &Roller{source: source, store: store, blocks: extent.Blocks, size: blockSize(source)}
	from, err := readSeed(source, r.blocks, &r.known)
	if err != nil {
		return nil, err
	}
	r.block, r.stored = newBlock(from, &r.known), from.paths
	tail, err := source.Events(from.lastSeq+1, extent.LastSeq)
	for i := range tail {
		r.block.add(&tail[i])
	}
	return r, err
}

// Add takes the next event, and reports whether it completed a block.
func (r *Roller) Add(e *event.Event) (sealed bool, err error) {
	b := r.block
	b.add(e)
	// A seed lists the open spans. Growing the block with them keeps the total linear.
	if b.Events < 2*int64(len(b.fold.open)) || b.Events < r.size && b.bytes < blockBytes {
		return false, nil
	}
	return true, r.seal()
}

func (r *Roller) seal() error {
	spans := r.block.outline() // which settles a part of the head
	return r.sealAs(r.block.summary(), spans)
}

// A sizedSource chooses how many events make a block.
type sizedSource interface{ BlockEvents() int64 }

func blockSize(source Source) int64 {
	sized, chooses := source.(sizedSource)
	if !chooses {
		return index.LargeBlock
	}
	return sized.BlockEvents()
}

// sealAs stores the block with the given summary and outline, and begins the next.
func (r *Roller) sealAs(whole *summary, spans outline) error {
	b, next := r.block, r.block.seed()
	var err error
	put := func(key int64, code func(*codec)) {
		if err == nil {
			err = r.store(Rollup{key, encode(code)})
		}
	}
	put(partSeed.key(0, r.blocks), next.code)
	put(partHolding.key(0, r.blocks), next.codeHolding)
	if next.hasOpenCalls() {
		put(partModels.key(0, r.blocks), next.codeModels)
	}
	if b.outlined > b.shallowest {
		put(partOutline.key(0, r.blocks), spans.code)
	}
	if fresh := r.known.list[r.stored:]; len(fresh) > 0 {
		put(partPaths.key(0, int64(r.stored)), func(c *codec) { list(c, &fresh, (*path).code) })
		r.stored = len(r.known.list)
	}
	for i := range b.inherited {
		put(partSpan.key(0, b.inherited[i].Seq), b.inherited[i].code)
	}

	for level, index := 0, r.blocks; err == nil; level, index = level+1, index>>fanBits {
		for p, code := range whole.parts() {
			put(p.key(level, index), code)
		}
		if err != nil || index%fan != fan-1 {
			break
		}
		whole, err = r.merged(level, index-(fan-1))
	}

	r.blocks++
	r.block = newBlock(next, &r.known)
	r.block.spans = b.spans[:0]
	return err
}

// A summary is every part of a node's rollup.
type summary struct {
	head   head
	totals totals
	bars   bars
	ticks  tickProfile
	world  worldChange
	calls  callSums
}

// parts yields the summary's parts, each with its layout.
func (s *summary) parts() iter.Seq2[part, func(*codec)] {
	layouts := []func(*codec){
		partHead: s.head.code, partTotals: s.totals.code, partBars: s.bars.code,
		partTicks: s.ticks.code, partWorld: s.world.code, partUsage: s.calls.code,
	}
	return func(yield func(part, func(*codec)) bool) {
		for _, p := range index.NodeParts {
			if !yield(part(p), layouts[p]) {
				return
			}
		}
	}
}

func (b *block) summary() *summary {
	s := &summary{head: b.head, world: b.world, calls: b.calls, ticks: b.tickProfile(b.tickShift())}
	merger := newBarMerger(b.resolution())
	for span := range b.finished() {
		s.totals.addSpan(span)
		merger.add(barOf(span))
	}
	s.bars = merger.bars
	return s
}

// merged reads back a full set of siblings and sums them up. Keeping none of
// them in memory means that a recovered or resumed session needs no special case.
func (r *Roller) merged(level int, first int64) (*summary, error) {
	children := make([]summary, fan)
	for i := range children {
		for p, code := range children[i].parts() {
			if err := need(r.source, p.key(level, first+int64(i)), code); err != nil {
				return nil, err
			}
		}
	}
	whole := &summary{head: emptyHead(children[0].head.firstTick)}
	for _, child := range children {
		if child.head.firstTick != whole.head.firstTick+whole.head.Ticks || !child.ticks.fits(&child.head) {
			return nil, errDamaged
		}
		whole.head.merge(child.head)
	}
	whole.ticks = tickProfile{shift: whole.head.tickShift()}
	merger := newBarMerger(whole.head.resolution())
	for _, child := range children {
		whole.totals.merge(child.totals)
		whole.ticks.merge(child.ticks)
		whole.world.merge(child.world)
		whole.calls.merge(child.calls)
		for _, bar := range child.bars {
			merger.add(bar)
		}
	}
	whole.bars = slices.Clip(merger.bars)
	return whole, nil
}
