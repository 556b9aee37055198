package sessionlog

import (
	"cmp"
	"fmt"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// smallExtra selects a payload, or a zero byte, which no JSON is, in place of a large one.
// SQLite answers both questions from the row's header, without reading the value.
var smallExtra = fmt.Sprintf("CASE WHEN extra IS NULL THEN NULL WHEN octet_length(extra) > %d THEN x'00' ELSE extra END", index.LargePayload)

func isLeftOut(extra []byte) bool { return len(extra) == 1 && extra[0] == 0 }

// putExcerpt stores an excerpt of the event's payload, if that is large. A model call gets
// none, since that would repeat what is stored once.
func putExcerpt(e *event.Event, put func(flame.Rollup) error) error {
	if len(e.Extra) <= index.LargePayload || isModelCall(&e.Label) {
		return nil
	}
	return put(flame.Rollup{Key: index.Excerpt.Key(0, e.Seq), Data: index.Excerpted(e.Extra)})
}

// eachExcerpted is [source.each], with excerpts if the reader has asked for them. The
// events for which needsWhole, if set, is true have their whole payloads even so. r.mu is held.
func (r *Reader) eachExcerpted(of selection, needsWhole, visit func(*event.Event) bool, args ...any) error {
	if !r.reading.Excerpts {
		return r.source.each(of, visit, args...)
	}
	rest, err := r.source.rest(of)
	if err != nil {
		return err
	}
	var payloadErr error
	err = r.source.eachWith(smallExtra, rest, func(e *event.Event) bool {
		switch {
		case !isLeftOut(e.Extra) && !isModelCall(&e.Label):
		case needsWhole != nil && needsWhole(e):
			e.Extra, payloadErr = r.source.writtenPayload(e)
		default:
			e.Extra, payloadErr = r.excerpt(e)
		}
		return payloadErr == nil && visit(e)
	}, args...)
	return cmp.Or(err, payloadErr)
}

// excerpt makes one on the spot if the index has none to give, whatever the reason.
func (r *Reader) excerpt(e *event.Event) ([]byte, error) {
	key := index.Excerpt.Key(0, e.Seq)
	stored, _ := readRollups(r.source.db, key, key)
	// Waiting for the cache would be waiting for a rebuild, with the locks in the wrong order.
	if len(stored) == 0 && r.cache.mu.TryLock() {
		if r.cache.private != nil {
			stored, _ = r.cache.private.Rollups(key, key)
		}
		r.cache.mu.Unlock()
	}
	if len(stored) > 0 {
		return stored[0].Data, nil
	}
	payload, err := r.source.writtenPayload(e)
	return index.Excerpted(payload), err
}
