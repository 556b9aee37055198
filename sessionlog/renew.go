package sessionlog

import (
	"path/filepath"

	"github.com/brainflame/brainflame/internal/journal"
)

// The spool moves to a new ring when its own has been damaged or taken away, and to a
// larger one so that the conversation need not wait for SQLite.

// grow reports whether the spool has moved to a ring with room for a record. s.mu is held.
func (s *spool) grow(size int, class journal.Class) bool {
	if class < journal.Read || s.ring.closed || s.ring.faulted || s.stunted {
		return false
	}
	larger := 2 * len(s.ring.data)
	for s.ring.used()+s.reserved+size > share(larger, class) {
		larger *= 2
	}
	if larger > s.largest {
		return false
	}
	next, err := createRing(filepath.Dir(s.path), larger)
	s.stunted = err != nil || !s.moveTo(next)
	return !s.stunted
}

func (s *spool) currentRing() *ring {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ring
}

func (s *spool) hasFaulted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ring.faulted
}

// renew moves to a new ring of the same size. If it cannot, the drain asks again.
func (s *spool) renew() {
	if s.hasFaulted() {
		s.currentRing().markAbandoned()
	}
	s.resize(len(s.currentRing().mapped) - headerSize)
}

// resize is for the drain, which makes the file before it takes the brain's mutex.
func (s *spool) resize(size int) {
	next, err := createRing(filepath.Dir(s.path), size)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(next)
}

// moveTo reports whether next has become the spool, and closes it if not. s.mu is held.
func (s *spool) moveTo(next *ring) bool {
	if s.ring.used()+s.reserved > len(next.data) || s.isReplaced() || !next.takeOver(s.ring) || next.publish(s.path) != nil {
		next.close()
		return false
	}
	s.retired = append(s.retired, s.ring)
	s.ring = next
	return true
}

// isReplaced reports whether another file has taken the spool's name.
func (s *spool) isReplaced() bool {
	return exists(s.path+spoolSuffix) && !isAt(s.ring.file, s.path+spoolSuffix)
}

// tidyRings closes the rings that have been left, and shrinks one that has grown and is
// empty again. The drain calls it, since it may have been reading them.
func (s *spool) tidyRings() {
	s.mu.Lock()
	retired := s.retired
	s.retired = nil
	s.stunted = false
	oversized := len(s.ring.data) > ringSize && s.ring.used() == 0 && !s.ring.closed
	s.mu.Unlock()
	for _, r := range retired {
		r.close()
	}
	if oversized {
		s.resize(ringSize)
	}
}
