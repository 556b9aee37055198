package sessionlog

import (
	"cmp"
	"errors"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Priced is a session with what its model calls have used. It is not for callers outside brainflame.
type Priced struct {
	Info
	// Usage is nil if the session's events cannot be read, and UsageErr then says why.
	Usage    *usage.Usage
	UsageErr error
}

// ListPriced is [List] with usage. It too builds no index, and changes no file but to recover it.
// It is not for callers outside brainflame.
func ListPriced(dir string, prices usage.Prices) (sessions []Priced, unreadable []error, err error) {
	return list(dir, func(path string) (Priced, error) { return StatPriced(path, prices) })
}

// StatPriced is [Stat] with usage. It is not for callers outside brainflame.
func StatPriced(path string, prices usage.Prices) (Priced, error) {
	var session Priced
	var err error
	session.Info, err = statWith(path, func(db *conn) {
		used, err := readUsage(db, len(prices) > 0)
		if err != nil {
			session.Usage, session.UsageErr = nil, explain(path, err)
			return
		}
		session.Usage, session.UsageErr = new(prices.Apply(used)), nil
	})
	return session, err
}

// readUsage goes by the index as far as that is current and whole, and else by the events.
// Unless needsModels is set it may leave out the names of models, which saves reading the prompts.
func readUsage(db *conn, needsModels bool) (used usage.ByModel, err error) {
	err = db.atOneMoment(func() error {
		stored, err := readState(db)
		if err != nil {
			return err
		}
		calls := callSource{source: &source{db: db, startedMs: stored.startedMs}, needsModels: needsModels}
		if stored.blocks > 0 {
			used, err = calls.fromIndex()
			if !errors.Is(err, index.ErrDamaged) {
				return err
			}
		}
		used, err = calls.fromEvents(stored)
		return err
	})
	return used, err
}

// A callSource is a session with no events but those that its usage depends on. It is a flame.Source.
type callSource struct {
	*source
	needsModels bool
	// filter is the condition that picks those events from the log.
	filter string
	// old, if set, gives the rollups.
	old *oldIndex
}

const (
	callTypes = "'kernel:engine:start', 'kernel:engine:complete', 'kernel:engine:failed', 'kernel:engine:interrupted'"
	// A load ends the calls that are open.
	usageTypes = callTypes + ", 'cognet:load:start'"
)

func (s callSource) fromIndex() (usage.ByModel, error) {
	if err := checkStamp(s.db); err != nil {
		return nil, err
	}
	// The events past the index are few, and the labels may be millions.
	s.filter = "(SELECT type FROM labels WHERE id = label) IN (" + usageTypes + ")"
	trace, err := flame.NewTrace(s)
	if err != nil {
		return nil, err
	}
	used := trace.Usage(flame.AllWakes)
	return used, trace.Err()
}

func (s callSource) fromEvents(stored state) (usage.ByModel, error) {
	hasCalls, err := s.db.number(0, "SELECT 1 FROM labels WHERE type IN ("+callTypes+") LIMIT 1")
	// The gate removes labels with their events.
	if err != nil || hasCalls == 0 && stored.gatedSeq == event.None {
		return nil, err
	}
	if hasCalls != 0 {
		s.filter = "label IN (SELECT id FROM labels WHERE type IN (" + usageTypes + "))"
	}
	stamp, err := readStamp(s.db)
	if err != nil {
		return nil, err
	}
	s.old = &oldIndex{source: s.source, format: stamp.format}
	return flame.SalvageUsage(s)
}

func (s callSource) Rollups(from, to int64) ([]flame.Rollup, error) {
	if s.old != nil {
		return s.old.Rollups(from, to)
	}
	return s.source.Rollups(from, to)
}

func (s callSource) KeepsUsage() (bool, error) { return s.old.KeepsUsage() }

func (s callSource) Events(from, to int64) (events []event.Event, err error) {
	err = s.EachEvent(from, to, func(e *event.Event) { events = append(events, *e) })
	return events, err
}

func (s callSource) EachEvent(from, to int64, visit func(*event.Event)) error {
	if s.filter == "" {
		return nil
	}
	var payloadErr error
	err := s.eachWith("NULL", "log WHERE seq BETWEEN ? AND ? AND "+s.filter, func(e *event.Event) bool {
		kind, outcome := e.Span()
		if kind == event.Engine && (outcome != event.Running || s.needsModels) {
			e.Extra, payloadErr = s.wholePayload(e)
		}
		visit(e)
		return payloadErr == nil
	}, from, to)
	return cmp.Or(err, payloadErr)
}
