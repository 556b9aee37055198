// Package wire reads and writes what passes between a program and a model's server, in
// three protocols: Chat Completions, Responses and Anthropic Messages. Each is turned to
// and from the neutral types of package payload. It does no networking.
//
// Its readers are lenient, since every server speaks a dialect. They look each field up by
// name and take what fits, where decoding into structs would fail a whole reply for one
// field of another type. They go by the shape of what comes, never by who sent it.
//
// What a server attaches to a reply, such as thinking and its signature, comes out as Kept:
// a JSON object whose one key is the protocol. It is written back in that protocol alone.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// A Protocol is one way to talk to a model.
type Protocol struct {
	// Name is what a user calls it.
	Name string
	// KeyVariable and URLVariable are where its own SDKs look in the environment.
	KeyVariable, URLVariable string
	// DefaultURL is the base URL of the Provider that defined it.
	Provider, DefaultURL string
	// SchemaField is the field of a request that holds its schema.
	SchemaField string

	path         string
	writeRequest func(Request) object
	readRequest  func(body gjson.Result) Request
	newReader    func(*gatherer) chunkReader
	writeWhole   func(model string, reply payload.ModelReply) object
	writeStream  func(model string, reply payload.ModelReply) []streamEvent
}

const (
	chatName      = "chat"
	responsesName = "responses"
	anthropicName = "anthropic"
)

// The protocols.
var (
	Chat = &Protocol{
		Name: chatName, KeyVariable: "OPENAI_API_KEY", URLVariable: "OPENAI_BASE_URL", DefaultURL: "https://api.openai.com/v1",
		Provider: "OpenAI", SchemaField: "response_format",
		path: "chat/completions", writeRequest: writeChatRequest, readRequest: readChatRequest,
		newReader: newChatReader, writeWhole: writeChatWhole, writeStream: writeChatStream,
	}
	Responses = &Protocol{
		Name: responsesName, KeyVariable: "OPENAI_API_KEY", URLVariable: "OPENAI_BASE_URL", DefaultURL: "https://api.openai.com/v1",
		Provider: "OpenAI", SchemaField: "text",
		path: "responses", writeRequest: writeResponsesRequest, readRequest: readResponsesRequest,
		newReader: newResponsesReader, writeWhole: writeResponsesWhole, writeStream: writeResponsesStream,
	}
	Anthropic = &Protocol{
		Name: anthropicName, KeyVariable: "ANTHROPIC_API_KEY", URLVariable: "ANTHROPIC_BASE_URL", DefaultURL: "https://api.anthropic.com",
		Provider: "Anthropic", SchemaField: "output_config",
		path: "messages", writeRequest: writeAnthropicRequest, readRequest: readAnthropicRequest,
		newReader: newAnthropicReader, writeWhole: writeAnthropicWhole, writeStream: writeAnthropicStream,
	}

	Protocols = []*Protocol{Chat, Responses, Anthropic}
)

// Named returns the protocol of a name. An empty name means [Chat].
func Named(name string) (*Protocol, error) {
	if name == "" {
		return Chat, nil
	}
	for _, protocol := range Protocols {
		if protocol.Name == name {
			return protocol, nil
		}
	}
	return nil, fmt.Errorf("there is no API %.40q: choose from chat, responses and anthropic", name)
}

// Names lists the protocols' names.
func Names() []string { return []string{chatName, responsesName, anthropicName} }

// ServedAt returns the protocol whose endpoint a path is, or nil.
func ServedAt(path string) *Protocol {
	for _, protocol := range Protocols {
		if strings.HasSuffix(path, "/"+protocol.path) {
			return protocol
		}
	}
	return nil
}

// Endpoint returns where requests go. The base keeps its query, and may be the endpoint already.
func (p *Protocol) Endpoint(base *url.URL) *url.URL {
	path := strings.TrimRight(base.Path, "/")
	switch {
	case ServedAt(path) == p:
		return base
	case p == Anthropic && !strings.HasSuffix(path, "/v1"):
		return base.JoinPath("v1", p.path) // its SDKs disagree on whether the base has this
	default:
		return base.JoinPath(p.path)
	}
}

// KeyHeaders are those that may hold a key.
var KeyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}

// Headers returns those of a request to the endpoint. The key may be empty.
func (p *Protocol) Headers(endpoint *url.URL, key string) map[string]string {
	headers := map[string]string{"Content-Type": "application/json", "Accept": "text/event-stream, application/json"}
	if p == Anthropic {
		headers["Anthropic-Version"] = "2023-06-01"
	}
	switch {
	case key == "":
	case p == Anthropic:
		headers["X-Api-Key"] = key
	case endpoint.Query().Has("api-version"):
		headers["Api-Key"] = key // a versioned deployment takes a key here, and a token below
		fallthrough
	default:
		headers["Authorization"] = "Bearer " + key
	}
	return headers
}

// A Request is a call as it crosses the wire. It offers the tools that it lists, and no others.
// Its Extra is merged into the body, object by object, and a null there removes a field.
type Request struct {
	payload.ModelCall
	Stream bool
}

// WriteRequest returns the request's body. Its messages should have been through [Mend].
func (p *Protocol) WriteRequest(request Request) ([]byte, error) {
	body := p.writeRequest(request)
	for name, value := range request.Extra {
		body.merge(name, value)
	}
	return marshal(body)
}

// OptionalFields returns the JSON of each field of the request's body that it could be sent
// without, tools and streaming apart.
func (p *Protocol) OptionalFields(request Request) map[string]string {
	request.Messages = nil
	request.Tools = nil
	body, _ := p.WriteRequest(request) // one that cannot be written has none
	fields := map[string]string{}
	for name, value := range gjson.ParseBytes(body).ForEach {
		fields[name.Str] = value.Raw
	}
	for _, needed := range []string{"model", "messages", "input", "stream"} {
		delete(fields, needed)
	}
	if p == Anthropic {
		delete(fields, "max_tokens")
	}
	return fields
}

// ReadRequest reads a request's body. The fields that have no neutral form are its Extra.
func (p *Protocol) ReadRequest(body []byte) (Request, error) {
	parsed := gjson.ParseBytes(body)
	if !json.Valid(body) || !parsed.IsObject() {
		return Request{}, errors.New("the request is not a JSON object")
	}
	request := p.readRequest(parsed)
	request.Model = text(parsed, "model")
	request.Stream = parsed.Get("stream").Bool()
	temperature, ok := finite(parsed.Get("temperature"))
	if ok {
		request.Temperature = &temperature
	}
	return request, nil
}

// WriteReply writes a reply as a server would, as a stream of events or whole.
func (p *Protocol) WriteReply(w io.Writer, model string, reply payload.ModelReply, stream bool) error {
	if stream {
		return writeEvents(w, p.writeStream(model, reply))
	}
	body, err := marshal(p.writeWhole(model, reply))
	if err != nil {
		return err
	}
	_, err = w.Write(body)
	return err
}
