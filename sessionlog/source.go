package sessionlog

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

// A source reads events and rollups through one connection. It is a flame.Source.
type source struct {
	db        *conn
	startedMs int64
	// blockEvents is set only for a roller.
	blockEvents int64
	labels      map[int64]*event.Label
	// isCompact is set once the file is known to have what compact.sql makes.
	isCompact bool
}

//go:embed compact.sql
var compactSchema string

// learnLayout brings isCompact up to date. A file of format 1 may be upgraded while it is open.
func (s *source) learnLayout() error {
	if s.isCompact {
		return nil
	}
	tables, err := s.db.countTables("parts")
	s.isCompact = tables > 0
	return err
}

var errNoLabel = errors.New("an event has a label that was never defined")

func (s *source) remember(id int64, label *event.Label) {
	if s.labels == nil || len(s.labels) >= maxLabels {
		s.labels = map[int64]*event.Label{}
	}
	s.labels[id] = label
}

func (s *source) label(id int64) (*event.Label, error) {
	if label, ok := s.labels[id]; ok {
		return label, nil
	}
	var label *event.Label
	err := s.db.query("SELECT type, phase, system, entity, component, run_id FROM labels WHERE id = ?", func(r row) bool {
		label = labelOf(r)
		return false
	}, id)
	if err != nil {
		return nil, err
	}
	if label == nil {
		return nil, fmt.Errorf("%w: %d", errNoLabel, id)
	}
	s.remember(id, label)
	return label, nil
}

// lastLabel is the greatest id that a spool has given a label, or 0.
func (s *source) lastLabel() (int64, error) {
	id, err := s.db.number(0, "SELECT max(id) FROM labels")
	return max(id, 0), err
}

func labelOf(r row) *event.Label {
	label := new(event.Label)
	for i, field := range labelFields(label) {
		*field = r.text(i)
	}
	return label
}

// rowColumns are those of a row of log, and of chunk_rows, up to extra.
const rowColumns = "seq, ns, label, back, wake, tick, duration, skew"

// A selection picks events, whether they are rows of log or chunks.
type selection struct {
	// where is a condition on a row. It stands twice in the query, so its parameters need numbers.
	where          string
	onlyHighlights bool
	// after follows "ORDER BY seq".
	after string
}

// rest is what follows the first FROM of a query for a selection.
func (s *source) rest(of selection) (string, error) {
	rest := "log"
	if of.onlyHighlights {
		rest = "highlights CROSS JOIN log USING (seq)"
	}
	rest += " WHERE " + of.where
	err := s.learnLayout()
	if s.isCompact {
		rest += " UNION ALL SELECT " + rowColumns + ", extra FROM chunk_rows WHERE " + of.where
	}
	return rest + " ORDER BY seq " + of.after, err
}

// each calls visit for the selected events, until it returns false.
func (s *source) each(of selection, visit func(*event.Event) bool, args ...any) error {
	rest, err := s.rest(of)
	if err != nil {
		return err
	}
	var restoreErr error
	err = s.eachWith("extra", rest, func(e *event.Event) bool {
		restoreErr = s.restoreCall(e)
		return restoreErr == nil && visit(e)
	}, args...)
	return cmp.Or(err, restoreErr)
}

// eachWith calls visit for the rows in "FROM " + rest, with the payloads that the expression
// extra gives. Those of model calls lack their messages and their text.
func (s *source) eachWith(extra, rest string, visit func(*event.Event) bool, args ...any) error {
	var labelErr error
	var e event.Event
	err := s.db.query("SELECT "+rowColumns+", "+extra+" FROM "+rest, func(r row) bool {
		rec := record{r.int(0), r.int(1), r.int(2), r.int(3), r.int(4), r.int(5), r.int(6), r.int(7), r.bytes(8)}
		var label *event.Label
		if label, labelErr = s.label(rec.label); labelErr != nil {
			return false
		}
		e = rec.event(label, s.startedMs)
		return visit(&e)
	}, args...)
	return errors.Join(err, labelErr)
}

func (s *source) Events(from, to int64) (events []event.Event, err error) {
	err = s.eachBetween(from, to, s.wholePayload, func(e *event.Event) { events = append(events, *e) })
	if err != nil {
		return nil, err
	}
	return events, s.restoreCalls(events)
}

func (s *source) BlockEvents() int64 { return s.blockEvents }

func (s *source) Extent() (flame.Extent, error) {
	stored, err := readState(s.db)
	return flame.Extent{Blocks: stored.blocks, LastSeq: stored.lastSeq, Gated: stored.gatedSeq}, err
}

func (s *source) Rollups(from, to int64) ([]flame.Rollup, error) {
	return readRollups(s.db, from, to)
}

func (s *source) Nearest(seq int64, back bool) (int64, error) {
	if back {
		return s.aggregate(event.None, "max", "max(seq)", "seq <= ?1", seq)
	}
	return s.aggregate(event.None, "min", "min(seq)", "seq >= ?1", seq)
}

// countEvents counts those that the file holds from one seq to another, both included.
func (s *source) countEvents(from, to int64) (int64, error) {
	return s.aggregate(0, "sum", "count(*)", "seq BETWEEN ?1 AND ?2", from, to)
}

// aggregate works out a number for log and for chunks apart, which their keys make quick, and combines the two.
func (s *source) aggregate(absent int64, combine, number, where string, args ...any) (int64, error) {
	if err := s.learnLayout(); err != nil {
		return absent, err
	}
	query := "SELECT " + number + " AS n FROM log WHERE " + where
	if s.isCompact {
		query = "SELECT " + combine + "(n) FROM (" + query + " UNION ALL SELECT " + number + " FROM chunks WHERE " + where + ")"
	}
	return s.db.number(absent, query, args...)
}
