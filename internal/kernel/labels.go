package kernel

import (
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

// recentLabels save cutting and hashing the names of nearly every span. The load's mutex guards them.
type recentLabels [256]recentLabel

// A recentLabel is that of a span with a name, whose parent had the label outer.
type recentLabel struct {
	outer *journal.SpanLabel
	name  string
	label *journal.SpanLabel
}

// setLabel stamps the span with its parent's names, and a phase or a system with its own. The load's mutex is held.
func (s *Span) setLabel(kind event.Kind, name string) {
	l, outer := s.load, s.parent.record.SpanLabel
	recent := &l.labels[uint8(kind)+glance(name)+uint8(len(outer.Phase)*31)]
	if recent.outer != outer || recent.label.Kind != kind || recent.name != name {
		*recent = recentLabel{outer, name, l.labelIn(outer, kind, name)}
	}
	s.record.SpanLabel = recent.label
}

// glance is a hash that takes the same time for any name.
func glance(name string) uint8 {
	if name == "" {
		return 0
	}
	return uint8(len(name)) + name[0]*7 + name[len(name)-1]*131
}

func (l *Load) labelIn(outer *journal.SpanLabel, kind event.Kind, name string) *journal.SpanLabel {
	switch kind {
	case event.Phase:
		return l.Log.SpanLabel(kind, Name(name), "")
	case event.System:
		return l.Log.SpanLabel(kind, outer.Phase, Name(name))
	default:
		return l.Log.SpanLabel(kind, outer.Phase, outer.System)
	}
}
