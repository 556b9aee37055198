package index

// A Part is one kind of row in the index. They are apart so that a question reads only
// what it needs.
//
// A part keeps its number and its layout for good, because a rebuild reads the rows of
// thinned blocks whichever release wrote them. A new layout is a new part.
type Part int64

// The parts. The [NodeParts] are stored for every node, and the others only at level 0.
const (
	Head Part = iota
	Totals
	Bars
	Ticks
	World
	Seed    // of a block: the state at its end
	Outline // of a block, if it has any spans
	Paths   // by the number of the first: the paths that appeared in a block
	Span    // by seq: a span that crossed a block's edge
	Excerpt // by seq: a large payload, abridged
	Cover   // of a thinned block: how much of each wake its ticks had covered
	Usage   // what the model calls have used, by path and model, and in a block by wake too
	Models  // of a block, if model calls are open at its end: the model of each
	Holding // of a block: the hold and the breakpoints at its end
)

// NodeParts are those that a writer reads back, to merge sixteen nodes into one.
var NodeParts = [...]Part{Head, Totals, Bars, Ticks, World, Usage}

const (
	// FanBits is the log of how many nodes make one of the next level. A block is a node of level 0.
	FanBits = 4
	// MaxNumber is the greatest number, or seq, that a key has room for.
	MaxNumber = 1<<levelShift - 1

	levelShift = 54
	partShift  = 58
)

// Key names a row by its part, its level, and its number within those.
func (p Part) Key(level int, number int64) int64 {
	return int64(p)<<partShift | int64(level)<<levelShift | number
}

// Split undoes [Part.Key].
func Split(key int64) (part Part, level int, number int64) {
	const levelMask = 1<<(partShift-levelShift) - 1
	return Part(key >> partShift), int(key >> levelShift & levelMask), key & MaxNumber
}

// A Block is a stretch of events that was summed up as one.
//
// Once the gate has removed events from it, the block is thinned. Its Head, Totals, Usage
// and Cover, and the Paths that name the totals, are then data and no longer a cache.
type Block struct {
	Number            int64
	FirstSeq, LastSeq int64
	// Events were recorded, even if the gate has removed them since.
	Events int64
}

// A Salvage says how much of a thinned block a rebuild could use.
type Salvage int

const (
	// Nothing means that its totals are gone, so that only its remaining events can count.
	Nothing Salvage = iota
	// TotalsOnly means that the self time of a wake that is open at its end is in doubt.
	TotalsOnly
	// Everything means that the session's totals are exact up to its end.
	Everything
)

// The numbers of events that make a block. A session keeps to one, so that an index which is
// rebuilt beside a live gate has the same blocks as the writer's.
const (
	// SmallBlock is quick to fold again for a jump.
	SmallBlock = 1024
	// LargeBlock is for a gated session, whose file is mostly rollups, and is that of format 1.
	LargeBlock = 4096
)
