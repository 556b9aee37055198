package sessionlog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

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

// eachExcerpted is [source.each], with excerpts if the reader has asked for them. r.mu is held.
func (r *Reader) eachExcerpted(of selection, visit func(*event.Event) bool, args ...any) error {
	if !r.reading.Excerpts {
		return r.source.each(of, visit, args...)
	}
	rest, err := r.source.rest(of)
	if err != nil {
		return err
	}
	var payloadErr error
	err = r.source.eachWith(smallExtra, rest, func(e *event.Event) bool {
		e.Extra, payloadErr = r.shownPayload(e)
		return payloadErr == nil && visit(e)
	}, args...)
	return cmp.Or(err, payloadErr)
}

// shownPayload takes an event that was read with smallExtra. It returns the payload, or an excerpt if the reader has asked for those.
func (r *Reader) shownPayload(e *event.Event) ([]byte, error) {
	switch {
	case !isLeftOut(e.Extra) && !isModelCall(&e.Label):
		return e.Extra, nil
	case !r.reading.Excerpts:
		return r.source.writtenPayload(e)
	case !isLeftOut(e.Extra) && !e.IsEnd():
		return r.calls.excerpt(&r.source, e.Seq)
	default:
		return r.excerpt(e)
	}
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

// callExcerpts makes the excerpts of model calls' starts from their first messages alone.
type callExcerpts struct {
	prompts promptCache
	// latest is the excerpt that was made of rest and messages. The next call is likely to begin alike.
	rest     string
	messages []string
	latest   []byte
}

func (c *callExcerpts) excerpt(s *source, seq int64) ([]byte, error) {
	messages, rest, err := c.prompts.read(s, seq, c.prompts.firstTexts)
	if err != nil {
		return nil, err
	}
	list := gjson.Get(rest, "messages")
	if list.Raw != "[]" { // they are in the row
		return index.Excerpted([]byte(rest)), nil
	}
	if rest != c.rest || !slices.Equal(messages, c.messages) {
		at := list.Index + len("[")
		payload := []byte(rest[:at])
		for i, message := range messages {
			if i > 0 {
				payload = append(payload, ',')
			}
			payload = append(slices.Grow(payload, len(message)+len(rest)), message...) // one may have megabytes
		}
		c.latest = index.Excerpted(append(payload, rest[at:]...))
		c.rest, c.messages = rest, messages
	}
	return slices.Clone(c.latest), nil
}
