package payload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
)

// A Tool is what a model is told of something that it may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Input is the JSON Schema of its arguments.
	Input json.RawMessage `json:"input,omitempty"`
}

// RunTool runs code in the capsule.
var RunTool = Tool{
	Name:        "run",
	Description: "Runs TypeScript in a sandbox. Returns what it prints and the value of its last expression.",
	Input:       json.RawMessage(`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`),
}

// A Call asks for the tool Name to be run or, with no Name, for the TypeScript in Content.
type Call struct {
	ID        string    `json:"id"`
	Content   string    `json:"content"`
	Name      string    `json:"name,omitempty"`
	Arguments Arguments `json:"arguments,omitempty"`
	// Kept is as for a [Message].
	Kept string `json:"kept,omitempty"`
}

// Function gives the call as a model writes it.
func (c Call) Function() (name string, arguments Arguments) {
	if c.Name != "" || c.Arguments != "" {
		return c.Name, c.Arguments
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)                             // the model reads the escapes
	_ = encoder.Encode(map[string]string{"code": c.Content}) // a string always encodes
	return RunTool.Name, Arguments(strings.TrimSpace(encoded.String()))
}

// Arguments are the text that a model wrote for a call. Their JSON form is the object
// that they spell, or a string if they spell none.
type Arguments string

// IsObject reports whether they are well formed.
func (a Arguments) IsObject() bool {
	text := bytes.TrimSpace([]byte(a))
	return bytes.HasPrefix(text, []byte("{")) && json.Valid(text)
}

// Equal reports whether they spell the same value, or are malformed in the same way.
func (a Arguments) Equal(b Arguments) bool {
	var first, second any
	if json.Unmarshal([]byte(cmp.Or(a, "{}")), &first) != nil || json.Unmarshal([]byte(cmp.Or(b, "{}")), &second) != nil {
		return a == b
	}
	return reflect.DeepEqual(first, second)
}

// MarshalJSON implements [json.Marshaler].
func (a Arguments) MarshalJSON() ([]byte, error) {
	if a.IsObject() {
		return bytes.ToValidUTF8([]byte(a), []byte("\uFFFD")), nil
	}
	return json.Marshal(string(a))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Arguments) UnmarshalJSON(value []byte) error {
	if value[0] == '"' {
		return json.Unmarshal(value, (*string)(a))
	}
	*a = Arguments(value)
	return nil
}
