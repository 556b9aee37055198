package wire

import (
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// writeResponsesRequest asks the server to store nothing, since the log is the memory. Its
// thinking then has to come encrypted, to be sent back.
func writeResponsesRequest(request Request) object {
	body := beginBody(request)
	input := []any{}
	for _, message := range request.Messages {
		input = append(input, responsesItems(message)...)
	}
	body.with(object{"input": input, "store": false, "include": []string{"reasoning.encrypted_content"}})
	setIf(body, "max_output_tokens", request.MaxTokens)
	setTools(body, request.Tools, func(tool payload.Tool) object {
		return declare(tool, "parameters").with(object{"type": "function", "strict": false}) // strict refuses optional arguments
	})
	if len(request.Schema) > 0 {
		body["text"] = object{"format": object{"type": "json_schema", "name": schemaName, "schema": request.Schema, "strict": false}}
	}
	return body
}

func responsesItems(message payload.Message) []any {
	switch message.Role {
	case "assistant":
		return responsesOutput(message)
	case "tool":
		return []any{object{"type": "function_call_output", "call_id": message.For, "output": message.Content}}
	default:
		return []any{object{"type": "message", "role": message.Role, "content": message.Content}}
	}
}

// responsesOutput gives an assistant's message as the items that the server sent. An item's id
// goes only with the thinking before it: either alone is refused.
func responsesOutput(message payload.Message) []any {
	kept := keptFor(responsesName, message.Kept)
	var unwanted []string
	if !kept.Get(partsKey).Exists() {
		unwanted = []string{"id"}
	}
	var said object
	if message.Content != "" {
		content := []object{{"type": "output_text", "text": message.Content, "annotations": []any{}}}
		said = fieldsOf(kept, append(unwanted, partsKey)...)
		said.with(object{"type": "message", "role": "assistant", "status": "completed", "content": content})
	}
	var calls []object
	for _, call := range message.Calls {
		name, arguments := call.Function()
		item := object{"type": "function_call", "call_id": call.ID, "name": name, "arguments": string(arguments)}
		calls = append(calls, fieldsOf(keptFor(responsesName, call.Kept), unwanted...).with(item))
	}
	return arrange(kept, said, calls)
}

// readResponsesRequest leaves previous_response_id in the Extra: the history before it is not in the request.
func readResponsesRequest(body gjson.Result) (request Request) {
	instructions := shown(body.Get("instructions"))
	if instructions != "" {
		request.Messages = append(request.Messages, payload.Message{Role: "system", Content: instructions})
	}
	request.Messages = append(request.Messages, readResponsesInput(body.Get("input").Array())...)
	for _, tool := range body.Get("tools").Array() {
		request.Tools = append(request.Tools, readTool(tool, "parameters"))
	}
	request.MaxTokens = count(body, "max_output_tokens")
	request.Extra = extraOf(body, "instructions", "input", "max_output_tokens", "store", "include", "stream_options")
	takeSchema(&request, body, "text", "format.schema")
	return request
}

// readResponsesInput makes one message of each run of the assistant's items.
func readResponsesInput(items []gjson.Result) (messages []payload.Message) {
	var assistant *responsesReader
	endRun := func() {
		if assistant != nil {
			messages = append(messages, assistant.message(assistant))
		}
		assistant = nil
	}
	for _, item := range items {
		switch {
		case !item.IsObject():
			endRun()
			messages = append(messages, payload.Message{Role: "user", Content: item.String()})
		case item.Get("call_id").Exists() && item.Get("output").Exists():
			endRun()
			messages = append(messages, payload.Message{Role: "tool", For: text(item, "call_id"), Content: shown(item.Get("output"))})
		case item.Get("role").Exists() && roleOf(item) != "assistant":
			endRun()
			messages = append(messages, payload.Message{Role: roleOf(item), Content: shown(item.Get("content"))})
		default:
			if assistant == nil {
				assistant = &responsesReader{gatherer: quietGatherer()}
			}
			assistant.complete(assistant.newItem(typeOf(item)), item)
		}
	}
	endRun()
	return messages
}
