package remote

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

const unnamed = "(unnamed)"

func isMessageEvent(e *Event) bool {
	return messageEvents[e.Name] != "" || slices.Contains(attributeEvents, e.Name)
}

// A modelCall is a span as one of our own.
type modelCall struct {
	request payload.ModelCall
	reply   payload.ModelReply
}

// takeModelCall takes out of a span's attributes and events what it makes of them.
func takeModelCall(r *Record, ofParent Attributes) *modelCall {
	var sent, received chat
	r.Events = slices.DeleteFunc(r.Events, func(e Event) bool {
		switch {
		case slices.Contains(attributeEvents, e.Name):
			r.Attributes = withMore(r.Attributes, e.Attributes)
			return true
		case e.Name == choiceEvent:
			return len(received.messages) == 0 && received.readEvent(&e)
		default:
			return messageEvents[e.Name] != "" && sent.readEvent(&e)
		}
	})

	f := fields{r.Attributes, ofParent}
	call := new(modelCall)
	call.request = payload.ModelCall{
		Model:       f.take(modelName).Text,
		Messages:    f.takePrompt(sent),
		MaxTokens:   f.takeCount(maxTokens),
		Temperature: f.takeNumber(temperature),
		Tools:       f.takeTools(),
	}
	call.reply = f.takeReply(received)
	r.Attributes = f.attributes
	return call
}

// withMore adds the attributes whose keys are new.
func withMore(attributes, more Attributes) Attributes {
	known := map[string]bool{}
	for _, a := range attributes {
		known[a.Key] = true
	}
	for _, a := range more {
		if !known[a.Key] {
			attributes = append(attributes, a)
		}
	}
	return attributes
}

// readEvent reads a message from a log record's body, or from the attributes of a span's event.
func (c *chat) readEvent(e *Event) bool {
	role := messageEvents[e.Name]
	body := cmp.Or(e.Body, Value{Text: e.Attributes.Text("gen_ai.event.content")})
	if body.Text == "" {
		var members object
		for _, a := range e.Attributes {
			inside := parse(a.Value)
			if inside.Type == gjson.JSON && a.Key != "id" {
				a.Value = Value{inside.Raw, true}
			}
			members = appendValue(members.key(a.Key), a.Value)
		}
		body = Value{string(members.done()), true}
	}
	value := parse(body)
	if !value.IsObject() {
		return c.read(value, role, 0)
	}
	s := shapeOf(value)
	c.stopReason = cmp.Or(s.finish, c.stopReason)
	if s.inner.IsObject() {
		s = shapeOf(s.inner)
	} else if s.inner.Exists() {
		s.content = s.inner
	}
	c.readMessage(s, role) // without content, as when that is not captured, it is still a turn
	return true
}

// takeChat takes what is no messages for the text of one.
func (f *fields) takeChat(which field, role string) chat {
	found := f.find(which)
	var c chat
	if found.isFound && !c.read(parse(found.Value), role, 0) {
		c = chat{messages: []payload.Message{{Role: role, Content: cut(found.Text, maxText)}}}
	}
	if !c.isPartial {
		f.use(found)
	}
	return c
}

func (f *fields) takePrompt(logged chat) []payload.Message {
	messages := f.takeChat(prompt, "user").messages
	if len(messages) == 0 {
		messages = logged.messages
	}
	if len(messages) == 0 || messages[0].Role != "system" {
		messages = append(f.takeChat(systemPrompt, "system").messages, messages...)
	}
	if messages == nil {
		return []payload.Message{}
	}
	return messages
}

func (f *fields) takeTools() (tools []payload.Tool) {
	found := f.find(toolsOffered)
	if !found.isFound {
		return nil
	}
	for _, item := range parse(found.Value).Array() {
		tool := toolOf(item)
		if tool.Name == "" {
			return nil
		}
		tools = append(tools, tool)
	}
	f.use(found)
	return tools
}

func toolOf(definition gjson.Result) (tool payload.Tool) {
	for range maxNesting {
		if definition.Type == gjson.String {
			definition = parse(Value{Text: definition.Str})
		}
		if !definition.IsObject() {
			return payload.Tool{Name: definition.Str}
		}
		var inner gjson.Result
		definition.ForEach(func(name, member gjson.Result) bool {
			switch name.Str {
			case "tool", "json_schema", "function":
				inner = member
			case "name":
				tool.Name = member.Str
			case "description":
				tool.Description = member.Str
			case "parameters", "inputSchema", "input_schema", "parameters_json_schema":
				tool.Input = json.RawMessage(parse(Value{Text: textOf(member)}).Raw)
			}
			return true
		})
		if tool.Name != "" || !inner.Exists() {
			break
		}
		definition = inner
	}
	return tool
}

func (f *fields) takeReply(logged chat) (r payload.ModelReply) {
	said := f.takeChat(reply, "assistant")
	if len(said.messages) == 0 {
		said = logged
	}
	var texts []string
	for _, m := range said.messages {
		if m.Content != "" {
			texts = append(texts, m.Content)
		}
		r.Calls = append(r.Calls, m.Calls...)
	}
	r.Text = cut(cmp.Or(strings.Join(texts, "\n"), f.take(replyText).Text), maxText)
	r.Reasoning = cut(cmp.Or(said.reasoning, f.take(replyReasoning).Text), maxText)
	calls := f.find(replyCalls)
	if r.Calls == nil && calls.isFound {
		r.Calls = appendCalls(nil, parse(calls.Value))
	}
	if r.Calls != nil {
		f.use(calls)
	}

	stop := parse(f.take(stopReason).Value)
	r.StopReason = spanName(cmp.Or(stop.Str, stop.Get("0").Str, said.stopReason))
	r.Tokens = f.takeTokens()
	r.CostUSD = f.takeNumber(costUSD)
	const msInSecond = 1000
	r.FirstTokenMs = cmp.Or(orZero(f.takeNumber(firstTokenMs)), orZero(f.takeNumber(firstTokenSeconds))*msInSecond)
	return r
}

func orZero(n *float64) float64 {
	if n == nil {
		return 0
	}
	return *n
}

// takeTokens needs both the input and the output, as usage does.
func (f *fields) takeTokens() *payload.Tokens {
	_, hasInput := f.find(inputTokens).count()
	_, hasOutput := f.find(outputTokens).count()
	if !hasInput || !hasOutput {
		return nil
	}
	t := &payload.Tokens{
		Input: f.takeCount(inputTokens), Output: f.takeCount(outputTokens),
		Cached: f.takeCount(cachedTokens), Reasoning: f.takeCount(reasoningTokens),
	}
	// A part that is larger than its whole was counted apart, as Anthropic's and Gemini's servers do.
	if t.Cached > t.Input {
		t.Input += t.Cached
	}
	if t.Reasoning > t.Output {
		t.Output += t.Reasoning
	}
	return t
}

// start gives the payload of its start.
func (c *modelCall) start() object {
	start := objectOf(c.request)
	if len(start) > maxPayload {
		return objectOf(payload.ModelCall{Model: spanName(c.request.Model), Messages: []payload.Message{}}).text("omitted", tooLarge)
	}
	return start
}

func (c *modelCall) end() object {
	end := objectOf(c.reply)
	if len(end) > maxPayload {
		return objectOf(payload.ModelReply{Tokens: c.reply.Tokens, CostUSD: c.reply.CostUSD}).text("omitted", tooLarge)
	}
	return end
}

const tooLarge = "it was too large to record"

// A toolCall is a span as one of our own.
type toolCall struct {
	payload.ToolCall
	result Value
}

func takeToolCall(r *Record) *toolCall {
	f := fields{attributes: r.Attributes}
	call := new(toolCall)
	call.ID = spanName(f.take(callID).Text)
	call.Name = spanName(cmp.Or(f.take(toolName).Text, strings.TrimPrefix(r.Name, "execute_tool "), unnamed))
	call.Arguments = payload.Arguments(cut(withoutEmptyArgs(f.take(arguments).Text), maxText))
	call.result = f.take(result).Value
	if len(call.result.Text) > maxText {
		call.result = Value{Text: cut(call.result.Text, maxText)}
	}
	r.Attributes = f.attributes
	return call
}

// withoutEmptyArgs unwraps a call that is recorded as Python's args and kwargs, and has only the latter.
func withoutEmptyArgs(arguments string) string {
	if !strings.HasPrefix(arguments, `{"args":`) {
		return arguments
	}
	members := gjson.Parse(arguments).Map()
	if len(members) == 2 && members["args"].Raw == "[]" && members["kwargs"].IsObject() {
		return members["kwargs"].Raw
	}
	return arguments
}
