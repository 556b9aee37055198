package watch

import (
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

// A call is what is remembered of a model call, for those that go on from it.
type call struct {
	seq          int64
	conversation *conversation
	wake         *wake
	// before is the call that it goes on from. It is let go once the call has begun.
	before *call
	// It was sent length messages, which have the fingerprint sent.
	length               int
	sent, replied, agent fingerprint
	// task is the user's message that is new in it.
	task       fingerprint
	digest     string
	forcesTool bool
	attempt    int

	asksForTools bool
	isFollowed   bool
	// If it hasGoneWrong, it did so at endedAt, for a reason.
	hasGoneWrong bool
	endedAt      time.Time
	reason       string
}

// beginModelCall reports false for an exchange that is none.
func (e *exchange) beginModelCall(sent []byte) (start requestStart, isModelCall bool) {
	protocol := wire.ServedAt(e.request.URL.Path)
	if protocol == nil || e.request.Method != http.MethodPost {
		return start, false
	}
	r := e.recorder
	answering := &reply{exchange: e, protocol: protocol}
	shown := sent
	if protocol == wire.Responses {
		answering.stored = r.stored.Expand(sent)
		shown = answering.stored.Body
	}
	request, err := protocol.ReadRequest(shown)
	if err != nil || request.Model == "" && len(request.Messages) == 0 {
		return start, false
	}
	c := &call{seq: event.None, digest: e.digest(protocol.Name, sent), forcesTool: forcesTool(request), attempt: 1}
	asked := r.place(c, request.ModelCall)
	asked.API = protocol.Name
	asked.Stream = request.Stream

	start = requestStart{kind: event.Engine, digest: c.digest, payload: asked, wake: c.wake.number}
	span, err := kernel.Begin(c.wake.span.Context(), event.Engine, asked)
	if err == nil {
		start.span = span.Span
		c.seq = span.Seq()
		c.wake.inFlight++
		c.recordRetry(span, e.began)
		answering.begin(c, span, request.Stream)
		e.kind = answering
	} else {
		r.unseen.Add(1)
		c.wake.settle()
	}
	c.before = nil
	return start, true
}

// forcesTool reports whether a request names the one tool that the model must call, as is done to get JSON.
func forcesTool(request wire.Request) bool {
	choice := gjson.ParseBytes(request.Extra["tool_choice"])
	isNamed := choice.Get("name").Exists() || choice.Get("function.name").Exists()
	isRequired := choice.Str == "required" || choice.Get("type").Str == "any"
	return isNamed || isRequired && len(request.Tools) == 1
}

// place finds a call its conversation and its wake, and records what its request shows to have happened before it.
func (r *recorder) place(c *call, request payload.ModelCall) payload.WatchedCall {
	p := promptOf(request)
	c.length = len(p.messages)
	c.sent = p.beginnings[c.length]
	c.agent = p.agent
	var news []payload.Message
	c.before, news = r.history.find(p)
	r.history.add(c)

	asked := payload.WatchedCall{ModelCall: request, Digest: c.digest, Conversation: c.conversation.number, Follows: event.None}
	if c.before != nil {
		asked.Follows = c.before.seq
	}
	if c.before != nil && c.before.hasGoneWrong && len(news) == 0 {
		c.attempt = c.before.attempt + 1
		asked.Attempt = c.attempt
	} else {
		r.noteWork()
	}

	late := c.takeResults(news)
	message, hasMessage := lastOfTheUsers(news)
	c.task = fingerprintOf(message)
	c.wake = r.wakeFor(c, message, hasMessage)
	c.conversation.wake = c.wake
	for _, result := range late {
		_ = c.wake.span.CommitLateResult(r.resultOf(result))
	}
	if c.before != nil && c.before.wake != c.wake {
		c.before.wake.settle()
	}
	return asked
}

// takeResults ends all that the call before has left open. It returns the results that no tool was waiting for.
func (c *call) takeResults(news []payload.Message) (late []payload.Message) {
	if c.before == nil {
		return nil
	}
	w := c.before.wake
	for _, message := range news {
		if message.Role == "tool" && !w.answer(c.before, message) && c.before.asksForTools {
			late = append(late, message)
		}
	}
	w.endTools(event.Complete, func(t *tool) bool { return t.askedBy == c.before })
	delete(w.retries, c.before)
	return late
}

func lastOfTheUsers(messages []payload.Message) (text string, isThere bool) {
	for _, message := range slices.Backward(messages) {
		if message.Role == "user" {
			return message.Content, true
		}
	}
	return "", false
}

func (c *call) recordRetry(span *kernel.Effect, began time.Time) {
	if c.attempt > 1 {
		retry := map[string]any{"attempt": c.before.attempt, "waitMs": max(began.Sub(c.before.endedAt).Milliseconds(), 0), "reason": c.before.reason}
		_ = span.Record(event.Label{Type: event.EngineRetry}, retry, journal.Notable)
	}
}
