// Package index holds what flame, sessionlog and their callers share about a session's
// index: the rollups and excerpts that let a screen open a session of any size.
//
// The index is a cache. It is built again from the events when it is damaged or of
// another [Version]. A new total thus needs a new [Part] and a higher Version, and no
// change to the session's format. The exception is what the gate has left of the
// ticks that it removed, which nothing could make again: see [Block].
package index

import (
	"context"
	"errors"
)

// Version is that of the index that this release builds. Raise it for a new part, and
// for any change to what the fold works out.
const Version = 4

// UsageVersion is the first that has the part [Usage].
const UsageVersion = 2

// ErrDamaged is wrapped by the error of a trace whose index could not be mended under
// it. A new trace from the same reader works.
var ErrDamaged = errors.New("the session's index is damaged")

// Reading says how to read a session. The zero value is the default.
type Reading struct {
	// Context, if set, cancels a rebuild of the index.
	Context context.Context
	// Progress, if set, is called all through a rebuild, on the goroutine whose read needed
	// it. All is positive, and done reaches it only in the last call of a rebuild that
	// succeeds. It may ask the reader for its Info, but must not use a trace or close it.
	Progress func(done, all int64)
	// Excerpts makes highlights, search results and a trace's plain events carry an excerpt
	// in place of each payload over [LargePayload]. Streams always have whole payloads.
	Excerpts bool
	// Lost, if set, is told when a rebuild finds that totals are gone for good. It is for
	// callers that have no reader to ask, and is called as Progress is.
	Lost func(session, loss string)
}
