package sessionlog

import (
	"cmp"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// A builder makes a session's index in a private database, which SQLite keeps in memory while
// it is small and otherwise in a temporary file with no name.
//
// It reads a block at a time, each at one moment, so that it holds up no writer and a live gate
// cannot thin a block under it. One long transaction was rejected because it would keep the
// write-ahead log growing, and keep others from resuming the session.
type builder struct {
	// source is the session, through a connection of the builder's own.
	source
	private *conn
	roller  *flame.Roller

	// session and stamp are as the latest step found them.
	session state
	stamp   stamp
	// sealed is how far the blocks reach, and folded how far the roller has got.
	sealed, folded position
	blocks         int64
	// oldBlock is the first block of the old index that may yet have to be restored, and
	// upcoming the first from there on that could be read, if that is known.
	oldBlock int64
	upcoming *index.Block
	// inDoubt is set while an open wake's self time is not known, and lostSelfTime once it is too late.
	inDoubt, lostSelfTime bool
}

// A position is the last seq of a stretch from the session's start, and how many events that stands for.
type position struct{ seq, events int64 }

func newBuilder(path string) (*builder, error) {
	b := &builder{sealed: position{seq: event.None}}
	var err error
	b.db, err = openForReading(path)
	if err == nil {
		b.stamp, err = readStamp(b.db)
		b.blockEvents = b.stamp.blockEvents
	}
	if err == nil {
		b.private, err = connect("", "mode=rwc&_journal_mode=OFF&_synchronous=OFF")
	}
	if err == nil {
		err = b.private.script(indexSchema)
	}
	if err == nil {
		err = b.restartBlock()
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *builder) close() {
	_ = b.db.close()      // read only
	_ = b.private.close() // which deletes it
}

// Extent, with Rollups, makes the builder a flame.Source of the blocks that it has sealed.
func (b *builder) Extent() (flame.Extent, error) {
	return flame.Extent{Blocks: b.blocks, LastSeq: b.sealed.seq, Gated: b.session.gatedSeq}, nil
}

func (b *builder) Rollups(from, to int64) ([]flame.Rollup, error) {
	return readRollups(b.private, from, to)
}

func (b *builder) put(r flame.Rollup) error {
	part, _, _ := index.Split(r.Key)
	if part == index.Seed {
		b.blocks++
	}
	return putRollup(b.private, r)
}

// restartBlock forgets the events that are in no block yet.
func (b *builder) restartBlock() error {
	b.folded = b.sealed
	_, err := deleteRollups(b.private, index.Excerpt.Key(0, b.sealed.seq+1), index.Excerpt.Key(0, index.MaxNumber))
	if err == nil {
		b.roller, err = flame.NewRoller(b, b.put)
	}
	return err
}

// hasLostTotals reports whether the gate has removed ticks that the new index does not account for.
func (b *builder) hasLostTotals() bool {
	isShort := b.folded.events != b.session.events
	return b.session.gatedSeq != event.None && (isShort || b.inDoubt || b.lostSelfTime)
}

// catchUp takes in all that is committed. It calls between after each block, and stops at its error.
func (b *builder) catchUp(between func() error) error {
	for {
		if err := b.db.atOneMoment(b.step); err != nil {
			return err
		}
		if b.folded.seq >= b.session.lastSeq {
			return nil
		}
		if err := between(); err != nil {
			return err
		}
	}
}

// step folds or restores at most one block.
func (b *builder) step() (err error) {
	if b.session, err = readState(b.db); err != nil {
		return err
	}
	if b.stamp, err = readStamp(b.db); err != nil {
		return err
	}
	b.startedMs = b.session.startedMs
	if err := b.findUpcoming(); err != nil {
		return err
	}
	isPastGate := b.sealed.seq >= b.session.gatedSeq
	switch {
	case isPastGate || b.upcoming == nil || b.upcoming.FirstSeq > b.session.gatedSeq:
		return b.fold(b.session.lastSeq)
	case b.upcoming.FirstSeq > b.folded.seq+1:
		return b.fold(b.upcoming.FirstSeq - 1)
	default:
		return b.takeOldBlock(*b.upcoming)
	}
}

func (b *builder) old() oldIndex { return oldIndex{source: &b.source, format: b.stamp.format} }

// findUpcoming looks for the next block of the old index, if the gate may have thinned it.
func (b *builder) findUpcoming() error {
	for b.sealed.seq < b.session.gatedSeq {
		if b.upcoming != nil && b.upcoming.FirstSeq > b.sealed.seq && b.upcoming.LastSeq <= b.session.lastSeq {
			return nil
		}
		block, found, err := b.old().nextBlock(b.oldBlock, b.session.blocks)
		if err != nil {
			return err
		}
		if !found {
			b.oldBlock, b.upcoming = max(b.oldBlock, b.session.blocks), nil
			return nil
		}
		b.oldBlock, b.upcoming = block.Number+1, &block
	}
	return nil
}

// fold gives the roller the events up to a seq, or until it seals a block.
func (b *builder) fold(last int64) error {
	var sealed bool
	var addErr error
	err := b.each(selection{where: "seq > ?1 AND seq <= ?2"}, func(e *event.Event) bool {
		b.lostSelfTime = b.lostSelfTime || b.inDoubt
		b.folded = position{seq: e.Seq, events: b.folded.events + 1}
		addErr = putExcerpt(e, b.put)
		if addErr == nil {
			sealed, addErr = b.roller.Add(e)
		}
		return !sealed && addErr == nil
	}, b.folded.seq, last)
	if sealed {
		b.sealed = b.folded
	} else {
		b.folded.seq = max(b.folded.seq, last)
	}
	return cmp.Or(err, addErr)
}

// takeOldBlock restores a block if it is thinned. If not, or if it cannot, its events are folded next.
func (b *builder) takeOldBlock(block index.Block) error {
	left, err := b.countEvents(block.FirstSeq, block.LastSeq)
	if err != nil {
		return err
	}
	if left < block.Events && block.FirstSeq <= b.folded.seq {
		return b.restartBlock() // a live gate has thinned it since a part of it was folded
	}
	b.upcoming = nil
	if left >= block.Events {
		return nil
	}
	return b.restore(block)
}

func (b *builder) restore(block index.Block) error {
	left, err := b.Events(block.FirstSeq, block.LastSeq)
	if err != nil {
		return err
	}
	latestNs := b.session.lastNs
	err = b.each(selection{where: "seq > ?1"}, func(next *event.Event) bool {
		latestNs = next.Ns
		return false
	}, block.LastSeq)
	if err != nil {
		return err
	}
	salvage, err := upkeep.Restore(b.roller, b.old(), block, left, latestNs)
	if err != nil || salvage == index.Nothing {
		return err
	}
	b.inDoubt = salvage == index.TotalsOnly
	b.folded = position{seq: block.LastSeq, events: b.folded.events + block.Events}
	b.sealed = b.folded
	for i := range left {
		if err := putExcerpt(&left[i], b.put); err != nil {
			return err
		}
	}
	return moveToThinned(b.private, b.blocks-1)
}

// hasOldEdges reports whether the blocks begin and end where those of the old index are known to.
func (b *builder) hasOldEdges(between func() error) (bool, error) {
	isSameCount := b.blocks == b.session.blocks || b.blocks > b.session.blocks && !b.stamp.isCurrent()
	if !isSameCount || b.folded.events != b.session.events {
		return false, nil
	}
	for number := int64(0); ; {
		old, found, err := b.old().nextBlock(number, b.session.blocks)
		if err != nil || !found {
			return err == nil, err
		}
		rebuilt, err := upkeep.ReadBlock(b, old.Number)
		if err != nil || rebuilt != old {
			return false, err
		}
		if err := between(); err != nil {
			return false, err
		}
		number = old.Number + 1
	}
}
