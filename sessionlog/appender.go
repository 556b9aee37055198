package sessionlog

import (
	"database/sql/driver"
	"errors"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	logColumns = 9
	// insertRows is how many rows one INSERT takes.
	insertRows = 64
	// firstMessageLength is how much of the first message the list of sessions gets.
	firstMessageLength = 200
)

var (
	insertOne  = "INSERT INTO log VALUES (?,?,?,?,?,?,?,?,?)"
	insertMany = insertOne + strings.Repeat(",(?,?,?,?,?,?,?,?,?)", insertRows-1)
)

// An appender adds events to a session's database, with all that follows from
// them: counts, highlights and rollups. The drain, recovery and import share it.
type appender struct {
	source
	state  state
	roller *flame.Roller // nil when it does not match the database
	gate   *gate         // nil when everything is kept
	stamp  stamp
	parts  partStore
	chunks chunkStore
	// unindexed is set for good once the index is found old or damaged. Events then go in
	// without rollups, and the gate rests, since nothing would keep the totals of what it removed.
	unindexed bool
	// opened is the session's opened_ns if this is its live writer, and else 0.
	opened int64

	// Rows wait here until there are enough for insertMany.
	bound  []driver.NamedValue
	starts []int // where in bound each row begins
	queued int64 // the seq of the last of them
}

// transact runs fn, which may define labels and add events, in one transaction. If the
// index turns out to be damaged, it runs fn again without it.
func (a *appender) transact(fn func() error) error {
	err := a.transactOnce(fn)
	if errors.Is(err, index.ErrDamaged) {
		a.unindexed = true
		err = a.transactOnce(fn)
	}
	return err
}

func (a *appender) transactOnce(fn func() error) error {
	before := a.state
	err := a.db.transact(func() error {
		stored, err := readState(a.db)
		if err != nil {
			return err
		}
		if a.opened != 0 && stored.openedNs != a.opened {
			return errors.New("another process has resumed the session")
		}
		a.startedMs = stored.startedMs
		if err := a.learnLayout(); err != nil {
			return err
		}
		if stored.lastSeq != a.state.lastSeq {
			a.chunks = chunkStore{} // whoever else has added events may have opened a stream
		}
		if err := a.prepareRoller(&stored); err != nil {
			return err
		}
		a.state, a.bound, a.starts = stored, a.bound[:0], a.starts[:0]
		if err := fn(); err != nil {
			return err
		}
		if err := a.flush(); err != nil {
			return err
		}
		if err := a.saveStamp(); err != nil {
			return err
		}
		return a.state.save(a.db)
	})
	if err != nil {
		a.roller, a.labels = nil, nil
		a.state = before
		a.parts.forget()
		a.chunks = chunkStore{}
	}
	return err
}

// prepareRoller makes the roller match the database, or does without one.
func (a *appender) prepareRoller(stored *state) error {
	stamp, err := readStamp(a.db)
	if err != nil {
		return err
	}
	// Someone else may have got further in recovering the same session, or rebuilt its index.
	isBehind := stored.lastSeq != a.state.lastSeq || stamp != a.stamp
	a.stamp = stamp
	a.blockEvents = stamp.blockEvents
	a.unindexed = a.unindexed || !stamp.isCurrent()
	switch {
	case a.unindexed:
		a.roller = nil
		a.parts.removable = nil // the gate rests
	case a.roller == nil || isBehind:
		a.roller, err = flame.NewRoller(&a.source, a.putRollup)
	}
	return err
}

func (a *appender) saveStamp() error {
	if a.stamp.format < checksumFormat {
		return nil // such an index is never taken for current
	}
	if a.unindexed {
		a.stamp.rows = staleRows
	}
	return a.db.exec("UPDATE session SET index_rows = ?", a.stamp.rows)
}

func (a *appender) putRollup(r flame.Rollup) error {
	a.stamp.rows++
	return putRollup(a.db, r)
}

func (a *appender) define(id int64, label event.Label) error {
	args := []any{id}
	for _, field := range labelFields(&label) {
		if args = append(args, nil); *field != "" {
			args[len(args)-1] = *field
		}
	}
	a.remember(id, &label)
	return a.db.exec("INSERT OR IGNORE INTO labels VALUES (?,?,?,?,?,?,?,?)", append(args, string(event.Event{Label: label}.Data()))...)
}

// add appends the record, whose label is defined. It keeps nothing of r.
func (a *appender) add(r *record) error {
	label, err := a.label(r.label)
	if err != nil {
		return err
	}
	if err := a.store(r, label); err != nil {
		return err
	}
	e := r.event(label, a.startedMs)
	if isHighlight(label, r.extra) {
		a.count(&e)
	}
	if isLineage(label) {
		if err := writeOrigin(a.db, &e); err != nil {
			return err
		}
	}
	a.state.lastSeq, a.state.lastNs = e.Seq, e.Ns
	a.state.events++
	if a.unindexed {
		return nil
	}
	return a.addToIndex(&e)
}

// store writes the record in the smallest form that the file has for it.
func (a *appender) store(r *record, label *event.Label) (err error) {
	row := *r
	var isChunk bool
	switch {
	case !a.isCompact:
	case label.Type == event.Output:
		isChunk, err = a.chunks.put(a.db, r)
	case isModelCall(label) && label.IsEnd():
		row.extra, err = a.cutReply(r)
	case isModelCall(label):
		row.extra, err = a.cutCall(r.seq, r.extra)
	}
	if err != nil || isChunk {
		return err
	}
	if err := a.insert(&row); err != nil || !isHighlight(label, r.extra) {
		return err
	}
	return a.db.exec("INSERT INTO highlights VALUES (?)", r.seq)
}

func (a *appender) addToIndex(e *event.Event) error {
	if err := putExcerpt(e, a.putRollup); err != nil {
		return err
	}
	sealed, err := a.roller.Add(e)
	if sealed {
		a.state.blocks++
	}
	if a.gate != nil {
		a.gate.see(e, sealed)
	}
	return err
}

func (a *appender) count(e *event.Event) {
	s := &a.state
	if e.Type == event.Stimulus && s.firstMessage == "" {
		text := e.Text()
		s.firstMessage = strings.ToValidUTF8(text[:min(len(text), firstMessageLength)], "")
	}
	if kind, outcome := e.Span(); kind == event.Wake {
		s.lastWake = max(s.lastWake, int64(e.Wake))
		*[...]*int64{event.Running: &s.wakes, event.Complete: &s.complete, event.Failed: &s.failed, event.Interrupted: &s.interrupted}[outcome]++
	}
}

// insert queues a row. Each bound value costs a call into C, so zeros stay NULL,
// and so does a seq that SQLite would choose by itself: one past the greatest.
func (a *appender) insert(r *record) error {
	first := len(a.starts)*logColumns + 1
	a.starts = append(a.starts, len(a.bound))
	for i, v := range [...]int64{r.seq, r.ns, r.label, r.back, r.wake, r.tick, r.duration, r.skew} {
		if i == 0 && (first == 1 || v != a.queued+1) || i == 1 || i > 1 && v != 0 {
			a.bound = append(a.bound, driver.NamedValue{Ordinal: first + i, Value: v})
		}
	}
	a.queued = r.seq
	if len(r.extra) > 0 {
		a.bound = append(a.bound, driver.NamedValue{Ordinal: first + logColumns - 1, Value: string(r.extra)})
	}
	if len(a.starts) < insertRows {
		return nil
	}
	return a.flush()
}

func (a *appender) flush() (err error) {
	if len(a.starts) == insertRows {
		err = a.db.execBound(insertMany, a.bound)
	} else {
		a.starts = append(a.starts, len(a.bound))
		for n := 0; n < len(a.starts)-1 && err == nil; n++ {
			values := a.bound[a.starts[n]:a.starts[n+1]]
			for i := range values {
				values[i].Ordinal -= n * logColumns
			}
			err = a.db.execBound(insertOne, values)
		}
	}
	clear(a.bound)
	a.bound, a.starts = a.bound[:0], a.starts[:0]
	return err
}
