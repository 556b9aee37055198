package sessionlog

import (
	"cmp"
	"errors"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
)

// An oldIndex is a session with whatever can still be read of the index that is being
// replaced. It is a flame.Source that leaves out damaged rollups, and reports no damage.
type oldIndex struct {
	*source
	format int64
}

func (o oldIndex) Rollups(from, to int64) ([]flame.Rollup, error) {
	tables := []string{"key, checksum, data FROM thinned", "key, checksum, data FROM rollups"}
	if o.format < checksumFormat {
		tables = []string{"key, NULL, data FROM rollups"}
	}
	var rollups []flame.Rollup
	for _, table := range tables {
		err := o.db.query("SELECT "+table+" NOT INDEXED WHERE key BETWEEN ? AND ?", func(r row) bool {
			rollup, isWhole := rollupOf(r)
			if isWhole || o.format < checksumFormat {
				rollups = append(rollups, rollup)
			}
			return true
		}, from, to)
		if err != nil && !isBadTable(err) {
			return nil, err
		}
	}
	slices.SortStableFunc(rollups, func(a, b flame.Rollup) int { return cmp.Compare(a.Key, b.Key) })
	return slices.CompactFunc(rollups, func(a, b flame.Rollup) bool { return a.Key == b.Key }), nil
}

// KeepsUsage tells a block whose usage is lost from one that never had any.
func (o oldIndex) KeepsUsage() (bool, error) {
	stamp, err := readStamp(o.db)
	return stamp.version >= index.UsageVersion, err
}

// nextBlock returns the first block, from a number on, whose head can be read.
func (o oldIndex) nextBlock(number, blocks int64) (block index.Block, found bool, err error) {
	for ; number < blocks; number++ {
		block, err = upkeep.ReadBlock(o, number)
		if !errors.Is(err, index.ErrDamaged) {
			return block, err == nil, err
		}
	}
	return index.Block{}, false, nil
}
