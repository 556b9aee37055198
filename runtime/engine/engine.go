// Package engine makes model calls, to the server that the user names and in its protocol:
// Chat Completions, Responses or Anthropic Messages.
//
// Each call is a kernel:engine span, which holds what was sent and what came back. Unless
// the request lists tools, the model is offered one, run, and asks for code to be run by
// calling it.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
)

// A Message is one turn of what the model is shown. Package air makes them from a session's entries.
type Message struct {
	// Role is "system", "user", "assistant" or "tool".
	Role    string `json:"role"`
	Content string `json:"content"`
	// Calls are an assistant's. For is the ID of the call that a tool's message answers.
	Calls []Call `json:"calls,omitempty"`
	For   string `json:"for,omitempty"`
	// Kept is opaque: what the server attached to an assistant's message, and may want back.
	Kept string `json:"kept,omitempty"`
}

// A Call is the model's request to run the TypeScript in Content or, where it was offered
// a request's Tools, to call the one of that Name.
type Call struct {
	ID        string    `json:"id"`
	Content   string    `json:"content"`
	Name      string    `json:"name,omitempty"`
	Arguments Arguments `json:"arguments,omitempty"`
	// Kept is as for a [Message].
	Kept string `json:"kept,omitempty"`
}

// Arguments are the text that a model wrote for a call, which ought to be a JSON object.
type Arguments string

// MarshalJSON gives that object, or a string if they are malformed.
func (a Arguments) MarshalJSON() ([]byte, error) { return payload.Arguments(a).MarshalJSON() }

// UnmarshalJSON is the inverse of [Arguments.MarshalJSON].
func (a *Arguments) UnmarshalJSON(value []byte) error {
	return (*payload.Arguments)(a).UnmarshalJSON(value)
}

// A Tool is what a model is told of something that it may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Input is the JSON Schema of its arguments.
	Input json.RawMessage `json:"input,omitempty"`
}

// A Request is one model call. Options that are not set are left to the server.
type Request struct {
	Messages    []Message `json:"messages"`
	MaxTokens   int       `json:"maxTokens,omitempty"`
	Temperature *float64  `json:"temperature,omitempty"`
	// Model takes the place of the user's for this call.
	Model string `json:"model,omitempty"`
	// Tools, unless nil, are offered in place of run. Every call is then a [ToolCall] event,
	// even one of another name or with malformed arguments.
	Tools []Tool `json:"tools,omitzero"`
	// Schema is the JSON Schema of the reply that is wanted, which is then the response's Value.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Extra is merged into the body that is sent, object by object. A nil removes a field.
	Extra map[string]any `json:"extra,omitempty"`
}

// A Response is the whole of a reply.
type Response struct {
	Text      string `json:"text"`
	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	// Value is the JSON that fits the request's Schema. A reply that calls a tool has none.
	Value json.RawMessage `json:"value,omitempty"`
	// StopReason is "stop", "length", "tool_calls", or another word of the server's.
	StopReason string `json:"stopReason,omitempty"`
	// Refused means that the model declined to answer.
	Refused bool `json:"refused,omitempty"`
	// Kept is for the [Message] that repeats this reply, if a brain makes its own.
	Kept string `json:"kept,omitempty"`
	// Tokens is nil if the server does not count them, and CostUSD unless it names a price.
	Tokens  *Tokens  `json:"tokens,omitempty"`
	CostUSD *float64 `json:"costUsd,omitempty"`
}

// Tokens counts what was sent and what came back.
type Tokens struct {
	Input  int `json:"input"`
	Output int `json:"output"`
	// Cached is a part of Input, and Reasoning a part of Output.
	Cached    int `json:"cached,omitempty"`
	Reasoning int `json:"reasoning,omitempty"`
}

// The types of an [Event], in the order that they come.
const (
	ReasoningDelta = "engine:reasoning:delta" // the next piece of the model's thinking, in Content
	TextDelta      = "engine:text:delta"      // the next piece of the text, in Content
	Text           = "engine:text"            // the whole text, in Content, if there is any
	TypeScript     = "engine:typescript"      // code to run, in Content, with an ID
	ToolCall       = "engine:tool"            // in its place, if the request has Tools: an ID, a Name and Arguments
	Stop           = "engine:stop"            // the model asked for nothing: it is finished
	Done           = "engine:done"            // the Response
)

// An Event is one step of a reply.
type Event struct {
	Type      string    `json:"type"`
	ID        string    `json:"id,omitempty"`
	Content   string    `json:"content,omitempty"`
	Name      string    `json:"name,omitempty"`
	Arguments Arguments `json:"arguments,omitempty"`
	Response  *Response `json:"response,omitempty"`
}

// Stream makes one model call. It ends after a [Done] event or an error. An abort of
// the wake, or leaving the loop, closes the connection.
//
// Messages that no server would take, such as a call with no result, are mended first.
// Until the model has begun to answer, what may pass is tried again, and a request that
// is refused for its size or for one field is changed and sent again, with a warning.
//
// Errors have the codes ENGINE_MISSING, _BAD_REQUEST, _AUTH, _MODEL, _UNREACHABLE, _BUSY,
// _REFUSED, _STALLED, _CUT_SHORT, _BAD_CALL and _BAD_VALUE.
func Stream(ctx context.Context, request Request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		response, err := record(ctx, request, func(delta Event) bool { return yield(delta, nil) })
		if err != nil {
			if !errors.Is(err, kernel.ErrDismissed) {
				yield(Event{}, err)
			}
			return
		}
		for _, e := range closingEvents(request, response) {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func closingEvents(request Request, response Response) (events []Event) {
	if response.Text != "" {
		events = append(events, Event{Type: Text, Content: response.Text})
	}
	for _, call := range response.Calls {
		if request.Tools == nil {
			events = append(events, Event{Type: TypeScript, ID: call.ID, Content: call.Content})
		} else {
			events = append(events, Event{Type: ToolCall, ID: call.ID, Name: call.Name, Arguments: call.Arguments})
		}
	}
	if len(response.Calls) == 0 {
		events = append(events, Event{Type: Stop})
	}
	return append(events, Event{Type: Done, Response: &response})
}
