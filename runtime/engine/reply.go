package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/brainflame/brainflame/runtime/internal/kernel"
)

const (
	toolName = "run"
	// maxCalls bounds the tool calls of one reply.
	maxCalls = 1000
)

var runTool = openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
	Name:        toolName,
	Description: "Runs TypeScript in a sandbox. Returns what it prints and the value of its last expression.",
	Parameters:  json.RawMessage(`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`),
}}

type arguments struct {
	Code *string `json:"code"`
}

func wireMessages(messages []Message) []openai.ChatCompletionMessage {
	wire := make([]openai.ChatCompletionMessage, len(messages))
	for i, m := range messages {
		wire[i] = openai.ChatCompletionMessage{Role: m.Role, Content: m.Content, ToolCallID: m.For}
		for _, call := range m.Calls {
			encoded, _ := json.Marshal(arguments{&call.Content}) // a string always encodes
			wire[i].ToolCalls = append(wire[i].ToolCalls, openai.ToolCall{
				ID: call.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: toolName, Arguments: string(encoded)},
			})
		}
	}
	return wire
}

// A reply gathers the chunks of a stream.
type reply struct {
	began      time.Time
	onText     func(string) bool
	firstToken time.Duration
	size       int

	text  strings.Builder
	parts []*partialCall
	whole Response
}

type partialCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

func (r *reply) add(chunk openai.ChatCompletionStreamResponse) error {
	if chunk.Usage != nil {
		r.whole.Tokens = &Tokens{Input: chunk.Usage.PromptTokens, Output: chunk.Usage.CompletionTokens}
		if details := chunk.Usage.PromptTokensDetails; details != nil {
			r.whole.Tokens.Cached = details.CachedTokens
		}
		if details := chunk.Usage.CompletionTokensDetails; details != nil {
			r.whole.Tokens.Reasoning = details.ReasoningTokens
		}
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	delta := chunk.Choices[0].Delta
	piece := delta.Content + delta.Refusal
	r.whole.StopReason = cmp.Or(string(chunk.Choices[0].FinishReason), r.whole.StopReason)
	if r.firstToken == 0 && (piece != "" || delta.ReasoningContent != "" || len(delta.ToolCalls) > 0) {
		r.firstToken = time.Since(r.began)
	}
	for _, call := range delta.ToolCalls {
		part := r.partFor(call)
		if len(r.parts) > maxCalls {
			return kernel.Errorf(kernel.CodeTooLarge, "the model's reply is over the limit of 1,000 tool calls")
		}
		r.size -= len(part.id) + len(part.name)
		part.id, part.name = cmp.Or(part.id, call.ID), cmp.Or(part.name, call.Function.Name)
		r.size += len(part.id) + len(part.name)
		part.arguments.WriteString(call.Function.Arguments)
		r.size += len(call.Function.Arguments) + 1
	}
	if r.size += len(piece); r.size > kernel.MaxEntry {
		return kernel.Errorf(kernel.CodeTooLarge, "the model's reply is over the limit of 4 MiB")
	}
	if r.text.WriteString(piece); piece != "" && !r.onText(piece) {
		return kernel.ErrDismissed
	}
	return nil
}

// partFor goes by the id as well as the index, since some servers give every call the same index, or none.
func (r *reply) partFor(call openai.ToolCall) *partialCall {
	index := *cmp.Or(call.Index, new(int))
	for i := len(r.parts) - 1; i >= 0; i-- {
		if part := r.parts[i]; part.index == index && (call.ID == "" || part.id == "" || part.id == call.ID) {
			return part
		}
	}
	r.parts = append(r.parts, &partialCall{index: index})
	return r.parts[len(r.parts)-1]
}

func (r *reply) response() (Response, error) {
	r.whole.Text = r.text.String()
	for i, part := range r.parts {
		var given arguments
		switch raw := part.arguments.String(); {
		case part.name != toolName:
			return Response{}, kernel.Errorf("ENGINE_BAD_CALL", "the model called a tool %q, and the only one is %q", part.name, toolName)
		case json.Unmarshal([]byte(raw), &given) == nil && given.Code != nil:
			r.whole.Calls = append(r.whole.Calls, Call{cmp.Or(part.id, fmt.Sprint("call-", i+1)), *given.Code})
		case r.whole.StopReason == string(openai.FinishReasonLength):
			return Response{}, kernel.Errorf("ENGINE_BAD_CALL", "the model reached its token limit inside the arguments of a tool call")
		default:
			return Response{}, kernel.Errorf("ENGINE_BAD_CALL", `the model's tool arguments are malformed: wanted JSON like {"code": "…"}, got %.200s`, raw)
		}
	}
	return r.whole, nil
}
