package flame

import (
	"slices"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// The index counts a model call in the block that it ends in. These find calls by their starts
// all the same: one that started in a block without ends is open at the edge of the next that has some.

// NextCall returns the first model call to start after seq, or the last to start before it if back is set.
func (t insideTrace) NextCall(seq int64, back bool) (Span, bool) {
	seq = min(seq, t.LastSeq()+1)
	found := event.None
	here := t.locate(seq)
	t.walk(back, func(n node) step {
		holdsSeq := n.firstSeq <= here.firstSeq && here.firstSeq <= n.lastSeq
		isBehind := back && n.firstSeq > here.firstSeq || !back && n.lastSeq < here.firstSeq
		switch {
		case isBehind, !holdsSeq && !t.isTail(n) && t.endedCalls(n) == 0:
			return next
		case n.level > 0:
			return descend
		}
		starts := t.block(n).callStarts
		at, _ := slices.BinarySearch(starts, seq+1)
		if back {
			at, _ = slices.BinarySearch(starts, seq)
			at--
		}
		if at < 0 || at == len(starts) {
			return next
		}
		found = max(found, starts[at])
		if back && found < n.firstSeq {
			return next // a later one may have ended before this block
		}
		return stop
	})
	return t.Span(found)
}

// CallBefore returns the model call that the one at seq goes on from: the latest, unless it names another or none.
func (t insideTrace) CallBefore(seq int64) (Span, bool) {
	follows, isNamed := payload.FollowsOf(t.Brief(seq).Extra)
	if !isNamed {
		return t.NextCall(seq, true)
	}
	before, found := t.Span(follows)
	return before, found && before.Kind == event.Engine && before.Seq < seq
}

// CallsBefore counts the model calls that started before seq.
func (t insideTrace) CallsBefore(seq int64) (count int64) {
	here := t.locate(seq)
	t.walkSealed(here.index, false, func(n node) step {
		count += t.endedCalls(n)
		return next
	})
	inBlock, _ := slices.BinarySearch(t.block(here).callStarts, seq)
	return count + int64(inBlock)
}

func (t *Trace) endedCalls(n node) (count int64) {
	for _, tally := range t.callSums(n) {
		count += tally.Calls
	}
	return count
}

func (t *Trace) callSums(n node) callSums {
	if t.isTail(n) {
		return t.tail.calls
	}
	return cachedPart(t, &t.calls, partUsage, n, (*callSums).code)
}

// Brief is [Trace.Event] without the messages of a model call, and perhaps without its reply's text.
func (t insideTrace) Brief(seq int64) (found event.Event) {
	t.failed(eachEvent(t.source, seq, seq, func(e *event.Event) { found = *e }))
	return found
}
