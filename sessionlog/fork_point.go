package sessionlog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A forkPoint is the place in a session just before a wake's messages.
type forkPoint struct {
	Session Info
	// Messages are those that the wake took as it began. A continuous brain's may have none.
	Messages []string
	// Load is the one that the wake ran in, and LatestLoad the session's last.
	Load, LatestLoad payload.Load
	// UsesStore means that the session has, at any time, read its store or used its knowledge.
	UsesStore bool
	// LastSeq is that of the last event that a fork inherits.
	LastSeq int64

	reader *Reader
	wake   int
	// withheld are the seqs of those of the messages that lie among the inherited events, in order.
	withheld []int64
}

// ForkPoint finds where to fork the session so as to try a wake again. It builds no index, so an
// old file stays as it is.
func (r insideReader) ForkPoint(wake int) (*forkPoint, error) {
	info, err := r.Info()
	if err != nil {
		return nil, err
	}
	p := &forkPoint{Session: info, reader: r.Reader, wake: wake}
	if err := p.find(); err != nil {
		return nil, fmt.Errorf("cannot fork %s: %w", info.ID, err)
	}
	return p, nil
}

func (p *forkPoint) find() error {
	if p.Session.Status == Imported {
		return errors.New("it was imported, and has no brain here")
	}
	if inside.Of(p.Session).IsForeign {
		return errRemote
	}
	r := p.reader
	start, err := locked(r, func() (int64, error) { return r.source.wakeStart(p.wake) })
	if err != nil {
		return err
	}
	if start == event.None {
		stored, err := locked(r, func() (state, error) { return readState(r.source.db) })
		return cmp.Or(err, noSuchWake(p.wake, int(stored.lastWake)))
	}
	messages, err := p.messagesBefore(start)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := p.checkNotThinned(&r.source, start-1); err != nil {
		return err
	}
	return explain(r.path, p.describe(&r.source, start, messages))
}

func noSuchWake(wake, last int) error {
	switch {
	case wake >= 1 && wake <= last:
		return fmt.Errorf("the start of wake %d has been lost from its log", wake)
	case last == 0:
		return fmt.Errorf("it has no wake %d, nor any other", wake)
	case last == 1:
		return fmt.Errorf("it has no wake %d, only wake 1", wake)
	default:
		return fmt.Errorf("it has no wake %d, only wakes 1 to %d", wake, last)
	}
}

// checkNotThinned fails if the gate has removed any event up to a seq from held, which is the
// session or a copy of it. The totals of a thinned block cannot be split at the fork.
func (p *forkPoint) checkNotThinned(held *source, last int64) error {
	stored, err := readState(p.reader.source.db)
	if err != nil || stored.gatedSeq == event.None {
		return err
	}
	events, err := held.countEvents(0, last)
	if err == nil && events <= last {
		return fmt.Errorf("--keep has removed ticks from before wake %d: fork an earlier wake, or a session that ran without it", p.wake)
	}
	return err
}

// messagesBefore returns, in order, those that the wake took which starts at a seq.
func (p *forkPoint) messagesBefore(start int64) ([]event.Event, error) {
	r := p.reader
	heard, err := locked(r, func() (int64, error) { return r.source.lastHearing(start) })
	if err != nil {
		return nil, err
	}
	unheard, err := inside.Of(r).Stimuli(heard, start, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	slices.Reverse(unheard)
	return locked(r, func() ([]event.Event, error) { return r.source.withoutLost(unheard, start) })
}

func (p *forkPoint) describe(s *source, start int64, messages []event.Event) (err error) {
	p.LastSeq = start - 1
	if len(messages) > 0 {
		p.LastSeq, err = s.lastOfAnySpan(messages[0].Seq-1, start)
		if err != nil {
			return err
		}
	}
	for _, message := range messages {
		p.Messages = append(p.Messages, message.Text())
		if message.Seq <= p.LastSeq {
			p.withheld = append(p.withheld, message.Seq)
		}
	}
	p.Load, err = s.loadBefore(start)
	if err != nil {
		return err
	}
	p.LatestLoad, err = s.loadBefore(math.MaxInt64)
	if err != nil {
		return err
	}
	p.UsesStore, err = s.usesStore()
	return err
}

const (
	// hasType is a condition on a row of log. The labels may be millions, so each is looked up.
	hasType       = "(SELECT type FROM labels WHERE id = label) = "
	highlightRows = "highlights CROSS JOIN log USING (seq)"
	// latestHighlight picks the last of a type before a seq.
	latestHighlight = highlightRows + " WHERE " + hasType + "? AND seq < ? ORDER BY seq DESC LIMIT 1"
)

// wakeStart gives event.None if there is no such wake.
func (s *source) wakeStart(wake int) (int64, error) {
	const query = "SELECT seq FROM " + highlightRows + " WHERE wake = ? AND " + hasType + "? LIMIT 1"
	return s.db.number(event.None, query, int64(wake), event.Wake.Type(event.Running))
}

func (s *source) loadBefore(seq int64) (load payload.Load, err error) {
	err = s.eachWith("extra", latestHighlight, func(e *event.Event) bool {
		load = payload.LoadOf(*e)
		return false
	}, event.Load.Type(event.Running), seq)
	return load, err
}

// lastHearing returns where, before a seq, the brain last took its messages: at the start of
// a wake, or of a tick if it is continuous. It is event.None if it never has.
func (s *source) lastHearing(before int64) (int64, error) {
	wake, err := s.db.number(event.None, "SELECT seq FROM "+latestHighlight, event.Wake.Type(event.Running), before)
	if err != nil {
		return event.None, err
	}
	load, err := s.loadBefore(wake)
	if err != nil || load.Mode != payload.Continuous {
		return wake, err
	}
	const lastTick = "SELECT seq FROM log WHERE seq > ? AND seq < ? AND " + hasType + "? ORDER BY seq DESC LIMIT 1"
	return s.db.number(wake, lastTick, wake, before, event.Tick.Type(event.Running))
}

// withoutLost drops the messages that were still waiting when a writer ended, before the one
// that wrote a seq. A hot reload passes them on, and a resume does not.
func (s *source) withoutLost(messages []event.Event, seq int64) ([]event.Event, error) {
	writer, err := s.writerOf(seq)
	if err != nil {
		return nil, err
	}
	for i, message := range messages {
		itsWriter, err := s.writerOf(message.Seq)
		if err != nil || itsWriter == writer {
			return messages[i:], err
		}
	}
	return nil, nil
}

// writerOf gives the same number for events that one [Writer] recorded. No event tells a resume
// from a reload, but each writer defines its labels anew, so the id of that of its loads does.
func (s *source) writerOf(seq int64) (int64, error) {
	return s.db.number(0, "SELECT label FROM "+latestHighlight, event.Load.Type(event.Running), seq)
}

// lastOfAnySpan returns the last event between two seqs that belongs to a wake, a load or an
// unload, or after if there is none. A fork that ended sooner would leave that span unfinished.
func (s *source) lastOfAnySpan(after, before int64) (int64, error) {
	last := after
	inSpan := selection{where: "seq > ?1 AND seq < ?2 AND (wake NOT NULL OR back NOT NULL)", after: "DESC LIMIT 1"}
	err := s.each(inSpan, func(e *event.Event) bool {
		last = e.Seq
		return false
	}, after, before)
	return last, err
}

// usesStore reads no events unless the labels leave it in doubt, since a read may be of MCP servers' tools.
func (s *source) usesStore() (bool, error) {
	found, err := s.db.number(0, `SELECT CASE
		WHEN EXISTS (SELECT 1 FROM labels WHERE type GLOB 'cognet:knowledge:*') THEN 1
		WHEN NOT EXISTS (SELECT 1 FROM labels WHERE type = ?1) THEN 0
		ELSE EXISTS (
			SELECT 1 FROM log WHERE label IN (SELECT id FROM labels WHERE type = ?1)
			AND json_valid(extra) AND json_extract(extra, '$.from') IN ('store', 'knowledge', 'catalogue')
		) END`, event.Read)
	return found == 1, err
}
