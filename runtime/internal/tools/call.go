package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// stopGrace is how long a tool that has been stopped is waited for, so that what it has begun ends inside its span.
	stopGrace = 250 * time.Millisecond
	// overlongKept is how much is recorded of arguments that are over their limit.
	overlongKept = 1 << 10
)

// A Call is one that is on record. Call [Call.Finish] once.
type Call struct {
	payload.ToolCall
	effect *kernel.Effect
	// size is that of the arguments as they were given.
	size int
	// mayHaveActed is set before the last look at the abort.
	mayHaveActed atomic.Bool
}

// Begin commits a call and opens its span. An error means that it could not be recorded.
func Begin(ctx context.Context, asked payload.Call) (*Call, error) {
	parent, err := kernel.From(ctx, "call")
	if err != nil {
		return nil, err
	}
	name, arguments := asked.Name, asked.Arguments
	if asked.Content != "" {
		name, arguments = asked.Function()
	}
	c := &Call{size: len(arguments)}
	c.ID = journal.Cut(asked.ID, journal.MaxName)
	c.Name = journal.Cut(name, journal.MaxName)
	c.Arguments = arguments
	written := strings.TrimSpace(string(arguments))
	switch {
	case c.size > kernel.MaxEntry:
		c.Arguments = payload.Arguments(journal.Cut(written, overlongKept) + "[… cut …]")
	case written == "" || written == "null":
		c.Arguments = "{}"
	}
	if c.ID == "" {
		c.ID = parent.CallID(event.ActionTool, c.ToolCall)
	}
	if err := parent.CommitCall(c.ToolCall); err != nil {
		return nil, err
	}
	c.effect, err = kernel.Begin(ctx, event.Tool, c.ToolCall)
	return c, err
}

// An ending is how a tool's work ended.
type ending struct {
	output Output
	value  json.RawMessage
	err    error
}

// Finish runs the call, commits its result and ends its span. An error means that the result could not be recorded.
func (c *Call) Finish() (Result, error) { return c.Run()() }

// Run is the first half of [Call.Finish], and returns the second, which does not wait for the tool.
func (c *Call) Run() (record func() (Result, error)) {
	if c.effect.Playback() != nil {
		result := playBack(c.effect.Playback())
		return func() (Result, error) { return result, nil }
	}
	tool, err := c.find()
	if err == nil {
		err = c.check(tool)
	}
	ended := ending{err: err}
	if err == nil {
		ended = c.supervise(tool)
	}
	return func() (Result, error) { return c.record(ended) }
}

// supervise gives the tool a goroutine of its own, so that it can be left behind. It stops the
// tool once that has worked for its timeout.
func (c *Call) supervise(tool *Tool) ending {
	ctx := c.effect.Context()
	done := make(chan ending, 1)
	go func() {
		ended := ending{err: kernel.ErrExited}
		defer func() {
			if value := recover(); value != nil {
				ended.err = kernel.Panicked(value)
			}
			done <- ended
		}()
		ended.output, ended.err = c.work(ctx, tool)
		ended.encode()
	}()
	before := c.effect.Worked()
	for left := tool.Timeout; left > 0 && ctx.Err() == nil; left = tool.Timeout - (c.effect.Worked() - before) {
		select {
		case ended := <-done:
			return ended
		case <-ctx.Done():
		case <-time.After(max(left, time.Millisecond)):
		}
	}
	c.effect.Cancel(timeUp(tool.Timeout)) // which changes no earlier cause
	select {
	case ended := <-done:
		return ended
	case <-time.After(stopGrace):
		return ending{}
	}
}

func (e *ending) encode() {
	if e.output.Value == nil {
		return
	}
	value, err := kernel.Marshal(e.output.Value)
	switch {
	case err != nil:
		e.err = cmp.Or[error](e.err, kernel.Errorf("NOT_JSON", "the tool has run, but its result has no JSON form: %w", err))
	case len(value) > maxResult:
		e.err = cmp.Or[error](e.err, kernel.Errorf(kernel.CodeTooLarge, "the tool has run, but its result is over the limit of 64 MiB"))
	default:
		e.value = value
	}
}

// work plans, asks and acts, in that order.
func (c *Call) work(ctx context.Context, tool *Tool) (Output, error) {
	if ctx.Err() != nil {
		return Output{}, context.Cause(ctx)
	}
	plan, err := tool.Prepare(ctx, json.RawMessage(c.Arguments))
	if err != nil {
		return Output{}, err
	}
	if tool.Ask {
		shown := cmp.Or(plan.Shown, payload.Approval{Arguments: c.Arguments})
		shown.Tool = tool.Name
		if err := kernel.Ask(ctx, shown); err != nil {
			return Output{}, err
		}
	}
	c.mayHaveActed.Store(true)
	if c.effect.Aborted() || ctx.Err() != nil {
		return Output{}, context.Canceled
	}
	return plan.Run(ctx)
}

func (c *Call) find() (*Tool, error) {
	own := registryOf(c.effect.Load()).own()
	tool := named(own, c.Name)
	if tool != nil {
		return tool, nil
	}
	servers := servedOf(c.effect.Load())
	tool, err := servers.find(c.effect.Span, c.Name)
	if tool != nil || err != nil {
		return tool, err
	}
	var names []string
	for _, tool := range own {
		names = append(names, tool.Name)
	}
	names = append(names, servers.names()...)
	return nil, Invalidf("there is no tool %q. The tools are: %.2000s", c.Name, strings.Join(names, ", "))
}

func (c *Call) check(tool *Tool) error {
	if c.size > kernel.MaxEntry {
		return Invalidf("the arguments are %s, over the limit of 4 MiB", plain.Count(c.size, "byte"))
	}
	var arguments map[string]any
	err := json.Unmarshal([]byte(c.Arguments), &arguments)
	if syntax, isMalformed := errors.AsType[*json.SyntaxError](err); isMalformed {
		return Invalidf("the arguments are not JSON: %v", syntax)
	}
	if err != nil {
		return Invalidf("the arguments must be a JSON object")
	}
	if tool.shape == nil {
		return nil
	}
	if err := tool.shape.Check(arguments); err != nil {
		return Misfit(err.Error())
	}
	return nil
}

// timeUp is the cause of a context that a tool's timeout has ended.
type timeUp time.Duration

func (t timeUp) Error() string {
	return fmt.Sprintf("the tool was stopped at its time limit of %s", plain.Round(time.Duration(t)))
}

func (timeUp) Unwrap() error { return context.DeadlineExceeded }
