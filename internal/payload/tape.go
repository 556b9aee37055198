package payload

import (
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Tape is what a script has had of time since the last one. It is part of the end of a tick,
// a wake, a load or an unload, since an event for each reading would swamp a trace.
type Tape struct {
	// Dates are pairs: a Unix time in milliseconds that Date gave, and how many times in a row.
	Dates [][2]int64 `json:"dates,omitempty"`
	// Timers are pairs: the delay in milliseconds of one that fired, and when, as an event's Ns.
	Timers [][2]int64 `json:"timers,omitempty"`
	// Results are pairs: the seq of an effect's start, and when the script was given its result.
	Results [][2]int64 `json:"results,omitempty"`
	// CalledNs is when a continuous brain's tick reached the script, if a timer or a result got there first.
	CalledNs int64 `json:"calledNs,omitempty"`
}

// TapeOf reads the end of a span.
func TapeOf(end event.Event) Tape {
	if len(end.Extra) == 0 {
		return Tape{}
	}
	return read[Tape](end)
}

// WasCancelled reports whether an event ends an effect that the brain itself had given up.
func WasCancelled(end event.Event) bool {
	return gjson.GetBytes(end.Extra, "cancelled").Bool() ||
		gjson.GetBytes(end.Extra, "dismissed").Bool() ||
		gjson.GetBytes(end.Extra, "stopReason").Str == Dismissed
}

// BeginningOf finds, in the end of a model call or a fetch, the milliseconds until the brain was given the first of it.
func BeginningOf(extra []byte) gjson.Result {
	firstToken := gjson.GetBytes(extra, "firstTokenMs")
	if firstToken.Exists() {
		return firstToken
	}
	return gjson.GetBytes(extra, "headersMs")
}
