package sessionlog

import "github.com/brainflame/brainflame/runtime/event"

// FirstHighlights is [Reader.Highlights], but of more than limit it returns the earliest.
func (r *Reader) FirstHighlights(after, before int64, limit int) ([]event.Event, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	events, err := r.source.events("highlights CROSS JOIN log USING (seq) WHERE seq > ? AND seq < ? ORDER BY seq LIMIT ?",
		nil, after, before, int64(limit))
	return events, explain(r.path, err)
}
