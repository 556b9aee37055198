package sessionlog

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

//go:embed schema.sql
var schema string

const (
	// applicationID marks an SQLite file as a session: "bflm".
	applicationID = 0x62666c6d
	formatVersion = 2

	// The suffixes of the files beside a session's database.
	spoolSuffix = "-spool"
	steerSuffix = "-steer"
	inboxSuffix = "-inbox" // a folder
	// damagedSuffix is that of a spool that could not all be read, which is kept.
	damagedSuffix = "-spool-damaged"
	walSuffix     = "-wal"
	// sharedSuffix is that of the write-ahead log's index, which SQLite maps into memory.
	sharedSuffix  = "-shm"
	journalSuffix = "-journal"
)

var sideSuffixes = []string{walSuffix, sharedSuffix, journalSuffix, steerSuffix, spoolSuffix, damagedSuffix, inboxSuffix}

// state is the one row of the session table.
type state struct {
	brain, firstMessage                          string
	status                                       Status
	startedMs, openedNs                          int64
	lastSeq, lastNs, lastWake                    int64
	events, wakes, complete, failed, interrupted int64
	blocks, gatedSeq                             int64
	// hasLoss is worked out from the labels: see [appender.addLoss]. Only readInfo sets loss, label and origin.
	hasLoss     bool
	loss, label string
	origin      origin
}

// readInfo is readState with what the session has lost, its label and its origin.
func readInfo(db *conn) (state, error) {
	s, err := readState(db)
	if err == nil && s.hasLoss {
		s.loss, err = readLoss(db)
	}
	if err == nil {
		s.label, err = readLabel(db)
	}
	if err == nil {
		s.origin, err = readOrigin(db)
	}
	return s, err
}

func readState(db *conn) (s state, err error) {
	err = db.query(`SELECT brain, first_message, status, started_ms, opened_ns, last_seq, last_ns, last_wake,
		events, wakes, complete, failed, interrupted, blocks, gated_seq, (SELECT min(id) FROM labels) FROM session`, func(r row) bool {
		s = state{
			r.text(0), r.text(1), Status(r.text(2)), r.int(3), r.int(4), r.int(5), r.int(6), r.int(7),
			r.int(8), r.int(9), r.int(10), r.int(11), r.int(12), r.int(13), r.int(14), r.int(15) < 0, "", "", origin{},
		}
		return false
	})
	if err == nil && s.status == "" {
		err = errors.New("its session table is empty")
	}
	return s, err
}

func (s *state) save(db *conn) error {
	return db.exec(`UPDATE session SET first_message = ?, last_seq = ?, last_ns = ?, last_wake = ?,
		events = ?, wakes = ?, complete = ?, failed = ?, interrupted = ?, blocks = ?, gated_seq = ?`,
		s.firstMessage, s.lastSeq, s.lastNs, s.lastWake,
		s.events, s.wakes, s.complete, s.failed, s.interrupted, s.blocks, s.gatedSeq)
}

// inspect checks that path is a session that this version can read, and returns its
// state. It changes nothing in a file that is not one.
func inspect(path string) (state, error) { return inspectWith(path, nil) }

// inspectWith is inspect, and lets readMore, if set, use the connection to a session.
func inspectWith(path string, readMore func(*conn)) (state, error) {
	if stat, err := os.Stat(path); err != nil {
		return state{}, fmt.Errorf("cannot open %s: %w", path, withoutPath(err))
	} else if !stat.Mode().IsRegular() {
		return state{}, notSession(path)
	}
	if exists(path + journalSuffix) {
		rollBack(path)
	}
	open := openUnchanging
	if exists(path+walSuffix) || exists(path+spoolSuffix) {
		open = openForReading
	}
	db, err := open(path)
	if err != nil {
		return state{}, explain(path, err)
	}
	defer db.close() //nolint:errcheck // read only
	if err := checkFormat(db, path); err != nil {
		return state{}, err
	}
	s, err := readInfo(db)
	if err == nil && readMore != nil {
		readMore(db)
	}
	return s, explain(path, err)
}

// rollBack undoes the transaction that a killed program has left in a session's journal,
// which a connection that only reads cannot do. If it fails, so does the read that follows.
func rollBack(path string) {
	db, err := openUnchanging(path)
	if err == nil {
		err = cmp.Or(checkFormat(db, path), db.close())
	}
	if err != nil {
		return
	}
	db, err = connect(path, "mode=rw")
	if err == nil {
		_, _ = readState(db)
		_ = db.close()
	}
}

func checkFormat(db *conn, path string) error {
	id, idErr := db.number(0, "PRAGMA application_id")
	version, err := db.number(0, "PRAGMA user_version")
	switch err = cmp.Or(idErr, err); {
	case err != nil:
		return explain(path, err)
	case id != applicationID:
		return notSession(path)
	case version > formatVersion:
		return fmt.Errorf("%s has format version %d, and this brainflame reads up to %d: upgrade it", path, version, formatVersion)
	}
	return nil
}

func notSession(path string) error { return fmt.Errorf("%s is not a brainflame session", path) }

// explain words an error from reading a session file.
func explain(path string, err error) error {
	switch {
	case err == nil || errors.Is(err, errNoCgo):
		return err
	case isNotDatabase(err):
		return notSession(path)
	case isCorrupt(err):
		return fmt.Errorf("%s is damaged or cut short (%w): sqlite3's .recover may save part of it", path, err)
	default:
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
}

// openUnchanging takes no lock and makes no side file, but is blind to a write-ahead log.
func openUnchanging(path string) (*conn, error) { return connect(path, unchanging) }

const unchanging = "mode=ro&immutable=1"

func openForReading(path string) (*conn, error) { return connect(path, readingParameters(path)) }

func readingParameters(path string) string {
	// A file left in WAL mode needs side files, which a read-only folder cannot take.
	if unix.Access(filepath.Dir(path), unix.W_OK) != nil && !exists(path+walSuffix) {
		return unchanging
	}
	return "mode=ro"
}

// openForWriting keeps the wait for a lock short: its callers retry, and say why they are waiting.
func openForWriting(path string) (db *conn, err error) {
	err = whileBusy(lockPatience, func() error {
		db, err = connect(path, "mode=rw&_busy_timeout=200")
		if err != nil {
			return err
		}
		if err = enterWAL(db); err != nil {
			_ = db.close()
		}
		return err
	})
	return db, err
}

// enterWAL turns the write-ahead log on. That changes a few bytes of the file's header, in
// one write, so it does without a journal on disk, which a kill would leave behind.
func enterWAL(db *conn) error {
	// Until this connection has read in that mode, a reader that leaves may turn it off again.
	for range 5 {
		var mode string
		_, err := readState(db)
		if err == nil {
			err = db.query("PRAGMA journal_mode", func(r row) bool {
				mode = r.text(0)
				return false
			})
		}
		if err != nil || mode == "wal" {
			return err
		}
		if err := db.script("PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
	}
	return errors.New("its filesystem cannot keep SQLite's write-ahead log: the data folder belongs on a local disk")
}

// lockPatience is how long opening, recovering and closing wait for another program's lock.
const lockPatience = 2 * time.Second

func whileBusy(patience time.Duration, fn func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := fn(); !isBusy(err) || time.Now().After(deadline) {
			return err
		}
	}
}

// settle folds the write-ahead log into the database and leaves WAL mode, so that
// the one file can be copied. That takes being alone; the last reader out tries again.
// The mode that it names is not stored, and only saves the journal, as in enterWAL.
func settle(db *conn) {
	_ = db.script("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = MEMORY")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// withoutPath drops the operation and path from an error whose message names them itself.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
