package sessionlog

import "path/filepath"

// The spool moves to a new ring when its own has been damaged or taken away.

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
	s.resize(len(s.currentRing().mapped) - headerSize)
}

// resize is for the drain, which makes the file before it takes the brain's mutex.
func (s *spool) resize(size int) {
	next, err := createRing(filepath.Dir(s.path), size)
	if err != nil {
		return
	}
	s.mu.Lock()
	moved := s.moveTo(next)
	s.mu.Unlock()
	if !moved {
		next.close()
	}
}

// moveTo reports whether next has become the spool. s.mu is held.
func (s *spool) moveTo(next *ring) bool {
	if s.ring.used()+s.reserved > len(next.data) || !next.takeOver(s.ring) || next.publish(s.path) != nil {
		return false
	}
	s.retired = append(s.retired, s.ring)
	s.ring = next
	return true
}

// tidyRings closes the rings that have been left. The drain calls it, since it may have been reading one.
func (s *spool) tidyRings() {
	s.mu.Lock()
	retired := s.retired
	s.retired = nil
	s.mu.Unlock()
	for _, r := range retired {
		r.close()
	}
}
