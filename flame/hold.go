package flame

import "github.com/brainflame/brainflame/runtime/event"

// holding has the seqs of the hold that a brain is in, and of the latest record of its
// breakpoints. Either may be event.None. It is stored apart, since a seed's layout is fixed.
type holding struct{ hold, breakpoints int64 }

var neverHeld = holding{hold: event.None, breakpoints: event.None}

// codeHolding is for a seed whose last seq is known.
func (s *seed) codeHolding(c *codec) {
	number(c, &s.hold)
	number(c, &s.breakpoints)
	c.require(inOrder(event.None, s.hold, s.lastSeq) && inOrder(event.None, s.breakpoints, s.lastSeq))
}
