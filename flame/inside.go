package flame

import "github.com/brainflame/brainflame/internal/inside"

// These are what package inside gives of a Trace, a Status and a Roller.
type (
	tracePart  = inside.Part[insideTrace]
	statusPart = inside.Part[stops]
	rollerPart = inside.Part[upkeep]
)

// An insideTrace answers the questions that only brainflame's own screens and reports ask.
type insideTrace struct{ *Trace }

// stops are what a brain waits for a person at.
type stops struct {
	// Approvals counts those without an end. If there are any, Approval is the seq of the oldest.
	Approvals int
	Approval  int64
	// Hold is the seq of the kernel:hold that has had no release, and Breakpoints that of this
	// load's latest kernel:breakpoints. Either may be event.None.
	Hold, Breakpoints int64
}

// upkeep has the functions that sessionlog thins and rebuilds an index with. Any Roller gives them.
type upkeep struct{}

var _ = Roller{}.rollerPart // which only other packages read
