package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/brainflame/brainflame/flame/export/internal/otlp"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// Content is what was said to and by models and tools. It goes out only if the user asks.

const (
	// maxPart limits one message's text, a tool's arguments or its result.
	maxPart = 64 << 10
	// maxMessages limits the JSON of a prompt, of its tools, and of a reply.
	maxMessages = 256 << 10
)

// contentKeys matches the attributes in which frameworks put content. An imported span keeps those.
var contentKeys = sync.OnceValue(func() *regexp.Regexp {
	const (
		framework = `^(gen_ai|llm|ai|traceloop|mastra|langfuse|langsmith|retrieval|reranker|embedding)\.`
		word      = `(input|output|prompts?|completions?|messages|choices|instructions|args|arguments|result|content|` +
			`text|object|reasoning|toolCalls|tools|definitions|body|values?|query|documents)`
	)
	return regexp.MustCompile(`^(input|output)\.value$|` + framework + `(.*[._])?` + word + `($|\.)`)
})

func isContent(attribute *otlp.Attribute) bool {
	switch attribute.Value.Value.(type) {
	case *commonpb.AnyValue_IntValue, *commonpb.AnyValue_DoubleValue, *commonpb.AnyValue_BoolValue:
		return false
	default:
		return contentKeys().MatchString(attribute.Key)
	}
}

// addContent adds a string as itself, and any other value as its JSON.
func (c *converter) addContent(span *openSpan, key string, value gjson.Result) {
	if !c.withContent || !value.Exists() {
		return
	}
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	span.content = append(span.content, otlp.LongText(key, text, maxPart))
}

// A message and its parts follow the conventions' JSON schemas.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string            `json:"type"`
	Content   string            `json:"content,omitempty"`
	ID        string            `json:"id,omitempty"`
	Name      string            `json:"name,omitempty"`
	Arguments payload.Arguments `json:"arguments,omitempty"`
	Response  *string           `json:"response,omitempty"`
}

type toolDefinition struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

func partsOf(reasoning, text string, calls []payload.Call) []part {
	parts := []part{}
	if reasoning != "" {
		parts = append(parts, part{Type: "reasoning", Content: otlp.Cut(reasoning, maxPart)})
	}
	if text != "" {
		parts = append(parts, part{Type: "text", Content: otlp.Cut(text, maxPart)})
	}
	for _, call := range calls {
		name, arguments := call.Function()
		arguments = payload.Arguments(otlp.Cut(string(arguments), maxPart))
		parts = append(parts, part{Type: "tool_call", ID: call.ID, Name: name, Arguments: arguments})
	}
	return parts
}

func messageOf(m payload.Message) message {
	if m.Role == "tool" {
		answer := part{Type: "tool_call_response", ID: m.For, Response: new(otlp.Cut(m.Content, maxPart))}
		return message{Role: m.Role, Parts: []part{answer}}
	}
	return message{Role: m.Role, Parts: partsOf("", m.Content, m.Calls)}
}

// addPrompt keeps, of a prompt that is too long, the system's message and the latest others.
func addPrompt(span *openSpan, call payload.ModelCall) {
	var system, latest [][]byte
	room := maxMessages
	rest := call.Messages
	if len(rest) > 0 && rest[0].Role == "system" {
		system = append(system, jsonOf(messageOf(rest[0])))
		room -= len(system[0])
		rest = rest[1:]
	}
	for _, m := range slices.Backward(rest) {
		encoded := jsonOf(messageOf(m))
		room -= len(encoded) + len(",")
		if room < 0 && len(latest) > 0 {
			span.add(otlp.Int("brainflame.messages_left_out", len(rest)-len(latest)))
			break
		}
		latest = append(latest, encoded)
	}
	slices.Reverse(latest)
	span.addList("gen_ai.input.messages", append(system, latest...))

	var tools [][]byte
	for _, tool := range call.Tools {
		tools = append(tools, jsonOf(toolDefinition{Type: "function", Name: tool.Name, Description: tool.Description, Parameters: tool.Input}))
	}
	span.addList("gen_ai.tool.definitions", tools)
}

func addReply(span *openSpan, reply payload.ModelReply, outcome event.Outcome) {
	parts := partsOf(reply.Reasoning, reply.Text, reply.Calls)
	if len(parts) == 0 {
		return
	}
	// The schema demands a reason, and a call that broke off has none.
	reasons := map[event.Outcome]string{event.Complete: "stop", event.Failed: "error", event.Interrupted: "interrupted"}
	answer := message{Role: "assistant", Parts: parts, FinishReason: cmp.Or(reply.StopReason, reasons[outcome])}
	span.addList("gen_ai.output.messages", [][]byte{jsonOf(answer)})
}

// addList adds JSON values as one list. One that is far too long is dropped, since it would be no JSON if it were cut.
func (o *openSpan) addList(key string, items [][]byte) {
	const limit = 2 * maxMessages
	list := "[" + string(bytes.Join(items, []byte(","))) + "]"
	switch {
	case len(list) > limit:
		o.DroppedAttributesCount++
	case len(items) > 0:
		o.content = append(o.content, otlp.LongText(key, list, limit))
	}
}

// jsonOf leaves <, > and & as they are, since a backend may show the JSON as text.
func jsonOf(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // these types always encode
	return bytes.TrimSpace(encoded.Bytes())
}
