package sessionlog

import (
	"cmp"

	"github.com/brainflame/brainflame/runtime/event"
)

// writesStride is how many seqs one call of Writes covers: a few milliseconds' work.
const writesStride = 64 << 10

// Writes returns the events that set or removed a component of an entity, or with no component
// added or removed the entity. It looks at one stretch back from a seq, and gives the newest first.
// To go on, call it again from next, until that is event.None.
func (r insideReader) Writes(entity, component string, from int64, limit int) (writes []event.Event, next int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	from, err = r.source.Nearest(from, true)
	if err != nil || from == event.None {
		return nil, event.None, explain(r.path, err)
	}
	next = max(from-writesStride, event.None)
	const rest = `log WHERE seq > ? AND seq <= ?
		AND label IN (SELECT id FROM labels WHERE entity = ? AND ifnull(component, '') = ?) ORDER BY seq DESC`
	var excerptErr error
	err = r.source.eachWith(smallExtra, rest, func(e *event.Event) bool {
		if isLeftOut(e.Extra) {
			e.Extra, excerptErr = r.excerpt(e)
		}
		writes = append(writes, *e)
		if len(writes) == limit {
			next = e.Seq - 1
		}
		return len(writes) < limit && excerptErr == nil
	}, next, from, entity, component)
	return writes, next, explain(r.path, cmp.Or(err, excerptErr))
}
