package sessionlog

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// probe looks at a session's spool. If a writer holds it, live is true and trouble
// is what the writer says is wrong. If its writer is gone, probe recovers it.
//
// A shared lock is what tells: pids are reused, and exclusive probes would see each other.
func probe(path string) (live bool, trouble string, err error) {
	file, err := os.Open(path + spoolSuffix)
	if errors.Is(err, os.ErrNotExist) {
		return false, "", nil
	} else if err != nil {
		return false, "", err
	}
	defer file.Close() //nolint:errcheck // read only
	if err := flock(file, unix.LOCK_SH); errors.Is(err, unix.EWOULDBLOCK) {
		return true, readTrouble(file), nil
	} else if err != nil {
		return false, "", err
	}
	if !isAt(file, path+spoolSuffix) {
		return probe(path) // it was closed just now, and may have been resumed
	}
	return false, "", recoverSpool(path, file)
}

func isAt(file *os.File, path string) bool {
	held, err := file.Stat()
	named, namedErr := os.Stat(path)
	return err == nil && namedErr == nil && os.SameFile(held, named)
}

// recoverSpool drains a dead writer's ring and removes it.
func recoverSpool(path string, file *os.File) error {
	db, err := openForWriting(path)
	if err != nil {
		return err
	}
	defer db.close() //nolint:errcheck // all is committed
	stored, err := readState(db)
	if err != nil {
		return err
	}
	d := drain{appender: appender{source: source{db: db}}}
	var found remains
	// Otherwise all is in, or this is the spool of a resume that never began.
	if stored.status == Live {
		if found, err = readRemains(file, stored.lastSeq); err != nil {
			return err
		}
		if err := d.all(found.backlog); err != nil {
			return err
		}
	}
	// The write lock orders rival recoverers. Once one has removed the ring the
	// session may be resumed, and the others must leave it and its new ring alone.
	unlessRemoved := func(step func() error) error {
		return whileBusy(lockPatience, func() error {
			return d.transact(func() error {
				if !isAt(file, path+spoolSuffix) {
					return nil
				}
				return step()
			})
		})
	}
	if err := unlessRemoved(func() error { return d.finish(found.ending) }); err != nil {
		return err
	}
	removed := false
	err = unlessRemoved(func() error {
		removed = true
		_ = os.Remove(path + steerSuffix)
		_ = os.RemoveAll(path + inboxSuffix)
		if found.damaged {
			return os.Rename(path+spoolSuffix, path+damagedSuffix)
		}
		return os.Remove(path + spoolSuffix)
	})
	if err == nil && removed {
		settle(db)
	}
	return err
}
