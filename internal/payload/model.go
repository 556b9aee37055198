package payload

import (
	"encoding/json"

	"github.com/brainflame/brainflame/runtime/event"
)

// A ModelCall is the payload of a kernel:engine span's start.
type ModelCall struct {
	// Model stays first, so that it can be read without the messages.
	Model       string    `json:"model"`
	Messages    []Message `json:"messages"`
	MaxTokens   int       `json:"maxTokens,omitempty"`
	Temperature *float64  `json:"temperature,omitempty"`
	// Tools is nil where a brain left the choice to the kernel, which offers [RunTool].
	Tools []Tool `json:"tools,omitzero"`
	// Schema is the JSON Schema that the reply must fit.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Extra holds further fields of the request's body.
	Extra map[string]json.RawMessage `json:"extra,omitempty"`
}

// A Message is one turn of what the model is shown.
type Message struct {
	// Role is "system", "user", "assistant" or "tool".
	Role    string `json:"role"`
	Content string `json:"content"`
	// Calls are an assistant's. For is the ID of the call that a tool's message answers.
	Calls []Call `json:"calls,omitempty"`
	For   string `json:"for,omitempty"`
	// Failed means that a watched program has marked a tool's message as an error.
	Failed bool `json:"failed,omitempty"`
	// Kept is what a server attached to the message and may want back. Only package wire reads it.
	Kept string `json:"kept,omitempty"`
}

// A ModelReply is the payload of that span's end: as much of the reply as had come.
type ModelReply struct {
	Text      string `json:"text"`
	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	// StopReason is the server's word, or [Dismissed].
	StopReason string `json:"stopReason,omitempty"`
	// Refused means that the model declined to answer.
	Refused bool `json:"refused,omitempty"`
	// Kept is as for a [Message].
	Kept string `json:"kept,omitempty"`
	// Tokens is nil if the server does not count them.
	Tokens *Tokens `json:"tokens,omitempty"`
	// CostUSD is nil unless the server said what the call cost.
	CostUSD      *float64 `json:"costUsd,omitempty"`
	FirstTokenMs float64  `json:"firstTokenMs,omitempty"`
	// Sent says how what the server took differs from the start's request, such as "without tools".
	Sent []string `json:"sent,omitempty"`
	// Pieces are the sizes in bytes of those that the brain was given, negative for its reasoning.
	// There are none for a text that came in one.
	Pieces []int `json:"pieces,omitempty"`
	// Budget is how many bytes of history fit, if the server has refused more.
	Budget int `json:"budget,omitempty"`
}

// Dismissed is the stop reason of a reply that the brain stopped listening to.
const Dismissed = "dismissed"

// Fields gives the reply as the fields of a span's end, where an error may join them.
func (r ModelReply) Fields() map[string]any {
	fields := map[string]any{"text": r.Text}
	if r.Reasoning != "" {
		fields["reasoning"] = r.Reasoning
	}
	if len(r.Sent) > 0 {
		fields["sent"] = r.Sent
	}
	if len(r.Pieces) > 0 {
		fields["pieces"] = r.Pieces
	}
	if r.Budget > 0 {
		fields["budget"] = r.Budget
	}
	if r.Refused {
		fields["refused"] = true
	}
	if r.Kept != "" {
		fields["kept"] = r.Kept
	}
	if len(r.Calls) > 0 {
		fields["calls"] = r.Calls
	}
	if r.Tokens != nil {
		fields["tokens"] = r.Tokens
	}
	if r.CostUSD != nil {
		fields["costUsd"] = *r.CostUSD
	}
	if r.StopReason != "" {
		fields["stopReason"] = r.StopReason
	}
	if r.FirstTokenMs > 0 {
		fields["firstTokenMs"] = r.FirstTokenMs
	}
	return fields
}

// Tokens counts what was sent and what came back.
type Tokens struct {
	Input  int `json:"input"`
	Output int `json:"output"`
	// Cached is a part of Input, and Reasoning a part of Output.
	Cached    int `json:"cached,omitempty"`
	Reasoning int `json:"reasoning,omitempty"`
}

// ModelCallOf reads the start of a model call, and reports whether all of it has our shape.
func ModelCallOf(start event.Event) (call ModelCall, fits bool) {
	err := json.Unmarshal(start.Extra, &call)
	return call, err == nil
}

// ModelReplyOf reads the end of a model call, and reports whether all of it has our shape.
func ModelReplyOf(end event.Event) (reply ModelReply, fits bool) {
	err := json.Unmarshal(end.Extra, &reply)
	return reply, err == nil
}
