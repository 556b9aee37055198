package wire

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// anthropicStops gives the neutral word for each of this protocol's.
var anthropicStops = map[string]string{"end_turn": stopped, "stop_sequence": stopped, "tool_use": called, "max_tokens": tooLong}

type anthropicReader struct {
	*gatherer
	blocks  []*anthropicBlock
	byIndex map[int64]*anthropicBlock
	calls   int
	// Each count is given anew, or not at all, by later events. Input leaves out the two after it.
	input, cacheRead, cacheWritten, output, thinking int
}

// An anthropicBlock is one part of the content: how it began, and what was added.
type anthropicBlock struct {
	typ                        string
	start                      gjson.Result
	thinking, signature, input strings.Builder
}

func newAnthropicReader(g *gatherer) chunkReader { return &anthropicReader{gatherer: g} }

func (r *anthropicReader) add(name string, chunk gjson.Result) {
	switch cmp.Or(text(chunk, "type"), name) {
	case "message_start":
		r.addWhole(chunk.Get("message.content"))
		r.addUsage(chunk.Get("message.usage"))
	case "content_block_start":
		r.begin(chunk.Get("index"), chunk.Get("content_block"))
	case "content_block_delta":
		r.addDelta(chunk.Get("index"), chunk.Get("delta"))
	case "message_delta":
		r.stop(chunk.Get("delta"))
		r.addUsage(chunk.Get("usage"))
	case "message_stop":
		r.addUsage(chunk.Get("usage"))
		r.ended = true
	case "message", "":
		if chunk.Get("content").Exists() {
			r.addWhole(chunk.Get("content"))
			r.stop(chunk)
			r.addUsage(chunk.Get("usage"))
			r.ended = true
		}
	}
}

func (r *anthropicReader) addWhole(content gjson.Result) {
	for _, block := range content.Array() {
		r.begin(gjson.Result{}, block)
	}
}

func (r *anthropicReader) begin(index, start gjson.Result) *anthropicBlock {
	block := &anthropicBlock{typ: cmp.Or(text(start, "type"), "text"), start: start}
	if len(r.blocks) == maxParts {
		r.fail(errManyParts)
		return block
	}
	r.blocks = append(r.blocks, block)
	if r.byIndex == nil {
		r.byIndex = map[int64]*anthropicBlock{}
	}
	if index.Exists() {
		r.byIndex[index.Int()] = block
	}
	switch block.typ {
	case "text":
		r.say(words(start, ""))
	case "thinking":
		r.addThought(block, text(start, "thinking"), text(start, "signature"))
	case "tool_use":
		r.calls++
		r.call(r.calls, len(start.Raw))
	default:
		r.grow(len(start.Raw))
	}
	return block
}

func (r *anthropicReader) addThought(block *anthropicBlock, thought, signature string) {
	r.think(thought)
	if r.grow(len(signature)) {
		block.thinking.WriteString(thought)
		block.signature.WriteString(signature)
	}
}

func (r *anthropicReader) addDelta(index, delta gjson.Result) {
	var block *anthropicBlock
	if index.Exists() {
		block = r.byIndex[index.Int()]
	}
	if block == nil && len(r.blocks) > 0 {
		block = r.blocks[len(r.blocks)-1]
	}
	r.say(text(delta, "text"))
	thought, signature := text(delta, "thinking"), text(delta, "signature")
	if thought != "" || signature != "" {
		if block == nil || block.typ != "thinking" {
			block = r.begin(index, gjson.Parse(`{"type":"thinking"}`))
		}
		r.addThought(block, thought, signature)
	}
	input := argumentsOf(delta.Get("partial_json"))
	if block != nil && input != "" && r.call(r.calls, len(input)) {
		block.input.WriteString(input)
	}
}

func (r *anthropicReader) stop(delta gjson.Result) {
	reason := text(delta, "stop_reason")
	r.reply.StopReason = cmp.Or(anthropicStops[reason], reason, r.reply.StopReason)
	r.reply.Refused = r.reply.Refused || reason == "refusal"
}

func (r *anthropicReader) addUsage(usage gjson.Result) {
	r.readCost(usage)
	r.input = cmp.Or(count(usage, "input_tokens"), r.input)
	r.cacheRead = cmp.Or(count(usage, "cache_read_input_tokens"), r.cacheRead)
	r.cacheWritten = cmp.Or(count(usage, "cache_creation_input_tokens"), r.cacheWritten)
	r.output = cmp.Or(count(usage, "output_tokens"), r.output)
	r.thinking = cmp.Or(count(usage, "output_tokens_details.thinking_tokens"), r.thinking)
	tokens := payload.Tokens{Input: r.input + r.cacheRead + r.cacheWritten, Output: r.output, Cached: r.cacheRead, Reasoning: min(r.thinking, r.output)}
	if tokens != (payload.Tokens{}) {
		r.reply.Tokens = &tokens
	}
}

func (r *anthropicReader) finish() {
	var parts []any
	for _, block := range r.blocks {
		input := cmp.Or(block.input.String(), argumentsOf(block.start.Get("input")))
		switch block.typ {
		case "text":
			parts = append(parts, textPlace)
		case "tool_use":
			parts = append(parts, callPlace)
			r.reply.Calls = append(r.reply.Calls, payload.Call{
				ID: text(block.start, "id"), Name: text(block.start, "name"), Arguments: payload.Arguments(input),
				Kept: keep(anthropicName, fieldsOf(block.start, "type", "id", "name", "input", "cache_control")),
			})
		case "thinking":
			parts = append(parts, fieldsOf(block.start).with(object{"thinking": block.thinking.String(), "signature": block.signature.String()}))
		default:
			fields := fieldsOf(block.start)
			if payload.Arguments(input).IsObject() {
				fields["input"] = json.RawMessage(input) // a call that the server makes itself
			}
			parts = append(parts, fields)
		}
	}
	r.reply.Kept = keep(anthropicName, keepParts(object{}, parts))
}

func writeAnthropicWhole(model string, reply payload.ModelReply) object {
	blocks := anthropicBlocks(payload.Message{Content: reply.Text, Calls: reply.Calls, Kept: reply.Kept})
	if reply.Reasoning != "" && !keptFor(anthropicName, reply.Kept).Exists() {
		blocks = append([]any{object{"type": "thinking", "thinking": reply.Reasoning, "signature": ""}}, blocks...)
	}
	tokens := cmp.Or(reply.Tokens, new(payload.Tokens))
	usage := object{
		"input_tokens": tokens.Input - tokens.Cached, "cache_read_input_tokens": tokens.Cached, "cache_creation_input_tokens": 0,
		"output_tokens": tokens.Output, "output_tokens_details": object{"thinking_tokens": tokens.Reasoning},
	}
	setIf(usage, "cost", reply.CostUSD)
	return object{
		"id": "msg_" + idOf(reply), "type": "message", "role": "assistant", "model": model, "content": append([]any{}, blocks...),
		"stop_reason": anthropicStop(reply), "stop_sequence": nil, "usage": usage,
	}
}

func anthropicStop(reply payload.ModelReply) string {
	reason := stopReason(reply)
	switch {
	case reply.Refused, reason == filtered:
		return "refusal"
	case reason == stopped:
		return "end_turn"
	case reason == called:
		return "tool_use"
	case reason == tooLong:
		return "max_tokens"
	default:
		return reason
	}
}

func writeAnthropicStream(model string, reply payload.ModelReply) []streamEvent {
	whole := writeAnthropicWhole(model, reply)
	begun := object{}.with(whole).with(object{"content": []any{}, "stop_reason": nil})
	events := []streamEvent{typed("message_start", object{"message": begun})}
	for i, block := range reread(whole["content"]).Array() {
		start, deltas := splitBlock(block)
		events = append(events, typed("content_block_start", object{"index": i, "content_block": start}))
		for _, delta := range deltas {
			events = append(events, typed("content_block_delta", object{"index": i, "delta": delta}))
		}
		events = append(events, typed("content_block_stop", object{"index": i}))
	}
	ending := object{"delta": object{"stop_reason": whole["stop_reason"], "stop_sequence": nil}, "usage": whole["usage"]}
	return append(events, typed("message_delta", ending), typed("message_stop", object{}))
}

// splitBlock gives a block as a stream has it: empty at first, and then filled.
func splitBlock(block gjson.Result) (start object, deltas []object) {
	start = fieldsOf(block)
	switch text(block, "type") {
	case "text":
		start["text"] = ""
		deltas = []object{{"type": "text_delta", "text": text(block, "text")}}
	case "thinking":
		start.with(object{"thinking": "", "signature": ""})
		deltas = []object{{"type": "thinking_delta", "thinking": text(block, "thinking")}, {"type": "signature_delta", "signature": text(block, "signature")}}
	case "tool_use":
		start["input"] = object{}
		deltas = []object{{"type": "input_json_delta", "partial_json": block.Get("input").Raw}}
	}
	return start, deltas
}
