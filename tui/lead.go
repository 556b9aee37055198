package tui

import (
	"math"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// A continuous brain's running tick is followed once it has taken this long.
	hangingTick = 200 * time.Millisecond
	// A span that runs for this long after an abort is a holdout.
	abortPatience = 250 * time.Millisecond
)

// lead returns the span that matters most now: where the brain is held, what is running, where
// the process died, or what went wrong in the latest wake.
func (s source) lead() flame.Span {
	held := s.heldAt()
	if exists(held) {
		return held
	}
	newest := s.newestOpen()
	if newest.Outcome == event.Unfinished && !inside.Of(s.info).IsForeign {
		return newest
	}
	root := s.latestRoot
	switch root.Outcome {
	case event.Failed, event.Interrupted:
		origin, ok := s.trace.NextOrigin(root.Outcome, root.EndSeq+1, true)
		if ok && origin.Seq > root.Seq {
			return origin
		}
	case event.Running:
		running := s.runningIn(root)
		hangs := running.Seq != root.Seq && running.Duration() > hangingTick
		if !s.continuous() || s.replay.on || hangs {
			return running
		}
	}
	if s.continuous() {
		for _, tick := range s.latest(root, event.Tick, math.MaxInt64, 2) {
			if tick.Outcome != event.Running {
				return tick
			}
		}
	}
	return root
}

func (s source) newestOpen() flame.Span {
	for span := range inside.Of(s.trace).OpenBackward() {
		return span
	}
	return nothing
}

// A runner is the span that runningIn found, at one point of the log.
type runner struct{ lastSeq, root, seq int64 }

// runningIn returns the newest open span in root. Systems come and go too quickly to follow,
// until an abort. Since there may be any number to pass over, it looks once per event.
func (s source) runningIn(root flame.Span) flame.Span {
	found := kept[runner](s)
	if found.lastSeq == s.lastSeq && found.root == root.Seq {
		return or(s.span(found.seq), root)
	}
	*found = runner{s.lastSeq, root.Seq, root.Seq}
	for span := range inside.Of(s.trace).OpenBackward() {
		if span.Seq <= root.Seq {
			break
		}
		if span.Wake == root.Wake && (span.Kind != event.System || s.status.Aborted) {
			found.seq = span.Seq
			return span
		}
	}
	return root
}

// findLatestRoot returns the latest wake, unless a load or an unload after it needs looking at.
func (s source) findLatestRoot() flame.Span {
	if s.status.Awake {
		return s.status.Wake
	}
	roots := s.trace.Children(s.trace.Root(), math.MaxInt64, true, 8)
	if len(roots) == 0 {
		return nothing
	}
	if roots[0].Outcome == event.Failed || roots[0].Outcome == event.Running {
		return roots[0]
	}
	for _, kind := range []event.Kind{event.Wake, event.Load} {
		for _, root := range roots {
			if root.Kind == kind {
				return root
			}
		}
	}
	return roots[0]
}

func (s source) findHoldout() flame.Span {
	sinceAbort := time.Duration(s.trace.End() - s.status.AbortedAt)
	if !s.status.Aborted || !s.live() || sinceAbort < abortPatience {
		return nothing
	}
	return s.newestOpen()
}
