package tui

import (
	"math"
	"reflect"
	"slices"
	"sort"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

// A source is a scene together with the trace that it came from. Readings and lookups get
// one, on the trace's goroutine. It must not outlive their call.
type source struct {
	scene
	*traceOwner
}

// kept returns the one T that the trace's goroutine keeps from query to query.
func kept[T any](s source) *T {
	name := reflect.TypeFor[T]()
	if s.caches[name] == nil {
		s.caches[name] = new(T)
	}
	return s.caches[name].(*T)
}

func (s source) span(seq int64) flame.Span {
	span, ok := s.trace.Span(seq)
	if !ok {
		return nothing
	}
	return span
}

func (s source) parent(span flame.Span) flame.Span {
	return or(s.span(span.Parent), s.trace.Root())
}

// child returns parent's nth child after a seq, or before it if n is negative; or
// the farthest that there is.
func (s source) child(parent flame.Span, from int64, n int) flame.Span {
	children := s.trace.Children(parent, from, n < 0, max(n, -n))
	if len(children) == 0 {
		return nothing
	}
	return children[len(children)-1]
}

func (s source) firstChild(parent flame.Span) flame.Span { return s.child(parent, parent.Seq, 1) }
func (s source) lastChild(parent flame.Span) flame.Span  { return s.child(parent, math.MaxInt64, -1) }

// sibling returns the span n places on from span, or back if n is negative.
func (s source) sibling(span flame.Span, n int) flame.Span {
	return s.child(s.parent(span), span.Seq, n)
}

// farthestSibling returns the first of span's siblings, or the last if step is positive.
func (s source) farthestSibling(span flame.Span, step int) flame.Span {
	if step > 0 {
		return s.lastChild(s.parent(span))
	}
	return s.firstChild(s.parent(span))
}

// neighbour is sibling, going on into the next parent when this one has no more.
func (s source) neighbour(span flame.Span, step int) flame.Span {
	next := s.sibling(span, step)
	if exists(next) || span.Parent == event.None {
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
func (s source) latest(parent flame.Span, kind event.Kind, before int64, n int) []flame.Span {
	isOther := func(child flame.Span) bool { return child.Kind != kind }
	found := s.trace.Children(parent, before, true, n)
	if slices.ContainsFunc(found, isOther) {
		found = slices.DeleteFunc(s.trace.Children(parent, before, true, n+4), isOther)
	}
	return found[:min(len(found), n)]
}

// owner returns the span that an event starts, ends or happened in.
func (s source) owner(e event.Event) flame.Span {
	kind, outcome := e.Span()
	if kind != event.NoSpan && (outcome == event.Running || e.Ref == event.None) {
		return s.span(e.Seq)
	}
	return s.span(e.Ref)
}

// ownerOrNext is owner, but a stimulus, which lies in no span, leads to the wake that it started.
func (s source) ownerOrNext(e event.Event) flame.Span {
	span := s.owner(e)
	if exists(span) {
		return span
	}
	return s.child(s.trace.Root(), e.Seq, 1)
}

// eventNear returns the event at seq or, where the gate has been, the next one that is left.
func (s source) eventNear(seq int64, back bool) (event.Event, bool) {
	found, _, _ := s.reader.Search("", seq, back, 1) // the trace reports a file that cannot be read
	if len(found) == 0 {
		return event.Event{}, false
	}
	return found[0], true
}

// seqAt returns the last seq that had happened at a time.
func (s source) seqAt(ns int64) int64 {
	later := sort.Search(int(s.trace.Extent().LastSeq+1), func(seq int) bool {
		e, ok := s.eventNear(int64(seq), false)
		return !ok || e.Ns > ns
	})
	return int64(later) - 1
}

// lineageOf returns the spans from a root down to span.
func (s source) lineageOf(span flame.Span) (lineage []flame.Span) {
	for exists(span) {
		lineage = append(lineage, span)
		span = s.span(span.Parent)
	}
	slices.Reverse(lineage)
	return lineage
}
