package sessionlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A fork takes rows as they are stored, since putting each prompt together and cutting it up again
// would take seconds in a long chat. Copying the file and deleting the rest was rejected: that costs
// as much for the first wake as for the last, and leaves the later events in free pages.

// withheldType stands, with no payload, in the place of a message that was sent while an earlier
// wake ran. The fork sends that again, and must not have it twice.
const withheldType = "kernel:fork:withheld"

// Fork makes a session in the data folder dir of the events up to the point, and returns it live,
// as [Resume] would. Its next wake has the number of the one that is tried again. The reader must
// still be open. If anything fails, no session is left behind.
func (p *forkPoint) Fork(dir string, options Options) (*Writer, error) {
	d, err := p.draft(dir, true)
	if errors.Is(err, index.ErrDamaged) {
		d, err = p.draft(dir, false)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fork %s: %w", p.Session.ID, err)
	}
	defer d.close()
	return d.goLive(dir, options)
}

// draft folds only the last of the events if it reuses the index, and else all.
func (p *forkPoint) draft(dir string, reusesIndex bool) (*draft, error) {
	p.reader.mu.Lock()
	defer p.reader.mu.Unlock()
	old := &p.reader.source
	stamp, err := readStamp(old.db)
	if err != nil {
		return nil, err
	}
	d, err := newDraft(dir, p.Session.Brain, Live, old.startedMs, stamp.blockEvents)
	if err != nil {
		return nil, err
	}
	a := &appender{source: source{db: d.db}}
	err = p.copyEvents(d.db)
	if err == nil {
		err = p.checkNotThinned(&a.source, p.LastSeq) // a live gate may have moved on
	}
	if err == nil && reusesIndex {
		err = copyIndex(d.db, old, p.lastUnchanged())
	}
	if err == nil {
		err = a.transactOnce(func() error { return p.finish(a) })
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// lastUnchanged is the seq up to which the fork's events are the old session's.
func (p *forkPoint) lastUnchanged() int64 {
	if len(p.withheld) > 0 {
		return p.withheld[0] - 1
	}
	return p.LastSeq
}

// In these, ?1 is the last seq to copy, and ?2 lists the seqs to leave out.
const (
	isInherited = "seq <= ?1 AND seq NOT IN (SELECT value FROM json_each(?2))"

	copyLog        = "INSERT INTO main.log SELECT * FROM old.log WHERE " + isInherited
	copyHighlights = "INSERT INTO main.highlights SELECT * FROM old.highlights WHERE " + isInherited
	copyLabels     = `INSERT INTO main.labels SELECT * FROM old.labels
		WHERE id IN (SELECT label FROM main.log UNION SELECT label FROM main.streams)`
	// A part comes after its members and after those of earlier calls, so the greatest id bounds them all.
	copyParts = `INSERT INTO main.parts SELECT * FROM old.parts
		WHERE id <= (SELECT max(value) FROM main.cuts CROSS JOIN json_each(cuts.parts))`
)

func (p *forkPoint) copyEvents(db *conn) error {
	old := &p.reader.source
	if err := old.learnLayout(); err != nil {
		return err
	}
	if err := db.exec("ATTACH ? AS old", fileURI(p.reader.path, readingParameters(p.reader.path))); err != nil {
		return err
	}
	err := db.exec("BEGIN") // an immediate one would ask for the old session's lock too
	run := func(statement string, args ...any) {
		if err == nil {
			err = db.exec(statement, args...)
		}
	}
	withheld := idList(p.withheld)
	run(copyLog, p.LastSeq, withheld)
	run(copyHighlights, p.LastSeq, withheld)
	if old.isCompact {
		run("INSERT INTO main.streams SELECT * FROM old.streams WHERE first_seq <= ?", p.LastSeq)
		run("INSERT INTO main.chunks SELECT * FROM old.chunks WHERE seq <= ?", p.LastSeq)
		run("INSERT INTO main.cuts SELECT * FROM old.cuts WHERE seq <= ?", p.LastSeq)
		run(copyParts)
	}
	run(copyLabels)
	if err == nil && len(p.withheld) > 0 {
		var label int64
		label, err = (&appender{source: source{db: db}}).defineNext(withheldType)
		run(`INSERT INTO main.log (seq, ns, label, skew) SELECT seq, ns, ?, skew FROM old.log
			WHERE seq IN (SELECT value FROM json_each(?))`, label, withheld)
	}
	run("COMMIT")
	run("DETACH old")
	return err
}

// defineNext gives a label that is only a type an id which no other has.
func (a *appender) defineNext(typ string) (int64, error) {
	last, err := a.lastLabel()
	if err != nil {
		return 0, err
	}
	return last + 1, a.define(last+1, event.Label{Type: typ})
}

// finish works out all that follows from the copied events, and adds the one that says where they came from.
func (p *forkPoint) finish(a *appender) error {
	if err := a.indexCopied(); err != nil {
		return err
	}
	if err := a.countCopied(p.LastSeq); err != nil {
		return err
	}
	a.state.lastWake = int64(p.wake - 1)

	label, err := a.defineNext(payload.ForkType)
	if err != nil {
		return err
	}
	lineage, _ := json.Marshal(payload.Lineage{Session: p.Session.ID, Wake: p.wake}) // it always encodes
	now := time.Now()
	ns := max(now.UnixNano()-a.startedMs*1e6, a.state.lastNs)
	return a.add(&record{seq: p.LastSeq + 1, ns: ns, label: label, skew: now.UnixMilli() - a.startedMs - ns/1e6, extra: lineage})
}

// indexCopied folds the events that lie past the index.
func (a *appender) indexCopied() error {
	var indexErr error
	err := a.each(selection{where: "seq > ?1"}, func(e *event.Event) bool {
		indexErr = a.addToIndex(e)
		return indexErr == nil
	}, a.state.lastSeq)
	return cmp.Or(err, indexErr)
}

func (a *appender) countCopied(last int64) (err error) {
	a.state.events, err = a.countEvents(0, last)
	if err != nil {
		return err
	}
	err = a.each(selection{where: "seq <= ?1", after: "DESC LIMIT 1"}, func(e *event.Event) bool {
		a.state.lastSeq, a.state.lastNs = e.Seq, e.Ns
		return false
	}, last)
	if err != nil {
		return err
	}
	const wakesAndMessages = highlightRows + ` WHERE label IN (
		SELECT id FROM labels WHERE type GLOB 'kernel:run:*' OR type = ?
	) ORDER BY seq`
	return a.eachWith("extra", wakesAndMessages, func(e *event.Event) bool {
		a.count(e)
		return true
	}, event.Stimulus)
}
