// Package tools declares and calls a brain's tools, for Go and TypeScript alike.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/internal/schema"
)

// CodeBadTool is the code of an error in a tool's definition.
const CodeBadTool = "TOOL_BAD_DEFINITION"

// defaultTimeout is for a tool that names none.
const defaultTimeout = 5 * time.Minute

// A Tool is what a model is told of it, and how it is run.
type Tool struct {
	payload.Tool
	// ChecksItself means that Prepare checks the arguments better than Input could.
	ChecksItself bool
	Ask          bool
	// Timeout leaves out the time that it waits for a person.
	Timeout time.Duration
	// Prepare works out what a call would do, and does none of it.
	Prepare func(ctx context.Context, arguments json.RawMessage) (Plan, error)

	shape *schema.Schema
}

// A Plan is a call that is ready to run.
type Plan struct {
	// Shown is all that Run will do. If it is zero, that is the arguments.
	Shown payload.Approval
	// Run may give the beginning of an output with its error.
	Run func(ctx context.Context) (Output, error)
}

// An Output is what a tool has given.
type Output struct {
	// Value is for the brain. It may be nil.
	Value any
	// Text is for the model. If it is empty, that is shown Value.
	Text string
}

// A registry is the tools of one load.
type registry struct {
	mu       sync.Mutex
	declared []*Tool
}

type registryKey struct{}

func registryOf(load *kernel.Load) *registry {
	return kernel.Shared(load, registryKey{}, func() *registry { return new(registry) })
}

// A name has what every protocol takes.
const maxName = 64

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Define declares a tool for the rest of the load that ctx is a part of.
func Define(ctx context.Context, tool Tool) error {
	span, err := kernel.From(ctx, "a tool's definition")
	if err != nil {
		return err
	}
	if !span.IsLoading() {
		return kernel.Errorf("COGNET_ALREADY_LOADED", "declare the tool %.100q while the brain loads", tool.Name)
	}
	if err := tool.complete(); err != nil {
		return err
	}
	r := registryOf(span.Load())
	r.mu.Lock()
	defer r.mu.Unlock()
	if named(r.declared, tool.Name) != nil || tool.Name == runTool.Name {
		return kernel.Errorf(CodeBadTool, "there is a tool named %q already", tool.Name)
	}
	r.declared = append(r.declared, &tool)
	return nil
}

// complete checks a definition, and fills in what it leaves out.
func (t *Tool) complete() (err error) {
	if !validName.MatchString(t.Name) || len(t.Name) > maxName {
		return kernel.Errorf(CodeBadTool, "a tool cannot be named %.100q: use at most 64 letters, digits, _ and -", t.Name)
	}
	if t.Timeout < 0 {
		return kernel.Errorf(CodeBadTool, "the timeout of the tool %s is negative", t.Name)
	}
	t.Timeout = cmp.Or(t.Timeout, defaultTimeout)
	if len(t.Input) == 0 {
		t.Input = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	var root struct{ Type any }
	if json.Unmarshal(t.Input, &root) != nil || root.Type != nil && root.Type != "object" {
		return kernel.Errorf(CodeBadTool, "the input of the tool %s must be the schema of an object, since a model's arguments are one", t.Name)
	}
	if t.ChecksItself {
		return nil
	}
	t.shape, err = schema.Compile(t.Input)
	if err != nil {
		return kernel.Errorf(CodeBadTool, "the input of the tool %s cannot be used: %w", t.Name, err)
	}
	return nil
}

func named(tools []*Tool, name string) *Tool {
	i := slices.IndexFunc(tools, func(tool *Tool) bool { return tool.Name == name })
	if i < 0 {
		return nil
	}
	return tools[i]
}

// own returns the declared tools, and run.
func (r *registry) own() []*Tool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append(slices.Clone(r.declared), runTool)
}

// List describes the declared tools, those of the MCP servers, and run.
func List(ctx context.Context) ([]payload.Tool, error) {
	span, err := kernel.From(ctx, "tools")
	if err != nil {
		return nil, err
	}
	own := registryOf(span.Load()).own()
	var described []payload.Tool
	for _, tool := range own {
		described = append(described, tool.Tool)
	}
	others, err := servedOf(span.Load()).list(span)
	others = slices.DeleteFunc(others, func(tool payload.Tool) bool { return named(own, tool.Name) != nil })
	return slices.Insert(described, len(described)-1, others...), err
}
