package wire

import (
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

func writeChatRequest(request Request) object {
	body := beginBody(request)
	messages := make([]object, len(request.Messages))
	for i, message := range request.Messages {
		messages[i] = writeChatMessage(message)
	}
	body["messages"] = messages
	setIf(body, "max_tokens", request.MaxTokens) // the only name that every local server knows
	if request.Stream {
		body["stream_options"] = object{"include_usage": true}
	}
	setTools(body, request.Tools, func(tool payload.Tool) object {
		return object{"type": "function", "function": declare(tool, "parameters")}
	})
	if len(request.Schema) > 0 {
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": schemaName, "schema": request.Schema}}
	}
	return body
}

// writeChatMessage has the message's own fields win over any that were kept.
func writeChatMessage(message payload.Message) object {
	kept := keptFor(chatName, message.Kept)
	written := fieldsOf(kept, partsKey)
	written["role"] = message.Role
	setIf(written, "tool_call_id", message.For)
	switch {
	case kept.Get(partsKey).IsArray():
		written["content"] = arrange(kept, textPart("text", message.Content), nil)
	case message.Content != "" || len(message.Calls) == 0:
		written["content"] = message.Content
	}
	var calls []object
	for _, call := range message.Calls {
		calls = append(calls, writeChatCall(call))
	}
	if calls != nil {
		written["tool_calls"] = calls
	}
	return written
}

func writeChatCall(call payload.Call) object {
	name, arguments := call.Function()
	function := object{"name": name, "arguments": string(arguments)}
	return fieldsOf(keptFor(chatName, call.Kept)).with(object{"id": call.ID, "type": "function", "function": function})
}

func readChatRequest(body gjson.Result) (request Request) {
	for _, message := range body.Get("messages").Array() {
		request.Messages = append(request.Messages, readChatMessage(message))
	}
	for _, tool := range body.Get("tools").Array() {
		request.Tools = append(request.Tools, readTool(first(tool, "function", "custom", "@this"), "parameters"))
	}
	request.MaxTokens = count(body, "max_completion_tokens", "max_tokens")
	request.Extra = extraOf(body, "messages", "max_completion_tokens", "max_tokens", "stream_options")
	takeSchema(&request, body, "response_format", "json_schema.schema")
	return request
}

func readChatMessage(message gjson.Result) payload.Message {
	role := roleOf(message)
	if role != "assistant" {
		return payload.Message{Role: role, Content: shown(message.Get("content")), For: text(message, "tool_call_id")}
	}
	reader := &chatReader{gatherer: quietGatherer()}
	reader.addDelta(message, true)
	return reader.message(reader)
}
