package sessionlog

import (
	"slices"

	"github.com/brainflame/brainflame/runtime/event"
)

// packSmallRows leaves out more payloads than packRows does, so that a scan that stops has not read much in vain.
const packSmallRows = "SELECT brainflame_pack(" + rowColumns + ", CASE WHEN octet_length(extra) > 4096 THEN x'00' ELSE extra END)" +
	" FROM log WHERE seq BETWEEN ?1 AND ?2"

// An eventScan reads some of the rows of log, and stops once it has read searchBytes of large payloads.
// Model calls lack what has been cut out of them.
type eventScan struct {
	source *source
	// where is a condition on a row. Its parameters, which are args, are numbered from 3.
	where string
	args  []any
	back  bool
}

// each visits the events among seqs, from the first on or from the last back. It returns the part of seqs that it has covered.
func (s eventScan) each(seqs stretch, visit func(*event.Event) error) (reached stretch, err error) {
	room := searchBytes
	for left := seqs; left.first <= left.last; {
		var events []event.Event
		events, left, err = s.take(left)
		if err != nil {
			return seqs, err
		}
		for i := range events {
			e := &events[i]
			if room <= 0 {
				return s.before(e.Seq, seqs), nil
			}
			if isLeftOut(e.Extra) {
				e.Extra, err = s.source.wholePayload(e)
				room -= len(e.Extra)
			}
			if err == nil {
				err = visit(e)
			}
			if err != nil {
				return seqs, err
			}
			e.Extra = nil
		}
	}
	return seqs, nil
}

// before returns the part of seqs that the scan passes before it comes to seq.
func (s eventScan) before(seq int64, seqs stretch) stretch {
	if s.back {
		return stretch{seq + 1, seqs.last}
	}
	return stretch{seqs.first, seq - 1}
}

// take returns the events among the next packedSeqs, in the scan's order, and the seqs that are left.
func (s eventScan) take(seqs stretch) (events []event.Event, left stretch, err error) {
	taken, left := seqs, stretch{0, event.None}
	if seqs.last-seqs.first >= packedSeqs {
		taken, left, err = s.split(seqs)
	}
	var packed []byte
	if err == nil {
		err = s.source.db.query(packSmallRows+" AND "+s.where, func(r row) bool {
			packed = r.bytes(0)
			return false
		}, append([]any{taken.first, taken.last}, s.args...)...)
	}
	if err != nil {
		return nil, left, err
	}
	leaveOut := func(e *event.Event) ([]byte, error) { return e.Extra, nil }
	err = s.source.unpack(packed, leaveOut, func(e *event.Event) { events = append(events, *e) })
	if s.back {
		slices.Reverse(events)
	}
	return events, left, err
}

// split also passes over seqs that no event has, since an import's may lie far apart.
func (s eventScan) split(seqs stretch) (taken, left stretch, err error) {
	from := seqs.first
	if s.back {
		from = seqs.last
	}
	taken, next := stretchFrom(from, packedSeqs-1, s.back)
	next, err = s.source.Nearest(next, s.back)
	switch {
	case next == event.None:
		return taken, stretch{0, event.None}, err
	case s.back:
		return taken, stretch{seqs.first, next}, err
	default:
		return taken, stretch{next, seqs.last}, err
	}
}
