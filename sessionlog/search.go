package sessionlog

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// searchStride is how many seqs one call of Search covers: a few milliseconds' work.
const searchStride = 16 << 10

// Search finds events whose type, own name or payload holds text, in any case.
// With no text every event matches.
//
// It looks at one short stretch from a seq on, or back from it, and returns up to
// limit events, nearest first. To go on, call it again from next, until that is
// event.None. A caller can thus show progress, and stop whenever it likes.
func (r *Reader) Search(text string, from int64, back bool, limit int) (found []event.Event, next int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { err = explain(r.path, err) }()
	if from, err = r.source.Nearest(from, back); err != nil || from == event.None {
		return nil, event.None, err
	}
	text = strings.ToLower(text)
	if err := r.search.update(r.source.db, text); err != nil {
		return nil, event.None, err
	}
	low, high, order, step := from, from+searchStride, "", int64(1)
	if next = high + 1; back {
		low, high, order, step = max(from-searchStride, 0), from, "DESC", -1
		next = low - 1
	}
	needsPayload := func(e *event.Event) bool { return !labelHolds(&e.Label, text) }
	const mayMatch = "seq BETWEEN ?1 AND ?2 AND (extra NOT NULL OR ?3 = '' OR label IN (SELECT value FROM json_each(?4)))"
	err = r.eachExcerpted(selection{where: mayMatch, after: order},
		needsPayload, func(e *event.Event) bool {
			if labelHolds(&e.Label, text) || payloadHolds(e.Extra, text) {
				if r.reading.Excerpts {
					e.Extra = index.Excerpted(e.Extra)
				}
				found = append(found, *e)
			}
			if len(found) >= limit {
				next = e.Seq + step
			}
			return len(found) < limit
		}, low, high, text, "["+strings.TrimSuffix(string(r.search.ids), ",")+"]")
	return found, next, err
}

// A labelSearch lists the labels that hold a text, so that SQLite can pass over
// the rows with other labels by itself.
type labelSearch struct {
	text string
	last int64  // the latest label looked at
	ids  []byte // each followed by a comma
}

func (s *labelSearch) update(db *conn, text string) error {
	if text != s.text {
		*s = labelSearch{text: text}
	}
	if text == "" {
		return nil
	}
	return db.query("SELECT type, phase, system, entity, component, run_id, id FROM labels WHERE id > ?", func(r row) bool {
		if s.last = r.int(6); labelHolds(labelOf(r), text) {
			s.ids = append(strconv.AppendInt(s.ids, s.last, 10), ',')
		}
		return true
	}, s.last)
}

// labelHolds leaves out the stamp: what happens inside "think" is not itself "think".
func labelHolds(l *event.Label, text string) bool {
	names := [...]string{l.Type, l.Entity, l.Component, ""}
	if kind, _ := l.Span(); kind == event.Phase {
		names[3] = l.Phase
	} else if kind == event.System {
		names[3] = l.System
	}
	for _, name := range names {
		if strings.Contains(strings.ToLower(name), text) {
			return true
		}
	}
	return false
}

// payloadHolds looks at a payload's values as the user sees them, without their escapes.
func payloadHolds(payload []byte, text string) bool {
	if bytes.IndexByte(payload, '\\') < 0 && !bytes.Contains(bytes.ToLower(payload), []byte(text)) {
		return false
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	return decoder.Decode(&value) == nil && valueHolds(value, text)
}

func valueHolds(value any, text string) bool {
	switch v := value.(type) {
	case string:
		return strings.Contains(strings.ToLower(v), text)
	case json.Number:
		return strings.Contains(string(v), text)
	case []any:
		for _, item := range v {
			if valueHolds(item, text) {
				return true
			}
		}
	case map[string]any:
		for key, item := range v {
			// A stack names every function on the way, which would match nearly anything.
			if key != "stack" && valueHolds(item, text) {
				return true
			}
		}
	}
	return false
}
