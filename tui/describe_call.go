package tui

import (
	"encoding/json"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// callFields are those of a model call's two payloads that are not listed as JSON. kept is opaque.
var callFields = []string{"messages", "tools", "text", "reasoning", "calls", "tokens", "costUsd", "sent", "kept"}

// describeCall gives a model call's figures and its reply. The reader has what it was sent. It reports
// whether the call has our shape. fields are those of both events.
func describeCall(s source, start, end event.Event, fields map[string]json.RawMessage) (out []paragraph, fits bool) {
	call, fits := payload.ModelCallOf(start)
	if !fits {
		return nil, false
	}
	reply, _ := payload.ModelReplyOf(end)
	for _, key := range callFields {
		delete(fields, key)
	}
	used := s.usedBy(call.Model, end)
	if used.Counted > 0 {
		out = append(out, s.says("tokens", used.InAndOut()))
	}
	if used.CostUSD != nil {
		out = append(out, s.says("cost", used.CostText()))
	}
	var budget int64
	if json.Unmarshal(fields["budget"], &budget) == nil {
		delete(fields, "budget")
		out = append(out, s.says("history", "the server takes about "+plain.Size(budget)))
	}
	out = append(out, describeFields(s.scene, fields)...)
	for _, change := range reply.Sent {
		out = append(out, s.says("sent", change))
	}
	if len(call.Tools) > 0 {
		out = append(out, s.says("tools", toolNames(call.Tools)))
	}
	if reply.Reasoning == "" {
		reply.Reasoning = thinkingSoFar(s.trace, s.selected)
	}
	if reply.Reasoning != "" {
		out = append(out, paragraph{label: run{s.accent, "thinking "}, text: run{s.dim, reply.Reasoning}})
	}
	out = append(out, describeReply(s.scene, reply)...)
	return out, true
}

func toolNames(tools []payload.Tool) string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return strings.Join(names, ", ")
}

// thinkingSoFar is for a call that has no end.
func thinkingSoFar(trace *flame.Trace, call flame.Span) string {
	var thinking strings.Builder
	notes, _ := trace.Notes(call)
	for _, e := range notes {
		if e.Type == event.EngineReasoning {
			thinking.WriteString(payload.EntryOf(e).Text)
		}
	}
	return thinking.String()
}

func describeReply(s scene, reply payload.ModelReply) (out []paragraph) {
	if reply.Text != "" {
		out = append(out, paragraph{label: run{s.accent, "reply "}, text: run{s.plain, reply.Text}})
	}
	for _, call := range reply.Calls {
		verb := "calls "
		if isCode(call) {
			verb = "runs "
		}
		out = append(out, paragraph{label: run{s.accent, verb}, text: run{s.code, callText(call)}})
	}
	return out
}
