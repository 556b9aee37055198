package remote

import (
	"cmp"
	"slices"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A trace has no entries, so the conversation is made of what its spans say.

// talk is what the conversation needs to know of the wake that is being written.
type talk struct {
	// unstarted are the spans that have yet to start.
	unstarted []int32
	// asked are the calls in the latest reply. hasSpoken means that some reply has had words.
	asked     []payload.Call
	hasSpoken bool
	// results are those in the prompt of nextCall, by their calls' ids. No model call lies before searched.
	nextCall int32
	searched []int32
	results  map[string]string
}

func words(text string) []byte { return object(nil).text("content", text).done() }

func (w *writer) isCall(n int32) bool { return w.tree.span(n).traits.has(isModelCall) }

// writeQuestion takes what the outermost span around the first model call was asked, or else the user's last words in its prompt.
func (w *writer) writeQuestion() error {
	first := w.tree.tops
	at := slices.IndexFunc(w.tree.order, w.isCall)
	if at >= 0 {
		first = w.tree.order[at]
	}
	s, err := w.spanAt(first)
	if err != nil {
		return err
	}
	var asked string
	if s.call != nil {
		asked = lastSaid(s.call.request.Messages, "user")
	}
	for ; s != w.wake; s = s.parent {
		asked = cmp.Or(s.words(question, "user"), asked)
	}
	if asked != "" {
		stimulus := object(nil).raw("source", []byte(`{"channel":"otlp"}`)).text("content", asked)
		w.emit(new(span), event.Stimulus, event.None, w.began, stimulus.done())
	}
	return nil
}

// words returns what a span was asked, or what it answered.
func (s *span) words(which field, role string) string {
	f := fields{attributes: s.attributes}
	found := f.find(which)
	if !found.isFound || s.kind != event.Other {
		return ""
	}
	return wordsOf(found.Value, role)
}

// writeReply writes a model's words, or those of the agent as a whole if no model's are known.
func (w *writer) writeReply(s *span, isTop bool) {
	var said string
	switch {
	case s.call != nil:
		said = s.call.reply.Text
		w.asked = s.call.reply.Calls
	case isTop && !w.hasSpoken:
		said = s.words(answer, "assistant")
	}
	if said != "" {
		w.hasSpoken = true
		w.emit(s, event.Output, s.parent.seq, s.entry.end, words(said))
	}
}

// writeToolCall first takes what the tool's span does not say from the model calls around it.
func (w *writer) writeToolCall(s *span, ref int64) (err error) {
	tool := s.tool
	at := slices.IndexFunc(w.asked, func(c payload.Call) bool { return c.ID == tool.ID })
	if at >= 0 && tool.Arguments == "" {
		tool.Arguments = w.asked[at].Arguments
	}
	if at >= 0 && tool.result.Text == "" && s.outcome == event.Complete {
		tool.result.Text, err = w.resultInNextPrompt(tool.ID)
	}
	call := objectOf(tool.ToolCall)
	w.emit(s, event.ActionTool, ref, s.entry.start, slices.Clone(call).done())
	s.start = call.join(s.start)
	return err
}

func (w *writer) resultInNextPrompt(id string) (string, error) {
	if w.searched == nil || len(w.searched) > len(w.unstarted) {
		w.searched = w.unstarted
	}
	for len(w.searched) > 0 && !w.isCall(w.searched[0]) {
		w.searched = w.searched[1:]
	}
	if len(w.searched) == 0 {
		return "", nil
	}
	if w.searched[0] != w.nextCall {
		next, err := w.read(w.searched[0], w.wake)
		if err != nil {
			return "", err
		}
		w.nextCall = w.searched[0]
		w.results = map[string]string{}
		for _, m := range next.call.request.Messages {
			w.results[m.For] = m.Content
		}
	}
	return w.results[id], nil
}

// writeResult answers a tool's call.
func (w *writer) writeResult(s *span) {
	if s.tool == nil || s.outcome == event.Unfinished {
		return
	}
	answer := payload.Result{For: s.tool.ID, Content: s.tool.result.Text}
	switch {
	case s.isDenied:
		answer.Error = &deniedFault
	case s.outcome == event.Interrupted:
		answer.Error = &payload.Fault{Kind: payload.Interrupt, Message: cmp.Or(s.reason, "it was interrupted")}
	case s.outcome == event.Failed:
		answer.Error = &payload.Fault{Kind: payload.Exception, Message: s.failure.Message}
	default:
		answer.OK = true
	}
	w.emit(s, event.ActionResult, s.seq, s.entry.end, objectOf(answer).done())
}
