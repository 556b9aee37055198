package wire

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// This file has what the three protocols' requests share.

// schemaName is what OpenAI's protocols want a schema to be called.
const schemaName = "reply"

func beginBody(request Request) object {
	body := object{"model": request.Model}
	setIf(body, "stream", request.Stream)
	setIf(body, "temperature", request.Temperature)
	return body
}

// setTools leaves the field out if there are none, since an empty list is refused.
func setTools(body object, tools []payload.Tool, write func(payload.Tool) object) {
	var written []object
	for _, tool := range tools {
		written = append(written, write(tool))
	}
	if written != nil {
		body["tools"] = written
	}
}

func declare(tool payload.Tool, schemaField string) object {
	declared := object{"name": tool.Name, schemaField: tool.Input}
	if !gjson.ParseBytes(tool.Input).IsObject() {
		declared[schemaField] = object{"type": "object", "properties": object{}}
	}
	setIf(declared, "description", tool.Description)
	return declared
}

// textPart is nil for a text that is blank, which some protocols refuse.
func textPart(typ, said string) object {
	if strings.TrimSpace(said) == "" {
		return nil
	}
	return object{"type": typ, "text": said}
}

// readTool names a server's own tool by its type.
func readTool(tool gjson.Result, schemaField string) payload.Tool {
	read := payload.Tool{Name: text(tool, "name", "type"), Description: text(tool, "description")}
	input := tool.Get(schemaField)
	if input.IsObject() {
		read.Input = raw(input)
	}
	return read
}

// extraOf returns the fields of a body but the named ones and those that all protocols have.
func extraOf(body gjson.Result, except ...string) (extra map[string]json.RawMessage) {
	for name, value := range fieldsOf(body, append(except, "model", "stream", "temperature", "tools")...) {
		if extra == nil {
			extra = map[string]json.RawMessage{}
		}
		extra[name], _ = value.(json.RawMessage)
	}
	return extra
}

// takeSchema moves a schema out of the request's Extra, with the part of the field that holds it.
func takeSchema(request *Request, body gjson.Result, field, path string) {
	schema := body.Get(field + "." + path)
	if !schema.IsObject() {
		return
	}
	request.Schema = raw(schema)
	delete(request.Extra, field)
	rest := fieldsOf(body.Get(field), "type", "json_schema", "format")
	if len(rest) > 0 && request.Extra != nil {
		request.Extra[field], _ = marshal(rest) // it was read as valid JSON
	}
	if len(request.Extra) == 0 {
		request.Extra = nil
	}
}

func roleOf(message gjson.Result) string {
	role := text(message, "role")
	switch role {
	case "developer":
		return "system"
	case "function":
		return "tool"
	default:
		return cmp.Or(role, "user")
	}
}

// shown reads a message's content, with a mark for each part that is no text, such as "[image]".
func shown(content gjson.Result) string {
	var all []string
	for _, part := range content.Array() {
		switch {
		case !part.IsObject():
			all = append(all, part.String())
		case part.Get("text").Exists():
			all = append(all, text(part, "text"))
		default:
			all = append(all, "["+cmp.Or(text(part, "type"), "part")+"]")
		}
	}
	return strings.Join(all, "\n\n")
}

// quietGatherer is for an assistant's message in a request, which has the form of a whole reply.
// The limit of a reply is not that of a request.
func quietGatherer() *gatherer {
	return &gatherer{onPiece: func(Piece) error { return nil }, size: math.MinInt}
}

// message ends the reading of one.
func (g *gatherer) message(reader chunkReader) payload.Message {
	reader.finish()
	return payload.Message{Role: "assistant", Content: g.text.String(), Calls: g.reply.Calls, Kept: g.reply.Kept}
}
