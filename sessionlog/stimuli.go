package sessionlog

import "github.com/brainflame/brainflame/runtime/event"

// Stimuli returns the latest messages to the brain between two seqs, neither included: up to
// limit, newest first, and whole.
func (r insideReader) Stimuli(after, before int64, limit int) (events []event.Event, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const rest = `highlights CROSS JOIN log USING (seq)
		WHERE seq > ? AND seq < ? AND (SELECT type FROM labels WHERE id = label) GLOB 'cognet:stimulus:*'
		ORDER BY seq DESC LIMIT ?`
	err = r.source.eachWith("extra", rest, func(e *event.Event) bool {
		events = append(events, *e)
		return true
	}, after, before, int64(limit))
	return events, explain(r.path, err)
}
