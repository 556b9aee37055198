package sessionlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brainflame/brainflame/internal/plain"
)

// quickAudit is the most events that Close counts without a reason to.
const quickAudit = 1 << 20

// custody notices when a live session's files are taken away or written by someone else.
// SQLite does not: it goes on committing to a file that has been deleted.
type custody struct {
	path string
	// seen holds the database's files, by suffix, as this writer last left them.
	seen map[string]os.FileInfo
	// This writer's events start at firstSeq. Without them, the session has eventsBefore.
	firstSeq, eventsBefore int64
	// deleted counts those that an audit has found missing.
	deleted int64
	suspect bool // someone else has written

	// breach is the first thing that was found wrong. It is never taken back.
	breach            error
	isGone, walIsGone bool
}

func newCustody(path string, from state) *custody {
	c := &custody{path: path, seen: map[string]os.FileInfo{}, firstSeq: from.lastSeq + 1, eventsBefore: from.events}
	for _, suffix := range []string{"", walSuffix, sharedSuffix} {
		if stat, err := os.Stat(path + suffix); err == nil {
			c.seen[suffix] = stat
		}
	}
	return c
}

func (c *custody) complain(format string, args ...any) {
	if c.breach == nil {
		c.breach = fmt.Errorf(format, args...)
	}
}

// noteOwnWrites follows each of this writer's transactions.
func (c *custody) noteOwnWrites() { c.look(true) }

// look compares the files with how they were last seen.
func (c *custody) look(afterOwnWrites bool) {
	for suffix, before := range c.seen {
		now, err := os.Stat(c.path + suffix)
		switch {
		case errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(before, now):
			c.lose(suffix)
		case err == nil && suffix == sharedSuffix: // which readers write too
			c.lookAtIndex(now)
		case err == nil:
			changed := now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime())
			c.suspect = c.suspect || changed && !afterOwnWrites || suffix == "" && now.Size() < before.Size()
			c.seen[suffix] = now
		}
	}
}

// lookAtIndex gives SQLite's index its length back if it was cut, since SQLite would fault past
// the end. It rebuilds an index of zeros by itself.
func (c *custody) lookAtIndex(now os.FileInfo) {
	length := c.seen[sharedSuffix].Size()
	if now.Size() >= length {
		c.seen[sharedSuffix] = now
		return
	}
	c.complain("the log was at risk: %s was cut short", c.path+sharedSuffix)
	_ = os.Truncate(c.path+sharedSuffix, length)
}

func (c *custody) lose(suffix string) {
	delete(c.seen, suffix)
	if suffix == "" {
		c.isGone = true
		c.breach = fmt.Errorf("the log is lost: %s was deleted, moved or replaced", c.path)
		return
	}
	c.walIsGone = true
	c.complain("the log is at risk: %s was deleted, moved or replaced", c.path+suffix)
}

// audit counts this writer's events as a newcomer would find them, and returns how many
// more are missing than the last time.
func (c *custody) audit(expected int64) (missing int64) {
	c.suspect = false
	if c.isGone || c.walIsGone {
		return 0
	}
	db, err := connect(c.path, "mode=ro&_busy_timeout=200")
	var found int64
	if err == nil {
		found, err = (&source{db: db}).countEvents(c.firstSeq, maxSeq)
		_ = db.close()
	}
	missing = expected - c.deleted - found
	switch {
	case isBusy(err):
		c.suspect = true
	case err != nil:
		c.complain("the log is lost: something else has written to %s (%w)", c.path, err)
	case missing > 0:
		c.deleted += missing
		c.complain("the log is not whole: something else has taken %s out of %s", plain.Count(missing, "event"), c.path)
		return missing
	}
	return 0
}

// lookAfterFiles checks that the record is still where it belongs, and mends the spool if need be.
func (w *Writer) lookAfterFiles() {
	c := w.custody
	c.look(false)
	if c.suspect {
		expected := w.drain.state.events - c.eventsBefore - w.drain.gate.removedEvents()
		if missing := c.audit(expected); missing > 0 {
			w.spool.reportLoss(missing)
		}
	}
	r := w.spool.currentRing()
	named, err := os.Stat(w.path + spoolSuffix)
	isOurs := err == nil && isAt(r.file, w.path+spoolSuffix)
	name := filepath.Base(w.path + spoolSuffix)
	switch {
	case r != w.spool.currentRing(): // it has grown meanwhile
	case errors.Is(err, os.ErrNotExist):
		c.complain("the log was at risk: its spool, %s, was deleted or moved", name)
		w.renewSpool()
	case err == nil && !isOurs:
		c.complain("the log is at risk: its spool, %s, was replaced", name)
	case isOurs && (named.Size() != int64(len(r.mapped)) || w.spool.hasFaulted()):
		c.complain("the log was at risk: its spool could not be written to, because the disk was full or %s was cut short", name)
		w.renewSpool()
	}
	w.spool.tidyRings()
}

func (w *Writer) renewSpool() {
	if !w.custody.isGone {
		w.spool.renew()
	}
}
