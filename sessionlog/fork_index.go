package sessionlog

import (
	"cmp"
	"sort"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

// copyIndex gives a draft the index that old had when it sealed its last block up to a seq, and
// leaves the draft's last_seq at that block's end. It fails with [index.ErrDamaged] if old's
// index is of no use.
func copyIndex(to *conn, old *source, last int64) error {
	return old.db.atOneMoment(func() error {
		if err := checkStamp(old.db); err != nil {
			return err
		}
		if err := checkRowCount(old.db); err != nil {
			return err
		}
		prefix, err := indexUpTo(old, last)
		if err != nil {
			return err
		}
		return to.transact(func() error { return prefix.copyTo(to) })
	})
}

// An indexPrefix is a session as it was at the end of one of its blocks. It is a flame.Source.
type indexPrefix struct {
	*source
	blocks, lastSeq int64
	// paths counts those that were known, and open has the seqs of the spans that had not ended.
	paths int64
	open  map[int64]struct{}
}

func indexUpTo(s *source, last int64) (*indexPrefix, error) {
	stored, err := readState(s.db)
	if err != nil {
		return nil, err
	}
	p := &indexPrefix{source: s, lastSeq: event.None, open: map[int64]struct{}{}}
	p.blocks = int64(sort.Search(int(stored.blocks), func(number int) bool {
		block, readErr := upkeep.ReadBlock(s, int64(number))
		err = cmp.Or(err, readErr)
		if block.LastSeq > last {
			return true
		}
		p.lastSeq = max(p.lastSeq, block.LastSeq)
		return false
	}))
	if err != nil {
		return nil, err
	}
	trace, err := flame.NewTrace(p)
	if err != nil {
		return nil, err
	}
	for span := range inside.Of(trace).OpenBackward() {
		p.open[span.Seq] = struct{}{}
	}
	return p, nil
}

func (p *indexPrefix) Extent() (flame.Extent, error) {
	return flame.Extent{Blocks: p.blocks, LastSeq: p.lastSeq, Gated: event.None}, nil
}

// Rollups learns how many paths there were from a trace, which asks for just those as it opens.
func (p *indexPrefix) Rollups(from, to int64) ([]flame.Rollup, error) {
	part, _, number := index.Split(to)
	if part == index.Paths {
		p.paths = number + 1
	}
	return p.source.Rollups(from, to)
}

// holds reports whether a rollup had been stored by then.
func (p *indexPrefix) holds(key int64) bool {
	part, level, number := index.Split(key)
	switch part {
	case index.Paths:
		return number < p.paths
	case index.Excerpt:
		return number <= p.lastSeq
	case index.Span:
		_, isOpen := p.open[number]
		return number <= p.lastSeq && !isOpen
	case index.Cover: // only the gate needs it
		return false
	default:
		return number < p.blocks>>(index.FanBits*level)
	}
}

// copyTo makes a cache again of what the gate has set aside, since the draft has all its events.
func (p *indexPrefix) copyTo(db *conn) error {
	var copyErr error
	err := p.db.query("SELECT key, checksum, data FROM rollups UNION ALL SELECT key, checksum, data FROM thinned", func(r row) bool {
		if !p.holds(r.int(0)) {
			return true
		}
		rollup, isWhole := rollupOf(r)
		copyErr = index.ErrDamaged
		if isWhole {
			copyErr = putRollup(db, rollup)
		}
		return copyErr == nil
	})
	if err := cmp.Or(asDamage(err), copyErr); err != nil {
		return err
	}
	return db.exec("UPDATE session SET blocks = ?, last_seq = ?, index_rows = ("+countRollups+")", p.blocks, p.lastSeq)
}
