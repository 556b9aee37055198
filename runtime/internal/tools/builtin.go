package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/capsule"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/workspace"
)

// Decoding gives a tool's Prepare its arguments as a struct.
func Decoding[In any](prepare func(context.Context, In) (Plan, error)) func(context.Context, json.RawMessage) (Plan, error) {
	return func(ctx context.Context, arguments json.RawMessage) (Plan, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return Plan{}, Misfit(err.Error())
		}
		return prepare(ctx, in)
	}
}

// runTool is every brain's. The capsule has a time limit of its own.
var runTool = &Tool{Tool: payload.RunTool, Timeout: defaultTimeout, Prepare: Decoding(planRun)}

func planRun(_ context.Context, in struct{ Code *string }) (Plan, error) {
	if in.Code == nil {
		return Plan{}, Misfit(`it needs "code", a string`)
	}
	return Plan{Run: func(ctx context.Context) (Output, error) {
		results, err := capsule.Run(ctx, *in.Code)
		if err != nil {
			return Output{}, err
		}
		result := results[0]
		output := Output{Text: result.Text}
		if len(result.Value) > 0 {
			output.Value = result.Value
		}
		if result.OK {
			return output, nil
		}
		return output, &event.Error{Code: "TOOL_" + strings.ToUpper(result.Error.Kind), Message: result.Error.Message}
	}}, nil
}

// workspaceTools are for a brain to declare. Each asks.
var workspaceTools = []*Tool{{
	Tool: payload.Tool{
		Name:        "edit",
		Description: "Replaces text in a file of the workspace. old must match exactly, and only once unless all is true.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"},` +
			`"all":{"type":"boolean"}},"required":["path","old","new"],"additionalProperties":false}`),
	},
	Prepare: Decoding(planEdit),
}, {
	Tool: payload.Tool{
		Name:        "write",
		Description: "Creates a file in the workspace, or replaces all of one.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},` +
			`"required":["path","content"],"additionalProperties":false}`),
	},
	Prepare: Decoding(planWrite),
}, {
	Tool: payload.Tool{
		Name:        "shell",
		Description: "Runs a shell command in the workspace, with no input. Returns its output and exit status. timeout is in seconds: 120 unless given.",
		Input: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},"timeout":{"type":"integer","minimum":1,"maximum":1800}},` +
			`"required":["command"],"additionalProperties":false}`),
	},
	Timeout: time.Hour, // the command's own comes first
	Prepare: Decoding(planShell),
}}

// DefineBuiltIn declares one of the tools that act on the workspace.
func DefineBuiltIn(ctx context.Context, name string) error {
	known := named(workspaceTools, name)
	if known == nil {
		return kernel.Errorf(CodeBadTool, "there is no built-in tool %.100q: choose from edit, write and shell", name)
	}
	tool := *known
	tool.Ask = true
	return Define(ctx, tool)
}

type editInput struct {
	Path, Old, New string
	All            bool
}

func planEdit(ctx context.Context, in editInput) (Plan, error) {
	return planChange(workspace.PlanEdit(runtime.Workspace(ctx), in.Path, in.Old, in.New, in.All))
}

func planWrite(ctx context.Context, in struct{ Path, Content string }) (Plan, error) {
	return planChange(workspace.PlanWrite(runtime.Workspace(ctx), in.Path, in.Content))
}

func planChange(change *workspace.Change, err error) (Plan, error) {
	if err != nil {
		return Plan{}, Invalidf("%v", err)
	}
	apply := func(context.Context) (Output, error) {
		summary, err := change.Apply()
		if err != nil {
			return Output{}, err
		}
		return Output{Value: summary}, nil
	}
	return Plan{Shown: payload.Approval{Diff: change.Diff()}, Run: apply}, nil
}

type shellInput struct {
	Command string
	Timeout float64
}

const defaultShellSeconds = 120

func planShell(ctx context.Context, in shellInput) (Plan, error) {
	span, err := kernel.From(ctx, "shell")
	if err != nil {
		return Plan{}, err
	}
	if strings.TrimSpace(in.Command) == "" {
		return Plan{}, Misfit("the command is empty")
	}
	folder := runtime.Workspace(ctx)
	timeout := time.Duration(cmp.Or(in.Timeout, defaultShellSeconds)) * time.Second
	run := func(ctx context.Context) (Output, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeUp(timeout))
		defer cancel()
		ran, err := workspace.Shell(ctx, folder, in.Command, span.Load().Secrets().Texts())
		if errors.Is(err, timeUp(timeout)) {
			err = &event.Error{Code: CodeTimeout, Message: err.Error()}
		}
		if err != nil {
			return Output{Text: ran.Text}, err
		}
		text := strings.TrimLeft(fmt.Sprintf("%s\n[exit status %d]", strings.TrimRight(ran.Text, "\n"), ran.Status), "\n")
		return Output{Value: map[string]any{"output": ran.Text, "status": ran.Status}, Text: text}, nil
	}
	place := fmt.Sprintf("in %s, for at most %.0f s", folder, timeout.Seconds())
	return Plan{Shown: payload.Approval{Command: in.Command, Note: place}, Run: run}, nil
}
