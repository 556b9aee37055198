package engine

import (
	"cmp"
	"encoding/json"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
)

const codeBadRequest = "ENGINE_BAD_REQUEST"

// callOf gives a request as it is recorded and sent. model is the user's.
func callOf(request Request, model string) (payload.ModelCall, error) {
	call := payload.ModelCall{Model: cmp.Or(request.Model, model), MaxTokens: request.MaxTokens, Temperature: request.Temperature}
	messages := make([]payload.Message, len(request.Messages))
	for i, m := range request.Messages {
		messages[i] = payload.Message{Role: m.Role, Content: m.Content, For: m.For, Kept: m.Kept}
		for _, c := range m.Calls {
			messages[i].Calls = append(messages[i].Calls, payload.Call{
				ID: c.ID, Content: c.Content, Name: c.Name, Arguments: payload.Arguments(c.Arguments), Kept: c.Kept,
			})
		}
	}
	call.Messages = wire.Mend(messages)
	if string(request.Schema) != "null" {
		call.Schema = request.Schema
	}
	var err error
	call.Tools, err = toolsOf(request.Tools)
	if err != nil {
		return call, err
	}
	call.Extra, err = extraOf(request.Extra)
	return call, err
}

// toolsOf keeps no tools apart from nil.
func toolsOf(tools []Tool) ([]payload.Tool, error) {
	if tools == nil {
		return nil, nil
	}
	declared := make([]payload.Tool, len(tools))
	for i, tool := range tools {
		if tool.Name == "" {
			return nil, kernel.Errorf(codeBadRequest, "tool %d of the request has no name", i+1)
		}
		if len(tool.Input) > 0 && !payload.Arguments(tool.Input).IsObject() {
			return nil, kernel.Errorf(codeBadRequest, "the input of the tool %q is not a JSON Schema object", tool.Name)
		}
		declared[i] = payload.Tool(tool)
	}
	return declared, nil
}

func extraOf(extra map[string]any) (map[string]json.RawMessage, error) {
	if len(extra) == 0 {
		return nil, nil
	}
	encoded := map[string]json.RawMessage{}
	for name, value := range extra {
		var err error
		encoded[name], err = json.Marshal(value)
		if err != nil {
			return nil, kernel.Errorf(codeBadRequest, "the extra field %q has no JSON form: %w", name, err)
		}
	}
	return encoded, nil
}
