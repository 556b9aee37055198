package sessionlog

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
)

// upkeep reads the rollups that the gate and a rebuild need.
var upkeep = inside.Of(flame.Roller{})

//go:embed index.sql
var indexSchema string

const (
	// checksumFormat is the first in which the index has checksums and a stamp.
	checksumFormat = 2
	// staleRows marks an index that events have been added without.
	staleRows = -1

	countRollups = "SELECT (SELECT count(*) FROM rollups) + (SELECT count(*) FROM thinned)"
)

// A stamp is what a session says of its own index.
type stamp struct {
	format, version, rows, blockEvents int64
}

func (s stamp) isCurrent() bool { return s.version == index.Version && s.rows != staleRows }

func readStamp(db *conn) (stamp, error) {
	format, err := db.number(0, "PRAGMA user_version")
	s := stamp{format: format, blockEvents: index.LargeBlock}
	if err != nil || format < checksumFormat {
		return s, err
	}
	err = db.query("SELECT index_version, index_rows, block_events FROM session", func(r row) bool {
		s.version = r.int(0)
		s.rows = r.int(1)
		s.blockEvents = min(max(r.int(2), index.SmallBlock), index.LargeBlock)
		return false
	})
	return s, err
}

// checkRowCount fails if the index has lost or gained rows behind its writer's back.
func checkRowCount(db *conn) error {
	missing, err := db.number(0, "SELECT index_rows - ("+countRollups+") FROM session")
	if err == nil && missing != 0 {
		return index.ErrDamaged
	}
	return asDamage(err)
}

// asDamage takes the error of a statement on the index's tables. It tells what a rebuild
// would mend from what it would not, such as a lock or a full disk.
func asDamage(err error) error {
	if isBadTable(err) {
		return fmt.Errorf("%w: %s", index.ErrDamaged, err.Error())
	}
	return err
}

var rollupCRC = crc32.MakeTable(crc32.Castagnoli)

func rollupChecksum(r flame.Rollup) int64 {
	ofKey := crc32.Checksum(binary.BigEndian.AppendUint64(nil, uint64(r.Key)), rollupCRC)
	return int64(crc32.Update(ofKey, rollupCRC, r.Data))
}

// rollupOf reads a row of key, checksum and data.
func rollupOf(r row) (rollup flame.Rollup, isWhole bool) {
	rollup = flame.Rollup{Key: r.int(0), Data: r.bytes(2)}
	return rollup, r.int(1) == rollupChecksum(rollup)
}

// readRollups reads both tables in one statement, since the gate moves rows between them.
func readRollups(db *conn, from, to int64) ([]flame.Rollup, error) {
	var rollups []flame.Rollup
	var damage error
	err := db.query(`SELECT key, checksum, data FROM rollups NOT INDEXED WHERE key BETWEEN ?1 AND ?2
		UNION ALL SELECT key, checksum, data FROM thinned NOT INDEXED WHERE key BETWEEN ?1 AND ?2 ORDER BY key`, func(r row) bool {
		rollup, isWhole := rollupOf(r)
		if !isWhole {
			damage = fmt.Errorf("%w: rollup %x has changed", index.ErrDamaged, rollup.Key)
		}
		rollups = append(rollups, rollup)
		return isWhole
	}, from, to)
	if err != nil {
		return nil, asDamage(err)
	}
	if damage != nil {
		return nil, damage
	}
	return rollups, nil
}

func putRollup(db *conn, r flame.Rollup) error {
	return asDamage(db.exec("INSERT INTO rollups VALUES (?, ?, ?)", r.Key, rollupChecksum(r), r.Data))
}

// deleteRollups returns how many it has deleted. It leaves those of thinned blocks alone.
func deleteRollups(db *conn, from, to int64) (int64, error) {
	if err := db.exec("DELETE FROM rollups WHERE key BETWEEN ? AND ?", from, to); err != nil {
		return 0, asDamage(err)
	}
	return db.number(0, "SELECT changes()")
}

// moveToThinned takes out of the cache what cannot be made again of a thinned block.
func moveToThinned(db *conn, block int64) error {
	for _, keys := range []stretch{
		{index.Head.Key(0, block), index.Head.Key(0, block)},
		{index.Totals.Key(0, block), index.Totals.Key(0, block)},
		{index.Usage.Key(0, block), index.Usage.Key(0, block)},
		{index.Cover.Key(0, block), index.Cover.Key(0, block)},
		{index.Paths.Key(0, 0), index.Paths.Key(0, index.MaxNumber)},
	} {
		err := db.exec("INSERT INTO thinned SELECT key, checksum, data FROM rollups WHERE key BETWEEN ? AND ?", keys.first, keys.last)
		if err != nil {
			return asDamage(err)
		}
		if _, err := deleteRollups(db, keys.first, keys.last); err != nil {
			return err
		}
	}
	return nil
}
