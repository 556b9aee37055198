package sessionlog

import (
	"os"
	"runtime/debug"
)

// Touching a mapped file is a SIGBUS where the system cannot back the page: on a full
// copy-on-write filesystem, on a failing disk, or past the end of a file that was cut short.
// Each function that touches a ring therefore begins with
//
//	defer surviveFault(debug.SetPanicOnFault(true))
//
// and returns its zero values if that happens.
func surviveFault(panicked bool) {
	debug.SetPanicOnFault(panicked)
	panicUnlessFault(recover())
}

func panicUnlessFault(value any) {
	if _, isFault := value.(interface{ Addr() uintptr }); value != nil && !isFault {
		panic(value)
	}
}

// copyMapped copies from a mapping, with zeros in place of the pages that cannot be read.
// It returns the number of bytes, as copy does.
func copyMapped(into, from []byte) int {
	n := min(len(into), len(from))
	if tryCopy(into, from) {
		return n
	}
	// Half a page at a time loses little of one that can be read.
	step := os.Getpagesize() / 2
	for at := 0; at < n; at += step {
		piece := into[at:min(at+step, n)]
		if !tryCopy(piece, from[at:]) {
			clear(piece)
		}
	}
	return n
}

func tryCopy(into, from []byte) (ok bool) {
	defer surviveFault(debug.SetPanicOnFault(true))
	copy(into, from)
	return true
}
