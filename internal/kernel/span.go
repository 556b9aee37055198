package kernel

import (
	"context"
	"errors"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

const maxDepth = 256

// A Span is an open or ended span. Brain code never gets one: see [Span.Context].
//
// It has 48 bytes. Each more brings the next garbage collection nearer, and that is much of its cost.
type Span struct {
	*scope
	parent *Span
	record journal.Span
	depth  uint8

	// The rest is guarded by the load's mutex.
	kept  bool // its start is in the log
	ended bool
	noted bool  // the load has notes on it
	slot  int32 // its place in a spanList, while it is open
}

// A scope is what a span nearly always shares with its parent. It does not change once it is in use.
type scope struct {
	// outer is the nearest context around the span that is not itself a span's.
	outer   context.Context
	load    *Load
	episode *episode
	stamp   journal.Stamp
}

// inScope makes a span with a scope of its own, in one allocation.
func inScope(own scope) *Span {
	both := &struct {
		span  Span
		scope scope
	}{scope: own}
	both.span.scope = &both.scope
	return &both.span
}

// Load returns the load that the span belongs to.
func (s *Span) Load() *Load { return s.load }

// Signal returns the context that is done once the span's wake is aborted.
func (s *Span) Signal() context.Context { return s.episode.signal }

// Aborted reports whether the span's wake has been aborted. If so, the brain can see that too:
// between the logging of an abort and its signal, this waits for the signal.
func (s *Span) Aborted() bool {
	if s.episode.abortedBy.Load() != nil {
		<-s.episode.signal.Done()
	}
	return s.episode.signal.Err() != nil
}

// IsLoading reports whether the span is part of a load that is still under way.
func (s *Span) IsLoading() bool {
	root := s
	for root.parent != nil {
		root = root.parent
	}
	s.Load().Mutex.Lock()
	defer s.Load().Mutex.Unlock()
	return root.record.Kind == event.Load && !root.ended
}

// isTooLate reports whether the root around the span has ended, so that nothing more starts in it.
func (s *Span) isTooLate() bool {
	s.Load().Mutex.Lock()
	defer s.Load().Mutex.Unlock()
	return s.episode.ended
}

// IsInTool reports whether the span is a tool's, or lies in one. What a tool runs is its
// own affair, and no part of the conversation.
func (s *Span) IsInTool() bool {
	for s != nil && s.record.Kind != event.Tool {
		s = s.parent
	}
	return s != nil
}

// Start opens a phase or a system under the span that ctx runs in.
func Start(ctx context.Context, kind event.Kind, name string) (*Span, error) {
	s, err := child(ctx, kind)
	if err != nil {
		return nil, err
	}
	return s.start(kind, name, nil)
}

// StartTick opens tick n of the wake, unless the wake has been aborted.
func (s *Span) StartTick(n int, data any) (*Span, error) {
	own := *s.scope
	own.stamp.Tick = n
	return s.adopt(inScope(own)).start(event.Tick, "", s.Load().Payload(data))
}

// child makes a span under the one that ctx runs in. It has no label yet.
func child(ctx context.Context, kind event.Kind) (*Span, error) {
	c := contextIn(ctx)
	if c == nil {
		return nil, errNoContext(kind.String())
	}
	parent := (*Span)(c)
	if parent.depth == maxDepth-1 {
		return nil, Errorf("COGNET_MAX_DEPTH", "spans nest at most %d deep; is a %s calling itself?", maxDepth, kind)
	}
	if ctx == context.Context(c) {
		return parent.adopt(&Span{scope: parent.scope}), nil
	}
	own := *parent.scope
	own.outer = ctx
	return parent.adopt(inScope(own)), nil
}

func (s *Span) adopt(child *Span) *Span {
	child.parent = s
	child.depth = s.depth + 1
	return child
}

func (s *Span) start(kind event.Kind, name string, extra []byte) (*Span, error) {
	l := s.Load()
	l.lockInTurn()
	if s.episode.ended || l.closed || s.stamp.Wake == 0 && (kind == event.Phase || kind == event.System) {
		l.Mutex.Unlock()
		return nil, errNoWake(kind)
	}
	if kind == event.Tick && s.episode.cause() != nil {
		l.Mutex.Unlock()
		return nil, s.episode.cause()
	}
	s.setLabel(kind, name)
	l.open(s, extra)
	l.Mutex.Unlock()
	return s, nil
}

func errNoWake(kind event.Kind) error {
	return Errorf(CodeBeforeLoad, "%s needs a live wake: call it from the loop, or from a wake or tick hook", kind)
}

// open writes the span's start, or postpones it. l.Mutex is held.
func (l *Load) open(s *Span, extra []byte) {
	var ticket journal.Ticket
	class := s.class()
	if class == journal.Telemetry && !s.parent.kept {
		s.record.Ns = l.Log.Now()
	} else {
		ticket = l.Log.Start(&s.record, s.stamp, s.parent.nearestKept(), extra, class)
	}
	if !l.keep(s, ticket) {
		l.postpone(s, extra)
	}
}

// keep reports whether the log has taken the span's start, and if so counts the span as open there.
func (l *Load) keep(s *Span, ticket journal.Ticket) bool {
	s.kept = ticket != 0
	if s.kept {
		l.recorded.add(s, ticket)
	}
	return s.kept
}

func (s *Span) class() journal.Class {
	switch s.record.Kind {
	case event.Tick, event.Phase, event.System:
		return journal.Telemetry
	case event.Engine, event.Capsule, event.Tool, event.Approval, event.Fetch:
		return journal.Entry
	default:
		return journal.Lifecycle
	}
}

func (s *Span) nearestKept() int64 {
	for ; s != nil; s = s.parent {
		if s.kept {
			return s.record.Seq
		}
	}
	return event.None
}

// Settle ends the span when its callback is over. It must be deferred directly,
// with the callback's error in *err, or [ErrExited] if that has not returned. It leaves there what goes outward.
func (s *Span) Settle(err *error) {
	l := s.Load()
	if *err == nil && l.Rerun == nil { // as nearly all spans end
		l.lockInTurn()
		l.end(s, event.Complete, nil)
		l.Mutex.Unlock()
		return
	}
	if value := recover(); value != nil {
		*err = Panicked(value)
	}
	var outcome event.Outcome
	outcome, *err = s.End(*err, nil)
	if outcome == event.Failed {
		s.AfterFailure(*err)
	}
}

// End ends the span as its callback's error says, with fields in the payload. It
// returns the outcome and the error that goes outward. The wake's signal tells a
// failure from an interruption, and never the error's shape.
func (s *Span) End(err error, fields map[string]any) (event.Outcome, error) {
	if s.parent != nil {
		s.cross(s.record.Kind, true)
	}
	outcome, failure, err := s.judge(err)
	s.EndAs(outcome, failure, fields)
	return outcome, err
}

func (s *Span) judge(err error) (outcome event.Outcome, recorded *event.Error, outward error) {
	switch {
	case err == nil:
		return event.Complete, nil, nil
	case s.Aborted():
		return event.Interrupted, PanicIn(err), err
	default:
		recorded, outward = wrap(err)
		return event.Failed, recorded, outward
	}
}

// EndAs ends the span with an outcome that is already decided. A span ends at
// most once; later calls do nothing.
func (s *Span) EndAs(outcome event.Outcome, failure *event.Error, fields map[string]any) {
	l := s.Load()
	if s.record.Kind == event.Wake && outcome == event.Interrupted {
		fields = s.reason()
	}
	var extra []byte
	if failure != nil || len(fields) > 0 {
		extra = l.ending(limitFor(s.record.Kind), failure, fields)
	}
	l.lockInTurn()
	l.end(s, outcome, extra)
	l.Mutex.Unlock()
}

// reason is the payload of an interrupted wake.
func (s *Span) reason() map[string]any {
	reason, _ := errors.AsType[Abort](s.episode.cause())
	return map[string]any{"reason": reason}
}

// end writes the span's end and unlinks it. l.Mutex is held.
func (l *Load) end(s *Span, outcome event.Outcome, extra []byte) {
	if s.ended {
		return
	}
	if l.tape.isUsed && s.takesTape() {
		extra = l.withTape(extra)
	}
	if l.Rerun != nil && s.takesTape() {
		l.Rerun.PassDates(rerun.EndOf(s.record.Kind, s.stamp.Wake, s.stamp.Tick))
	}
	if s.noted {
		extra = l.closeNotes(s, extra)
	}
	if outcome != event.Complete {
		l.keepLate(s, journal.Notable)
	}
	if s.kept {
		ticket := l.recorded.remove(s)
		l.Log.End(&s.record, s.stamp, ticket, outcome, extra, max(s.class(), journal.Notable))
	} else {
		l.unpostpone(s)
		l.Log.Shed(2)
	}
	s.ended = true
	if s.parent == nil {
		s.episode.ended = true
	}
}

// Name returns name as it is recorded: never empty, and cut to the limit.
func Name(name string) string {
	if name == "" {
		return "(unnamed)"
	}
	return journal.Cut(name, journal.MaxName)
}
