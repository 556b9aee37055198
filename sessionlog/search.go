package sessionlog

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// searchStride is how many seqs one call of Search covers: a few milliseconds' work.
	searchStride = 16 << 10
	// searchBytes is about how much text a search reads before it returns to its caller.
	searchBytes = 4 << 20
)

// Search finds events whose type, own name or payload holds text as a screen shows it, in any
// script and letter case. With no text every event matches. It takes each event alone, and
// so misses a text that was streamed in pieces.
//
// It looks at one short stretch from a seq on, or back from it, and returns up to
// limit events, nearest first. To go on, call it again from next, until that is
// event.None. A caller can thus show progress, and stop whenever it likes.
func (r *Reader) Search(text string, from int64, back bool, limit int) (found []event.Event, next int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err = r.source.db.atOneMoment(func() error {
		found, next, err = r.searchStretch(text, from, back, limit)
		return err
	})
	if err != nil {
		return nil, event.None, explain(r.path, err)
	}
	return found, next, nil
}

// stretchFrom returns the seqs that lie within reach of from, and the first beyond them.
func stretchFrom(from, reach int64, back bool) (seqs stretch, next int64) {
	if back {
		first := max(from-reach, 0)
		return stretch{first, from}, first - 1
	}
	last := from + min(reach, math.MaxInt64-1-from)
	return stretch{from, last}, last + 1
}

func (r *Reader) searchStretch(text string, from int64, back bool, limit int) (found []event.Event, next int64, err error) {
	from, err = r.source.Nearest(from, back)
	if err != nil || from == event.None {
		return nil, event.None, err
	}
	seqs, next := stretchFrom(from, searchStride, back)
	order, step := "", int64(1)
	if back {
		order, step = "DESC", -1
	}
	keep := func(e *event.Event) bool {
		found = append(found, *e)
		if len(found) >= limit {
			next = e.Seq + step
		}
		return len(found) < limit
	}
	if text == "" {
		err = r.eachExcerpted(selection{where: "seq BETWEEN ?1 AND ?2", after: order}, keep, seqs.first, seqs.last)
		return found, next, err
	}
	if r.filter == nil || r.filter.query.text != text {
		r.filter = &eventFilter{query: newQuery(text)}
	}
	err = r.eachMatching(seqs, order, keep)
	return found, next, err
}

// An eventFilter is what Search remembers of its latest text.
type eventFilter struct {
	query  *query
	labels labelList
	parts  partSearch
	// gatedSeq is how far the gate had got. What that deletes leaves its id to another part.
	gatedSeq int64
}

// update takes in the labels and the parts that are new.
func (f *eventFilter) update(s *source) error {
	stored, err := readState(s.db)
	if err != nil {
		return err
	}
	if stored.gatedSeq != f.gatedSeq {
		f.parts = partSearch{}
		f.gatedSeq = stored.gatedSeq
	}
	if _, err := f.parts.advance(s, f.query, math.MaxInt); err != nil {
		return err
	}
	return f.labels.update(s, f.labelHolds)
}

func (f *eventFilter) labelHolds(l *event.Label) bool {
	return f.query.whole.In(l.Type) || f.query.whole.In(ownName(l))
}

// payloadHolds also goes by the JSON that the list of events shows, if the text quotes some.
func (f *eventFilter) payloadHolds(e *event.Event) bool {
	q := f.query
	return len(q.appendEvent(nil, e)) > 0 || q.compact != nil && len(q.appendJSON(nil, string(e.Extra))) > 0
}

// eachMatching calls visit for the events that r.filter lets through, until it returns false.
func (r *Reader) eachMatching(seqs stretch, order string, visit func(*event.Event) bool) error {
	f := r.filter
	if err := f.update(&r.source); err != nil {
		return err
	}
	sent, err := f.parts.sentBetween(r.source.db, seqs.first, seqs.last)
	if err != nil {
		return err
	}
	const mayMatch = "seq BETWEEN ?1 AND ?2 AND (extra NOT NULL OR label IN (SELECT value FROM json_each(?3)))"
	rest, err := r.source.rest(selection{where: mayMatch, after: order})
	if err != nil {
		return err
	}
	var payloadErr error
	err = r.source.eachWith(smallExtra, rest, func(e *event.Event) bool {
		holds := sent[e.Seq] != nil || f.labelHolds(&e.Label)
		if !holds {
			whole := *e
			whole.Extra, payloadErr = r.source.payloadWithoutParts(e)
			holds = payloadErr == nil && f.payloadHolds(&whole)
		}
		if holds {
			e.Extra, payloadErr = r.shownPayload(e)
		}
		return payloadErr == nil && (!holds || visit(e))
	}, seqs.first, seqs.last, f.labels.json())
	return cmp.Or(err, payloadErr)
}

// payloadWithoutParts takes an event that was read with smallExtra, and returns all its payload but for the parts.
func (s *source) payloadWithoutParts(e *event.Event) ([]byte, error) {
	switch {
	case isModelCall(&e.Label) && e.IsEnd():
		return s.writtenPayload(e)
	case isLeftOut(e.Extra):
		return s.wholePayload(e)
	default:
		return e.Extra, nil
	}
}

// ownName leaves out the stamp: what happens inside "think" is not itself "think".
func ownName(l *event.Label) string {
	kind, _ := l.Span()
	switch kind {
	case event.Phase:
		return l.Phase
	case event.System:
		return l.System
	default:
		return strings.TrimSuffix(l.Entity+"."+l.Component, ".")
	}
}

// A labelList has the ids of some labels, so that SQLite can pass over the rows with others by itself.
type labelList struct {
	last int64  // the latest label looked at
	ids  []byte // each followed by a comma
}

// update looks at the labels that are new.
func (l *labelList) update(s *source, belongs func(*event.Label) bool) error {
	return s.db.query("SELECT type, phase, system, entity, component, run_id, id FROM labels WHERE id > ? ORDER BY id", func(r row) bool {
		l.last = r.int(6)
		label := labelOf(r)
		s.remember(l.last, label)
		if belongs(label) {
			l.ids = append(strconv.AppendInt(l.ids, l.last, 10), ',')
		}
		return true
	}, l.last)
}

func (l *labelList) json() string { return "[" + string(bytes.TrimSuffix(l.ids, []byte(","))) + "]" }
