package sessionlog

import (
	"cmp"
	"slices"

	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// packAll leaves out more payloads than packRows does, so that a scan that stops has not read much in vain.
	packAll = "SELECT brainflame_pack(" + rowColumns + `, CASE WHEN octet_length(extra) > 4096 THEN x'00' ELSE extra END)
		FROM log WHERE seq BETWEEN ?1 AND ?2`
	hasLabel         = "label IN (SELECT value FROM json_each(?3))"
	hasOtherPayloads = "extra NOT NULL AND label NOT IN (SELECT value FROM json_each(?4))"
)

// An eventScan reads some of the rows of log, and stops once it has read searchBytes of large payloads.
// Model calls lack what has been cut out of them.
type eventScan struct {
	source *source
	// where, if set, is a condition on a row. Its parameters, which are args, are numbered from 3.
	where string
	args  []any
	back  bool
}

// each visits the events among seqs, from the first on or from the last back. It returns the part of seqs that it has covered.
func (s eventScan) each(seqs stretch, visit func(*event.Event) error) (reached stretch, err error) {
	reached = seqs
	room := searchBytes
	var visitErr error
	visitWhole := func(e *event.Event) {
		if visitErr != nil || reached != seqs {
			return
		}
		if room <= 0 {
			reached = s.before(e.Seq, seqs)
			return
		}
		if isLeftOut(e.Extra) {
			e.Extra, visitErr = s.source.wholePayload(e)
			room -= len(e.Extra)
		}
		if visitErr == nil {
			visitErr = visit(e)
		}
	}
	for left := seqs; left.first <= left.last && reached == seqs && err == nil; {
		var taken stretch
		taken, left, err = s.split(left)
		if err == nil {
			err = s.read(taken, visitWhole)
		}
		err = cmp.Or(err, visitErr)
	}
	return reached, err
}

// before returns the part of seqs that the scan passes before it comes to seq.
func (s eventScan) before(seq int64, seqs stretch) stretch {
	if s.back {
		return stretch{seq + 1, seqs.last}
	}
	return stretch{seqs.first, seq - 1}
}

// read visits the events in the scan's order, without their large payloads.
func (s eventScan) read(seqs stretch, visit func(*event.Event)) error {
	query := packAll
	if s.where != "" {
		query += " AND (" + s.where + ")"
	}
	var packed []byte
	err := s.source.db.query(query, func(r row) bool {
		packed = r.bytes(0)
		return false
	}, append([]any{seqs.first, seqs.last}, s.args...)...)
	if err != nil {
		return err
	}
	leaveOut := func(e *event.Event) ([]byte, error) { return e.Extra, nil }
	if !s.back {
		return s.source.unpack(packed, leaveOut, visit)
	}
	var events []event.Event
	err = s.source.unpack(packed, leaveOut, func(e *event.Event) { events = append(events, *e) })
	for _, e := range slices.Backward(events) {
		visit(&e)
	}
	return err
}

// split takes the next packedSeqs from seqs. It passes over seqs that no event has, since an import's may lie far apart.
func (s eventScan) split(seqs stretch) (taken, left stretch, err error) {
	if seqs.last-seqs.first < packedSeqs {
		return seqs, stretch{0, event.None}, nil
	}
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
