package engine

import (
	"encoding/json"
	"strings"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/internal/schema"
)

// compile gives nil for no schema.
func compile(source json.RawMessage) (*schema.Schema, error) {
	if len(source) == 0 {
		return nil, nil
	}
	compiled, err := schema.Compile(source)
	if err != nil {
		return nil, kernel.Errorf(codeBadRequest, "the schema cannot be used: %w", err)
	}
	return compiled, nil
}

// valueOf returns the reply's JSON, if it fits the schema.
func valueOf(reply payload.ModelReply, shape *schema.Schema) (json.RawMessage, error) {
	const badValue = "ENGINE_BAD_VALUE"
	text := withoutFence(reply.Text)
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		_, why := shortfall(reply)
		if why != "" {
			return nil, kernel.Errorf(badValue, "there is no value for the schema, since %s", why)
		}
		return nil, kernel.Errorf(badValue, "the model's reply is not the JSON that the schema asks for. It said: %.200s", reply.Text)
	}
	if err := shape.Check(value); err != nil {
		return nil, kernel.Errorf(badValue, "the model's reply does not fit the schema: %.400s", err.Error())
	}
	return json.RawMessage(text), nil
}

// withoutFence takes JSON out of the block of Markdown that a model puts it in if it is not held to a schema.
func withoutFence(text string) string {
	_, opened, isFenced := strings.Cut(text, "```")
	end := strings.LastIndex(opened, "```")
	if !isFenced || end < 0 || json.Valid([]byte(text)) {
		return text
	}
	return strings.TrimPrefix(opened[:end], "json")
}
