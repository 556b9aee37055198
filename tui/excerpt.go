package tui

import (
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// lineOfPayload is more of a payload than one line of the screen can show.
const lineOfPayload = 2 << 10

// forOneLine cuts an event's payload, so that a list does not decode what it cannot show.
func forOneLine(e event.Event) event.Event {
	e.Extra = index.Abridge(e.Extra, lineOfPayload)
	return e
}
