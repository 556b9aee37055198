package sessionlog

import (
	"slices"

	"github.com/brainflame/brainflame/internal/index"
)

// A stretch is the seqs, or the ids of labels, from first to last.
type stretch struct{ first, last int64 }

// extend adds a stretch to those before it.
func extend(stretches []stretch, next stretch) []stretch {
	if n := len(stretches); n > 0 && stretches[n-1].last+1 == next.first {
		stretches[n-1].last = next.last
		return stretches
	}
	return append(stretches, next)
}

// A thinning is what the gate does in one transaction.
type thinning struct {
	// ticks is how many of the queue it deals with, and doomed the events that it deletes.
	ticks  int
	doomed []stretch
	// Each event up to decided then either stays for good or is gone.
	decided int64
	held    bool // more would be due but for a reader
	// block is the one that the last of the doomed events lies in, once that is known.
	block int64
	// deletedParts are those that only doomed model calls had.
	deletedParts []int64
}

// spared returns the stretches that stay for good, after the seq that was decided before.
func (t *thinning) spared(after int64) []stretch {
	var spared []stretch
	for _, doomed := range t.doomed {
		spared = append(spared, stretch{after + 1, doomed.first - 1})
		after = doomed.last
	}
	return append(spared, stretch{after + 1, t.decided})
}

func (g *gate) plan(readers *holds) thinning {
	t := thinning{decided: g.seen, block: g.block}
	if g.inTick {
		t.decided = g.current.first - 1
	}
	for _, tick := range g.queue {
		old := tick.last <= g.sealed && tick.place <= g.ticks-g.keep
		t.held = old && readers.wantTick(tick, g.seen)
		if !old || t.held {
			t.decided = tick.first - 1
			break
		}
		t.ticks++
		if !slices.Contains(g.slowest, tick) {
			t.doomed = extend(t.doomed, tick.stretch)
		}
	}
	return t
}

// thin deletes what has become old. It follows a commit, so that all that the gate has seen is in the file.
func (w *Writer) thin() error {
	g := w.drain.gate
	if g == nil || !g.due || w.drain.unindexed {
		return nil
	}
	t := g.plan(&w.holds)
	if t.decided > g.decided {
		err := w.drain.transact(func() error { return w.carryOut(&t) })
		if err != nil || w.drain.unindexed {
			return err
		}
	}
	w.drain.parts.noteDeleted(t.deletedParts)
	g.block = t.block
	g.queue = g.queue[t.ticks:]
	g.decided = t.decided
	g.due = t.held
	for _, gone := range t.doomed {
		g.removed += gone.last - gone.first + 1
	}
	return nil
}

func (w *Writer) carryOut(t *thinning) error {
	if w.drain.unindexed {
		return nil
	}
	if err := w.drain.prepareIndexFor(t); err != nil {
		return err
	}
	db := w.drain.db
	spared := t.spared(w.drain.gate.decided)
	var err error
	t.deletedParts, err = w.drain.parts.thin(db, spared, t.doomed, t.decided)
	if err != nil {
		return err
	}
	var kept, orphaned []int64
	for _, events := range spared {
		if kept, err = appendLabelsIn(kept, db, events); err != nil {
			return err
		}
	}
	for _, doomed := range t.doomed {
		if orphaned, err = appendLabelsIn(orphaned, db, doomed); err != nil {
			return err
		}
		if err = w.drain.deleteEvents(doomed); err != nil {
			return err
		}
		w.drain.state.gatedSeq = doomed.last
	}
	for _, id := range kept {
		w.spool.keepLabel(id)
	}
	return w.deleteLabels(orphaned, t.decided)
}

func (a *appender) deleteEvents(doomed stretch) error {
	err := a.db.exec("DELETE FROM log WHERE seq BETWEEN ? AND ?", doomed.first, doomed.last)
	if err != nil || !a.isCompact {
		return err
	}
	return a.db.exec("DELETE FROM cuts WHERE seq BETWEEN ? AND ?", doomed.first, doomed.last)
}

// prepareIndexFor makes data of the totals of the blocks that are about to be thinned, and
// deletes the excerpts of the doomed events.
func (a *appender) prepareIndexFor(t *thinning) error {
	for _, doomed := range t.doomed {
		deleted, err := deleteRollups(a.db, index.Excerpt.Key(0, doomed.first), index.Excerpt.Key(0, doomed.last))
		if err != nil {
			return err
		}
		a.stamp.rows -= deleted
	}
	for number, doomed := t.block, t.doomed; len(doomed) > 0; number++ {
		block, err := upkeep.ReadBlock(&a.source, number)
		if err == nil && doomed[0].first <= block.LastSeq {
			err = a.keepTotals(block)
		}
		if err != nil {
			return err
		}
		for len(doomed) > 0 && doomed[0].last <= block.LastSeq {
			doomed = doomed[1:]
		}
		t.block = number
	}
	return nil
}

func (a *appender) keepTotals(block index.Block) error {
	cover, err := upkeep.Cover(&a.source, block)
	if err != nil {
		return err
	}
	kept, err := a.Rollups(cover.Key, cover.Key)
	if err != nil || len(kept) > 0 {
		return err
	}
	if err := a.putRollup(cover); err != nil {
		return err
	}
	return moveToThinned(a.db, block.Number)
}

func appendLabelsIn(ids []int64, db *conn, events stretch) ([]int64, error) {
	err := db.query("SELECT DISTINCT label FROM log WHERE seq BETWEEN ? AND ?", func(r row) bool {
		ids = append(ids, r.int(0))
		return true
	}, events.first, events.last)
	return ids, err
}

// deleteLabels deletes those of the labels that no event has any more.
func (w *Writer) deleteLabels(ids []int64, decided int64) error {
	slices.Sort(ids)
	var unused []stretch
	for _, id := range ids {
		if last, removed := w.spool.removeLabel(id, decided); removed {
			unused = extend(unused, stretch{id, last})
		}
	}
	for _, labels := range unused {
		// The greatest stays, or a resume would give its id another meaning than readers remember.
		err := w.drain.db.exec("DELETE FROM labels WHERE id BETWEEN ? AND ? AND id < (SELECT max(id) FROM labels)", labels.first, labels.last)
		if err != nil {
			return err
		}
	}
	return nil
}

// compact gives back the room that the gate has freed, if that is most of the file.
// Rewriting the rest then costs less than writing what is gone did.
func compact(db *conn) {
	free, _ := db.number(0, "PRAGMA freelist_count")
	all, _ := db.number(0, "PRAGMA page_count")
	if 2*free > all {
		_ = db.script("VACUUM") // the file is as good without it
	}
}
