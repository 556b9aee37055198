package sessionlog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// upgradeFormat1 leaves only the index's tables to be made anew. The events stay as they are stored.
var upgradeFormat1 = `ALTER TABLE session ADD COLUMN index_version INTEGER NOT NULL DEFAULT 0;
	ALTER TABLE session ADD COLUMN index_rows INTEGER NOT NULL DEFAULT 0;
	ALTER TABLE session ADD COLUMN block_events INTEGER NOT NULL DEFAULT 4096;
	PRAGMA user_version = 2;
	DROP VIEW IF EXISTS events;` + compactSchema

var errMovedOn = errors.New("the session has changed since its index was built")

// mayInstall reports whether the new index should replace the one in the file at path.
func (b *builder) mayInstall(path string) bool {
	// A later release may keep more of thinned blocks than this one knows how to carry over.
	holdsUnknownData := b.stamp.version > index.Version && b.session.gatedSeq != event.None
	if b.hasLostTotals() || holdsUnknownData || exists(path+spoolSuffix) {
		return false
	}
	return isWritable(path) && isWritable(filepath.Dir(path))
}

// isWritable honours a read-only mode even for root, whom the system would let through.
func isWritable(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.Mode().Perm()&0o222 != 0 && unix.Access(path, unix.W_OK) == nil
}

// changeFile calls change on a connection that may write, and again while another holds the lock.
func changeFile(path string, change func(db *conn) error) error {
	db, err := openForWriting(path)
	if err != nil {
		return err
	}
	defer db.close() //nolint:errcheck // all is committed, or nothing
	defer func() {
		if !exists(path + spoolSuffix) {
			settle(db)
		}
	}()
	return whileBusy(lockPatience, func() error { return change(db) })
}

// install replaces the file's index in one transaction, which also brings it to the current format.
// It calls between as it goes, and gives up at its error.
func (b *builder) install(path string, between func() error) error {
	return changeFile(path, func(db *conn) error {
		if err := between(); err != nil {
			return err
		}
		return db.transact(func() error {
			if err := b.checkUnchanged(db, path); err != nil {
				return err
			}
			return b.replaceIndex(db, between)
		})
	})
}

// checkUnchanged runs under the write lock, which is also what a writer publishes its spool under.
func (b *builder) checkUnchanged(db *conn, path string) error {
	if err := checkFormat(db, path); err != nil {
		return err
	}
	now, err := readState(db)
	if err != nil {
		return err
	}
	now.blocks = b.session.blocks // which another's rebuild may have changed
	if now != b.session || exists(path+spoolSuffix) {
		return errMovedOn
	}
	return nil
}

func (b *builder) replaceIndex(db *conn, between func() error) error {
	stamp, err := readStamp(db)
	if err == nil && stamp.format < checksumFormat {
		err = db.script(upgradeFormat1)
	}
	if err != nil {
		return err
	}
	if err := db.script("DROP TABLE IF EXISTS rollups; DROP TABLE IF EXISTS thinned;" + indexSchema); err != nil {
		return err
	}
	for _, table := range []string{"rollups", "thinned"} {
		if err := copyTable(db, b.private, table, between); err != nil {
			return fmt.Errorf("copying its %s: %w", table, err)
		}
	}
	return db.exec("UPDATE session SET blocks = ?, index_version = ?, index_rows = ("+countRollups+")", b.blocks, int64(index.Version))
}

func copyTable(to, from *conn, table string, between func() error) error {
	const rowsAtATime = 64
	var copied int
	var copyErr error
	err := from.query("SELECT key, checksum, data FROM "+table, func(r row) bool {
		copyErr = to.exec("INSERT INTO "+table+" VALUES (?, ?, ?)", r.int(0), r.int(1), r.bytes(2))
		copied++
		if copyErr == nil && copied%rowsAtATime == 0 {
			copyErr = between()
		}
		return copyErr == nil
	})
	return cmp.Or(err, copyErr)
}
