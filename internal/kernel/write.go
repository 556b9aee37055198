package kernel

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

// entryPatience is how long an entry waits for room in a spool that can grow no more, and
// that is being emptied as fast as the disk allows. For a log that is locked it does not wait.
const entryPatience = time.Second

// Emit records a brain's own telemetry, unless the type belongs to someone else.
func (s *Span) Emit(typ string, data any) error {
	rest, ours := strings.CutPrefix(typ, "cognet:")
	switch family, _, _ := strings.Cut(rest, ":"); family {
	case "", "tick", "phase", "system", "load", "unload", "stimulus", "output", "action", "knowledge":
		ours = false
	}
	if !ours {
		return Errorf(CodeForbidden, "a brain cannot emit %q: use a type of its own, such as cognet:log:info", journal.Cut(typ, journal.MaxName))
	}
	class := journal.Telemetry
	if typ == event.LogWarning || typ == event.LogError {
		class = journal.Notable
	}
	return s.Record(event.Label{Type: Name(typ)}, data, class)
}

// Notify logs a warning that the user sees in the conversation.
func (s *Span) Notify(code, text string) {
	_ = s.Record(event.Label{Type: event.LogWarning}, payload.Notice{Code: code, Value: text}, journal.Notable) // only an unload refuses it
}

// Record writes any telemetry inside the span. The label needs no stamp.
func (s *Span) Record(label event.Label, data any, class journal.Class) error {
	return s.Load().record(s, label, data, class)
}

// Record writes telemetry that belongs to no span.
func (l *Load) Record(typ string, data any, class journal.Class) error {
	return l.record(nil, event.Label{Type: typ}, data, class)
}

// LogLine records a line of text outside any span.
func (l *Load) LogLine(text string, isError bool) {
	typ, class := event.LogInfo, journal.Telemetry
	if isError {
		typ, class = event.LogError, journal.Notable
	}
	_ = l.Record(typ, map[string]string{"value": text}, class) // after the unload there is nowhere to put it
}

func (l *Load) record(s *Span, label event.Label, data any, class journal.Class) error {
	_, err := l.append(s, label, l.Payload(data), class)
	return err
}

// append writes telemetry, or sheds it.
func (l *Load) append(s *Span, label event.Label, extra []byte, class journal.Class) (kept bool, err error) {
	l.lockInTurn()
	defer l.Mutex.Unlock()
	if l.closed {
		return false, errUnloaded(label.Type)
	}
	e, inShed := s.place(label, extra)
	if label.Entity == "" && label.IsWorld() {
		// A brain with a world of its own emits these itself.
		if lifted := e; lifted.SetData(extra) == nil {
			journal.CutNames(&lifted.Label)
			e = lifted
		}
	}
	if !inShed || class != journal.Telemetry {
		if _, ok := l.Log.Append(e, class); ok {
			return true, nil
		}
	}
	l.Log.Shed(1)
	return false, nil
}

// place stamps an event with the innermost span around s that is still open, and
// reports whether that span was shed. The load's mutex is held.
func (s *Span) place(label event.Label, extra []byte) (e event.Event, inShed bool) {
	for s != nil && s.ended {
		s = s.parent
	}
	e = event.Event{Label: label, Ref: s.nearestKept(), Extra: extra}
	if s != nil {
		e.Phase, e.System, e.Wake, e.Tick = s.record.Phase, s.record.System, s.stamp.Wake, s.stamp.Tick
	}
	return e, s != nil && !s.kept
}

// Abort marks a wake as aborted and logs that, in one step, so that nothing which the abort
// causes is recorded before it. With no room in the log, the event is shed and the abort goes on.
//
// Cancelling takes as long as the brain has contexts and goroutines that wait. It comes
// last, and without the mutex, so that the event can be committed meanwhile.
func (s *Span) Abort(cancel context.CancelCauseFunc, reason Abort) {
	defer cancel(reason)
	l := s.Load()
	extra := l.Payload(map[string]Abort{"reason": reason})
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	s.episode.abortedBy.Store(&reason)
	if l.closed {
		return
	}
	e, _ := s.place(event.Label{Type: event.Interrupt}, extra)
	if _, ok := l.Log.Append(e, journal.Lifecycle); !ok {
		l.Log.Shed(1)
	}
}

// Output commits one of the brain's outputs.
func (s *Span) Output(typ string, data any) error {
	if rest, ok := strings.CutPrefix(typ, "cognet:output:"); !ok || rest == "" {
		return Errorf(CodeForbidden, "output takes only cognet:output:… types, not %q", journal.Cut(typ, journal.MaxName))
	}
	l := s.Load()
	extra, err := l.value(Name(typ), data)
	if err != nil {
		return err
	}
	var origin *payload.Origin
	if typ == event.Output {
		origin = l.replies.claimText(s, extra)
	}
	return s.commitOwn(Name(typ), extra, origin)
}

// Commit writes an entry that belongs to no span. It waits for room until ctx is done.
func (l *Load) Commit(ctx context.Context, typ string, data any) (event.Event, error) {
	extra, err := l.value(typ, data)
	if err != nil {
		return event.Event{}, err
	}
	return l.commit(ctx, nil, typ, extra)
}

func (l *Load) commit(ctx context.Context, s *Span, typ string, extra []byte) (event.Event, error) {
	return l.commitAs(ctx, s, typ, extra, rerun.Match{})
}

// commitAs takes what the entry stands for in a rerun's record, and returns it as the brain sees it.
func (l *Load) commitAs(ctx context.Context, s *Span, typ string, extra []byte, match rerun.Match) (e event.Event, err error) {
	err = l.insist(ctx, typ, func() (written bool, _ error) {
		if l.closed {
			return false, errUnloaded(typ)
		}
		e, _ = s.place(event.Label{Type: typ}, extra)
		e, written = l.Log.Append(e, journal.Entry)
		if written {
			l.lastEntry = e.Seq
			l.knowsLastEntry = true
		}
		if written && l.Rerun != nil {
			e = l.Rerun.Wrote(match, e)
		}
		return written, nil
	})
	return e, err
}

// insist calls write, with the mutex held, until it has found room for what must not be shed.
func (l *Load) insist(ctx context.Context, what string, write func() (bool, error)) error {
	for deadline := time.Now().Add(entryPatience); ; time.Sleep(2 * time.Millisecond) {
		l.lockInTurn()
		written, err := write()
		l.Mutex.Unlock()
		if written || err != nil {
			return err
		}
		if l.Log.Closed() {
			return Errorf("LOG_FULL", "cannot record %s: the log has been closed", what)
		}
		if ctx.Err() != nil || l.Log.Stalled() || time.Now().After(deadline) {
			return Errorf("LOG_FULL", "the log has no room for %s: is the disk full, or does another program hold its lock?", what)
		}
	}
}

// Entries returns the entries after a seq. It does not ask the log when there can be none,
// since the log would go through every wake since then to find that out.
func (l *Load) Entries(after int64) ([]event.Event, error) {
	if l.Rerun != nil {
		return l.Rerun.Entries(after)
	}
	l.Mutex.Lock()
	upToDate := l.knowsLastEntry && after >= l.lastEntry && !l.closed
	l.Mutex.Unlock()
	if upToDate {
		return nil, nil
	}
	entries, err := l.Log.Entries(after)
	if err != nil {
		return entries, err
	}
	last := after
	if len(entries) > 0 {
		last = entries[len(entries)-1].Seq
	}
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	if !l.knowsLastEntry {
		l.lastEntry = last
		l.knowsLastEntry = true
	}
	return entries, nil
}

// value encodes what has to be kept whole or refused.
func (l *Load) value(what string, data any) ([]byte, error) {
	encoded, err := l.Encode(data)
	return checkValue(what, encoded, err)
}

func checkValue(what string, encoded []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, Errorf("NOT_JSON", "%s has no JSON form: %w", what, err)
	}
	if len(encoded) > MaxEntry {
		return nil, Errorf(CodeTooLarge, "%s is %d bytes, over the limit of 4 MiB", what, len(encoded))
	}
	return encoded, nil
}

// Get reads the brain's store. An absent key gives nil.
func (s *Span) Get(key string) (json.RawMessage, error) {
	l := s.Load()
	return Read(s, Reading{From: "store", Name: key}, func() (json.RawMessage, error) {
		value, err := l.Log.Get(l.Brain, key)
		var text string
		if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
			l.LearnFrom(key, text)
		}
		return value, err
	})
}

// Set writes the brain's store, which may keep any secret but an API key.
func (l *Load) Set(key string, value any) error {
	encoded, err := marshalExactly(value)
	encoded, err = checkValue("the value for "+journal.Cut(key, journal.MaxName), l.Keys.redactJSON(encoded), err)
	if err != nil {
		return err
	}
	return l.Log.Set(l.Brain, key, encoded)
}

func errUnloaded(typ string) error {
	return Errorf(CodeBeforeLoad, "cannot record %s: the brain has been unloaded", typ)
}
