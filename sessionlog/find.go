package sessionlog

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/runtime/event"
)

var errNoText = errors.New("there is nothing to search for: the text is empty")

// Find finds a text wherever a screen would show it, in any script and letter case, and once for
// each thing that holds it. A message is one thing however it was streamed, and a reply matches as
// written and as rendered. A model call is a hit for its prompt only if that has a matching line
// which the session has not had before.
//
// It looks at up to limit events from a seq on, or back from it, and returns the hits among them,
// nearest first. To go on, call it again from next, until that is event.None: past the first
// event, or past the last that is committed.
//
// Telling what is new takes one pass over the conversation, which the reader remembers for the
// latest text. That pass is shared among calls too, and while it lasts next does not move.
func (r insideReader) Find(text string, from int64, back bool, limit int) (hits []match.Hit, next int64, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, event.None, errNoText
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finder == nil || r.finder.query.text != text {
		r.finder = newFinder(&r.source, newQuery(text))
	}
	err = r.source.db.atOneMoment(func() error {
		hits, next, err = r.finder.find(from, back, int64(max(limit, 1)))
		return err
	})
	if err != nil {
		r.finder = nil // it may have stopped in the middle of anything
		return nil, event.None, explain(r.path, err)
	}
	return hits, next, nil
}

// A finder looks for one text in one session. Most events are telemetry, which it judges one by
// one, wherever it is asked to. The others need their history, and it leaves them to a dialogue.
type finder struct {
	source *source
	query  *query
	// named has the labels that are hits whatever the payload.
	named    labelList
	dialogue *dialogue
	// most is how many of the first hits in a stretch are wanted. Some of the others may be left out.
	most int
}

func newFinder(s *source, q *query) *finder {
	return &finder{source: s, query: q, dialogue: newDialogue(s, q), most: math.MaxInt}
}

func (f *finder) find(from int64, back bool, limit int64) (hits []match.Hit, next int64, err error) {
	stored, err := readState(f.source.db)
	if err != nil {
		return nil, event.None, err
	}
	from, err = f.source.nearestIn(stored, from, back)
	if err != nil || from == event.None {
		return nil, event.None, err
	}
	seqs, next := stretchFrom(from, limit-1, back)
	if next > stored.lastSeq {
		next = event.None
	}
	seqs.last = min(seqs.last, stored.lastSeq)

	isKnown, err := f.dialogue.prepare(stored, seqs, limit)
	if err != nil || !isKnown {
		return nil, from, err
	}
	hits, reached, err := f.telemetryHits(seqs, back)
	if err != nil {
		return nil, event.None, err
	}
	if reached != seqs {
		next = reached.last + 1
		if back {
			next = reached.first - 1
		}
	}
	spoken, err := f.dialogue.hitsIn(reached, f.most)
	hits = append(hits, spoken...)
	slices.SortFunc(hits, bySeq)
	if back {
		slices.Reverse(hits)
	}
	return hits, next, err
}

// nearestIn is Nearest, which needs no query in a session whose seqs have no holes.
func (s *source) nearestIn(stored state, seq int64, back bool) (int64, error) {
	hasHoles := stored.events != stored.lastSeq+1 || stored.gatedSeq != event.None
	switch {
	case hasHoles:
		return s.Nearest(seq, back)
	case back:
		return max(min(seq, stored.lastSeq), event.None), nil
	case max(seq, 0) > stored.lastSeq:
		return event.None, nil
	default:
		return max(seq, 0), nil
	}
}

// telemetryHits judges the events that are not the dialogue's. Among large payloads it may stop short.
func (f *finder) telemetryHits(seqs stretch, back bool) (hits []match.Hit, reached stretch, err error) {
	err = f.named.update(f.source, func(l *event.Label) bool { return !isDialogue(l) && len(f.query.appendName(nil, l)) > 0 })
	if err != nil {
		return nil, seqs, err
	}
	scan := eventScan{
		source: f.source, back: back,
		where: hasLabel + " OR " + hasOtherPayloads, args: []any{f.named.json(), f.dialogue.labels.json()},
	}
	reached, err = scan.each(seqs, func(e *event.Event) error {
		hits = f.query.appendTelemetry(hits, e)
		return nil
	})
	return hits, reached, err
}

// appendTelemetry appends an event that is not the dialogue's, if it is a hit.
func (q *query) appendTelemetry(hits []match.Hit, e *event.Event) []match.Hit {
	lines := q.appendEvent(nil, e)
	if len(lines) == 0 {
		lines = q.appendName(nil, &e.Label)
	}
	if len(lines) == 0 {
		return hits
	}
	return append(hits, match.Hit{Seq: e.Seq, Wake: e.Wake, Type: e.Type, Text: lines[0].shown})
}

func bySeq(a, b match.Hit) int { return cmp.Compare(a.Seq, b.Seq) }

// appendName appends a label's name if that matches. An end only repeats that of its start. The kernel's
// types are made of common words, so they match only a text with a colon in it.
func (q *query) appendName(lines []line, l *event.Label) []line {
	kind, outcome := l.Span()
	if outcome == event.Running {
		lines = q.appendText(lines, ownName(l))
	}
	isNamedByType := isBrainsOwn(l) || kind == event.Other && outcome == event.Running
	if isNamedByType || strings.Contains(strings.Trim(q.text, ": "), ":") {
		lines = q.appendText(lines, l.Type)
	}
	return lines
}
