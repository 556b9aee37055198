package sessionlog

import (
	"crypto/rand"
	"fmt"
	"sync"
	"time"
)

const (
	// The gate waits holdFor for a reader that does not move, and for one that does, until
	// it is maxHeldEvents behind.
	holdFor       = 10 * time.Second
	maxHeldEvents = 1 << 20
)

// holds are the places of the readers that stream a live session, by their names.
type holds struct {
	patience time.Duration

	mu       sync.Mutex
	byReader map[string]hold
}

type hold struct {
	seq   int64 // the latest that the reader has
	moved time.Time
}

func (h *holds) move(reader string, seq int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byReader == nil {
		h.byReader = map[string]hold{}
	}
	before, known := h.byReader[reader]
	if !known || before.seq != seq {
		h.byReader[reader] = hold{seq, time.Now()}
	}
}

func (h *holds) leave(reader string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byReader, reader)
}

// wantTick reports whether a reader that is worth waiting for has yet to read a tick.
func (h *holds) wantTick(tick gatedTick, latest int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for reader, place := range h.byReader {
		switch {
		case place.seq >= tick.last:
		case min(time.Since(place.moved), time.Since(tick.committed)) > h.patience:
			delete(h.byReader, reader) // its process may be gone
		case latest-tick.last <= maxHeldEvents:
			return true
		}
	}
	return false
}

// holdAt tells the gate how far the reader has got. r.mu is held.
func (r *Reader) holdAt(seq int64) {
	if r.name == "" {
		r.name = rand.Text()
	}
	if r.writer != nil {
		r.writer.holds.move(r.name, seq)
	} else {
		_ = request(r.path, fmt.Sprint("reading ", r.name, " ", seq)) // unheard, it is told if it is overtaken
	}
}

// letGo ends the reader's hold. r.mu is held.
func (r *Reader) letGo() {
	switch {
	case r.name == "":
	case r.writer != nil:
		r.writer.holds.leave(r.name)
	default:
		_ = request(r.path, "leaving "+r.name) // unheard, the hold runs out
	}
}
