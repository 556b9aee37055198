package sessionlog

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A transaction takes at most this much, so that room is freed steadily in a flood.
const (
	batchEvents = 32 << 10
	batchBytes  = 4 << 20
)

// A drain moves records from a ring into the database.
type drain struct {
	appender
	ring   *ring
	buffer []byte
}

// batch commits records from a position on, and returns the position after them
// and whether more were waiting. It skips what the database already has, so it may
// be run again, or by two processes at once.
func (d *drain) batch(from uint64) (to uint64, more bool, err error) {
	head := d.ring.head.Load()
	if from >= head {
		return from, false, nil
	}
	err = d.transact(func() error {
		to = from
		for n := 0; to < head && n < batchEvents && to-from < batchBytes; n++ {
			var ok bool
			var err error
			if d.buffer, ok = d.ring.read(to, head, d.buffer); ok {
				if ok, err = d.take(d.buffer); err != nil {
					return err
				}
			}
			if to += uint64(lengthSize + len(d.buffer)); !ok {
				// Only a power cut leaves this. What follows it cannot be trusted.
				to = head
			}
		}
		return nil
	})
	if err != nil {
		return from, false, err
	}
	return to, to < head, nil
}

// take applies one record, and reports false if it makes no sense.
func (d *drain) take(b []byte) (bool, error) {
	if b[0] == tagLabel {
		id, label, ok := parseLabel(b[1:])
		if !ok {
			return false, nil
		}
		return true, d.define(id, label)
	}
	var r record
	if b[0] != tagEvent || !r.parse(b[1:]) || r.seq > d.state.lastSeq+1 {
		return false, nil
	}
	if r.seq <= d.state.lastSeq {
		return true, nil
	}
	err := d.add(&r)
	if errors.Is(err, errNoLabel) {
		return false, nil
	}
	return true, err
}

// all drains a ring that nobody writes to any more.
func (d *drain) all() error {
	for at, more := d.ring.tail.Load(), true; more; {
		if err := whileBusy(lockPatience, func() (err error) {
			at, more, err = d.batch(at)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// finish records how the session ended, and the events that were shed last. It
// does nothing if someone else has: the status is what tells.
func (d *drain) finish() error {
	if d.state.status != Live {
		return nil
	}
	status := Died
	if d.ring.closed.Load() != 0 {
		status = Closed
	}
	if shed := d.ring.shed.Load(); shed > 0 {
		gap := gapEvent(shed)
		id, err := d.db.number(0, "SELECT max(id) FROM labels")
		if err == nil {
			err = d.define(id+1, gap.Label)
		}
		if err == nil {
			err = d.add(&record{seq: d.state.lastSeq + 1, ns: d.state.lastNs, label: id + 1, extra: gap.Extra})
		}
		if err != nil {
			return err
		}
	}
	return d.db.exec("UPDATE session SET status = ?", string(status))
}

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
	r, err := mapRing(file, unix.PROT_READ)
	if errors.Is(err, errBadSpool) {
		r = &ring{header: new(header)} // nothing can be saved from it
	} else if err != nil {
		return err
	} else {
		defer unix.Munmap(r.mapped) //nolint:errcheck // read only
	}
	db, err := openForWriting(path)
	if err != nil {
		return err
	}
	defer db.close() //nolint:errcheck // all is committed
	d := drain{appender: appender{source: source{db: db}}, ring: r}
	if err := d.all(); err != nil {
		return err
	}
	// The write lock orders rival recoverers. Once one has removed the ring the
	// session may be resumed, and the others must leave it and its new ring alone.
	removed := false
	for _, step := range []func() error{d.finish, func() error {
		_ = os.Remove(path + steerSuffix)
		removed = true
		return os.Remove(path + spoolSuffix)
	}} {
		err := whileBusy(lockPatience, func() error {
			return d.transact(func() error {
				if !isAt(file, path+spoolSuffix) {
					return nil
				}
				return step()
			})
		})
		if err != nil {
			return err
		}
	}
	if removed {
		settle(db)
	}
	return nil
}
