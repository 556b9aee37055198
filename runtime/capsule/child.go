package capsule

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/brainflame/brainflame/internal/bundle"
	"github.com/brainflame/brainflame/runtime/internal/js"
)

// childName is the child's only argument, in the place of the program's name.
const childName = "brainflame-capsule"

// A job goes to the child's stdin, and messages come from its stdout.
type job struct{ Code, Workspace string }

type message struct {
	Printed string `json:",omitempty"`
	// The last message has a Fault, or else the value as JSON and as the model is shown it.
	Last  bool            `json:",omitempty"`
	Value json.RawMessage `json:",omitempty"`
	Shown string          `json:",omitempty"`
	Fault *Fault          `json:",omitempty"`
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == childName {
		serve()
	}
}

// A child is this process, once it has been taken over.
type child struct {
	mu   sync.Mutex
	room int // in characters
}

func serve() {
	c := &child{room: outputLimit}
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		c.exit(exception(err.Error()))
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1) // the parent has gone
	}()
	go c.watchMemory()
	c.exit(c.run(j))
}

// watchMemory stands in for a hard limit, which Go does not have and macOS does not enforce.
func (c *child) watchMemory() {
	debug.SetMemoryLimit(memoryLimit * 3 / 4)
	debug.SetMaxStack(memoryLimit / 8)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > memoryLimit {
			c.exit(exception("the run was stopped at its memory limit of 512 MiB"))
		}
	}
}

const cutMark = "\n[cut: the output is over the limit of 40,000 characters]\n"

// ration returns as much of text as there is still room for.
func (c *child) ration(text string) string {
	if c.room < 0 {
		return ""
	}
	for at := range text {
		if c.room--; c.room < 0 {
			return text[:at] + cutMark
		}
	}
	return text
}

func (c *child) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text = c.ration(text); text != "" {
		_ = json.NewEncoder(os.Stdout).Encode(message{Printed: text}) // with no parent, the process is about to end
	}
}

func (c *child) exit(last message) {
	c.mu.Lock()
	if last.Last, last.Shown = true, c.ration(last.Shown); c.room < 0 && last.Value != nil && len(last.Value) > outputLimit {
		last.Value, _ = json.Marshal(last.Shown) // a string always encodes
	}
	if last.Fault != nil {
		last.Fault.Message = fmt.Sprintf("%.4000s", last.Fault.Message)
	}
	_ = json.NewEncoder(os.Stdout).Encode(last)
	os.Exit(0)
}

func (c *child) run(j job) (last message) {
	code, err := compile(j.Code)
	if err != nil {
		return exception(err.Error())
	}
	last = exception("the code awaits a promise that nothing can settle")
	w := workspace(j.Workspace)
	vm := js.New()
	start, err := js.Start(vm, "capsule", map[string]any{
		"print": c.print, "list": w.list, "read": w.read, "search": w.search,
		"fail":   func(text string) { last = exception(text) },
		"finish": func(value, shown string) { last = message{Value: json.RawMessage(value), Shown: shown} },
	})
	var main goja.Value
	if err == nil {
		main, err = vm.RunString(code)
	}
	if err == nil {
		_, err = js.Method(start, "run")(nil, main)
	}
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return exception(js.Overflow)
	} else if err != nil {
		return exception(err.Error())
	}
	return last
}

// compile turns the code into an async function that returns its last expression.
func compile(code string) (string, error) {
	built := api.Transform("(async () => {\n"+code+"\n})", api.TransformOptions{Loader: api.LoaderTS, Target: bundle.Target, Supported: bundle.Features})
	if len(built.Errors) > 0 {
		failure := built.Errors[0]
		if at := failure.Location; at != nil && strings.HasPrefix(strings.TrimSpace(at.LineText), "import") {
			return "", errors.New("SyntaxError: the capsule has nothing to import; use files and console")
		} else if at != nil {
			return "", fmt.Errorf("SyntaxError: %s, on line %d", failure.Text, at.Line-1)
		}
		return "", errors.New(failure.Text)
	}
	text := string(built.Code)
	// With source maps on, the parser would open any file that a comment names.
	program, err := parser.ParseFile(nil, "", text, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return "", fmt.Errorf("SyntaxError: %w", err)
	}
	if last, ok := lastExpression(program.Body); ok {
		// esbuild begins each statement on a line of its own. Idx0 may lie after its opening brackets.
		at := strings.LastIndexByte(text[:last.Idx0()-1], '\n') + 1
		text = text[:at] + "return " + text[at:]
	}
	return text, nil
}

// lastExpression finds the last statement of the function that the program ends with, if that is an expression.
func lastExpression(body []ast.Statement) (*ast.ExpressionStatement, bool) {
	for depth := 0; len(body) > 0; depth++ {
		statement, ok := body[len(body)-1].(*ast.ExpressionStatement)
		if !ok || depth == 1 {
			return statement, ok
		}
		body = nil
		if function, ok := statement.Expression.(*ast.ArrowFunctionLiteral); ok {
			if block, ok := function.Body.(*ast.BlockStatement); ok {
				body = block.List
			}
		}
	}
	return nil, false
}
