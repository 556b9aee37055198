package tools

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/mcp"
	"github.com/brainflame/brainflame/runtime/internal/schema"
)

// served are the tools of a load's MCP servers.
type served struct {
	*mcp.Servers
	firstUse sync.Once

	mu sync.Mutex
	// listed is what the servers said last.
	listed []payload.Tool
}

type servedKey struct{}

// servedOf starts no server.
func servedOf(load *kernel.Load) *served {
	return kernel.Shared(load, servedKey{}, func() *served {
		return &served{Servers: mcp.New(load.Servers, func(server, line string) {
			_ = load.Record(event.LogInfo, map[string]string{"value": server + ": " + line, "server": server}, journal.Telemetry) // only an unload refuses it
		})}
	})
}

// list starts the servers that have not been, and warns of those that fail.
func (s *served) list(span *kernel.Span) ([]payload.Tool, error) {
	load := span.Load()
	s.firstUse.Do(func() {
		load.AtClose(s.Close)
		if load.ServersProblem != nil && !load.IsDry() {
			span.Notify("mcp", load.ServersProblem.Error())
		}
	})
	request := kernel.Reading{From: "mcp"}
	if len(load.Servers) == 0 && !load.ExpectsRead(request) {
		return nil, nil
	}
	return kernel.Read(span, request, func() ([]payload.Tool, error) {
		tools, problems := s.Tools(span.Signal())
		for _, problem := range problems {
			span.Notify("mcp", problem.Error())
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listed = tools
		return slices.Clone(tools), context.Cause(span.Signal())
	})
}

func (s *served) names() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tool := range s.listed {
		names = append(names, tool.Name)
	}
	return names
}

// find returns nil if no server has the tool.
func (s *served) find(span *kernel.Span, name string) (*Tool, error) {
	if !s.MayHave(name) {
		return nil, nil
	}
	tools, err := s.list(span)
	i := slices.IndexFunc(tools, func(tool payload.Tool) bool { return tool.Name == name })
	if err != nil || i < 0 {
		return nil, err
	}
	tool := &Tool{Tool: tools[i], Ask: true, Timeout: defaultTimeout}
	shape, err := schema.Compile(tool.Input)
	if err == nil { // else only the server checks
		tool.shape = shape
	}
	tool.Prepare = func(_ context.Context, arguments json.RawMessage) (Plan, error) {
		return Plan{Run: func(ctx context.Context) (Output, error) { return s.call(ctx, name, arguments) }}, nil
	}
	return tool, nil
}

func (s *served) call(ctx context.Context, name string, arguments json.RawMessage) (Output, error) {
	result, err := s.Call(ctx, name, arguments)
	switch {
	case errors.Is(err, mcp.ErrUnknownTool):
		return Output{}, Invalidf("%v", err)
	case err != nil:
		return Output{}, err
	case result.IsError:
		return Output{}, errors.New(result.Text)
	case result.Structured != nil:
		return Output{Value: result.Structured, Text: result.Text}, nil
	default:
		return Output{Value: result.Text}, nil
	}
}
