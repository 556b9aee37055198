package sessionlog

import (
	"cmp"
	"errors"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A pricedSession has no name of its own, so that a caller can spell its type.
type pricedSession = struct {
	Info
	usage.Totals
}

// ListPriced is [List] with usage. It too builds no index, and changes no file but to recover it.
func (f folders) ListPriced(dir string, prices usage.Prices) (sessions []pricedSession, unreadable []error, err error) {
	return list(dir, func(path string) (pricedSession, error) { return f.StatPriced(path, prices) })
}

// StatPriced is [Stat] with usage.
func (folders) StatPriced(path string, prices usage.Prices) (pricedSession, error) {
	var session pricedSession
	var err error
	session.Info, err = statWith(path, func(db *conn) {
		used, failures, err := readTotals(db, len(prices) > 0)
		session.Failures = failures
		if err != nil {
			session.Usage, session.UsageErr = nil, explain(path, err)
			return
		}
		session.Usage, session.UsageErr = new(prices.Apply(used)), nil
	})
	return session, err
}

// readTotals goes by the index as far as that is current and whole, and else by the events.
// Unless needsModels is set it may leave out the names of models, which saves reading the prompts.
func readTotals(db *conn, needsModels bool) (used usage.ByModel, failures int64, err error) {
	err = db.atOneMoment(func() error {
		stored, err := readState(db)
		if err != nil {
			return err
		}
		calls := callSource{source: &source{db: db, startedMs: stored.startedMs}, needsModels: needsModels}
		if stored.blocks > 0 {
			used, failures, err = calls.fromIndex()
			if !errors.Is(err, index.ErrDamaged) {
				return err
			}
		}
		used, err = calls.fromEvents(stored)
		if err == nil {
			failures, err = countFailures(calls.source, stored)
		}
		return err
	})
	return used, failures, err
}

// A callSource is a session with no events but those that its usage, or its count of failures, depends on. It is a flame.Source.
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

func (s callSource) fromIndex() (used usage.ByModel, failures int64, err error) {
	if err := checkStamp(s.db); err != nil {
		return nil, 0, err
	}
	// The events past the index are few, and the labels may be millions.
	s.filter = "((SELECT type FROM labels WHERE id = label) IN (" + usageTypes + ")" +
		" OR seq IN (" + failedSpans + "(SELECT " + isFailedType + " FROM labels WHERE id = label)))"
	trace, err := flame.NewTrace(s)
	if err != nil {
		return nil, 0, err
	}
	used = inside.Of(trace).Usage(flame.AllWakes)
	failures = trace.Counts().Failures
	return used, failures, trace.Err()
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
	return upkeep.SalvageUsage(s)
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
	const payloadsOfEnds = "CASE WHEN duration NOT NULL THEN extra END" // of all but those that took no time
	var payloadErr error
	err := s.eachWith(payloadsOfEnds, "log WHERE seq BETWEEN ?1 AND ?2 AND "+s.filter, func(e *event.Event) bool {
		kind, outcome := e.Span()
		needsPayload := outcome == event.Failed || kind == event.Engine && (outcome != event.Running || s.needsModels)
		if needsPayload && e.Extra == nil {
			e.Extra, payloadErr = s.wholePayload(e)
		}
		visit(e)
		return payloadErr == nil
	}, from, to)
	return cmp.Or(err, payloadErr)
}
