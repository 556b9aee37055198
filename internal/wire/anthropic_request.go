package wire

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// DefaultMaxTokens is the limit of a reply in [Anthropic], which insists on one. A budget for thinking is added to it.
const DefaultMaxTokens = 16_000

func writeAnthropicRequest(request Request) object {
	body := beginBody(request)
	thinking := count(gjson.ParseBytes(request.Extra["thinking"]), "budget_tokens")
	body["max_tokens"] = cmp.Or(request.MaxTokens, DefaultMaxTokens+thinking)
	system, turns := anthropicTurns(request.Messages)
	setIf(body, "system", system)
	body["messages"] = turns
	setTools(body, request.Tools, func(tool payload.Tool) object { return declare(tool, "input_schema") })
	if len(request.Schema) > 0 {
		body["output_config"] = object{"format": object{"type": "json_schema", "schema": request.Schema}}
	}
	return body
}

type anthropicTurn struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

// anthropicTurns has the speakers take turns, the user first. A tool's result is the user's.
func anthropicTurns(messages []payload.Message) (system string, turns []anthropicTurn) {
	var instructions []string
	for i, message := range messages {
		role, blocks := "user", arrange(gjson.Result{}, textPart("text", message.Content), nil)
		switch message.Role {
		case "system", "developer":
			instructions = append(instructions, message.Content)
			continue
		case "tool":
			blocks = []any{object{"type": "tool_result", "tool_use_id": anthropicID(message.For), "content": message.Content}}
		case "assistant":
			if i == len(messages)-1 {
				message.Content = strings.TrimRightFunc(message.Content, unicode.IsSpace) // or it is refused as the start of a reply
			}
			role, blocks = "assistant", anthropicBlocks(message)
		}
		switch {
		case len(blocks) == 0:
		case len(turns) > 0 && turns[len(turns)-1].Role == role:
			turns[len(turns)-1].Content = append(turns[len(turns)-1].Content, blocks...)
		default:
			turns = append(turns, anthropicTurn{role, blocks})
		}
	}
	if len(turns) == 0 || turns[0].Role != "user" {
		turns = append([]anthropicTurn{{"user", []any{textPart("text", noMessage)}}}, turns...)
	}
	return strings.TrimSpace(strings.Join(instructions, "\n\n")), turns
}

func anthropicBlocks(message payload.Message) []any {
	var calls []object
	for _, call := range message.Calls {
		name, arguments := call.Function()
		use := object{"type": "tool_use", "id": anthropicID(call.ID), "name": name, "input": json.RawMessage(wellFormed(arguments))}
		calls = append(calls, fieldsOf(keptFor(anthropicName, call.Kept)).with(use))
	}
	return arrange(keptFor(anthropicName, message.Kept), textPart("text", message.Content), calls)
}

// anthropicID replaces another server's id, if it has characters that this protocol refuses.
func anthropicID(id string) string {
	if isPlainName(id) {
		return id
	}
	return ShortID(id)
}

func readAnthropicRequest(body gjson.Result) (request Request) {
	system := shown(body.Get("system"))
	if system != "" {
		request.Messages = append(request.Messages, payload.Message{Role: "system", Content: system})
	}
	for _, turn := range body.Get("messages").Array() {
		request.Messages = append(request.Messages, readAnthropicTurn(turn)...)
	}
	for _, tool := range body.Get("tools").Array() {
		request.Tools = append(request.Tools, readTool(tool, "input_schema"))
	}
	request.MaxTokens = count(body, "max_tokens")
	request.Extra = extraOf(body, "system", "messages", "max_tokens")
	takeSchema(&request, body, "output_config", "format.schema")
	return request
}

func readAnthropicTurn(turn gjson.Result) (messages []payload.Message) {
	role := roleOf(turn)
	if role == "assistant" {
		reader := &anthropicReader{gatherer: quietGatherer()}
		reader.addWhole(turn.Get("content"))
		return []payload.Message{reader.message(reader)}
	}
	var said []string
	for _, block := range turn.Get("content").Array() {
		if text(block, "type") == "tool_result" {
			messages = append(messages, payload.Message{
				Role: "tool", For: text(block, "tool_use_id"), Content: shown(block.Get("content")), Failed: block.Get("is_error").Bool(),
			})
		} else {
			said = append(said, shown(block))
		}
	}
	if said != nil {
		messages = append(messages, payload.Message{Role: role, Content: strings.Join(said, "\n\n")})
	}
	return messages
}
