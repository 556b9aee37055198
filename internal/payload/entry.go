package payload

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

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
	// Name and Arguments are those of a tool's call.
	Name      string
	Arguments Arguments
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

// The kinds of [Fault].
const (
	Exception = "exception"
	Invalid   = "invalid"
	Denied    = "denied"
	Timeout   = "timeout"
	Interrupt = "interrupt"
)

// A Fault is why a call gave no value.
type Fault struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Outcome tells a call that failed from one that an abort stopped, or that a person denied.
func (f *Fault) Outcome() event.Outcome {
	switch {
	case f == nil, f.Kind == Denied:
		return event.Complete
	case f.Kind == Interrupt:
		return event.Interrupted
	default:
		return event.Failed
	}
}

// EntryOf reads an entry, in one pass over its payload. A long chat has thousands of chunks
// to read at each turn, which encoding/json is too slow for.
func EntryOf(e event.Event) (entry Entry) {
	var content, value gjson.Result
	gjson.ParseBytes(e.Extra).ForEach(func(name, field gjson.Result) bool {
		switch strings.ToLower(name.Str) { // a brain in Go may give a struct with no tags
		case "content":
			content = field
		case "value":
			value = field
		case "chunk":
			entry.Chunk = chunkOf(field)
		case "id":
			entry.ID = field.Str
		case "for":
			entry.For = field.Str
		case "name":
			entry.Name = field.Str
		case "arguments":
			entry.Arguments = Arguments(textOf(field))
		case "error":
			entry.Error = objectOf[Fault](field)
		case "from":
			entry.From = objectOf[Origin](field)
		}
		return true
	})
	if content.Type == gjson.Null {
		content = value
	}
	entry.Text = textOf(content)
	return entry
}

func chunkOf(value gjson.Result) *Chunk {
	if !value.IsObject() {
		return nil
	}
	var chunk Chunk
	value.ForEach(func(name, field gjson.Result) bool {
		switch strings.ToLower(name.Str) {
		case "of":
			chunk.Of = textOf(field)
		case "final":
			chunk.Final = field.Type == gjson.True
		}
		return true
	})
	return &chunk
}

func objectOf[T any](value gjson.Result) *T {
	if value.Type == gjson.Null {
		return nil
	}
	var object T
	_ = json.Unmarshal([]byte(value.Raw), &object) // see the package's comment
	return &object
}

// textOf reads a string as itself, null as nothing, and any other value as its JSON.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}
