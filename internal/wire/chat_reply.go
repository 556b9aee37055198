package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// thinkingFields are where a message's thinking may be. A server may fill several with the same.
var thinkingFields = []string{"reasoning_content", "reasoning", "reasoning_text", "thinking"}

// ownFields are those of a message that are not kept: it holds them itself, or they describe one chunk.
var ownFields = []string{"role", "content", "refusal", "tool_calls", "function_call", "annotations", "index", "channel", "token_id", "token_ids", "logprobs"}

var ownCallFields = []string{"index", "id", "type", "function", "custom", "name", "arguments"}

type chatReader struct {
	*gatherer
	calls []*chatCall
	// attached holds the message's other fields, and parts those of its content that are no text.
	attached, parts attachment
	streamed        bool
}

// A chatCall is a call whose chunks are still coming.
type chatCall struct {
	// index is -1 if the server gives none.
	index     int64
	id, name  string
	arguments strings.Builder
	attached  attachment
}

func newChatReader(g *gatherer) chunkReader { return &chatReader{gatherer: g} }

func (r *chatReader) add(_ string, chunk gjson.Result) {
	r.countTokens(first(chunk, "usage", "x_groq.usage", "choices.0.usage"))
	choices := chunk.Get("choices").Array()
	for _, choice := range choices {
		if choice.Get("index").Int() == 0 || len(choices) == 1 && r.size == 0 {
			r.addChoice(choice)
			return
		}
	}
}

func (r *chatReader) addChoice(choice gjson.Result) {
	delta, whole := choice.Get("delta"), choice.Get("message")
	switch {
	case delta.IsObject() && (delta.Raw != "{}" || !whole.IsObject()):
		r.streamed = true
		r.addDelta(delta, false)
	case whole.IsObject() && (!r.streamed || r.size == 0): // else it repeats the deltas
		r.addDelta(whole, true)
		r.reply.StopReason = cmp.Or(r.reply.StopReason, stopped)
	}
	reason := text(choice, "finish_reason")
	if reason != "" && reason != "null" {
		r.reply.StopReason = reason
	}
}

func (r *chatReader) addDelta(delta gjson.Result, isWhole bool) {
	thought := thinkingOf(delta)
	r.think(thought)
	r.size -= len(thought) // it is counted again as what is kept
	r.grow(r.attached.addFields(delta, ownFields))
	for _, part := range delta.Get("content").Array() {
		r.addPart(part)
	}
	r.refuse(text(delta, "refusal"))
	for _, call := range delta.Get("tool_calls").Array() {
		r.addCall(call, first(call, "function", "custom", "@this"), isWhole)
	}
	function := delta.Get("function_call")
	if text(function, "name", "arguments") != "" && !delta.Get("tool_calls.0").Exists() {
		r.addCall(gjson.Result{}, function, isWhole)
	}
}

func thinkingOf(delta gjson.Result) string {
	for _, field := range thinkingFields {
		thought := words(delta.Get(field), "")
		if thought != "" {
			return thought
		}
	}
	var thought strings.Builder
	for _, detail := range delta.Get("reasoning_details").Array() {
		thought.WriteString(text(detail, "text", "summary"))
	}
	return thought.String()
}

// addPart takes a string, or one part of a list.
func (r *chatReader) addPart(part gjson.Result) {
	typ := text(part, "type")
	switch {
	case !part.IsObject():
		r.say(part.String())
	case typ == "refusal":
		r.refuse(text(part, "refusal"))
	case typ == "" || typ == "text" || typ == "output_text":
		r.say(words(part, ""))
	default:
		if hasAny(typ, "think", "reason") {
			r.think(words(first(part, "thinking", "text", "summary"), ""))
		}
		r.grow(r.parts.addItem(part, 0))
	}
}

func (r *chatReader) addCall(piece, function gjson.Result, isWhole bool) {
	index := int64(-1)
	if first(piece, "index").Exists() {
		index = piece.Get("index").Int()
	}
	id, name := piece.Get("id").String(), text(function, "name")
	arguments := argumentsOf(first(function, "arguments", "input"))
	var call *chatCall
	if !isWhole {
		call = r.continued(index, id, name, arguments)
	}
	if call == nil {
		if id == "" && name == "" && arguments == "" {
			return
		}
		call = &chatCall{index: index}
		r.calls = append(r.calls, call)
	}
	before := call.size()
	call.id = cmp.Or(call.id, id)
	call.name = cmp.Or(call.name, name)
	call.addArguments(arguments, name != "")
	grown := call.size() - before
	grown += call.attached.addFields(piece, ownCallFields)
	r.call(len(r.calls), grown)
}

// continued finds the call that a piece goes on with, if any. Servers give every call the
// same index or none, leave ids empty or change them, and repeat the name in every piece.
func (r *chatReader) continued(index int64, id, name, arguments string) *chatCall {
	var sameIndex, sameID *chatCall
	for _, call := range r.calls {
		if index < 0 || call.index == index {
			sameIndex = call
			if id != "" && call.id == id {
				sameID = call
			}
		}
	}
	call := cmp.Or(sameID, sameIndex)
	switch {
	case call == nil && name == "" && id == "" && len(r.calls) > 0:
		return r.calls[len(r.calls)-1]
	case call == nil || name == "" || call.name == "":
		return call
	case name != call.name, id != "" && call.id != "" && id != call.id:
		return nil
	case sameID != nil && arguments == call.arguments.String():
		return call
	case strings.HasPrefix(arguments, "{") && call.isWhole() && (sameID == nil || call.arguments.String() != "{}"):
		return nil
	case arguments == "" && index < 0 && sameID == nil && call.isWhole():
		return nil
	default:
		return call
	}
}

func (c *chatCall) size() int { return len(c.id) + len(c.name) + c.arguments.Len() }

func (c *chatCall) isWhole() bool {
	written := strings.TrimSpace(c.arguments.String())
	return strings.HasSuffix(written, "}") && payload.Arguments(written).IsObject()
}

// addArguments passes over a placeholder before the real ones, and a repeat of the whole after them.
func (c *chatCall) addArguments(piece string, isNamed bool) {
	written := c.arguments.String()
	if piece == written && (isNamed || strings.HasPrefix(piece, "{")) && c.isWhole() {
		return
	}
	if written == "{}" && strings.HasPrefix(piece, "{") {
		c.arguments.Reset()
	}
	c.arguments.WriteString(piece)
}

func (r *chatReader) finish() {
	for _, call := range r.calls[:min(len(r.calls), maxCalls)] {
		r.reply.Calls = append(r.reply.Calls, payload.Call{
			ID: call.id, Name: call.name, Arguments: payload.Arguments(call.arguments.String()),
			Kept: keep(chatName, call.attached.filledFields()),
		})
	}
	fields := r.attached.filledFields()
	for _, name := range thinkingFields {
		if r.attached.fields[name] != nil && fields[name] == nil && len(r.calls) > 0 {
			fields[name] = "" // a server that sent it with a call may insist on it, even empty
		}
	}
	r.reply.Kept = keep(chatName, keepParts(fields, r.parts.list()))
}

func writeChatWhole(model string, reply payload.ModelReply) object {
	choice := object{"index": 0, "message": writeChatReply(reply), "finish_reason": stopReason(reply), "logprobs": nil}
	whole := chatEnvelope(model, idOf(reply), "chat.completion", choice)
	if reply.Tokens != nil {
		whole["usage"] = writeUsage(reply, "prompt_tokens", "completion_tokens")
	}
	return whole
}

func writeChatStream(model string, reply payload.ModelReply) []streamEvent {
	const chunk = "chat.completion.chunk"
	delta := writeChatReply(reply)
	calls, _ := delta["tool_calls"].([]object)
	for i, call := range calls {
		call["index"] = i
	}
	events := []streamEvent{
		{data: chatEnvelope(model, idOf(reply), chunk, object{"index": 0, "delta": delta, "finish_reason": nil})},
		{data: chatEnvelope(model, idOf(reply), chunk, object{"index": 0, "delta": object{}, "finish_reason": stopReason(reply)})},
	}
	if reply.Tokens != nil {
		last := chatEnvelope(model, idOf(reply), chunk)
		last["usage"] = writeUsage(reply, "prompt_tokens", "completion_tokens")
		events = append(events, streamEvent{data: last})
	}
	return append(events, streamEvent{data: done})
}

func chatEnvelope(model, id, kind string, choices ...object) object {
	return object{"id": "chatcmpl-" + id, "object": kind, "created": 0, "model": model, "choices": append([]object{}, choices...)}
}

func writeChatReply(reply payload.ModelReply) object {
	message := writeChatMessage(payload.Message{Role: "assistant", Content: reply.Text, Calls: reply.Calls, Kept: reply.Kept})
	if !keptFor(chatName, reply.Kept).Exists() {
		setIf(message, "reasoning_content", reply.Reasoning)
	}
	if reply.Refused && reply.Text != "" {
		message["refusal"] = reply.Text
		delete(message, "content")
	}
	return object{"content": nil}.with(message)
}
