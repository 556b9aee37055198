package script

import (
	"context"
	"encoding/json"
	"time"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/internal/tools"
)

func (m *machine) toolsHost() map[string]any {
	return map[string]any{
		"defineTool":    m.defineTool,
		"defineBuiltIn": func(name string) { m.check(tools.DefineBuiltIn(m.current.ctx, name)) },
		"tools":         m.listTools,
		"callTool":      m.callTool,
	}
}

// listTools holds the machine up while MCP servers start, which happens once.
func (m *machine) listTools() string {
	m.operations.Add(1)
	defer m.operations.Add(-1)
	described, err := tools.List(m.current.ctx)
	m.check(err)
	return encode(described)
}

// callTool records the call before it returns, so that calls stand in the order that they were made.
func (m *machine) callTool(input string, listener goja.Callable) func(reason goja.Value) {
	asked := decode[payload.Call](m, "kernel.call", input)
	o := m.newOperation(listener)
	call, err := tools.Begin(o.ctx, asked)
	if err != nil {
		o.cancel(nil)
	}
	m.check(err)
	o.start(func(_ context.Context, send func(any)) error {
		record := call.Run()
		m.delivering.Lock()
		defer m.delivering.Unlock()
		result, err := record()
		if err == nil {
			send(result)
		}
		return err
	})
	return o.stop // which cannot wait: the tool may need the machine to stop
}

// A scriptTool is the two functions of one that a script has declared. Each takes the call
// to settle and a function to hand its result to. check is nil for a JSON Schema.
type scriptTool struct {
	machine    *machine
	check, run goja.Callable
}

func (m *machine) defineTool(input string, check, run goja.Value) {
	given := decode[struct {
		payload.Tool
		Ask       bool
		TimeoutMs float64
	}](m, "defineTool", input)
	t := &scriptTool{machine: m}
	t.check, _ = goja.AssertFunction(check)
	t.run, _ = goja.AssertFunction(run)
	const longestMs = 1 << 40
	m.check(tools.Define(m.current.ctx, tools.Tool{
		Tool: given.Tool, ChecksItself: t.check != nil, Ask: given.Ask,
		Timeout: time.Duration(min(given.TimeoutMs, longestMs) * 1e6), Prepare: t.prepare,
	}))
}

func (t *scriptTool) prepare(ctx context.Context, arguments json.RawMessage) (tools.Plan, error) {
	m := t.machine
	if t.check == nil {
		return tools.Plan{Run: t.running(func() goja.Value { return m.vm.ToValue(string(arguments)) })}, nil
	}
	// What the schema makes of the arguments, with its defaults, is what is shown and run.
	type verdict struct {
		problem, shown string
		checked        goja.Value
	}
	verdicts := make(chan verdict, 1)
	deliver := func(problem, shown string, checked goja.Value) { verdicts <- verdict{problem, shown, checked} }
	err := m.callInTool(ctx, func(call goja.Value) error {
		_, err := t.check(nil, call, m.vm.ToValue(deliver), m.vm.ToValue(string(arguments)))
		return err
	})
	if err != nil {
		return tools.Plan{}, err
	}
	got := <-verdicts
	if got.problem != "" {
		return tools.Plan{}, tools.Misfit(got.problem)
	}
	return tools.Plan{Shown: payload.Approval{Arguments: payload.Arguments(got.shown)}, Run: t.running(func() goja.Value { return got.checked })}, nil
}

// running gives a plan's Run. arguments is called on the machine.
func (t *scriptTool) running(arguments func() goja.Value) func(context.Context) (tools.Output, error) {
	m := t.machine
	return func(ctx context.Context) (tools.Output, error) {
		results := make(chan string, 1)
		deliver := func(in goja.FunctionCall) goja.Value {
			results <- in.Argument(0).String()
			return goja.Undefined()
		}
		err := m.callInTool(ctx, func(call goja.Value) error {
			if ctx.Err() != nil { // while it waited for its turn
				m.settle(call.ToInteger(), nil)
				return nil //nolint:nilerr // the call is judged by its context
			}
			signal, err := m.signal()
			if err == nil {
				_, err = t.run(nil, call, m.vm.ToValue(deliver), arguments(), signal)
			}
			return err
		})
		select {
		case result := <-results:
			return tools.Output{Value: json.RawMessage(result)}, err
		default:
			return tools.Output{}, err
		}
	}
}

// callInTool is call, in an episode of the tool's own. What the tool leaves running after it
// has returned is not cancelled for that, as a script would not expect it.
func (m *machine) callInTool(ctx context.Context, start func(call goja.Value) error) error {
	span, err := kernel.From(ctx, "a tool")
	if err != nil {
		return err
	}
	lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	own := &episode{done: lasting.Done(), isTool: true}
	m.mu.Lock()
	if m.episode.done == span.Signal().Done() {
		own.outer = m.episode
	}
	m.mu.Unlock()
	return m.callIn(lasting, own, 0, start)
}
