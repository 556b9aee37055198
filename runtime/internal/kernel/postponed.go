package kernel

import "github.com/brainflame/brainflame/internal/journal"

// A span whose start finds no room in the log is postponed. It is kept late if it is still
// open when the log next tries, or if it fails or is interrupted. Otherwise it is shed.
// All here needs the load's mutex held.

// retriesAtOnce bounds how long the log may hold the brain's mutex for one try.
const retriesAtOnce = 2048

// A spanList holds open spans, in the order that they joined it.
type spanList struct {
	oldest, newest *Span
	length         int
}

func (list *spanList) add(s *Span) {
	s.older = list.newest
	if s.older != nil {
		s.older.newer = s
	} else {
		list.oldest = s
	}
	list.newest = s
	list.length++
}

func (list *spanList) remove(s *Span) {
	if s.older != nil {
		s.older.newer = s.newer
	} else {
		list.oldest = s.newer
	}
	if s.newer != nil {
		s.newer.older = s.older
	} else {
		list.newest = s.older
	}
	s.older, s.newer = nil, nil
	list.length--
}

// postponed is the open spans whose starts are not in the log.
type postponed struct {
	spanList
	// payloads holds those of the starts that have one.
	payloads map[*Span][]byte
}

func (l *Load) postpone(s *Span, extra []byte) {
	l.postponed.add(s)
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
	s := l.postponed.oldest
	for tries := 0; s != nil && tries < retriesAtOnce; tries++ {
		next := s.newer
		l.keepLate(s, journal.Late)
		s = next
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
	s.kept = l.Log.Start(&s.record, s.parent.nearestKept(), l.postponed.payloads[s], max(class, s.class()))
	if s.kept {
		l.unpostpone(s)
		l.recorded.add(s)
	}
	return s.kept
}
