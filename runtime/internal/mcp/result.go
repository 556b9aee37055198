package mcp

import (
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/plain"
)

// A Result is what a tool answered.
type Result struct {
	// Text has each part on a line of its own. What is not text is a note in brackets.
	Text string
	// Structured is nil unless the tool gave structured content.
	Structured json.RawMessage
	// IsError is set if the tool says that it failed.
	IsError bool
}

func newResult(answer *sdk.CallToolResult, private *hider) Result {
	var parts []string
	for _, content := range answer.Content {
		parts = append(parts, textOf(content))
	}
	result := Result{Text: private.text(strings.Join(parts, "\n")), IsError: answer.IsError}
	structured := encode(private.value(answer.StructuredContent))
	if string(structured) != "null" {
		result.Structured = structured
	}
	return result
}

func textOf(content sdk.Content) string {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return note("image", content.MIMEType, sizeOf(content.Data))
	case *sdk.AudioContent:
		return note("audio", content.MIMEType, sizeOf(content.Data))
	case *sdk.ResourceLink:
		return note("resource link", content.URI, content.Name, content.MIMEType)
	case *sdk.EmbeddedResource:
		return textOfResource(content.Resource)
	default:
		return note("content of another kind")
	}
}

func textOfResource(resource *sdk.ResourceContents) string {
	switch {
	case resource == nil:
		return note("resource")
	case len(resource.Blob) > 0:
		return note("resource", resource.URI, resource.MIMEType, sizeOf(resource.Blob))
	default:
		return note("resource", resource.URI) + "\n" + resource.Text
	}
}

func sizeOf(data []byte) string { return plain.Size(int64(len(data))) }

func note(kind string, details ...string) string {
	details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" })
	if len(details) == 0 {
		return "[" + kind + "]"
	}
	return "[" + kind + ": " + strings.Join(details, ", ") + "]"
}
