package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

const breakpointMark = "●"

// canBeHeldAt reports whether the kernel holds a brain at spans of a kind.
func canBeHeldAt(kind event.Kind) bool {
	switch kind {
	case event.NoSpan, event.Load, event.Unload, event.Approval, event.Other:
		return false
	default:
		return true
	}
}

// breakpointOn returns the one that would hold the brain at a span like this, or "". model is a model call's.
func (f facts) breakpointOn(span flame.Span, model string) string {
	if len(f.breakpoints.On) == 0 || !canBeHeldAt(span.Kind) {
		return ""
	}
	names := []string{span.Name, model, span.Kind.String()}
	if span.Kind == event.Tick {
		names = append(names, "tick="+strconv.Itoa(span.Tick))
	}
	if span.Kind == event.Tick && span.Duration() > f.budget() {
		names = append(names, payload.AtSlowTick)
	}
	if span.Outcome == event.Failed && span.Origin {
		names = append(names, payload.AtFailure)
	}
	for _, name := range names {
		if slices.Contains(f.breakpoints.On, name) {
			return name
		}
	}
	return ""
}

// toggleBreakpoint goes by the view's own cursor where that is on a total.
func (s *session) toggleBreakpoint() intent {
	refusal := s.whyNotHeld()
	if refusal != "" {
		return refusal
	}
	span := s.selected
	if s.view().traits().totals {
		span = spanLikeCursorOf(s.view())
	}
	if !canBeHeldAt(span.Kind) {
		return notice("Select a tick, phase, system, tool or call to hold before.")
	}
	return lookup(func(s source) intent {
		set := s.breakpointOn(span, s.captionOf(span).model)
		if set != "" {
			return several{order{steer.Break{What: set}}, notice("Cleared the breakpoint on " + set + ".")}
		}
		return several{order{steer.Break{What: span.Name, On: true}}, notice("It will be held before each " + span.Name + ".")}
	})
}

// spanLikeCursorOf has only a kind and a name.
func spanLikeCursorOf(v view) flame.Span {
	totals, hasCursor := v.(totalPicker)
	if !hasCursor || totals.current() == nil {
		return nothing
	}
	return flame.Span{Seq: event.None, Kind: totals.current().Kind, Name: totals.current().Name}
}

// breakpointsNote lists them in so many columns. It is empty if there are none.
func (f facts) breakpointsNote(width int) string {
	if len(f.breakpoints.On) == 0 {
		return ""
	}
	note, _ := fit(breakpointMark+" "+strings.Join(f.breakpoints.On, ", "), width)
	return note
}

// breakpointsSummary words their record for a list of events.
func breakpointsSummary(set payload.Breakpoints) string {
	text := cmp.Or(strings.Join(set.On, ", "), "none")
	if set.Pausing {
		return text + " · will hold"
	}
	return text
}
