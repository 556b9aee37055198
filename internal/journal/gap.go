package journal

import (
	"encoding/json"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Gap is the payload of kernel:log:gap.
type Gap struct {
	Events int64 `json:"events"`
	// Reason is empty for events that were shed.
	Reason string `json:"reason,omitempty"`
	// Uncounted means that there may be more than Events.
	Uncounted bool `json:"uncounted,omitempty"`
}

// The reasons for a gap of events that had been recorded.
const (
	GapDamaged   = "damaged" // in the spool
	GapDeleted   = "deleted" // from the database, by another program
	GapOvertaken = "keep"    // by the gate, before one reader had them; only that reader sees it
)

// Event returns the gap as an event with no number and no times.
func (g Gap) Event() event.Event {
	extra, _ := json.Marshal(g) // it always encodes
	return event.Event{Label: event.Label{Type: event.Gap}, Ref: event.None, Extra: extra}
}

// Overtaken returns how many events e says that its reader has missed to the gate, which is mostly 0.
func Overtaken(e *event.Event) int64 {
	var g Gap
	if e.Type != event.Gap || json.Unmarshal(e.Extra, &g) != nil || g.Reason != GapOvertaken {
		return 0
	}
	return g.Events
}
