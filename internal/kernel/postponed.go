package kernel

import "github.com/brainflame/brainflame/internal/journal"

// A span whose start finds no room in the log is postponed. It is kept late if it is still
// open when the log next tries, or if it fails or is interrupted. Otherwise it is shed.
// All here needs the load's mutex held.

// retriesAtOnce bounds how long the log may hold the brain's mutex for one try.
const retriesAtOnce = 2048

// postponed is the open spans whose starts are not in the log.
type postponed struct {
	spanList
	// payloads holds those of the starts that have one.
	payloads map[*Span][]byte
}

func (l *Load) postpone(s *Span, extra []byte) {
	l.postponed.add(s, 0)
	if len(extra) > 0 {
		if l.postponed.payloads == nil {
			l.postponed.payloads = map[*Span][]byte{}
		}
		l.postponed.payloads[s] = extra
	}
	l.Log.Postponed(l.postponed.length, (*retrier)(l))
}

func (l *Load) unpostpone(s *Span) {
	l.postponed.remove(s)
	delete(l.postponed.payloads, s)
	l.Log.Postponed(l.postponed.length, (*retrier)(l))
}

// A retrier is a load as its log sees it.
type retrier Load

func (r *retrier) Retry() {
	l := (*Load)(r)
	for _, s := range l.postponed.oldest(retriesAtOnce) {
		l.keepLate(s, journal.Late)
	}
}

// keepLate writes a postponed span's start, after those of its ancestors, so that it keeps
// its place in the tree. It reports whether the span's children can be written.
func (l *Load) keepLate(s *Span, class journal.Class) bool {
	if s == nil || s.kept || s.ended {
		return true
	}
	if !l.keepLate(s.parent, class) {
		return false
	}
	ticket := l.Log.Start(&s.record, s.stamp, s.parent.nearestKept(), l.postponed.payloads[s], max(class, s.class()))
	if ticket != 0 {
		l.unpostpone(s)
	}
	return l.keep(s, ticket)
}
