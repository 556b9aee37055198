package sessionlog

import (
	"strings"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxLabels bounds each table of known labels. A full one is emptied, and its
// labels get new ids, so that names that never repeat cost no memory.
const maxLabels = 1 << 15

// labelTables give labels their ids. The spool's mutex guards them.
type labelTables struct {
	lastLabel int64
	labels    map[event.Label]*knownLabel
	// The memo of a span's label is its knownLabel, once that is defined.
	spans map[spanName]*journal.SpanLabel
	// The labels up to this id have to be defined again.
	forgotten int64
	// removable holds, by id, those that the gate may yet delete. It is nil without a gate.
	removable map[int64]*knownLabel
}

// A knownLabel has the ids from first to last. A span's has one for each outcome, in their order.
type knownLabel struct {
	first, last int64
	latestUse   int64 // a seq
	// removed means that it has to be defined again before it is used.
	removed bool
}

type spanName struct {
	phase, system string
	kind          event.Kind
}

func newLabelTables(lastLabel int64) labelTables {
	return labelTables{lastLabel: lastLabel, labels: map[event.Label]*knownLabel{}, spans: map[spanName]*journal.SpanLabel{}}
}

func (k *knownLabel) usable() bool { return k != nil && !k.removed }

// labelID returns the id for the next event, and defines it if it is new.
func (s *spool) labelID(label event.Label) int64 {
	known := s.labels[label]
	if !known.usable() {
		if len(s.labels) >= maxLabels {
			clear(s.labels)
		}
		known = s.define(label)
		s.labels[ownLabel(label)] = known
	}
	known.latestUse = s.ring.written
	return known.first
}

func (s *spool) SpanLabel(kind event.Kind, phase, system string) *journal.SpanLabel {
	name := spanName{phase, system, kind}
	label := s.spans[name]
	if label != nil {
		return label
	}
	if len(s.spans) >= maxLabels {
		clear(s.spans)
	}
	// The copies keep nothing larger that the names were cut from.
	name.phase = strings.Clone(phase)
	name.system = strings.Clone(system)
	label = &journal.SpanLabel{Kind: kind, Phase: name.phase, System: name.system}
	s.spans[name] = label
	return label
}

// spanID is labelID for a start.
func (s *spool) spanID(label *journal.SpanLabel) int64 {
	known, isKnown := label.Memo.(*knownLabel)
	if !isKnown || known.removed || known.last <= s.forgotten {
		known = s.defineSpan(label)
	}
	known.latestUse = s.ring.written
	return known.first
}

func (s *spool) defineSpan(span *journal.SpanLabel) *knownLabel {
	var outcomes [event.Interrupted + 1]event.Label
	for outcome := range outcomes {
		outcomes[outcome] = event.Label{Type: span.Kind.Type(event.Outcome(outcome)), Phase: span.Phase, System: span.System}
	}
	known := s.define(outcomes[:]...)
	span.Memo = known
	return known
}

func (s *spool) define(labels ...event.Label) *knownLabel {
	known := &knownLabel{first: s.lastLabel + 1}
	for _, label := range labels {
		s.lastLabel++
		s.ring.append(appendLabel(s.scratch, s.lastLabel, label), nil)
	}
	known.last = s.lastLabel
	if s.removable != nil {
		s.removable[known.first] = known
	}
	return known
}

// forgetLabels has each label defined again when it is next used, since damage may have taken
// the first time. It may have taken a start from its end too, so those that are there stay.
func (s *spool) forgetLabels() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.labels)
	s.forgotten = s.lastLabel
	clear(s.removable)
}

// keepLabel tells the spool that an event which stays has this label.
func (s *spool) keepLabel(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.removable, id)
}

// removeLabel gives up a label, unless an event that stays, or one after a seq, has it.
// It returns the last of the ids that are free to be deleted.
func (s *spool) removeLabel(id, unusedAfter int64) (last int64, removed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.removable[id]
	if known == nil || known.latestUse > unusedAfter {
		return 0, false
	}
	known.removed = true
	delete(s.removable, id)
	return known.last, true
}
