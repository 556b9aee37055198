package sessionlog

import "time"

// SmallRing makes a spool that a test can fill.
var SmallRing = Options{ringSize: minRingSize}

// Gate makes a gate that waits so long for a reader that does not move.
func Gate(keep int, patience time.Duration) Options { return Options{Keep: keep, holdFor: patience} }

// IsIdle reports whether the drain is done with SQLite until the next event.
func (w *Writer) IsIdle() bool {
	w.spool.mu.Lock()
	defer w.spool.mu.Unlock()
	return w.spool.idle
}

// IsClosing reports whether Close has been called, even if it has not returned.
func (r *Reader) IsClosing() bool { return r.cache.isClosed.Load() }

// HasHeardOfAReader reports whether the gate knows of one to wait for.
func HasHeardOfAReader(w *Writer) bool {
	w.holds.mu.Lock()
	defer w.holds.mu.Unlock()
	return len(w.holds.byReader) > 0
}

type ForkPoint = forkPoint
