package kernel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Playback takes the place of an effect's work in a rerun. It writes what the record has
// inside the effect, and its end. One goroutine at a time may use it.
type Playback struct {
	effect *Effect
	pass   *rerun.Pass
	// recorded is nil for a request that the record lacks, which is only interrupted.
	recorded *rerun.Effect
	// played counts the inner events that are written, and spans has those that they started, by recorded seq.
	played int
	spans  map[int64]*Span
	// began is how long the first piece has taken this time.
	began time.Duration
	// untold is the end's match, if that is done only by [Effect.NoteResult].
	untold rerun.Match
}

// Playback returns nil unless the effect must not be done for real.
func (e *Effect) Playback() *Playback { return e.playback }

func (e *Effect) preparePlayback(match rerun.Match) {
	e.playback = &Playback{effect: e, pass: e.Load().Rerun, recorded: match.Effect()}
	if match.Effect() != nil {
		e.playback.spans = map[int64]*Span{match.Effect().Start.Seq: e.Span}
		e.playback.pass.Began(match.Effect(), e.record.Seq)
	}
}

// End is the recorded one. It is zero if there is none.
func (p *Playback) End() event.Event {
	if p.recorded == nil {
		return event.Event{}
	}
	return p.recorded.End
}

// WasCancelled reports whether, in the record, the brain gave the effect up.
func (p *Playback) WasCancelled() bool { return p.recorded != nil && p.recorded.WasCancelled() }

// Begin waits for the turn of the first piece of the result, and reports whether to give that.
// The notices that came later than beginsAfter are left for [Playback.Finish].
func (p *Playback) Begin(beginsAfter time.Duration) bool {
	if p.recorded == nil {
		return false
	}
	p.play(func(e event.Event) bool {
		return !payload.IsNotice(e.Type, e.Extra) || e.Ns-p.recorded.Start.Ns <= int64(beginsAfter)
	})
	p.pass.AwaitBeginning(p.effect.ctx, p.recorded)
	p.began = p.effect.Worked()
	return !p.pass.HasStopped()
}

// Finish waits for the turn of the effect's end, and writes that. It returns the error that goes outward.
func (p *Playback) Finish() error {
	e := p.effect
	if p.recorded != nil {
		p.play(func(event.Event) bool { return true })
	}
	match := p.pass.AwaitEnd(e.ctx, p.recorded)
	e.Report(match.Difference)
	if e.isTaped() {
		p.untold = match
	} else {
		defer p.pass.Done(match)
	}
	cause := cmp.Or(context.Cause(e.ctx), e.episode.cause(), rerun.ErrStopped)
	if p.recorded == nil || p.pass.HasStopped() {
		p.recorded = nil
		e.EndAs(event.Interrupted, nil, nil)
		return cause
	}
	end := p.recorded.End
	outcome := p.recorded.Outcome()
	e.endAsRecorded(outcome, p.retimed(end.Extra))
	failure := end.Failure()
	e.afterEnd(outcome, failure)
	switch {
	case outcome == event.Complete:
		return nil
	case outcome == event.Interrupted:
		return cause
	case p.WasCancelled():
		failure.Cause = cause
	}
	return failure
}

// retimed gives an end the time of its first piece in this session, which may be rerun in its turn.
func (p *Playback) retimed(extra []byte) []byte {
	recorded := payload.BeginningOf(extra)
	if recorded.Index == 0 {
		return extra
	}
	ms := strconv.AppendFloat(nil, float64(max(p.began, 1))/1e6, 'f', -1, 64)
	return slices.Concat(extra[:recorded.Index], ms, extra[recorded.Index+len(recorded.Raw):])
}

// FinishCall is Finish for a tool or a capsule, whose faults are results.
func (p *Playback) FinishCall() payload.Result {
	_ = p.Finish()
	if p.recorded != nil {
		result, found := p.recorded.Result()
		if found {
			return result
		}
	}
	return payload.Result{Error: &payload.Fault{Kind: payload.Interrupt, Message: "the call was interrupted before it acted"}}
}

// play writes the inner events, for as long as they are wanted.
func (p *Playback) play(isWanted func(event.Event) bool) {
	for ; p.played < len(p.recorded.Inner) && isWanted(p.recorded.Inner[p.played]); p.played++ {
		inner := p.recorded.Inner[p.played]
		var match rerun.Match
		if inner.IsEntry() {
			match = p.pass.AwaitEntry(p.effect.ctx, p.recorded, inner)
		}
		if p.pass.HasStopped() {
			return
		}
		p.write(inner, match)
		p.pass.Done(match)
	}
}

// write leaves errors aside: only an unload or a full log refuses an event, and the brain then hears of that elsewhere.
func (p *Playback) write(inner event.Event, match rerun.Match) {
	l := p.effect.Load()
	in := cmp.Or(p.spans[inner.Ref], p.effect.Span)
	kind, outcome := inner.Span()
	var read readRecord
	switch {
	case outcome != event.Running:
		in.endAsRecorded(outcome, inner.Extra)
	case kind != event.NoSpan:
		p.spans[inner.Seq] = in.startAsRecorded(kind, inner)
	case inner.IsEntry():
		_, _ = l.commitAs(in.Signal(), in, inner.Type, inner.Extra, match)
	case inner.Type == event.Read && json.Unmarshal(inner.Extra, &read) == nil:
		in.recordRead(read)
	case inner.Type != payload.HoldType:
		_, _ = l.append(in, inner.Label, inner.Extra, journal.Notable)
	}
}

func (s *Span) startAsRecorded(kind event.Kind, start event.Event) *Span {
	inner := s.adopt(&Span{scope: s.scope})
	l := s.Load()
	l.lockInTurn()
	defer l.Mutex.Unlock()
	inner.setLabel(kind, cmp.Or(start.System, start.Phase))
	inner.ended = l.closed
	if !l.closed {
		l.open(inner, start.Extra)
	}
	return inner
}

// endAsRecorded leaves out the wait for a person, which has not happened this time.
func (s *Span) endAsRecorded(outcome event.Outcome, extra []byte) {
	if bytes.HasPrefix(extra, []byte(payload.WaitedField)) {
		_, rest, _ := bytes.Cut(extra, []byte(","))
		extra = nil
		if len(rest) > 0 {
			extra = append([]byte("{"), rest...)
		}
	}
	l := s.Load()
	l.lockInTurn()
	defer l.Mutex.Unlock()
	l.end(s, outcome, extra)
}
