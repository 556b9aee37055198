package capsule

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/runtime/internal/js"
)

// childName is the child's only argument, in the place of the program's name.
const childName = "brainflame-capsule"

// A job goes to the child's stdin, and messages come from its stdout.
type job struct{ Code, Workspace string }

// A sentJob has the parent's TZ too, since the child gets no environment.
type sentJob struct {
	Code, Workspace string
	TZ              *string
}

func (j job) MarshalJSON() ([]byte, error) {
	sent := sentJob{Code: j.Code, Workspace: j.Workspace}
	zone, ok := os.LookupEnv("TZ")
	if ok {
		sent.TZ = &zone
	}
	return json.Marshal(sent)
}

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
	var j sentJob
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		c.exit(exception(err.Error()))
	}
	if j.TZ != nil {
		_ = os.Setenv("TZ", *j.TZ) // it was a variable's value already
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

func (c *child) run(j sentJob) (last message) {
	program, err := compile(j.Code)
	if err != nil {
		return exception(err.Error())
	}
	last = exception("the code awaits a promise that nothing can settle")
	w := workspace(j.Workspace)
	vm := js.New()
	start, err := js.Start(vm, "capsule", map[string]any{
		"print": c.print, "list": w.list, "read": w.read, "search": w.search, "searchText": w.searchText,
		"fail":   func(text, stack string) { last = exception(text + lineIn(stack)) },
		"finish": func(value, shown string) { last = message{Value: json.RawMessage(value), Shown: shown} },
	})
	var main goja.Value
	if err == nil {
		main, err = vm.RunProgram(program)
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
