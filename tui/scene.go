package tui

import (
	"math"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A scene is what all the panes of a session draw from. It is plain data, and they get it by value.
type scene struct {
	*theme
	facts
	choice
	focused bool
}

// facts are how the session stands, as of the trace's end.
type facts struct {
	// version changes whenever the trace does, or the clock that its running spans end at.
	version int
	info    sessionlog.Info
	// wasLive stays set when the process ends, so that a late Escape does not leave.
	wasLive bool
	// brain is zero unless this process runs it.
	brain steer.State
	// finding is a rerun's, or nil.
	finding *steer.Finding
	load    payload.Load
	status  flame.Status
	logged  flame.Extent
	counts  flame.Counts
	// lastSeq is the latest event on show, and end the time that is reached. A replay lowers both.
	lastSeq, end int64
	anyOpen      bool
	// latestRoot is the wake or the load that the header speaks of.
	latestRoot flame.Span
	// holdout is the innermost span that is still running well after an abort, or nothing.
	holdout flame.Span
	// exit says how a watched program has ended, once it has.
	exit string
	// proposal is set while an approval can be answered.
	proposal proposal
	// hold and breakpoints are zero unless the session is live.
	hold        hold
	breakpoints payload.Breakpoints
	// used is what the model calls up to the seq usedAt have used, at prices.
	used   usage.Usage
	usedAt int64
	prices usage.Prices
	// unreadable is why a part of the trace is missing.
	unreadable error
}

// A choice is what the user is looking at.
type choice struct {
	// selected is nothing in a session without spans. lineage leads from its root down to it.
	selected  flame.Span
	lineage   []flame.Span
	following bool
	// wholeSession makes the merged views cover every wake, and not just the selected one.
	wholeSession bool
	weight       weight
	// sought is the text of the latest search, which is marked wherever it shows.
	sought string
	replay replay
}

// nothing stands where there is no span.
var nothing = flame.Span{Seq: event.None}

func exists(s flame.Span) bool { return s.Kind != event.NoSpan }

func or(a, b flame.Span) flame.Span {
	if exists(a) {
		return a
	}
	return b
}

func (f facts) live() bool { return f.info.Status == sessionlog.Live }

func (f facts) continuous() bool { return f.load.Mode == payload.Continuous }

// watched means that the session is of a program that was not written for us.
func (f facts) watched() bool { return f.load.Mode == payload.Watched }

// programRuns reports whether such a program is still there.
func (f facts) programRuns() bool { return f.watched() && f.live() && f.status.Loaded }

// budget is the time between a continuous brain's beats.
func (f facts) budget() time.Duration {
	if f.load.Hz < 1e-9 { // slower would overflow
		return math.MaxInt64
	}
	return time.Duration(float64(time.Second) / f.load.Hz)
}

// enclosing returns the selected span or its ancestor of the given kind.
func (c choice) enclosing(kind event.Kind) flame.Span {
	for _, span := range c.lineage {
		if span.Kind == kind {
			return span
		}
	}
	return nothing
}

// title is a span's title with the thousands in its number marked.
func title(s flame.Span) string {
	switch s.Kind {
	case event.Wake:
		return "wake " + plain.Number(s.Wake)
	case event.Tick:
		return "tick " + plain.Number(s.Tick)
	default:
		return s.Name
	}
}

// A stamp tells whether a pane's last answer still holds.
type stamp struct {
	version       int
	selected      int64
	width, height int
}

func (s scene) stamp(width, height int) stamp {
	return stamp{s.version, s.selected.Seq, width, height}
}

// unit is what the session's time is counted in. Another program has wakes and no ticks.
func (f facts) unit() event.Kind {
	isOfOTLP := inside.Of(f.info).IsForeign && f.load.Name == ""
	if f.counts.Ticks == 0 && (f.watched() || isOfOTLP) {
		return event.Wake
	}
	return event.Tick
}
