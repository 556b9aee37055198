package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tools are the names of the server's tools, as it lists them. Each one's description says what it does.
var Tools = []string{"add", "crash", "deafen", "echo", "env", "fail", "grow", "headers", "log", "media", "repeat", "wait"}

type (
	request = *sdk.CallToolRequest
	result  = *sdk.CallToolResult
)

type textInput struct {
	Text  string `json:"text"`
	Times int    `json:"times,omitempty"`
}

type addInput struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

// New returns a server that lists its tools five to a page. It speaks the given versions of the protocol, or all.
func New(versions ...string) *sdk.Server {
	options := &sdk.ServerOptions{PageSize: 5, SupportedProtocolVersions: versions}
	server := sdk.NewServer(&sdk.Implementation{Name: "mcpserver", Version: "1"}, options)
	addTextTool(server, "echo", "Returns its text", func(input textInput) string { return input.Text })
	addTextTool(server, "repeat", "Returns its text so many times", func(input textInput) string {
		return strings.Repeat(input.Text, input.Times)
	})
	addTextTool(server, "log", "Writes its text to stderr so many times", func(input textInput) string {
		fmt.Fprint(os.Stderr, strings.Repeat(input.Text, max(1, input.Times)))
		return "written"
	})
	addTextTool(server, "grow", "Adds a tool, with its text as name and description", func(input textInput) string {
		addTool(server, input.Text, input.Text, func(context.Context, request) result { return text("I am " + input.Text) })
		return "added"
	})
	addTool(server, "env", "Returns the environment, as JSON and as structured content", environment)
	addTool(server, "headers", "Returns the request's headers", headers)
	addTool(server, "media", "Returns a part of every kind", media)
	addTool(server, "wait", `Waits to be cancelled, and writes "waiting" and "cancelled" to stderr`, wait)
	addTool(server, "crash", "Exits with 7; only for stdio", crash)
	addTool(server, "deafen", "Stops reading stdin after the next read", deafen)
	sdk.AddTool(server, &sdk.Tool{Name: "add", Description: "Returns {sum} of a and b"},
		func(_ context.Context, _ request, input addInput) (result, map[string]float64, error) {
			return nil, map[string]float64{"sum": input.A + input.B}, nil
		})
	sdk.AddTool(server, &sdk.Tool{Name: "fail", Description: "Fails with its text"},
		func(_ context.Context, _ request, input textInput) (result, any, error) {
			return nil, nil, errors.New(input.Text)
		})
	return server
}

func addTool(server *sdk.Server, name, description string, run func(context.Context, request) result) {
	tool := &sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(ctx context.Context, call request) (result, error) { return run(ctx, call), nil })
}

func addTextTool(server *sdk.Server, name, description string, run func(textInput) string) {
	tool := &sdk.Tool{Name: name, Description: description}
	sdk.AddTool(server, tool, func(_ context.Context, _ request, input textInput) (result, any, error) {
		return text(run(input)), nil, nil
	})
}

func text(text string) result {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func environment(context.Context, request) result {
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	encoded, _ := json.Marshal(variables) // strings cannot fail
	answer := text(string(encoded))
	answer.StructuredContent = variables
	return answer
}

func headers(_ context.Context, call request) result {
	if call.Extra == nil {
		return text("")
	}
	return text(fmt.Sprint(call.Extra.Header))
}

func media(context.Context, request) result {
	data := make([]byte, 12)
	return &sdk.CallToolResult{Content: []sdk.Content{
		&sdk.TextContent{Text: "Look:"},
		&sdk.ImageContent{MIMEType: "image/png", Data: data},
		&sdk.AudioContent{MIMEType: "audio/wav", Data: data},
		&sdk.ResourceLink{URI: "file:///a.txt", Name: "a"},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///b.bin", Blob: data}},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///c.txt", Text: "all of c"}},
	}}
}

func wait(ctx context.Context, _ request) result {
	fmt.Fprintln(os.Stderr, "waiting")
	<-ctx.Done()
	fmt.Fprintln(os.Stderr, "cancelled")
	return text("cancelled")
}

func crash(context.Context, request) result {
	fmt.Fprintln(os.Stderr, "out of luck")
	os.Exit(7)
	return nil
}

var isDeaf atomic.Bool

func deafen(context.Context, request) result {
	isDeaf.Store(true)
	return text("deaf")
}

// stdin is os.Stdin until the server is deafened. It then writes "deaf" to stderr.
type stdin struct{}

func (stdin) Read(into []byte) (int, error) {
	n, err := os.Stdin.Read(into)
	if isDeaf.Load() {
		fmt.Fprintln(os.Stderr, "deaf")
		time.Sleep(time.Hour)
	}
	return n, err
}
