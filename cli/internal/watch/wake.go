package watch

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxAwaitedTools bounds the tools that a wake waits for. A program need never answer one.
const maxAwaitedTools = 1024

// A wake is open while the program has a call in flight, a tool to answer or a failure to try again after.
type wake struct {
	recorder *recorder
	number   int
	span     *kernel.Span
	cancel   context.CancelCauseFunc
	// agent is that of its first call.
	agent   fingerprint
	isEnded bool
	limit   *time.Timer

	inFlight int
	tools    []*tool
	// retries has the calls that went wrong, for as long as they may be made again.
	retries map[*call]bool
	// outcome and failure are those of the call that ended last.
	outcome event.Outcome
	failure *event.Error
}

// A tool is inferred: it runs from the reply that asks for it to the request that carries its result.
type tool struct {
	payload.ToolCall
	askedBy *call
	span    *kernel.Effect
	// texts are those among its arguments, one of which may be a sub-agent's task.
	texts []fingerprint
}

func textsIn(arguments gjson.Result) (texts []fingerprint) {
	const deepest = 3
	level := []gjson.Result{arguments}
	for range deepest {
		var inner []gjson.Result
		for _, value := range level {
			value.ForEach(func(_, part gjson.Result) bool {
				switch part.Type {
				case gjson.String:
					texts = append(texts, fingerprintOf(part.Str))
				case gjson.JSON:
					inner = append(inner, part)
				default:
				}
				return true
			})
		}
		level = inner
	}
	return texts
}

func (w *wake) takesCalls() bool { return !w.isEnded && !w.span.Aborted() }

// isBusyFor reports whether the wake's work may be what has made a call. A tool starts no sub-agent if the
// program has forced the model to call it, for its arguments, or if the same agent begins afresh on
// a task that the tool was not given.
func (w *wake) isBusyFor(c *call) bool {
	beginsAfresh := c.before == nil && c.agent == w.agent && c.agent != nobody
	mayHaveMadeIt := func(t *tool) bool {
		return !t.askedBy.forcesTool && (!beginsAfresh || slices.Contains(t.texts, c.task))
	}
	return w.inFlight > 0 || slices.ContainsFunc(w.tools, mayHaveMadeIt)
}

// beginTools takes those that a reply asks for.
func (w *wake) beginTools(askedBy *call, calls []payload.Call) {
	for _, asked := range calls {
		if len(w.tools) == maxAwaitedTools {
			w.endTools(event.Complete, func(t *tool) bool { return t == w.tools[0] })
		}
		t := &tool{askedBy: askedBy, texts: textsIn(gjson.Parse(string(asked.Arguments)))}
		t.ToolCall = payload.ToolCall{ID: journal.Cut(asked.ID, journal.MaxName), Name: journal.Cut(asked.Name, journal.MaxName), Arguments: asked.Arguments}
		_ = w.span.CommitCall(t.ToolCall)
		span, err := kernel.Begin(w.span.Context(), event.Tool, struct {
			payload.ToolCall
			Inferred bool `json:"inferred"`
		}{t.ToolCall, true})
		if err == nil {
			t.span = span
			t.Arguments = "" // they are on record
			w.tools = append(w.tools, t)
		}
	}
}

// answer ends the tool that a result is for, and reports whether the wake was waiting for that.
func (w *wake) answer(askedBy *call, message payload.Message) bool {
	at := slices.IndexFunc(w.tools, func(t *tool) bool {
		return t.askedBy == askedBy && (t.ID == journal.Cut(message.For, journal.MaxName) || t.ID == "" || message.For == "")
	})
	if at < 0 {
		return false
	}
	t := w.tools[at]
	w.tools = slices.Delete(w.tools, at, at+1)
	result := w.recorder.resultOf(message)
	_ = t.span.CommitResult(result)
	fields := map[string]any{"id": t.ID, "name": t.Name}
	if result.OK {
		fields["result"] = result.Content
	} else {
		fields["error"] = map[string]string{"kind": result.Error.Kind, "code": "TOOL_EXCEPTION", "message": result.Error.Message}
	}
	t.span.EndAs(result.Error.Outcome(), nil, fields)
	return true
}

func (r *recorder) resultOf(message payload.Message) payload.Result {
	text := r.shortened(message.Content)
	if message.Failed {
		return payload.Result{For: message.For, Error: &payload.Fault{Kind: payload.Exception, Message: text}}
	}
	return payload.Result{For: message.For, OK: true, Content: text}
}

// endTools ends some whose results have not come.
func (w *wake) endTools(outcome event.Outcome, which func(*tool) bool) {
	var left []*tool
	for _, t := range w.tools {
		if which(t) {
			t.span.EndAs(outcome, nil, map[string]any{"id": t.ID, "name": t.Name, "unanswered": true})
		} else {
			left = append(left, t)
		}
	}
	w.tools = left
}

func anyTool(*tool) bool { return true }

// awaitRetry keeps the wake open for a while.
func (w *wake) awaitRetry(c *call, within time.Duration) {
	if w.retries == nil {
		w.retries = map[*call]bool{}
	}
	w.retries[c] = true
	w.recorder.queue.after(within, func() {
		delete(w.retries, c)
		w.settle()
	})
}

// settle ends the wake if it has nothing left to wait for.
func (w *wake) settle() {
	isWaiting := len(w.tools) > 0 || len(w.retries) > 0
	if w.inFlight == 0 && (!isWaiting || w.span.Aborted()) {
		w.end(nil)
	}
}

func (w *wake) abort(reason kernel.Abort) {
	w.span.Abort(w.cancel, reason)
	w.endTools(event.Interrupted, anyTool)
	w.settle()
}

// end takes the program's crash, if that is what ends it.
func (w *wake) end(crash *event.Error) {
	if w.isEnded {
		return
	}
	switch {
	case w.span.Aborted():
		w.span.EndAs(event.Interrupted, nil, nil)
	case crash != nil:
		w.endTools(event.Interrupted, anyTool) // nothing tells which of them, if any, is to blame
		w.span.EndAs(event.Failed, crash, nil)
	default:
		w.endTools(event.Complete, anyTool)
		if w.outcome == event.Interrupted {
			w.cancel(byProgram)
		}
		w.span.EndAs(w.outcome, w.failure, nil)
	}
	w.isEnded = true
	if w.limit != nil {
		w.limit.Stop()
	}
	w.recorder.forget(w)
}

// byProgram is the reason of a wake whose last call the program has hung up on.
const byProgram kernel.Abort = "program"
