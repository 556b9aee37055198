package tui

import (
	"slices"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// searchSlice is how long a search runs before it reports.
const searchSlice = 30 * time.Millisecond

// A stretch is a part of the log that has been searched.
type stretch[T any] struct {
	found []T
	// next is where to go on. Past the beginning it is event.None; past the other end, one more than the last seq.
	next int64
	err  error
}

// searchAWhile looks until it has found something, has used up its time or has passed an end.
func searchAWhile[T any](look func(from int64) ([]T, int64, error), seqOf func(T) int64, from, lastSeq int64, back bool) stretch[T] {
	s := stretch[T]{next: from}
	deadline := time.Now().Add(searchSlice)
	for len(s.found) == 0 && s.err == nil && s.next >= 0 && s.next <= lastSeq && time.Now().Before(deadline) {
		s.found, s.next, s.err = look(s.next)
		if !back && (s.next == event.None || s.next > lastSeq) {
			s.next = lastSeq + 1
		}
	}
	s.found = slices.DeleteFunc(s.found, func(one T) bool { return seqOf(one) > lastSeq })
	return s
}
