package tui

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/prompt"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A request is what a model call was sent, held against the call before.
type request struct {
	seq int64
	// number counts the session's calls from 1. numberBefore is that of the call before.
	number, numberBefore int64
	// messages and before are JSON. rest is the payload without its messages.
	messages, before []string
	rest             string
	prompt.Comparison
	err error
}

// A reply is what came back, or as much as has so far.
type reply struct {
	payload.ModelReply
	failure *event.Error
	// undecoded says why a watched program's could not be read.
	undecoded string
	used      usage.Usage
	// of and upTo are the seqs of its call's start and end.
	of, upTo int64
	outcome  event.Outcome
}

// requestOf keeps the latest that it has read.
func (s source) requestOf(call flame.Span) *request {
	latest := kept[*request](s)
	if *latest != nil && (*latest).seq == call.Seq {
		return *latest
	}
	r := &request{seq: call.Seq, number: inside.Of(s.trace).CallsBefore(call.Seq) + 1}
	r.messages, r.rest, r.err = inside.Of(s.reader).Prompt(call.Seq)
	earlier, found := inside.Of(s.trace).CallBefore(call.Seq)
	if found {
		r.numberBefore = inside.Of(s.trace).CallsBefore(earlier.Seq) + 1
		r.before, _, _ = inside.Of(s.reader).Prompt(earlier.Seq) // without them, all counts as new
	}
	r.Comparison = prompt.Compare(r.before, r.messages)
	*latest = r
	return r
}

// replyOf keeps the latest too.
func (s source) replyOf(call flame.Span) *reply {
	latest := kept[*reply](s)
	if *latest != nil && (*latest).of == call.Seq && (*latest).upTo == call.EndSeq && (*latest).outcome == call.Outcome {
		return *latest
	}
	r := &reply{of: call.Seq, upTo: call.EndSeq, outcome: call.Outcome}
	var end event.Event
	if call.Outcome == event.Running || call.Outcome == event.Unfinished {
		r.Reasoning = thinkingSoFar(s.trace, call)
		r.Text = s.saidDuring(call)
	} else {
		end, _ = s.wholeEvent(call.EndSeq)
		r.ModelReply, _ = payload.ModelReplyOf(end)
		r.failure = end.Failure()
		r.undecoded = gjson.GetBytes(end.Extra, "undecoded").Str
	}
	r.used = s.usedBy(s.captionOf(call).model, end)
	*latest = r
	return r
}

// saidDuring gives what the brain has streamed while a call that has no end was running.
func (s source) saidDuring(call flame.Span) string {
	d := &dialogue{source: s}
	m := d.nearestMessage(call.Seq, false)
	for s.watched() && m != nil && inside.Of(s.trace).Brief(m[0].seq).Ref != call.Seq { // its calls may run side by side
		m = d.nearestMessage(m[0].seq+1, false)
	}
	if m == nil || m[0].typ != event.Output || m[0].seq > call.EndSeq {
		return ""
	}
	text, _ := m.text()
	return text
}

// A sentMessage is one of a prompt's messages, as words.
type sentMessage struct{ role, text string }

func roleOf(message string) string { return gjson.Get(message, "role").String() }

// decodeMessage shows a message of another shape as its JSON.
func decodeMessage(message string) sentMessage {
	content := gjson.Get(message, "content")
	calls := gjson.Get(message, "calls")
	if !content.Exists() && !calls.Exists() {
		return sentMessage{roleOf(message), message}
	}
	var lines []string
	if content.String() != "" {
		lines = append(lines, content.String())
	}
	for _, encoded := range calls.Array() {
		var call payload.Call
		_ = json.Unmarshal([]byte(encoded.Raw), &call) // the parts that fit are shown
		lines = append(lines, callText(call))
	}
	return sentMessage{roleOf(message), strings.Join(lines, "\n")}
}

// decodeBeginning is decodeMessage for as much as a few lines show.
func decodeBeginning(message string) sentMessage {
	if len(message) <= plainPart {
		return decodeMessage(message)
	}
	return decodeMessage(string(index.Abridge([]byte(message), plainPart)))
}

// sizeOf is that of a message's words. For a long one, that of its JSON is near enough.
func sizeOf(message string) int {
	if len(message) <= plainPart {
		return len(decodeMessage(message).text)
	}
	return len(message)
}

func isCode(call payload.Call) bool { return call.Name == "" || call.Content != "" }

func callText(call payload.Call) string {
	if isCode(call) {
		return call.Content
	}
	return call.Name + " " + string(call.Arguments)
}
