package tui

import (
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// lineOfPayload is more of a payload than one line of the screen can show.
const lineOfPayload = 2 << 10

// forOneLine cuts an event's payload, so that a list does not decode what it cannot show.
func forOneLine(e event.Event) event.Event {
	e.Extra = index.Abridge(e.Extra, lineOfPayload)
	return e
}

func isSurelyWhole(e event.Event) bool { return len(e.Extra) < index.ExcerptLimit/2 } // no excerpt is that short

// readWhole puts back the rest of an excerpt, from a connection that gives none. It fails if the gate has removed the event since.
func readWhole(log *sessionlog.Reader, e event.Event) (event.Event, bool) {
	if isSurelyWhole(e) {
		return e, true
	}
	found, _, _ := log.Search("", e.Seq, false, 1)
	if len(found) == 0 || found[0].Seq != e.Seq {
		return e, false
	}
	return found[0], true
}
