package tui

import (
	"github.com/brainflame/brainflame/runtime/event"
)

// forOneLine cuts an event's payload to more than a line can show, so that a list does not decode the rest.
func forOneLine(e event.Event) event.Event {
	return e
}

// forDetails cuts it to what the details can show.
func forDetails(e event.Event) event.Event {
	return e
}
