package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/schema"
)

const (
	// maxWaits is how often a call waits for a fault to pass.
	maxWaits = 3
	// firstWait doubles each time. A server that asks for more than longestWait is not waited for.
	firstWait   = 300 * time.Millisecond
	longestWait = time.Minute
	// maxChanges is how often a refused request is changed.
	maxChanges = 10
)

// A modelCall is one in progress.
type modelCall struct {
	span     *kernel.Effect
	server   *server
	listener *listener
	// request is what is sent, after changes.
	request wire.Request
	changes []change
	// reply is as much as the latest attempt has brought.
	reply payload.ModelReply
}

// record makes the call inside its span.
func record(ctx context.Context, request Request, onDelta func(Event) bool) (_ Response, err error) {
	parent, err := kernel.From(ctx, "stream")
	if err != nil {
		return Response{}, err
	}
	asked, err := callOf(request, parent.Load().Options.Model)
	if err != nil {
		return Response{}, err
	}
	shape, err := compile(asked.Schema)
	if err != nil {
		return Response{}, err
	}
	server, noServer := serverFor(parent.Load(), asked.Model)
	if noServer != nil && (asked.Model == "" || !parent.Load().IsDry()) {
		return Response{}, noServer
	}
	span, err := kernel.Begin(ctx, event.Engine, asked)
	switch {
	case err != nil:
		return Response{}, err
	case span.Playback() != nil:
		return playBack(span, shape, onDelta)
	case noServer != nil: // a rerun has gone live at this call
		_, err := span.End(noServer, payload.ModelReply{}.Fields())
		return Response{}, err
	}
	c := &modelCall{span: span, server: server, listener: newListener(span.Span, onDelta), request: wire.Request{ModelCall: asked, Stream: true}}
	if asked.Tools == nil {
		c.request.Tools = []payload.Tool{payload.RunTool}
	}
	err = kernel.ErrDismissed // stays if the caller's loop panics
	defer func() { err = c.end(err) }()
	if err := c.persist(span.Context()); err != nil {
		return Response{}, err
	}
	return c.respond(asked.Tools == nil, shape)
}

// persist makes attempts until one is answered, or no other would be.
func (c *modelCall) persist(ctx context.Context) error {
	lessons := lessonsFor(c.span.Load(), c.request.Model)
	for _, known := range lessons.all() {
		c.apply(known)
	}
	known, waits := len(c.changes), 0
	for attempt := 1; ; attempt++ {
		var problem *problem
		c.reply, problem = c.server.send(ctx, c.request, c.listener.hear)
		switch {
		case problem == nil:
			lessons.learn(c.changes[known:])
			return c.listener.end()
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case c.listener.firstToken > 0:
			return cmp.Or(c.listener.end(), problem.err)
		case len(c.changes)-known < maxChanges && c.adapt(problem):
			c.recordRetry(attempt, 0, problem)
			continue
		case !problem.passing || waits == maxWaits:
			return problem.err
		case problem.after > longestWait:
			return fmt.Errorf("%w. It asks for a wait of %v", problem.err, problem.after.Round(time.Second))
		}
		wait := cmp.Or(problem.after, firstWait<<waits+rand.N(firstWait/3))
		waits++
		c.recordRetry(attempt, wait, problem)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// adapt changes the request to meet a refusal, and reports whether there was a way to.
func (c *modelCall) adapt(problem *problem) bool {
	if problem.fault == nil {
		return false
	}
	for _, change := range changesFor(c.server.protocol, c.request, problem.fault) {
		if c.apply(change) {
			c.span.Notify("changed", fmt.Sprintf("%s refused the request, so it is sent again %s. It said: %s", c.request.Model, change.told, problem.said))
			return true
		}
	}
	return false
}

// apply reports whether the change made a difference.
func (c *modelCall) apply(change change) bool {
	changed, differs := change.applyTo(c.request)
	if differs {
		c.request = changed
		c.changes = append(c.changes, change)
	}
	return differs
}

func (c *modelCall) recordRetry(attempt int, wait time.Duration, problem *problem) {
	retry := map[string]any{"attempt": attempt, "waitMs": wait.Milliseconds(), "reason": problem.err.Error()}
	_ = c.span.Record(event.Label{Type: event.EngineRetry}, retry, journal.Notable) // only an unload refuses it
}

// respond checks a whole reply against what was asked for.
func (c *modelCall) respond(wantsCode bool, shape *schema.Schema) (Response, error) {
	c.takeWords()
	c.lowerBudget()
	if wantsCode {
		if err := asCode(&c.reply); err != nil {
			return Response{}, err
		}
	}
	origins := withCode(c.reply.Calls) // and with the server's own ids
	giveIDs(c.reply.Calls)
	response := responseOf(c.reply)
	c.reply.Calls = withCode(c.reply.Calls)
	if shape != nil && len(response.Calls) == 0 {
		var err error
		response.Value, err = valueOf(c.reply, shape)
		if err != nil {
			return Response{}, err
		}
	}
	code, notice := shortfall(c.reply)
	if notice != "" {
		c.span.Notify(code, notice)
	}
	c.span.Replied(c.reply.Text, origins, c.reply.Kept)
	return response, nil
}

// withCode copies the calls, with the code of each call of run as its content, whether or not the request listed tools.
func withCode(calls []payload.Call) (copies []payload.Call) {
	for _, call := range calls {
		if call.Name != "" {
			call.Content, _ = codeOf(call)
		}
		copies = append(copies, call)
	}
	return copies
}

// lowerBudget spares later calls the refusal that this one met.
func (c *modelCall) lowerBudget() {
	load := c.span.Load()
	for _, change := range c.changes {
		if change.budget > 0 && c.request.Model == load.Options.Model {
			load.LowerBudget(change.budget)
			c.reply.Budget = load.Budget()
		}
	}
}

// takeWords gives the reply the words that the brain was given.
func (c *modelCall) takeWords() {
	c.reply.Text = c.listener.text.String()
	c.reply.Reasoning = c.listener.reasoning.String()
	c.reply.FirstTokenMs = float64(c.listener.firstToken) / 1e6
	if len(c.listener.pieces) > 1 || c.reply.Reasoning != "" {
		c.reply.Pieces = c.listener.pieces
	}
}

// end ends the span, and returns the error that goes outward.
func (c *modelCall) end(err error) error {
	c.listener.thoughts.Flush()
	c.takeWords()
	isDismissed := errors.Is(err, kernel.ErrDismissed) && !c.span.Aborted()
	if isDismissed {
		c.reply.StopReason = payload.Dismissed
	}
	if err != nil {
		c.reply.Kept = "" // nothing of it goes back, and it may end inside a key
	}
	for _, change := range c.changes {
		c.reply.Sent = append(c.reply.Sent, change.told)
	}
	if isDismissed {
		c.span.EndAs(event.Complete, nil, c.reply.Fields())
		return err
	}
	_, err = c.span.End(err, c.reply.Fields())
	return err
}
