package mcp

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/payload"
)

const pageLimit = 1000

func listTools(ctx context.Context, session *sdk.ClientSession) ([]*sdk.Tool, error) {
	var tools []*sdk.Tool
	size := 0
	cursor := ""
	for range pageLimit {
		page, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		answer := answerIn(err)
		if answer != nil && answer.Code == jsonrpc.CodeMethodNotFound {
			return nil, nil // it has only prompts or resources
		}
		if err != nil {
			return nil, err
		}
		tools = append(tools, page.Tools...)
		if page.NextCursor == "" {
			return tools, nil
		}
		size += len(encode(page.Tools))
		if page.NextCursor == cursor || size > messageLimit {
			break
		}
		cursor = page.NextCursor
	}
	return nil, faultf("lists its tools without end; tell its makers, or disable it")
}

// adopt makes a connection and its tools the server's. Of two with one name, the first counts.
func (s *server) adopt(connection *connection, listed []*sdk.Tool) {
	hiders := s.owner.hiders()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names.assign(listed, hiders.secrets)
	s.connection = connection
	s.listFailure = ""
	s.tools = nil
	s.ownNames = map[string]string{}
	for _, tool := range listed {
		name := s.names.of(tool.Name)
		if tool.Name == "" || s.ownNames[name] != "" {
			continue
		}
		s.ownNames[name] = tool.Name
		s.tools = append(s.tools, payload.Tool{
			Name:        name,
			Description: hiders.private.text(tool.Description),
			Input:       inputSchema(tool, hiders),
		})
	}
}

func inputSchema(tool *sdk.Tool, hiders hiders) json.RawMessage {
	schema, _ := tool.InputSchema.(map[string]any)
	if len(schema) == 0 {
		return json.RawMessage(`{"type":"object"}`)
	}
	return encode(hiders.schema(schema))
}
