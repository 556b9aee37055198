// Package engine makes model calls, to any OpenAI-compatible server that the user names.
//
// Each call is a kernel:engine span, which holds what was sent and what came back.
// The model is offered one tool, run, and asks for code to be run by calling it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/kernel"
)

// A Message is one turn of what the model is shown. Package air makes them from a session's entries.
type Message struct {
	// Role is "system", "user", "assistant" or "tool".
	Role    string `json:"role"`
	Content string `json:"content"`
	// Calls are an assistant's. For is the ID of the call that a tool's message answers.
	Calls []Call `json:"calls,omitempty"`
	For   string `json:"for,omitempty"`
}

// A Call is the model's request to run the TypeScript in Content.
type Call struct {
	ID      string `json:"id"`
	Content string `json:"content"`
}

// A Request is one model call. Options that are not set are left to the server.
type Request struct {
	Messages    []Message `json:"messages"`
	MaxTokens   int       `json:"maxTokens,omitempty"`
	Temperature *float64  `json:"temperature,omitempty"`
}

// A Response is the whole of a reply.
type Response struct {
	Text  string `json:"text"`
	Calls []Call `json:"calls,omitempty"`
	// StopReason is the server's word, such as "stop", "length" or "tool_calls".
	StopReason string `json:"stopReason,omitempty"`
	// Tokens is nil if the server does not count them.
	Tokens *Tokens `json:"tokens,omitempty"`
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
	TextDelta  = "engine:text:delta" // the next piece of the text, in Content
	Text       = "engine:text"       // the whole text, in Content, if there is any
	TypeScript = "engine:typescript" // code to run, in Content, with an ID
	Stop       = "engine:stop"       // the model asked for no code: it is finished
	Done       = "engine:done"       // the Response
)

// An Event is one step of a reply.
type Event struct {
	Type     string    `json:"type"`
	ID       string    `json:"id,omitempty"`
	Content  string    `json:"content,omitempty"`
	Response *Response `json:"response,omitempty"`
}

const (
	attempts = 4
	// firstRetry doubles with each attempt. A server that asks for more than longestRetry is not waited for.
	firstRetry   = 300 * time.Millisecond
	longestRetry = time.Minute
)

// Stream makes one model call. It ends after a [Done] event or an error. An abort of
// the wake, or leaving the loop, closes the connection.
//
// What may pass is tried again, unless the model has begun to answer. Errors have the
// codes ENGINE_MISSING, _AUTH, _MODEL, _UNREACHABLE, _BUSY, _REFUSED, _STALLED,
// _CUT_SHORT and _BAD_CALL.
func Stream(ctx context.Context, request Request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		response, err := record(ctx, request, func(piece string) bool { return yield(Event{Type: TextDelta, Content: piece}, nil) })
		if err != nil {
			if !errors.Is(err, kernel.ErrDismissed) {
				yield(Event{}, err)
			}
			return
		}
		var events []Event
		if response.Text != "" {
			events = append(events, Event{Type: Text, Content: response.Text})
		}
		for _, call := range response.Calls {
			events = append(events, Event{Type: TypeScript, ID: call.ID, Content: call.Content})
		}
		if len(response.Calls) == 0 {
			events = append(events, Event{Type: Stop})
		}
		for _, e := range append(events, Event{Type: Done, Response: &response}) {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// record makes the call inside its span.
func record(ctx context.Context, request Request, onText func(string) bool) (_ Response, err error) {
	parent, err := kernel.From(ctx, "stream")
	if err != nil {
		return Response{}, err
	}
	server, err := serverFor(parent.Load())
	if err != nil {
		return Response{}, err
	}
	span, err := kernel.StartCall(ctx, event.Engine, opening(parent.Load(), request))
	if err != nil {
		return Response{}, err
	}
	ctx, cancel := span.Abortable()
	defer cancel(nil)

	r := &reply{began: time.Now(), onText: onText}
	err = kernel.ErrDismissed // stays if the caller's loop panics
	defer func() {
		closing := r.closing()
		if errors.Is(err, kernel.ErrDismissed) && !span.Aborted() {
			closing.StopReason = "dismissed"
			span.EndAs(event.Complete, nil, closing.Fields())
		} else {
			_, err = span.End(err, closing.Fields())
		}
	}()
	for attempt := 1; ; attempt++ {
		problem := server.call(ctx, request, r)
		switch {
		case problem == nil:
			return r.response()
		case ctx.Err() != nil:
			return Response{}, context.Cause(ctx)
		case !problem.passing || r.firstToken > 0 || attempt == attempts || problem.after > longestRetry:
			return Response{}, problem.err
		}
		wait := cmp.Or(problem.after, firstRetry<<(attempt-1)+rand.N(firstRetry/3))
		retry := map[string]any{"attempt": attempt, "waitMs": wait.Milliseconds(), "reason": problem.err.Error()}
		_ = span.Record(event.Label{Type: event.EngineRetry}, retry, journal.Notable) // only an unload refuses it
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Response{}, context.Cause(ctx)
		}
	}
}
