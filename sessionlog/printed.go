package sessionlog

import (
	"slices"

	"github.com/brainflame/brainflame/runtime/event"
)

// LatestLogs returns the cognet:log:info events between two seqs, neither included: the latest, with
// about so many bytes of payload. It reports whether they are all.
func (r insideReader) LatestLogs(after, before int64, bytes int) (events []event.Event, all bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const rest = `log WHERE seq > ? AND seq < ? AND +label IN (SELECT id FROM labels WHERE type = ?) ORDER BY seq DESC`
	err = r.source.eachWith("extra", rest, func(e *event.Event) bool {
		events = append(events, *e)
		bytes -= len(e.Extra)
		return bytes > 0
	}, after, before, event.LogInfo)
	slices.Reverse(events)
	return events, bytes > 0, explain(r.path, err)
}
