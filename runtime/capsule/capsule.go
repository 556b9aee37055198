// Package capsule runs TypeScript that a model wrote, and that nobody trusts.
//
// Each run gets a fresh JavaScript engine in a child process, with console and
// read-only access to the workspace's files. The engine has no other way out, and the
// process is what keeps a loop, a memory bomb or a crash from harming the brain.
//
// The child is this program run again. Importing the package is enough: its init
// takes such a process over before main begins.
package capsule

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	timeLimit   = 30 * time.Second
	memoryLimit = 512 << 20
	atOnce      = 4
	outputLimit = 40_000 // characters
)

//go:embed scope.d.ts
var scope string

// Scope returns TypeScript declarations of what the code may call, to show to a model.
func Scope() string { return scope }

// A Result is how a run went.
type Result struct {
	OK bool `json:"ok"`
	// Value is the JSON of the code's last expression, or of what it returned. It may be empty.
	Value json.RawMessage `json:"value,omitempty"`
	// Stdout is what it printed through console.
	Stdout string `json:"stdout"`
	// Text is both, as a model is shown them.
	Text string `json:"-"`
	// Error is set unless OK is.
	Error *Fault `json:"error,omitempty"`
}

// A Fault is why a run gave no value.
type Fault struct {
	// Kind is "exception", "timeout" or "interrupt".
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Run runs each piece of code, four at a time, and returns their results in order. Each run
// is a kernel:capsule span. The code and its result are entries, unless a tool runs it.
//
// Whatever the code does is a Result, an abort included. An error means that it
// could not be recorded.
func Run(ctx context.Context, code ...string) ([]Result, error) {
	parent, err := kernel.From(ctx, "run")
	if err != nil {
		return nil, err
	}
	// All are committed before any result, so that the history shows them as one request.
	ids := make([]string, len(code))
	for i := range code {
		ids[i] = parent.CallID(event.Action, payload.Call{Content: code[i]})
		if err := parent.CommitCode(payload.Call{ID: ids[i], Content: code[i]}); err != nil {
			return nil, err
		}
	}
	results, errs := make([]Result, len(code)), make([]error, len(code))
	var all sync.WaitGroup
	for i := range code {
		effect, err := kernel.Begin(ctx, event.Capsule, map[string]string{"id": ids[i], "code": code[i]})
		if errs[i] = err; err == nil {
			all.Go(func() { results[i], errs[i] = record(effect, ids[i], code[i]) })
		}
	}
	all.Wait()
	return results, errors.Join(errs...)
}

type slotsKey struct{}

func record(effect *kernel.Effect, id, code string) (Result, error) {
	if effect.Playback() != nil {
		return playBack(effect.Playback()), nil
	}
	ctx := effect.Context()
	var last message
	var stdout string
	slots := kernel.Shared(effect.Load(), slotsKey{}, func() chan struct{} { return make(chan struct{}, atOnce) })
	select {
	case slots <- struct{}{}:
		last, stdout = execute(ctx, job{code, runtime.Workspace(ctx)})
		<-slots
	case <-ctx.Done():
		last = stopped(ctx)
	}

	content := strings.TrimSuffix(stdout+last.Shown, "\n")
	result := Result{OK: last.Fault == nil, Value: last.Value, Stdout: stdout, Text: content, Error: last.Fault}
	fault := (*payload.Fault)(last.Fault)
	err := effect.CommitResult(payload.Result{For: id, OK: result.OK, Content: content, Error: fault})
	fields := map[string]any{"id": id}
	if stdout != "" {
		fields["stdout"] = stdout
	}
	if len(last.Value) > 0 {
		fields["result"] = last.Value
	}
	switch {
	case result.OK:
		effect.EndAs(event.Complete, nil, fields)
	case fault.Outcome() == event.Interrupted:
		effect.EndAs(event.Interrupted, nil, fields)
	default:
		effect.EndAs(event.Failed, &event.Error{Code: "CAPSULE_" + strings.ToUpper(last.Fault.Kind), Message: last.Fault.Message}, fields)
	}
	return result, err
}

func playBack(playback *kernel.Playback) Result {
	recorded := playback.FinishCall()
	var end struct {
		Stdout string
		Result json.RawMessage
	}
	_ = json.Unmarshal(playback.End().Extra, &end) // a run that has no end gave neither
	return Result{OK: recorded.OK, Value: end.Result, Stdout: end.Stdout, Text: recorded.Content, Error: (*Fault)(recorded.Error)}
}

func exception(text string) message { return message{Fault: &Fault{"exception", text}} }

func stopped(ctx context.Context) message {
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return message{Fault: &Fault{"timeout", "the run was stopped at its time limit, which is at most 30 s"}}
	}
	return message{Fault: &Fault{"interrupt", "the run was interrupted"}}
}

// execute runs a child to its end, and returns its last message and what it printed.
func execute(ctx context.Context, j job) (last message, stdout string) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return exception("cannot start the capsule: " + err.Error()), ""
	}
	var out, crash bytes.Buffer // the child bounds both
	child := exec.CommandContext(ctx, self)
	child.Args, child.Env, child.Stdout, child.Stderr = []string{childName}, []string{}, &out, &crash
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // or Ctrl-C would reach it as a crash
	// The pipe stays open until the child has ended. It closes early only if this process dies.
	var in io.Writer
	if in, err = child.StdinPipe(); err == nil {
		err = child.Start()
	}
	if err == nil {
		_ = json.NewEncoder(in).Encode(j) // Wait says why a child did not listen
		err = child.Wait()
	}

	var printed strings.Builder
	for messages := json.NewDecoder(&out); ; {
		var m message
		if messages.Decode(&m) != nil {
			break
		}
		if printed.WriteString(m.Printed); m.Last {
			return m, printed.String()
		}
	}
	if ctx.Err() != nil {
		return stopped(ctx), printed.String()
	}
	why := "it gave no result"
	if _, report, ok := strings.Cut(crash.String(), "fatal error: "); ok {
		why, _, _ = strings.Cut(report, "\n")
	} else if err != nil {
		why = err.Error()
	}
	return exception("the capsule crashed: " + why), printed.String()
}
