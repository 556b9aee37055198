// Package event defines what a session's log is made of: the [Event], its JSON
// envelope, the vocabulary of types, and the rules that a stream keeps.
//
// A span is two events. Its start has a type that ends in ":start"; its end has
// the same family and an [Outcome], and refers to the start by sequence number.
package event

import (
	"cmp"
	"encoding/json"
	"time"
)

// None stands where a sequence number is expected and there is no such event.
// It is less than every real one, so "after None" means from the beginning.
const None int64 = -1

// A Label is the part of an event that repeats from tick to tick. The log
// stores each label once.
type Label struct {
	Type string
	// Phase and System name the innermost phase and system that the event
	// happened in, its own span included. They are empty outside one.
	Phase, System string
	// Entity and Component are set on the world's events.
	Entity, Component string
	// RunID is the name that another runtime gave the wake. It is set only in
	// imported logs.
	RunID string
}

// An Event is one record of a session. It marshals to the envelope that
// `brainflame events` prints.
type Event struct {
	Label
	// Seq is the event's place in the session, from 0.
	Seq int64
	// Ms is Unix time. Ns counts from the session's start and never decreases.
	Ms, Ns int64
	// Wake counts from 1 in a session, Tick from 1 in a wake. Each is 0 outside one.
	Wake, Tick int
	// Ref is the Seq of a span's start: on an end, that of its own span; on
	// anything else, that of the enclosing span. It may be None.
	Ref int64
	// Duration is set on ends.
	Duration time.Duration
	// Extra is the part of the payload that no field above holds, as compact
	// JSON. It is empty when there is none. See [Event.Data] for the whole.
	Extra json.RawMessage
}

// Decode unmarshals the event's payload into v.
func (e Event) Decode(v any) error {
	return json.Unmarshal(e.Data(), v)
}

// Text returns the content of an entry or the value of a log event. A value
// that is no string comes back as JSON. Other events have no text.
func (e Event) Text() string {
	var data struct{ Content, Value json.RawMessage }
	if json.Unmarshal(e.Extra, &data) != nil {
		return ""
	}
	if data.Content == nil {
		return loose(data.Value)
	}
	return loose(data.Content)
}

// Failure returns the error that the event carries, or nil.
func (e Event) Failure() *Error {
	// Axon's engine says "fault" where everything else says "error".
	var data struct{ Error, Fault *Error }
	_ = json.Unmarshal(e.Extra, &data) // a payload of another shape has neither
	return cmp.Or(data.Error, data.Fault)
}
