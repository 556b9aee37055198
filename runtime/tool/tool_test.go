package tool_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/air"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/tool"
)

type order struct {
	Order  string `json:"order" jsonschema:"the order's number"`
	Reason string `json:"reason,omitempty"`
}

// A caller is a brain that makes the same calls in each wake, and keeps the latest results.
type caller struct {
	runtime.Brain
	results []string
}

func calling(tools []tool.Tool[order], calls ...engine.Call) *caller {
	c := new(caller)
	c.Brain = Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		results, err := tool.Call(ctx, calls...)
		c.results = nil
		for _, result := range results {
			c.results = append(c.results, brief(result))
		}
		return err
	}, runtime.Plugin{Boot: func(ctx context.Context) (err error) {
		for _, one := range tools {
			err = errors.Join(err, tool.Define(ctx, one))
		}
		return errors.Join(err, tool.DefineBuiltIn(ctx, "edit", "write", "shell"))
	}})
	return c
}

func brief(result tool.Result) string {
	if result.OK {
		return "ok " + string(result.Value)
	}
	return result.Error.Kind + ": " + result.Error.Message
}

func call(name, arguments string) engine.Call {
	return engine.Call{Name: name, Arguments: engine.Arguments(arguments)}
}

func only(name string, run func(context.Context, order) (any, error)) []tool.Tool[order] {
	return []tool.Tool[order]{{Name: name, Run: run}}
}

func echo(_ context.Context, in order) (any, error) { return in, nil }

func TestWhateverGoesWrongIsAResult(t *testing.T) {
	tools := only("find", func(_ context.Context, in order) (any, error) {
		switch in.Order {
		case "error":
			return "ignored", errors.New("no such order")
		case "panic":
			panic("oh")
		case "channel":
			return make(chan int), nil
		case "nan":
			return []float64{math.NaN()}, nil
		case "nothing":
			return nil, nil
		}
		return in, nil
	})
	for _, c := range []struct{ name, arguments, result, end string }{
		{"find", `{"order":"7"}`, `ok {"order":"7"}`, "tool:complete"},
		{"find", `{"order":"nothing"}`, `ok `, "tool:complete"},
		{"find", `{"order":"nan"}`, `ok ["NaN"]`, "tool:complete"},
		{"run", `{"code":"6 * 7"}`, `ok 42`, "tool:complete"},
		{"run", `{"code":"throw 1"}`, `exception: 1`, "tool:failed TOOL_EXCEPTION"},
		{"find", `{"order":"error"}`, "exception: no such order", "tool:failed TOOL_EXCEPTION"},
		{"find", `{"order":"panic"}`, "exception: panic: oh", "tool:failed PANIC"},
		{"find", `{"order":"channel"}`, "exception: the tool has run, but its result has no JSON form", "tool:failed NOT_JSON"},
		{"python", `{}`, `invalid: there is no tool "python". The tools are: find, edit, write, shell, run`, "tool:failed TOOL_INVALID"},
		{"find", ``, `invalid: the arguments do not fit the tool's input: required: missing properties: ["order"]`, "tool:failed TOOL_INVALID"},
		{"find", `{"order":7}`, `invalid: the arguments do not fit the tool's input: order: type`, "tool:failed TOOL_INVALID"},
		{"find", `{"order":"7","ORDER":"8"}`, `invalid: the arguments do not fit`, "tool:failed TOOL_INVALID"},
		{"find", `{"order":`, "invalid: the arguments are not JSON: unexpected end", "tool:failed TOOL_INVALID"},
		{"find", `["7"]`, "invalid: the arguments must be a JSON object", "tool:failed TOOL_INVALID"},
		{"run", `{"source":"1"}`, `invalid: the arguments do not fit the tool's input: it needs "code"`, "tool:failed TOOL_INVALID"},
		{"find", `{"order":"` + strings.Repeat("x", 4<<20) + `"}`, "invalid: the arguments are 4,194,316 bytes, over the limit", "tool:failed TOOL_INVALID"},
	} {
		brain := calling(tools, call(c.name, c.arguments))
		record := Run(t, brain.Brain, runtime.Options{})
		Check(t, record.Err)
		Holds(t, brain.results[0], c.result)
		Equal(t, record.Lines("tool:"), []string{"tool:start", c.end})
		Equal(t, len(record.Find("action:")), 2)
	}
}

func TestACallIsOnRecordBeforeItActsAndIsShownToTheModel(t *testing.T) {
	var rig *Rig
	brain := calling(only("find", func(ctx context.Context, in order) (any, error) {
		rig.Await("tool:start", 1)
		if _, err := tool.Call(ctx, call("run", `{"code":"1"}`)); err != nil {
			return nil, err
		}
		return "shipped", runtime.Annotate(ctx, map[string]any{"order": in.Order})
	}), engine.Call{ID: "a", Name: "find", Arguments: `{"order": "7"}`})
	rig = Start(t, brain.Brain, runtime.Options{})
	Check(t, rig.Send(t.Context(), "where is it?"))
	rig.Await("run:complete", 1)
	record := rig.Stop()
	Equal(t, string(record.Find("tool:start")[0].Extra), `{"id":"a","name":"find","arguments":{"order":"7"}}`)
	Equal(t, string(record.Find("tool:complete")[1].Extra), `{"attributes":{"order":"7"},"id":"a","name":"find","result":"shipped"}`)
	messages, err := air.Render(air.Context{History: record.Find("stimulus", "action")})
	Check(t, err)
	Equal(t, messages[1:], []engine.Message{
		{Role: "assistant", Calls: []engine.Call{{ID: "a", Name: "find", Arguments: `{"order":"7"}`}}},
		{Role: "tool", For: "a", Content: "shipped"},
	})
	_, trace := Open(t, record.Path)
	Equal(t, totalNamed(t, trace, "find").Kind, event.Tool)
}

func TestCallsRunAtOnce(t *testing.T) {
	var all sync.WaitGroup
	var calls []engine.Call
	var want []string
	for i := range 200 {
		all.Add(1)
		calls = append(calls, call("meet", fmt.Sprintf(`{"order":"%d"}`, i)))
		want = append(want, fmt.Sprintf(`ok "%d"`, i))
	}
	brain := calling(only("meet", func(_ context.Context, in order) (any, error) {
		all.Done()
		all.Wait()
		return in.Order, nil
	}), calls...)
	Check(t, Run(t, brain.Brain, runtime.Options{}).Err)
	Equal(t, brain.results, want)
}

func TestAToolThatWillNotStopIsLeftBehind(t *testing.T) {
	stuck := func(context.Context, order) (any, error) {
		<-t.Context().Done()
		return nil, nil
	}
	brain := calling([]tool.Tool[order]{{Name: "slow", Timeout: time.Millisecond, Run: stuck}}, call("slow", `{"order":""}`))
	record := Run(t, brain.Brain, runtime.Options{})
	Equal(t, brain.results, []string{"timeout: the tool was stopped at its time limit of 1ms"})
	Equal(t, record.Lines("tool:failed", "run:complete"), []string{"tool:failed TOOL_TIMEOUT", "run:complete"})

	brain = calling(only("slow", stuck), call("slow", `{"order":""}`))
	rig := Start(t, brain.Brain, runtime.Options{}, "go")
	rig.Await("tool:start", 1)
	rig.Interrupt()
	Equal(t, rig.Wait().Lines("tool:", "run:"), []string{"run:start", "tool:start", "tool:interrupted", "run:interrupted"})
	Holds(t, brain.results, "interrupt: the call was interrupted")
}

func TestALargeResultReachesTheBrainWholeAndTheRecordCut(t *testing.T) {
	brain := calling(only("dump", func(context.Context, order) (any, error) { return strings.Repeat("x", 6<<20), nil }), call("dump", `{"order":""}`))
	record := Run(t, brain.Brain, runtime.Options{})
	Equal(t, len(brain.results[0]), len(`ok ""`)+6<<20)
	for _, e := range record.Find("tool:complete", "action:result") {
		Equal(t, len(e.Extra)>>10, 4<<10)
	}
}

func TestBadDefinitionsFailTheLoad(t *testing.T) {
	for want, tools := range map[string][]tool.Tool[order]{
		`cannot be named "two words"`:   only("two words", echo),
		`a tool named "run" already`:    only("run", echo),
		`a tool named "edit" already`:   only("edit", echo),
		`the tool "a" has no Run funct`: only("a", nil),
	} {
		Holds(t, Run(t, calling(tools).Brain, runtime.Options{}).Err, want)
	}
	late := Once(func(ctx context.Context) error { return tool.Define(ctx, only("late", echo)[0]) })
	Holds(t, Run(t, late, runtime.Options{}).Err, `declare the tool "late" while the brain loads`)
	notAStruct := Brain(func(context.Context, *runtime.Tick) error { return nil }, runtime.Plugin{Boot: func(ctx context.Context) error {
		return tool.Define(ctx, tool.Tool[string]{Name: "text", Run: func(context.Context, string) (any, error) { return nil, nil }})
	}})
	Holds(t, Run(t, notAStruct, runtime.Options{}).Err, "must be the schema of an object")
}

func TestAStructIsDescribedToTheModel(t *testing.T) {
	var listed []engine.Tool
	brain := Brain(func(ctx context.Context, tick *runtime.Tick) (err error) {
		tick.Stop()
		listed, err = tool.List(ctx)
		return err
	}, runtime.Plugin{Boot: func(ctx context.Context) error { return tool.Define(ctx, only("find", echo)[0]) }})
	Check(t, Run(t, brain, runtime.Options{}).Err)
	Equal(t, []string{listed[0].Name, listed[1].Name}, []string{"find", "run"})
	Holds(t, string(listed[0].Input), `"order":{"type":"string","description":"the order's number"}`, `"required":["order"]`)
}
