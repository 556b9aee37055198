package sessionlog

import (
	"encoding/json"
	"errors"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

// A transaction takes at most this much, so that room is freed steadily in a flood.
const (
	batchEvents = 32 << 10
	batchBytes  = 4 << 20
)

// A backlog is the part of a ring that is not known to be committed.
type backlog struct {
	data     circle
	from, to uint64
	// written is the seq after that of its last event, or 0 if that is not known.
	written int64
}

// A drain moves records from a ring into the database.
//
// It passes over whatever it cannot read. Events are numbered without holes, so the
// next one that it can read tells how many are lost.
type drain struct {
	appender
	frames frameReader
	// lost is set once it has found events missing.
	lost bool
}

// batch commits the first of a backlog, and returns the position after that. It skips what
// the database already has, so it may be run again, or by two processes at once.
func (d *drain) batch(b backlog) (to uint64, err error) {
	err = d.transact(func() error {
		d.frames = frameReader{data: b.data, at: b.from, end: b.to, buffer: d.frames.buffer}
		for n := 0; n < batchEvents && d.frames.at-b.from < batchBytes; n++ {
			record, ok := d.frames.next()
			if !ok {
				break
			}
			if err := d.take(record); err != nil {
				return err
			}
		}
		if d.frames.at < b.to {
			return nil
		}
		return d.loseUpTo(b.written)
	})
	if cap(d.frames.buffer) > batchBytes {
		d.frames.ahead, d.frames.buffer = nil, nil // one huge record must not cost its memory for good
	}
	if err != nil {
		return b.from, err
	}
	return d.frames.at, nil
}

// take applies one record, unless it makes no sense.
func (d *drain) take(b []byte) error {
	if b[0] == tagLabel {
		id, label, ok := parseLabel(b[1:])
		if !ok {
			return nil
		}
		return d.define(id, label)
	}
	var r record
	if !r.read(b) || r.seq <= d.state.lastSeq || r.ns < d.state.lastNs {
		return nil
	}
	label, err := d.label(r.label)
	if errors.Is(err, errNoLabel) {
		return nil
	}
	if err == nil {
		err = d.loseUpTo(r.seq)
	}
	if err != nil {
		return err
	}
	if label.Type == event.Gap {
		var g journal.Gap // it is on the heap, which no other event should pay for
		if json.Unmarshal(r.extra, &g) == nil && g.Reason != "" {
			return d.addLoss(r.seq, g)
		}
	}
	return d.add(&r)
}

// loseUpTo puts a gap event in the place of the last of the events before a seq that have not come.
func (d *drain) loseUpTo(seq int64) error {
	missing := seq - d.state.lastSeq - 1
	if missing <= 0 {
		return nil
	}
	d.lost = true
	return d.addLoss(seq-1, journal.Gap{Events: missing, Reason: journal.GapDamaged})
}

// all drains a ring that nobody writes to any more.
func (d *drain) all(b backlog) error {
	for {
		err := whileBusy(lockPatience, func() (err error) {
			b.from, err = d.batch(b)
			return err
		})
		if err != nil || b.from == b.to {
			return err
		}
	}
}

// An ending is how a writer left its spool.
type ending struct {
	status Status
	shed   int64
	// uncounted means that events may be lost, and that nothing tells how many.
	uncounted bool
}

// finish records how the session ended, and what was lost last. It does nothing if
// someone else has: the status is what tells.
func (d *drain) finish(e ending) error {
	if d.state.status != Live {
		return nil
	}
	if err := d.emptyInbox(); err != nil {
		return err
	}
	if e.uncounted {
		if err := d.addLoss(d.state.lastSeq+1, journal.Gap{Reason: journal.GapDamaged, Uncounted: true}); err != nil {
			return err
		}
	}
	if e.shed > 0 {
		last, err := d.lastLabel()
		if err == nil {
			err = d.addGap(d.state.lastSeq+1, last+1, journal.Gap{Events: e.shed})
		}
		if err != nil {
			return err
		}
	}
	return d.db.exec("UPDATE session SET status = ?", string(e.status))
}
