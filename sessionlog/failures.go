package sessionlog

import (
	"cmp"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// A brain's own type may end like this too, and the fold passes it by.
	isFailedType = "type GLOB '*:failed'"
	// failedSpans selects the seqs of the starts and the ends of the spans that failed between ?1 and ?2, which is
	// all that the fold needs to tell where an error arose. The condition on an end's label has to follow.
	failedSpans = `SELECT seq - is_start * ifnull(back, 0) FROM log CROSS JOIN (SELECT 0 AS is_start UNION ALL SELECT 1)
		WHERE seq BETWEEN ?1 AND ?2 AND `
)

// countFailures goes by the events, which is exact under the gate too, since that keeps every tick with a failure.
func countFailures(s *source, stored state) (failures int64, err error) {
	const hasFailed = "label IN (SELECT id FROM labels WHERE " + isFailedType + ")"
	// Most sessions have none, and this is much the quicker question.
	first, err := s.db.number(event.None, "SELECT min(seq) FROM log WHERE "+hasFailed)
	if err != nil || first == event.None {
		return 0, err
	}
	fold := flame.Fold{OnEnd: func(span *flame.Span) {
		if span.Origin && span.Outcome == event.Failed {
			failures++
		}
	}}
	var payloadErr error
	const rest = "log WHERE seq IN (" + failedSpans + hasFailed + ") ORDER BY seq"
	err = s.eachWith("NULL", rest, func(e *event.Event) bool {
		if e.IsEnd() {
			e.Extra, payloadErr = s.wholePayload(e)
		}
		fold.Add(e)
		return payloadErr == nil
	}, first, stored.lastSeq)
	return failures, cmp.Or(err, payloadErr)
}
