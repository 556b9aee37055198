package tui

import (
	"math"
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A scene is what the panes of a session draw from. They get it by value, and
// change it only by returning the span that they want selected.
type scene struct {
	*theme
	trace  *flame.Trace
	reader *sessionlog.Reader
	status flame.Status
	load   payload.Load
	// selected is nothing in a session without spans. lineage leads from its root down to it.
	selected flame.Span
	lineage  []flame.Span
	// version changes whenever the trace does.
	version   int
	following bool
	// wholeSession makes the merged views cover every wake, and not just the selected one.
	wholeSession bool
	focused      bool
}

// nothing is the span that a pane returns to leave the selection as it is.
var nothing = flame.Span{Seq: event.None}

func exists(s flame.Span) bool { return s.Kind != event.NoSpan }

// A pane is one region of the session screen.
type pane interface {
	draw(s scene, width, height int) []string
	// move and click return the span to select. x and y count from the pane's corner.
	move(s scene, m motion) flame.Span
	click(s scene, x, y int) flame.Span
}

// A view is a pane that can take the main place.
type view interface {
	pane
	// note says in a few words what it is showing.
	note(s scene) string
	// describe returns the details of what its own cursor is on, or nil for those of the selected span.
	describe(s scene) []paragraph
}

func (s scene) continuous() bool { return s.load.Mode == payload.Continuous }

// budget is the time between a continuous brain's beats.
func (s scene) budget() time.Duration {
	if s.load.Hz < 1e-9 { // slower would overflow
		return math.MaxInt64
	}
	return time.Duration(float64(time.Second) / s.load.Hz)
}

// enclosing returns the selected span or its ancestor of the given kind.
func (s scene) enclosing(kind event.Kind) flame.Span {
	if i := slices.IndexFunc(s.lineage, func(span flame.Span) bool { return span.Kind == kind }); i >= 0 {
		return s.lineage[i]
	}
	return nothing
}

func (s scene) span(seq int64) flame.Span {
	if span, ok := s.trace.Span(seq); ok {
		return span
	}
	return nothing
}

func (s scene) parent(span flame.Span) flame.Span {
	if parent := s.span(span.Parent); exists(parent) {
		return parent
	}
	return s.trace.Root()
}

// child returns parent's nth child after a seq, or before it if n is negative; or
// the farthest that there is.
func (s scene) child(parent flame.Span, from int64, n int) flame.Span {
	if children := s.trace.Children(parent, from, n < 0, max(n, -n)); len(children) > 0 {
		return children[len(children)-1]
	}
	return nothing
}

func (s scene) firstChild(parent flame.Span) flame.Span { return s.child(parent, parent.Seq, 1) }
func (s scene) lastChild(parent flame.Span) flame.Span  { return s.child(parent, math.MaxInt64, -1) }

// sibling returns the span n places on from span, or back if n is negative.
func (s scene) sibling(span flame.Span, n int) flame.Span {
	return s.child(s.parent(span), span.Seq, n)
}

// neighbour is sibling, going on into the next parent when this one has no more.
func (s scene) neighbour(span flame.Span, step int) flame.Span {
	if next := s.sibling(span, step); exists(next) || span.Parent == event.None {
		return next
	}
	uncle := s.neighbour(s.parent(span), step)
	if !exists(uncle) || !uncle.Nested {
		return uncle
	}
	if step > 0 {
		return or(s.firstChild(uncle), uncle)
	}
	return or(s.lastChild(uncle), uncle)
}

// latest returns up to n of parent's children of one kind that start before a seq, nearest first.
func (s scene) latest(parent flame.Span, kind event.Kind, before int64, n int) []flame.Span {
	// A few more are asked for, since other kinds may stand between.
	found := slices.DeleteFunc(s.trace.Children(parent, before, true, n+4), func(c flame.Span) bool { return c.Kind != kind })
	return found[:min(len(found), n)]
}

// owner returns the span that an event starts, ends or happened in.
func (s scene) owner(e event.Event) flame.Span {
	if kind, outcome := e.Span(); kind != event.NoSpan && (outcome == event.Running || e.Ref == event.None) {
		return s.span(e.Seq)
	}
	return s.span(e.Ref)
}

func or(a, b flame.Span) flame.Span {
	if exists(a) {
		return a
	}
	return b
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

// A stamp tells whether what a pane has cached still holds.
type stamp struct {
	version       int
	selected      int64
	width, height int
}

// renew reports whether the stamp was out of date, and brings it up to date.
func (c *stamp) renew(s scene, width, height int) bool {
	now := stamp{s.version, s.selected.Seq, width, height}
	stale := *c != now
	*c = now
	return stale
}
