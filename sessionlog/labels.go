package sessionlog

import (
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxLabels bounds each table of known labels. A full one is emptied, and its
// labels get new ids, so that names that never repeat cost no memory.
const maxLabels = 1 << 15

// labelTables give labels their ids. The spool's mutex guards them.
type labelTables struct {
	lastLabel   int64
	labels      map[event.Label]*knownLabel
	spans       map[spanLabel]*knownLabel
	recentSpans [256]recentSpan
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

type spanLabel struct {
	phase, system string
	kind          event.Kind
}

type recentSpan struct {
	label spanLabel
	known *knownLabel
}

func newLabelTables(lastLabel int64) labelTables {
	return labelTables{lastLabel: lastLabel, labels: map[event.Label]*knownLabel{}, spans: map[spanLabel]*knownLabel{}}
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

// spanID is labelID for a start. It looks among the recent labels first, which saves hashing their names.
func (s *spool) spanID(span *journal.Span) int64 {
	slot := uint(span.Kind)
	for _, name := range [...]string{span.Phase, span.System} {
		if n := len(name); n > 0 {
			slot = slot*31 + uint(n) + uint(name[0])*7 + uint(name[n-1])*131
		}
	}
	recent := &s.recentSpans[slot%uint(len(s.recentSpans))]
	label := spanLabel{span.Phase, span.System, span.Kind}
	if recent.label != label || !recent.known.usable() {
		*recent = recentSpan{label, s.knownSpan(label)}
	}
	recent.known.latestUse = s.ring.written
	return recent.known.first
}

func (s *spool) knownSpan(span spanLabel) *knownLabel {
	known := s.spans[span]
	if known.usable() {
		return known
	}
	label := ownLabel(event.Label{Phase: span.phase, System: span.system})
	var outcomes [event.Interrupted + 1]event.Label
	for outcome := range outcomes {
		label.Type = span.kind.Type(event.Outcome(outcome))
		outcomes[outcome] = label
	}
	if len(s.spans) >= maxLabels {
		clear(s.spans)
	}
	known = s.define(outcomes[:]...)
	s.spans[spanLabel{label.Phase, label.System, span.kind}] = known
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
	clear(s.spans)
	clear(s.recentSpans[:])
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
