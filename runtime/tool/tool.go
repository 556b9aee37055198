// Package tool gives a brain tools for its model to call: its own, those of MCP servers, and
// run, which is the capsule.
//
// Declare them in the brain's New, offer [List] in each engine.Request, and give the response's
// calls to [Call]. The calls and their results are entries, which package air shows the model.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/internal/tools"
)

// A Tool takes its arguments as the struct In. A field is required unless its json tag has
// omitempty or omitzero, and its jsonschema tag describes it to the model.
type Tool[In any] struct {
	// Name has at most 64 letters, digits, _ and -.
	Name        string
	Description string
	// Ask makes each call wait for a person, who is shown its arguments.
	Ask bool
	// Timeout leaves that wait out. Zero means five minutes.
	Timeout time.Duration
	// Run may be called by several goroutines at once. The model is shown its result, a string
	// as it is and anything else as JSON, or its error. It should return soon after ctx is done.
	Run func(ctx context.Context, in In) (any, error)
}

// Define declares a tool. Call it from the brain's New or a Boot hook, with the context given there.
func Define[In any](ctx context.Context, tool Tool[In]) error {
	if tool.Run == nil {
		return kernel.Errorf(tools.CodeBadTool, "the tool %.100q has no Run function", tool.Name)
	}
	shape, err := jsonschema.For[In](nil)
	if err != nil {
		return kernel.Errorf(tools.CodeBadTool, "the input of the tool %.100q has no JSON Schema: %w", tool.Name, err)
	}
	if shape.Type == "object" && shape.Properties == nil {
		shape.Properties = map[string]*jsonschema.Schema{} // some servers insist on it
	}
	input, err := json.Marshal(shape)
	if err != nil {
		return err
	}
	prepare := func(_ context.Context, in In) (tools.Plan, error) {
		return tools.Plan{Run: func(ctx context.Context) (tools.Output, error) {
			value, err := tool.Run(ctx, in)
			if err != nil {
				return tools.Output{}, err
			}
			return tools.Output{Value: value}, nil
		}}, nil
	}
	return tools.Define(ctx, tools.Tool{
		Tool: payload.Tool{Name: tool.Name, Description: tool.Description, Input: input},
		Ask:  tool.Ask, Timeout: tool.Timeout, Prepare: tools.Decoding(prepare),
	})
}

// DefineBuiltIn declares, as [Define] does, tools that act on the workspace: "edit" and "write"
// change a file, and "shell" runs a command. Each asks, and shows its diff or its command.
func DefineBuiltIn(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := tools.DefineBuiltIn(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// List describes the declared tools, those of MCP servers, and run. Its first call starts the
// servers and waits for them. One that fails gets a warning, and is left out.
func List(ctx context.Context) ([]engine.Tool, error) {
	described, err := tools.List(ctx)
	list := make([]engine.Tool, len(described))
	for i, tool := range described {
		list[i] = engine.Tool(tool)
	}
	return list, err
}

// A Result is how a call went.
type Result struct {
	OK bool `json:"ok"`
	// Value is the JSON of what the tool returned. It may be empty.
	Value json.RawMessage `json:"value,omitempty"`
	// Error is set unless OK is.
	Error *Fault `json:"error,omitempty"`
}

// A Fault is why a call gave no value.
type Fault struct {
	// Kind is "exception", "invalid" (an unknown tool, or bad arguments), "denied", "timeout" or "interrupt".
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Call makes the calls, all at once, and returns their results in order. Each is a kernel:tool
// span, and it and its result are entries. A call needs no ID.
//
// Whatever the tool or the model does is a Result, an abort included. An error means that
// it could not be recorded.
func Call(ctx context.Context, calls ...engine.Call) ([]Result, error) {
	// All are committed before any result, so that the history shows them as one request.
	begun := make([]*tools.Call, len(calls))
	errs := make([]error, len(calls))
	for i, call := range calls {
		begun[i], errs[i] = tools.Begin(ctx, payload.Call{ID: call.ID, Content: call.Content, Name: call.Name, Arguments: payload.Arguments(call.Arguments)})
	}
	results := make([]Result, len(calls))
	finish := func(i int) {
		if errs[i] == nil {
			result, err := begun[i].Finish()
			results[i] = Result{OK: result.OK, Value: result.Value, Error: (*Fault)(result.Error)}
			errs[i] = err
		}
	}
	var all sync.WaitGroup
	for i := range calls {
		if i < len(calls)-1 {
			all.Go(func() { finish(i) })
		} else {
			finish(i) // a new goroutine's stack would cost as much as all the rest
		}
	}
	all.Wait()
	return results, errors.Join(errs...)
}
