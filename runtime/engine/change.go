package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
)

// A change is one way to ask again after a refusal.
type change struct {
	// told completes "it is sent again …".
	told string
	edit func(*wire.Request)
	// lasts means that it would be needed for the model's next call too.
	lasts bool
	// budget is how many bytes of history it leaves, if it shortens that.
	budget int
}

// applyTo leaves the request that it is given as it is.
func (c change) applyTo(request wire.Request) (changed wire.Request, differs bool) {
	changed = request
	changed.Extra = maps.Clone(request.Extra)
	changed.Messages = slices.Clone(request.Messages)
	for i := range changed.Messages {
		changed.Messages[i].Calls = slices.Clone(changed.Messages[i].Calls)
	}
	c.edit(&changed)
	return changed, !reflect.DeepEqual(changed, request)
}

// lessons are the lasting changes that got a model to answer, so that it is not refused at each call.
type lessons struct {
	mu      sync.Mutex
	changes []change
}

const maxLessons = 32

type lessonsKey struct{ model string }

func lessonsFor(load *kernel.Load, model string) *lessons {
	return kernel.Shared(load, lessonsKey{model}, func() *lessons { return new(lessons) })
}

func (l *lessons) all() []change {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changes
}

func (l *lessons) learn(changes []change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, change := range changes {
		if change.lasts && len(l.changes) < maxLessons {
			l.changes = append(l.changes, change)
		}
	}
}

// setExtra sets a field of the body to some JSON, or removes it with "null".
func setExtra(request *wire.Request, field, value string) {
	if request.Extra == nil {
		request.Extra = map[string]json.RawMessage{}
	}
	request.Extra[field] = json.RawMessage(value)
}

// without removes a field, but only while it has the value that was refused. A schema goes
// into the instructions instead.
func without(protocol *wire.Protocol, field, refused string) change {
	return change{told: "without " + field, lasts: true, edit: func(request *wire.Request) {
		if protocol.OptionalFields(*request)[field] != refused {
			return
		}
		if field == protocol.SchemaField && request.Schema != nil {
			instruct(request, "Answer with JSON alone, which fits this JSON Schema:\n"+string(request.Schema))
			request.Schema = nil
			return
		}
		setExtra(request, field, "null")
	}}
}

func instruct(request *wire.Request, text string) {
	if len(request.Messages) > 0 && request.Messages[0].Role == "system" {
		request.Messages[0].Content += "\n\n" + text
		return
	}
	request.Messages = slices.Insert(request.Messages, 0, payload.Message{Role: "system", Content: text})
}

var withCompletionLimit = change{told: "with max_completion_tokens for max_tokens", lasts: true, edit: func(request *wire.Request) {
	if request.MaxTokens > 0 {
		setExtra(request, "max_completion_tokens", fmt.Sprint(request.MaxTokens))
		request.MaxTokens = 0
	}
}}

// withTokenLimit is for a limit that the brain left to us.
func withTokenLimit(tokens int) change {
	return change{told: fmt.Sprintf("with max_tokens at %d", tokens), lasts: true, edit: func(request *wire.Request) {
		if request.MaxTokens == 0 {
			setExtra(request, "max_tokens", fmt.Sprint(tokens))
		}
	}}
}

var withNoEffort = change{told: `with reasoning_effort "none"`, lasts: true, edit: func(request *wire.Request) {
	if len(request.Tools) > 0 {
		setExtra(request, "reasoning_effort", `"none"`)
	}
}}

var withoutStreaming = change{told: "without streaming", lasts: true, edit: func(request *wire.Request) { request.Stream = false }}

var withoutTools = change{told: "without tools", lasts: true, edit: func(request *wire.Request) {
	if len(request.Tools) == 0 {
		return
	}
	request.Tools = nil
	delete(request.Extra, "tool_choice")
	delete(request.Extra, "parallel_tool_calls")
	request.Messages = asPlainText(request.Messages)
}}

var withoutSystem = change{told: "with the instructions as the user's", lasts: true, edit: func(request *wire.Request) {
	for i, message := range request.Messages {
		if message.Role == "system" {
			request.Messages[i].Role = "user"
		}
	}
	request.Messages = inTurns(request.Messages)
}}

var withShortIDs = change{told: "with short ids for its calls", lasts: true, edit: func(request *wire.Request) {
	for i := range request.Messages {
		message := &request.Messages[i]
		if message.For != "" {
			message.For = wire.ShortID(message.For)
		}
		for j := range message.Calls {
			message.Calls[j].ID = wire.ShortID(message.Calls[j].ID)
		}
	}
}}

// withoutKeptField is for a server that does not take back what it, or another, attached.
func withoutKeptField(protocol *wire.Protocol, field string) change {
	return change{told: "without its messages' " + field, lasts: true, edit: func(request *wire.Request) {
		for _, kept := range keptIn(request.Messages) {
			if slices.Contains(protocol.KeptFields(*kept), field) {
				*kept = protocol.WithKeptField(*kept, field, nil)
			}
		}
	}}
}

// withEmptyThinking is for a server that wants thinking on replies which had none, or were interrupted.
var withEmptyThinking = change{told: "with reasoning_content on every reply", lasts: true, edit: func(request *wire.Request) {
	const field = "reasoning_content"
	for i, message := range request.Messages {
		if message.Role == "assistant" && !slices.Contains(wire.Chat.KeptFields(message.Kept), field) {
			request.Messages[i].Kept = wire.Chat.WithKeptField(message.Kept, field, " ")
		}
	}
}}

// withoutOldThinking is for signatures that another model made, or that have expired.
var withoutOldThinking = change{told: "without the thinking of earlier turns", edit: func(request *wire.Request) {
	for _, kept := range keptIn(request.Messages[:max(lastOfUser(request.Messages), 0)]) {
		*kept = ""
	}
}}

// withPlainHistory is the last resort: every server takes speakers who take turns, and end with the user.
var withPlainHistory = change{told: "with its history as plain text", edit: func(request *wire.Request) {
	request.Messages = asPlainText(request.Messages)
	n := len(request.Messages)
	if n > 0 && request.Messages[n-1].Role != "user" {
		request.Messages = append(request.Messages, payload.Message{Role: "user", Content: "[go on]"})
	}
}}

func keptIn(messages []payload.Message) (kept []*string) {
	for i := range messages {
		kept = append(kept, &messages[i].Kept)
		for j := range messages[i].Calls {
			kept = append(kept, &messages[i].Calls[j].Kept)
		}
	}
	return kept
}

// lastOfUser returns the place of the user's latest message, or -1.
func lastOfUser(messages []payload.Message) int {
	for i, message := range slices.Backward(messages) {
		if message.Role == "user" {
			return i
		}
	}
	return -1
}

func asPlainText(messages []payload.Message) []payload.Message {
	for i, message := range messages {
		plain := payload.Message{Role: message.Role, Content: message.Content}
		if message.Role == "tool" {
			plain = payload.Message{Role: "user", Content: "[result]\n" + message.Content}
		}
		for _, call := range message.Calls {
			name, arguments := call.Function()
			plain.Content += fmt.Sprintf("\n[called %s with %s]", name, arguments)
		}
		messages[i] = plain
	}
	return inTurns(messages)
}

// inTurns joins the texts that follow each other from one speaker.
func inTurns(messages []payload.Message) []payload.Message {
	joined := messages[:0]
	for _, message := range messages {
		n := len(joined)
		if n > 0 && joined[n-1].Role == message.Role && message.Role != "tool" && len(message.Calls) == 0 {
			joined[n-1].Content += "\n\n" + message.Content
		} else {
			joined = append(joined, message)
		}
	}
	return joined
}
