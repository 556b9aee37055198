package sessionlog

import "github.com/brainflame/brainflame/runtime/event"

// A labeller adds events that have not passed the spool, and so gives their labels ids itself.
// The zero value carries on from those that the session has.
type labeller struct {
	ids  map[event.Label]int64
	last int64
}

func (l *labeller) add(a *appender, e *event.Event) error {
	id, isKnown := l.ids[e.Label]
	if !isKnown {
		if err := l.define(a, e.Label); err != nil {
			return err
		}
		id = l.last
	}
	return a.add(&record{
		seq: e.Seq, ns: e.Ns, label: id, back: backTo(e.Seq, e.Ref), wake: int64(e.Wake), tick: int64(e.Tick),
		duration: int64(e.Duration), skew: e.Ms - a.startedMs - e.Ns/1e6, extra: e.Extra,
	})
}

func (l *labeller) define(a *appender, label event.Label) (err error) {
	if l.ids == nil || len(l.ids) >= maxLabels {
		l.ids = map[event.Label]int64{}
		l.last, err = a.lastLabel()
		if err != nil {
			return err
		}
	}
	l.last++
	label = ownLabel(label)
	l.ids[label] = l.last
	return a.define(l.last, label)
}
