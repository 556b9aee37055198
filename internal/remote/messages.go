package remote

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// Frameworks record messages in the shapes of the GenAI conventions, OpenAI, Anthropic, Gemini, LangChain
// and the AI SDK, under any key. Those shapes do not contradict each other, so one reader takes them all.

// maxNesting bounds how deep messages may lie in what wraps them.
const maxNesting = 8

// A chat is the messages that have been read.
type chat struct {
	messages              []payload.Message
	reasoning, stopReason string
	// isPartial means that there was something in them that a message cannot hold, such as a picture.
	isPartial bool
}

// parse gives a value as JSON if it is a list or an object, even within a string, and else as a string.
func parse(v Value) gjson.Result {
	trimmed := strings.TrimSpace(v.Text)
	mayBeJSON := strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{")
	if v.IsJSON || mayBeJSON && gjson.Valid(trimmed) {
		return gjson.Parse(trimmed)
	}
	return gjson.Result{Type: gjson.String, Str: v.Text}
}

// textOf reads a string as itself, null as nothing, and any other value as its JSON.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// A shape holds an object's members by what they mean.
type shape struct {
	role, kind, id, answers, name, finish string
	// inner is what it only wraps, and alternatives are choices of which the first counts.
	inner, alternatives, system     gjson.Result
	content, text, reasoning, calls gjson.Result
	arguments, result               gjson.Result
	call, response                  gjson.Result
}

func shapeOf(value gjson.Result) *shape {
	s := new(shape)
	value.ForEach(func(name, member gjson.Result) bool {
		if member.Type != gjson.Null {
			s.set(name.Str, member)
		}
		return true
	})
	return s
}

func (s *shape) set(name string, member gjson.Result) {
	switch name {
	case "role":
		s.role = member.Str
	case "type":
		s.kind = member.Str
	case "id":
		s.id = member.Str
	case "tool_call_id", "toolCallId", "tool_use_id", "call_id", "toolUseId":
		s.answers = member.Str
	case "name", "toolName":
		s.name = member.Str
	case "finish_reason", "finishReason", "stop_reason":
		s.finish = member.Str
	case "generation_info":
		s.finish = member.Get("finish_reason").Str
	case "kwargs", "message", "messages", "message_content", "data", "prompt":
		s.inner = member
	case "choices", "generations", "candidates":
		s.alternatives = member
	case "system", "instructions", "system_instruction", "systemInstruction":
		s.system = member
	case "config":
		s.system = member.Get("system_instruction")
	case "content", "parts", "contents":
		if textOf(s.content) == "" {
			s.content = member
		}
	case "text":
		s.text = member
	case "reasoning", "reasoning_content", "thinking":
		s.reasoning = member
	case "tool_calls", "toolCalls":
		s.calls = member
	case "arguments", "args", "input":
		s.arguments = member
	case "response", "result", "output":
		s.result = member
	case "function", "tool_call", "function_call", "functionCall", "toolUse":
		s.call = member
	case "function_response", "functionResponse", "toolResult":
		s.response = member
	}
}

var roles = map[string]string{
	"system": "system", "developer": "system", "user": "user", "human": "user",
	"assistant": "assistant", "ai": "assistant", "model": "assistant", "aimessagechunk": "assistant", "tool": "tool", "function": "tool",
}

// read adds the messages in a value, with the given role where they name none. It reports whether there were any.
func (c *chat) read(value gjson.Result, role string, depth int) bool {
	switch {
	case depth > maxNesting:
		return false
	case value.Type == gjson.String:
		c.messages = append(c.messages, payload.Message{Role: role, Content: cut(value.Str, maxText)})
		return true
	case value.IsArray():
		return c.readList(value.Array(), role, depth+1)
	case value.IsObject():
		return c.readObject(shapeOf(value), role, depth+1)
	default:
		return false
	}
}

func (c *chat) readList(items []gjson.Result, role string, depth int) bool {
	isPair := len(items) == 2 && roles[items[0].Str] != ""
	if isPair {
		return c.read(items[1], roles[items[0].Str], depth)
	}
	hasAny := len(items) == 0
	for _, item := range items {
		isRead := c.read(item, role, depth)
		hasAny = hasAny || isRead
		c.isPartial = c.isPartial || !isRead
	}
	return hasAny
}

func (c *chat) readObject(s *shape, role string, depth int) bool {
	c.stopReason = cmp.Or(s.finish, c.stopReason)
	named := cmp.Or(roles[strings.ToLower(cmp.Or(s.role, s.kind))], s.role)
	switch {
	case s.role != "" || named != "" && !s.inner.Exists():
		c.readMessage(s, named)
		return true
	case s.alternatives.IsArray():
		c.isPartial = c.isPartial || s.alternatives.Get("1").Exists()
		return c.read(s.alternatives.Get("0"), role, depth)
	case partKinds[s.kind] != unknownPart:
		if partKinds[s.kind] != textPart {
			role = "assistant"
		}
		c.addMessage(role, func(m *draft) { c.readPart(m, s) })
		return true
	case s.inner.Exists():
		c.readSystem(s.system)
		return c.read(s.inner, cmp.Or(named, role), depth)
	case s.content.IsObject() || s.content.Get("0.role").Exists():
		c.readSystem(s.system)
		return c.read(s.content, role, depth)
	case s.content.Exists() || s.text.Type == gjson.String || s.calls.IsArray():
		c.readMessage(s, role)
		return true
	case s.result.IsArray(): // the output of OpenAI's Responses
		return c.read(s.result, role, depth)
	case s.arguments.IsArray(): // and its input
		c.readSystem(s.system)
		return c.read(s.arguments, role, depth)
	default:
		return false
	}
}

func (c *chat) readSystem(value gjson.Result) {
	if value.Exists() {
		c.addMessage("system", func(m *draft) { c.readContent(m, value, 0) })
	}
}

// A draft is a message whose parts are being read. The results among them become messages of their own.
type draft struct {
	texts   []string
	calls   []payload.Call
	results []payload.Message
	answers string
}

func (c *chat) addMessage(role string, fill func(*draft)) {
	var m draft
	fill(&m)
	c.messages = append(c.messages, m.results...)
	content := cut(strings.Join(m.texts, "\n"), maxText)
	if content != "" || m.calls != nil || m.results == nil {
		c.messages = append(c.messages, payload.Message{Role: role, Content: content, Calls: m.calls, For: m.answers})
	}
}

func (c *chat) readMessage(s *shape, role string) {
	c.addMessage(role, func(m *draft) {
		if role == "tool" {
			m.answers = cmp.Or(s.answers, s.id)
		}
		c.reasoning += s.reasoning.Str
		c.readContent(m, firstOf(s.content, s.text), 0)
		m.calls = appendCalls(m.calls, s.calls)
		if s.call.IsObject() {
			m.calls = append(m.calls, callOf(s))
		}
	})
}

func firstOf(values ...gjson.Result) gjson.Result {
	for _, value := range values {
		if value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

func (c *chat) readContent(m *draft, content gjson.Result, depth int) {
	switch {
	case content.IsArray() && depth < maxNesting:
		for _, part := range content.Array() {
			c.readContent(m, part, depth+1)
		}
	case content.IsObject() && depth < maxNesting:
		s := shapeOf(content)
		if s.kind == "" && s.inner.IsObject() {
			s = shapeOf(s.inner)
		}
		if !c.readPart(m, s) {
			m.texts = append(m.texts, content.Raw)
		}
	case textOf(content) != "":
		m.texts = append(m.texts, textOf(content))
	}
}

type partKind int

const (
	unknownPart partKind = iota
	textPart
	reasoningPart
	callPart
	resultPart
	attachedPart
)

var partKinds = map[string]partKind{
	"text": textPart, "input_text": textPart, "output_text": textPart, "summary_text": textPart,
	"reasoning": reasoningPart, "thinking": reasoningPart,
	"tool_call": callPart, "tool-call": callPart, "tool_use": callPart, "function_call": callPart,
	"tool_call_response": resultPart, "tool-result": resultPart, "tool_result": resultPart, "function_call_output": resultPart,
	"image": attachedPart, "image_url": attachedPart, "input_image": attachedPart, "input_audio": attachedPart,
	"file": attachedPart, "input_file": attachedPart, "document": attachedPart, "blob": attachedPart, "uri": attachedPart,
}

// readPart reports whether it knows such a part.
func (c *chat) readPart(m *draft, s *shape) bool {
	kind := partKinds[s.kind]
	switch {
	case kind == textPart || s.kind == "" && s.text.Exists():
		c.readContent(m, firstOf(s.text, s.content), maxNesting)
	case kind == reasoningPart:
		c.reasoning += firstOf(s.text, s.content, s.reasoning).Str
	case kind == callPart || s.call.IsObject():
		m.calls = append(m.calls, callOf(s))
	case kind == resultPart:
		m.results = append(m.results, resultOf(s))
	case s.response.IsObject():
		m.results = append(m.results, resultOf(shapeOf(s.response)))
	case kind == attachedPart:
		c.isPartial = true
		m.texts = append(m.texts, "["+s.kind+"]")
	default:
		return false
	}
	return true
}

// appendCalls leaves out those that the parts of the same message have given.
func appendCalls(calls []payload.Call, list gjson.Result) []payload.Call {
	if len(calls) > 0 || !list.IsArray() {
		return calls
	}
	for _, item := range list.Array() {
		calls = append(calls, callOf(shapeOf(item)))
	}
	return calls
}

func callOf(s *shape) payload.Call {
	id := cmp.Or(s.answers, s.id)
	for depth := 0; s.call.IsObject() && depth < maxNesting; depth++ {
		s = shapeOf(s.call)
		id = cmp.Or(id, s.answers, s.id)
	}
	return payload.Call{ID: id, Name: cmp.Or(s.name, unnamed), Arguments: payload.Arguments(cut(cmp.Or(textOf(s.arguments), "{}"), maxText))}
}

func resultOf(s *shape) payload.Message {
	value := firstOf(s.result, s.content)
	switch {
	case value.IsObject() && value.Get("type").Exists() && value.Get("value").Exists(): // the AI SDK's
		value = value.Get("value")
	case value.IsArray() && value.Get("#").Int() == 1 && value.Get("0.text").Exists():
		value = value.Get("0.text")
	}
	return payload.Message{Role: "tool", Content: cut(textOf(value), maxText), For: cmp.Or(s.answers, s.id)}
}

// lastSaid returns the words of the latest message with a role.
func lastSaid(messages []payload.Message, role string) string {
	for _, m := range slices.Backward(messages) {
		if m.Role == role && m.Content != "" {
			return m.Content
		}
	}
	return ""
}

// wordKeys are those under which an agent's input or output may have its words.
var wordKeys = []string{"input", "question", "query", "task", "output", "answer", "result"}

// wordsOf returns what someone says in an agent's input or output, or "" if that is only data.
func wordsOf(v Value, role string) string {
	if strings.HasPrefix(v.Text, `"`) && gjson.Valid(v.Text) {
		v.IsJSON = true
	}
	value := parse(v)
	var c chat
	if c.read(value, role, 0) {
		return lastSaid(c.messages, role)
	}
	for _, name := range wordKeys {
		words := value.Get(name).Str
		if words != "" {
			return cut(words, maxText)
		}
	}
	return ""
}
