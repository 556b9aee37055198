package kernel

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io/fs"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

// CodeNotFound is that of knowledge which is not there.
const CodeNotFound = "KNOWLEDGE_NOT_FOUND"

// IsDry reports whether the load is a rerun that must change nothing outside its session.
func (l *Load) IsDry() bool { return l.Rerun != nil && !l.Rerun.IsLive() }

// Place is where the span's code runs.
func (s *Span) Place() rerun.Place {
	return rerun.Place{Wake: s.stamp.Wake, Tick: s.stamp.Tick, Phase: s.record.Phase, System: s.record.System}
}

func (s *Span) match(typ string, extra []byte) rerun.Match {
	l := s.Load()
	if l.Rerun == nil {
		return rerun.Match{IsReal: true}
	}
	return l.Rerun.Match(rerun.Act{Type: typ, Extra: extra, Place: s.Place()})
}

// matched follows match, once the act is in the log.
func (s *Span) matched(match rerun.Match) {
	if s.Load().Rerun != nil {
		s.Report(match.Difference)
		s.Load().Rerun.Done(match)
	}
}

// Report logs a difference, which may be nil, in the span. A rerun that stops there aborts the wake.
func (s *Span) Report(difference *rerun.Difference) {
	if difference == nil {
		return
	}
	s.Load().Rerun.Found(difference, s.Load().RecordDifference(s, difference))
}

// RecordDifference returns the seq of its notice. The span may be nil.
func (l *Load) RecordDifference(s *Span, difference *rerun.Difference) int64 {
	extra := l.Payload(payload.Notice{Code: payload.DifferenceNotice, Value: difference.Error()})
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	notice, _ := s.place(event.Label{Type: event.LogWarning}, extra)
	notice, _ = l.Log.Append(notice, journal.Lifecycle) // the command prints it in any case
	return notice.Seq
}

// CallID makes the id for the entry of a call that has none. It has nine characters, since some
// servers take no other length.
func (s *Span) CallID(typ string, call any) string {
	l := s.Load()
	var recorded string
	if l.Rerun != nil {
		recorded = l.Rerun.CallID(rerun.Act{Type: typ, Extra: l.payloadUpTo(maxEffect, call), Place: s.Place()})
	}
	return cmp.Or(recorded, rand.Text()[:9])
}

// commitOwn writes an entry of the brain's. origin may be nil.
func (s *Span) commitOwn(typ string, extra []byte, origin *payload.Origin) error {
	l := s.Load()
	match := s.match(typ, extra)
	defer s.matched(match)
	isCall := typ == event.Action || typ == event.ActionTool
	switch {
	case match.Recorded() != nil:
		origin = l.Rerun.OriginOf(match.Recorded())
	case !match.IsReal && match.Difference == nil && !isCall:
		return nil // the brain has run past an abort
	}
	_, err := l.commitAs(s.Signal(), s, typ, l.withOrigin(extra, origin), match)
	return err
}

// ExpectsRead reports whether the load is a rerun whose record has that read still to come.
func (l *Load) ExpectsRead(request Reading) bool {
	return l.Rerun != nil && l.Rerun.Expects(rerun.Act{Type: event.Read, Extra: l.Payload(request)})
}

// readAgain answers a read from the record.
func readAgain[T any](s *Span, match rerun.Match) (result T, err error) {
	if match.Recorded() == nil {
		return result, cmp.Or(s.episode.cause(), rerun.ErrStopped)
	}
	var record readRecord
	if err := json.Unmarshal(match.Recorded().Extra, &record); err != nil {
		return result, err
	}
	s.recordRead(record)
	switch {
	case record.Error != nil && record.Error.Code == CodeNotFound:
		record.Error.Cause = fs.ErrNotExist
		return result, record.Error
	case record.Error != nil:
		return result, record.Error
	case string(record.Result) == "null":
		return result, nil
	default:
		err := json.Unmarshal(record.Result, &result)
		return result, err
	}
}

// cross tells a rerun that a span starts or ends. It may wait for an abort.
func (s *Span) cross(kind event.Kind, isEnd bool) {
	pass := s.Load().Rerun
	if pass != nil {
		pass.Cross(kind, isEnd)
	}
}
