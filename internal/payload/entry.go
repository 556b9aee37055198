package payload

import (
	"encoding/json"

	"github.com/brainflame/brainflame/runtime/event"
)

// An Entry is what any of the conversation's events, or a log line, may carry.
type Entry struct {
	// Text is what [event.Event.Text] gives.
	Text string
	// Chunk is set on a piece of a longer message.
	Chunk *Chunk
	// ID is that of a call. For is that of the call which a result answers.
	ID, For string
	// Error is set on the result of a call that gave no value.
	Error *Fault
	// From is set on a call that a model asked for, and on its words if something is to go back with them.
	From *Origin
}

// An Origin ties an entry to the reply that it came from.
type Origin struct {
	// Reply is the seq of the model call's start.
	Reply int64 `json:"reply"`
	// ID is the server's own for the call, and CallKept what it attached to that.
	ID       string `json:"id,omitempty"`
	CallKept string `json:"callKept,omitempty"`
	// Kept is what it attached to the whole reply. Only one of the reply's entries has it.
	Kept string `json:"kept,omitempty"`
}

// A Result answers the call whose ID is For.
type Result struct {
	For     string `json:"for"`
	OK      bool   `json:"ok"`
	Content string `json:"content"`
	Error   *Fault `json:"error,omitempty"`
}

// A Fault is why a call gave no value.
type Fault struct {
	// Kind is "exception", "timeout" or "interrupt".
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Outcome tells a call that an abort stopped from one that failed.
func (f *Fault) Outcome() event.Outcome {
	switch {
	case f == nil:
		return event.Complete
	case f.Kind == "interrupt":
		return event.Interrupted
	default:
		return event.Failed
	}
}

// EntryOf reads an entry, in one pass over its payload.
func EntryOf(e event.Event) Entry {
	data := read[struct {
		Content, Value *anyText
		Chunk          *Chunk
		ID, For        string
		Error          *Fault
	}](e)
	entry := Entry{Chunk: data.Chunk, ID: data.ID, For: data.For, Error: data.Error}
	switch {
	case data.Content != nil:
		entry.Text = string(*data.Content)
	case data.Value != nil:
		entry.Text = string(*data.Value)
	}
	return entry
}

// anyText reads a string as itself, and any other value as its JSON.
type anyText string

func (t *anyText) UnmarshalJSON(value []byte) error {
	if value[0] == '"' {
		return json.Unmarshal(value, (*string)(t))
	}
	*t = anyText(value)
	return nil
}
