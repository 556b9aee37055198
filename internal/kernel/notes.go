package kernel

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxAttributes limits the JSON of one span's attributes, in bytes.
const maxAttributes = 64 << 10

// notes are what few spans have, kept beside them so that the rest stay small. The load's mutex guards them.
type notes struct {
	attributes map[string]json.RawMessage

	// Of the open effects at or under the span, only the innermost count: a tool that waits
	// for its approval is not at work. The span waits while some ask and none works.
	asking, working int
	// waited is in nanoseconds, up to waitingSince if that is set.
	waited, waitingSince int64

	// An effect has the one around it, and counts the open ones that it is around.
	isEffect bool
	outer    *Span
	inner    int
}

func (l *Load) notesOf(s *Span) *notes {
	if !s.noted {
		if l.notes == nil {
			l.notes = map[*Span]*notes{}
		}
		l.notes[s] = new(notes)
		s.noted = true
	}
	return l.notes[s]
}

// Annotate adds attributes to the end of the innermost span around s that is still open.
func (s *Span) Annotate(attributes map[string]any) error {
	l := s.Load()
	added := map[string]json.RawMessage{}
	for key, value := range attributes {
		encoded, err := l.Encode(value)
		if err != nil {
			return Errorf("NOT_JSON", "the attribute %q has no JSON form: %w", Name(key), err)
		}
		added[Name(key)] = encoded
	}
	l.lockInTurn()
	defer l.Mutex.Unlock()
	for s != nil && s.ended {
		s = s.parent
	}
	if s == nil {
		return Errorf(CodeBeforeLoad, "annotate needs an open span: call it from the loop, a hook or a tool")
	}
	all := map[string]json.RawMessage{}
	maps.Copy(all, l.notesOf(s).attributes)
	maps.Copy(all, added)
	size := 0
	for key, value := range all {
		size += len(key) + len(value)
	}
	if size > maxAttributes {
		return Errorf(CodeTooLarge, "the span's attributes would be %d bytes, over the limit of 64 KiB", size)
	}
	l.notesOf(s).attributes = all
	return nil
}

// noteEffect counts an effect that has begun.
func (l *Load) noteEffect(s *Span) {
	outer := s.parent
	for outer != nil && (!outer.noted || !l.notes[outer].isEffect) {
		outer = outer.parent
	}
	own := l.notesOf(s)
	own.isEffect = true
	own.outer = outer
	l.countInnermost(s, +1)
	if outer != nil {
		l.notes[outer].inner++
		if l.notes[outer].inner == 1 {
			l.countInnermost(outer, -1)
		}
	}
}

// forgetEffect undoes noteEffect.
func (l *Load) forgetEffect(s *Span) {
	own := l.notes[s]
	if own.outer != nil && own.outer.noted {
		l.notes[own.outer].inner--
		if l.notes[own.outer].inner == 0 {
			l.countInnermost(own.outer, +1)
		}
	}
	if own.inner == 0 {
		l.countInnermost(s, -1)
	}
}

// countInnermost tells an effect, and the open spans around it, that it has or has not the stage.
func (l *Load) countInnermost(effect *Span, change int) {
	now := l.Log.Now()
	for s := effect; s != nil; s = s.parent {
		if s.ended {
			continue
		}
		n := l.notesOf(s)
		if effect.record.Kind == event.Approval {
			n.asking += change
		} else {
			n.working += change
		}
		n.waited = n.waitedAt(now)
		n.waitingSince = 0
		if n.asking > 0 && n.working == 0 && s.record.Kind != event.Approval {
			n.waitingSince = now
		}
	}
}

func (n *notes) waitedAt(now int64) int64 {
	if n.waitingSince == 0 {
		return n.waited
	}
	return n.waited + now - n.waitingSince
}

// Worked is how long the effect has been open, less the time that it has waited for a person.
func (e *Effect) Worked() time.Duration {
	l := e.Load()
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	now := l.Log.Now()
	worked := now - e.record.Ns
	if e.noted {
		worked -= l.notes[e.Span].waitedAt(now)
	}
	return time.Duration(worked)
}

// closeNotes returns the payload of a span's end, with what its notes add.
func (l *Load) closeNotes(s *Span, extra []byte) []byte {
	n := l.notes[s]
	if n.isEffect {
		l.forgetEffect(s)
	}
	delete(l.notes, s)
	s.noted = false
	if len(n.attributes) > 0 {
		attributes, _ := l.Encode(n.attributes) // each has been encoded before
		extra = withFirstField(slices.Concat([]byte(`{"attributes":`), attributes), extra)
	}
	waited := n.waitedAt(l.Log.Now())
	if waited > 0 {
		extra = withFirstField(strconv.AppendFloat([]byte(payload.WaitedField), float64(waited)/1e6, 'f', -1, 64), extra)
	}
	return extra
}

// withFirstField joins the beginning of an object to another object, which may be empty.
func withFirstField(beginning, object []byte) []byte {
	if len(object) <= len("{}") {
		return append(beginning, '}')
	}
	return slices.Concat(beginning, []byte{','}, object[1:])
}
