package watch

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/proxy"
	"github.com/brainflame/brainflame/internal/web"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

// How long a wake waits for a call to be made again.
const (
	// backoffWithin covers the SDKs' longest pause, of 8 s, unless the server asks for another.
	backoffWithin = 10 * time.Second
	// longestWait is the most that they let a server ask for.
	longestWait = time.Minute
	// fallbackWithin is for a refusal or a hang-up, after which a program tries again at once or never.
	fallbackWithin = 1500 * time.Millisecond
)

// A reply is a model call's, as it comes.
type reply struct {
	*exchange
	protocol *wire.Protocol
	call     *call
	span     *kernel.Effect
	// stored is nil but for Responses.
	stored   *wire.StoredRequest
	isStream bool

	came payload.ModelReply
	// err is that of reading it. It is nil for a whole reply.
	err        error
	firstToken time.Duration
	// text and reasoning are as they were recorded, without secrets.
	text, reasoning         strings.Builder
	textKeys, reasoningKeys kernel.Redactor
	thoughts                kernel.Thoughts
}

func (r *reply) begin(c *call, span *kernel.Effect, isStream bool) {
	r.call = c
	r.span = span
	r.isStream = isStream
	r.err = io.ErrUnexpectedEOF
	r.textKeys.Secrets = span.Load().Secrets()
	r.reasoningKeys.Secrets = span.Load().Secrets()
	r.thoughts.Span = span.Span
}

func (r *reply) read(body io.Reader) (isOver bool) {
	if r.status >= http.StatusMultipleChoices {
		return false
	}
	r.came, r.err = r.protocol.ReadReply(body, r.hear)
	return r.err == nil || r.fault() != nil
}

func (r *reply) hear(piece wire.Piece) error {
	if r.firstToken == 0 && r.isStream {
		r.firstToken = max(r.heardAt.Sub(r.began), 1)
	}
	if piece.Reasoning != "" {
		r.think(r.reasoningKeys.Add(piece.Reasoning))
		return nil
	}
	r.endThinking()
	r.say(r.textKeys.Add(piece.Text), false)
	return nil
}

func (r *reply) think(piece string) {
	r.reasoning.WriteString(piece)
	r.thoughts.Add(piece)
}

func (r *reply) endThinking() {
	r.think(r.reasoningKeys.End())
	r.thoughts.Flush()
}

// say records a streamed reply piece by piece, and any other at its end.
func (r *reply) say(piece string, isFinal bool) {
	type chunk struct {
		Of    string `json:"of"`
		Final bool   `json:"final,omitempty"`
	}
	type output struct {
		Content string `json:"content"`
		Chunk   *chunk `json:"chunk,omitempty"`
	}
	r.text.WriteString(piece)
	switch {
	case r.text.Len() == 0:
	case r.isStream && (piece != "" || isFinal):
		_ = r.span.Output(event.Output, output{piece, &chunk{strconv.FormatInt(r.call.seq, 10), isFinal}})
	case isFinal:
		_ = r.span.Output(event.Output, output{Content: r.recorder.shortened(r.text.String())})
	}
}

// fault returns the error that the server has sent, if it has.
func (r *reply) fault() *wire.Fault {
	if r.status >= http.StatusBadRequest {
		return wire.ReadFault(r.status, r.body.kept)
	}
	fault, isFault := errors.AsType[*wire.Fault](r.err)
	if isFault && fault.Cause != wire.NoSuchAPI {
		return fault
	}
	return nil
}

var faultCodes = map[wire.Cause]string{wire.BadKey: "ENGINE_AUTH", wire.NoModel: "ENGINE_MODEL", wire.Busy: "ENGINE_BUSY"}

// judge also says how soon the program may try again. A reply that is whole stays so, whatever happens to its connection.
func (r *reply) judge(why error) (outcome event.Outcome, failure *event.Error, retryWithin time.Duration) {
	fault := r.fault()
	switch {
	case r.err == nil:
		return event.Complete, nil, 0
	case r.span.Aborted(), fault == nil && isStopped(why):
		return event.Interrupted, nil, fallbackWithin
	case fault != nil:
		retryWithin = fallbackWithin
		if fault.Cause == wire.Busy || r.status == http.StatusConflict || r.status == http.StatusTooManyRequests {
			retryWithin = backoffWithin + min(web.WaitIn(r.header), longestWait)
		}
		return event.Failed, r.refusedWith(cmp.Or(faultCodes[fault.Cause], "ENGINE_REFUSED"), fault.Message), retryWithin
	case why != nil:
		return event.Failed, r.brokenBy(why, "ENGINE_UNREACHABLE", "ENGINE_CUT_SHORT"), backoffWithin
	default:
		return event.Complete, nil, 0
	}
}

func (r *reply) end(why error) {
	r.endThinking()
	r.say(r.textKeys.End(), true)
	outcome, failure, retryWithin := r.judge(why)
	r.span.EndAs(outcome, failure, r.fields(outcome, why))

	c, w := r.call, r.call.wake
	c.replied = fingerprint(0).withMessage(payload.Message{Role: "assistant", Content: r.came.Text, Calls: r.came.Calls})
	c.asksForTools = len(r.came.Calls) > 0
	w.inFlight--
	w.outcome = outcome
	w.failure = failure
	switch {
	case outcome != event.Complete:
		c.hasGoneWrong = true
		c.endedAt = time.Now()
		c.reason = cmp.Or[error](why, proxy.ErrInterrupted).Error()
		if failure != nil {
			c.reason = failure.Message
		}
		w.awaitRetry(c, retryWithin)
	case r.err == nil && w.takesCalls() && !c.isFollowed:
		w.beginTools(c, r.came.Calls)
	}
	if r.stored != nil && r.err == nil {
		r.recorder.stored.Remember(r.stored, r.body.kept)
	}
	w.settle()
}

// fields gives those of the span's end.
func (r *reply) fields(outcome event.Outcome, why error) map[string]any {
	recorded := r.came
	recorded.Text = r.text.String()
	recorded.Reasoning = r.reasoning.String()
	recorded.FirstTokenMs = float64(r.firstToken) / 1e6
	if r.err != nil {
		recorded.Kept = "" // it may end inside a key
	}
	fields := recorded.Fields()
	isUndecoded := outcome == event.Complete && r.err != nil
	hasWords := r.came.Text != "" || r.came.Reasoning != "" || len(r.came.Calls) > 0
	switch {
	case r.body == nil:
	case r.err != nil && !hasWords:
		maps.Copy(fields, r.bodyFields())
	case r.body.isWhole() && !r.spellsSecret(recorded):
		fields["status"] = r.status
		fields["replay"] = r.recorder.packer.pack(r.span.Load().Secrets().Redact(string(r.body.kept)))
	case r.err != nil:
		fields["status"] = r.status
		fields["cut"] = true
	}
	if isUndecoded {
		fields["undecoded"] = r.whyUndecoded()
	}
	if outcome == event.Failed && r.fault() == nil && why != nil {
		fields["broken"] = true
	}
	return fields
}

// spellsSecret reports whether the reply holds one, which its chunks may have in pieces.
func (r *reply) spellsSecret(recorded payload.ModelReply) bool {
	for _, asked := range r.came.Calls {
		if r.span.Load().Secrets().Redact(string(asked.Arguments)) != string(asked.Arguments) {
			return true
		}
	}
	return recorded.Text != r.came.Text || recorded.Reasoning != r.came.Reasoning
}

func (r *reply) whyUndecoded() string {
	limit, isLimit := errors.AsType[wire.LimitError](r.err)
	switch {
	case r.status >= http.StatusMultipleChoices:
		return "it is a redirect, which was passed on and not followed"
	case r.body.err != nil:
		return r.body.err.Error()
	case isLimit:
		return "it has " + limit.Error()
	case r.text.Len() > 0:
		return "it stops before its protocol's end"
	default:
		return "it is no reply in the " + r.protocol.Name + " protocol"
	}
}
