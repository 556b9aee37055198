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
	tables, err := s.db.number(0, "SELECT count(*) FROM sqlite_schema WHERE name = 'parts'")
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

// each calls visit for the log's rows in "FROM " + rest, until it returns false.
func (s *source) each(rest string, visit func(*event.Event) bool, args ...any) error {
	var restoreErr error
	err := s.eachWith("extra", rest, func(e *event.Event) bool {
		restoreErr = s.restoreCall(e)
		return restoreErr == nil && visit(e)
	}, args...)
	return cmp.Or(err, restoreErr)
}

// eachWith is each, with the payloads that the expression extra gives. Those of model calls lack their messages.
func (s *source) eachWith(extra, rest string, visit func(*event.Event) bool, args ...any) error {
	var labelErr error
	var e event.Event
	err := s.db.query("SELECT seq, ns, label, back, wake, tick, duration, skew, "+extra+" FROM "+rest, func(r row) bool {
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

// events appends the rows of each to into.
func (s *source) events(rest string, into []event.Event, args ...any) ([]event.Event, error) {
	err := s.each(rest, func(e *event.Event) bool {
		into = append(into, *e)
		return true
	}, args...)
	return into, err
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
		return s.db.number(event.None, "SELECT max(seq) FROM log WHERE seq <= ?", seq)
	}
	return s.db.number(event.None, "SELECT min(seq) FROM log WHERE seq >= ?", seq)
}
