package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// The types of item that have a neutral form.
const (
	messageItem   = "message"
	reasoningItem = "reasoning"
	callItem      = "function_call"
)

type responsesReader struct {
	*gatherer
	items []*responsesItem
	// known has each item by its id and by its index, as far as the server gives them.
	known map[string]*responsesItem
	calls int
	// id is the whole response's.
	id string
	// Words from another item or part than the last begin a paragraph.
	lastSaid, lastThought paragraph
}

type responsesItem struct {
	typ string
	// whole is the latest that the server has said of it, which is all if it is done.
	whole  gjson.Result
	isDone bool
	// streamed means that its words have been passed on.
	streamed  bool
	arguments strings.Builder
}

type paragraph struct {
	item *responsesItem
	part int64
}

// moveTo returns what goes before the words of next.
func (p *paragraph) moveTo(next paragraph) (separator string) {
	if p.item != nil && *p != next {
		separator = "\n\n"
	}
	*p = next
	return separator
}

func newResponsesReader(g *gatherer) chunkReader { return &responsesReader{gatherer: g} }

func typeOf(item gjson.Result) string { return cmp.Or(text(item, "type"), messageItem) }

func (r *responsesReader) add(name string, chunk gjson.Result) {
	switch strings.TrimPrefix(cmp.Or(text(chunk, "type"), name), "response.") {
	case "output_item.added":
		r.begin(chunk)
	case "output_item.done":
		r.complete(r.itemFor(chunk, typeOf(chunk.Get("item"))), chunk.Get("item"))
	case "output_text.delta":
		r.addText(r.itemFor(chunk, messageItem), text(chunk, "delta"))
	case "refusal.delta":
		r.reply.Refused = true
		r.addText(r.itemFor(chunk, messageItem), text(chunk, "delta"))
	case "reasoning_summary_text.delta", "reasoning_text.delta", "reasoning.delta":
		r.addThought(r.itemFor(chunk, reasoningItem), chunk.Get("summary_index").Int(), text(chunk, "delta"))
	case "function_call_arguments.delta":
		r.addArguments(r.itemFor(chunk, callItem), text(chunk, "delta"))
	case "function_call_arguments.done":
		r.setArguments(r.itemFor(chunk, callItem), argumentsOf(chunk.Get("arguments")))
	case "completed", "incomplete", "failed", "cancelled", "done":
		r.end(chunk.Get("response"))
	case "", "response":
		if chunk.Get("output").Exists() {
			r.end(chunk)
		}
	}
}

func (r *responsesReader) newItem(typ string) *responsesItem {
	item := &responsesItem{typ: typ}
	if len(r.items) == maxParts {
		r.fail(errManyParts)
		return item
	}
	r.items = append(r.items, item)
	if typ == callItem {
		r.calls++
	}
	return item
}

// namesOf gives the ways in which an event names its item, the surest first.
func namesOf(chunk gjson.Result) (names []string) {
	for _, path := range []string{"item.call_id", "item_id", "item.id"} {
		id := text(chunk, path)
		if id != "" {
			names = append(names, id)
		}
	}
	index := first(chunk, "output_index")
	if index.Exists() {
		names = append(names, "#"+index.Raw)
	}
	return names
}

func (r *responsesReader) know(item *responsesItem, names []string) *responsesItem {
	if r.known == nil {
		r.known = map[string]*responsesItem{}
	}
	for _, name := range names {
		r.grow(len(name))
		r.known[name] = item
	}
	return item
}

func (r *responsesReader) begin(chunk gjson.Result) {
	begun := chunk.Get("item")
	item := r.know(r.newItem(typeOf(begun)), namesOf(chunk))
	item.whole = begun
	r.grow(len(begun.Raw))
	if item.typ == callItem {
		r.call(r.calls, 0)
	}
}

// itemFor finds the item that an event is about. Some servers give no index, some a new id in
// every event, and some announce no items.
func (r *responsesReader) itemFor(chunk gjson.Result, typ string) *responsesItem {
	names := namesOf(chunk)
	for _, name := range names {
		item := r.known[name]
		if item != nil && item.typ == typ && !item.isDone {
			return item
		}
	}
	for i := len(r.items) - 1; i >= 0; i-- {
		if r.items[i].typ == typ && !r.items[i].isDone {
			return r.items[i]
		}
	}
	return r.know(r.newItem(typ), names)
}

func (r *responsesReader) addText(item *responsesItem, piece string) {
	if piece != "" {
		item.streamed = true
		r.say(r.lastSaid.moveTo(paragraph{item: item}) + piece)
	}
}

func (r *responsesReader) addThought(item *responsesItem, part int64, piece string) {
	if piece != "" {
		item.streamed = true
		r.think(r.lastThought.moveTo(paragraph{item, part}) + piece)
	}
}

func (r *responsesReader) addArguments(item *responsesItem, piece string) {
	if r.call(r.calls, len(piece)) {
		item.arguments.WriteString(piece)
	}
}

func (r *responsesReader) setArguments(item *responsesItem, arguments string) {
	if arguments != "" {
		r.size -= item.arguments.Len()
		item.arguments.Reset()
	}
	r.addArguments(item, arguments)
}

// complete takes a whole item, and passes on what no delta has brought.
func (r *responsesReader) complete(item *responsesItem, whole gjson.Result) {
	switch {
	case item.typ == callItem:
		r.setArguments(item, argumentsOf(whole.Get("arguments")))
	case item.typ == messageItem && !item.streamed:
		r.reply.Refused = r.reply.Refused || whole.Get(`content.#(type=="refusal")`).Exists()
		r.addText(item, words(whole.Get("content"), ""))
	case item.typ == reasoningItem && !item.streamed:
		r.addThought(item, 0, cmp.Or(words(whole.Get("content"), "\n\n"), words(whole.Get("summary"), "\n\n")))
	}
	r.grow(attachedSize(item.typ, whole) - attachedSize(item.typ, item.whole))
	if whole.IsObject() {
		item.whole = whole
	}
	item.isDone = true
}

// attachedSize is the size of an item without the words that have been counted already.
func attachedSize(typ string, item gjson.Result) int {
	if typ != messageItem && typ != reasoningItem && typ != callItem {
		return len(item.Raw)
	}
	return len(item.Raw) - len(item.Get("content").Raw) - len(item.Get("summary").Raw) - len(item.Get("arguments").Raw)
}

// end takes the whole response, whose nth item of a type is the nth that was streamed.
func (r *responsesReader) end(response gjson.Result) {
	r.id = text(response, "id")
	streamed := map[string][]*responsesItem{}
	for _, item := range r.items {
		streamed[item.typ] = append(streamed[item.typ], item)
	}
	for _, whole := range response.Get("output").Array() {
		typ := typeOf(whole)
		if len(streamed[typ]) == 0 {
			r.complete(r.newItem(typ), whole)
			continue
		}
		item := streamed[typ][0]
		streamed[typ] = streamed[typ][1:]
		if !item.isDone || text(item.whole, "encrypted_content") == "" && text(whole, "encrypted_content") != "" {
			r.complete(item, whole)
		}
	}
	r.countTokens(response.Get("usage"))
	r.reply.StopReason = r.reasonFor(response)
	r.ended = true
}

func (r *responsesReader) reasonFor(response gjson.Result) string {
	reason := text(response, "incomplete_details.reason", "status")
	switch {
	case reason == "max_output_tokens", reason == "max_tokens":
		return tooLong
	case reason != "" && reason != "completed":
		return reason
	case r.calls > 0:
		return called
	default:
		return stopped
	}
}

func (r *responsesReader) finish() {
	var parts []any
	var fields object
	for _, item := range r.items {
		switch {
		case item.typ == messageItem:
			parts = append(parts, textPlace)
			fields = fieldsOf(item.whole, "type", "role", "status", "content")
		case item.typ == callItem:
			parts = append(parts, callPlace)
			r.reply.Calls = append(r.reply.Calls, payload.Call{
				ID: text(item.whole, "call_id", "id"), Name: text(item.whole, "name"),
				Arguments: payload.Arguments(cmp.Or(item.arguments.String(), argumentsOf(item.whole.Get("arguments")))),
				Kept:      keep(responsesName, fieldsOf(item.whole, "type", "status", "call_id", "name", "arguments")),
			})
		case item.isDone && item.whole.IsObject():
			parts = append(parts, raw(item.whole))
		}
	}
	fields = keepParts(object{}.with(fields), parts)
	if fields[partsKey] == nil {
		delete(fields, "id") // it would never be sent
	}
	r.reply.Kept = keep(responsesName, fields)
}

func writeResponsesWhole(model string, reply payload.ModelReply) object {
	items := responsesOutput(payload.Message{Content: reply.Text, Calls: reply.Calls, Kept: reply.Kept})
	if reply.Reasoning != "" && !keptFor(responsesName, reply.Kept).Exists() {
		thought := object{"type": reasoningItem, "summary": []object{{"type": "summary_text", "text": reply.Reasoning}}}
		items = append([]any{thought}, items...)
	}
	output := []object{}
	for i, item := range reread(items).Array() {
		written := object{"id": fmt.Sprint("item_", idOf(reply), i)}.with(fieldsOf(item))
		if typeOf(item) == callItem {
			written["status"] = "completed"
		}
		if typeOf(item) == messageItem && reply.Refused {
			written["content"] = []object{{"type": "refusal", "refusal": reply.Text}}
		}
		output = append(output, written)
	}
	whole := object{
		"id": "resp_" + idOf(reply), "object": "response", "created_at": 0, "model": model, "status": "completed", "output": output,
		"error": nil, "incomplete_details": nil, "usage": writeUsage(reply, "input_tokens", "output_tokens"),
	}
	switch {
	case IsCut(reply):
		whole.with(object{"status": "incomplete", "incomplete_details": object{"reason": "max_output_tokens"}})
	case IsFiltered(reply):
		whole.with(object{"status": "incomplete", "incomplete_details": object{"reason": filtered}})
	}
	return whole
}

func writeResponsesStream(model string, reply payload.ModelReply) (events []streamEvent) {
	add := func(name string, data object) {
		data["sequence_number"] = len(events)
		events = append(events, typed("response."+name, data))
	}
	whole := writeResponsesWhole(model, reply)
	add("created", object{"response": object{}.with(whole).with(object{"status": "in_progress", "output": []any{}, "usage": nil})})
	for i, item := range reread(whole["output"]).Array() {
		streamItem(item, func(name string, data object) { add(name, data.with(object{"output_index": i})) })
	}
	add(fmt.Sprint(whole["status"]), object{"response": whole})
	return events
}

// streamItem gives an item as a stream has it: empty at first, then filled, and then whole.
func streamItem(item gjson.Result, add func(name string, data object)) {
	begun := fieldsOf(item)
	id := text(item, "id")
	add("output_item.added", object{"item": begun})
	switch typeOf(item) {
	case messageItem:
		begun.with(object{"content": []any{}, "status": "in_progress"})
		streamParts(item.Get("content"), "content_part", object{"item_id": id}, "content_index", add)
	case reasoningItem:
		begun["summary"] = []any{}
		streamParts(item.Get("summary"), "reasoning_summary_part", object{"item_id": id}, "summary_index", add)
	case callItem:
		begun.with(object{"arguments": "", "status": "in_progress"})
		add("function_call_arguments.delta", object{"item_id": id, "delta": text(item, "arguments")})
		add("function_call_arguments.done", object{"item_id": id, "name": text(item, "name"), "arguments": text(item, "arguments")})
	}
	add("output_item.done", object{"item": raw(item)})
}

func streamParts(parts gjson.Result, family string, item object, indexField string, add func(name string, data object)) {
	for i, part := range parts.Array() {
		at := func(data object) object { return data.with(item).with(object{indexField: i}) }
		kind, field := text(part, "type"), "text"
		switch kind {
		case "refusal":
			field = "refusal"
		case "summary_text":
			kind = "reasoning_summary_text"
		}
		add(family+".added", at(object{"part": fieldsOf(part).with(object{field: ""})}))
		add(kind+".delta", at(object{"delta": text(part, field)}))
		add(kind+".done", at(object{field: text(part, field)}))
		add(family+".done", at(object{"part": raw(part)}))
	}
}
