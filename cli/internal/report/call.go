package report

import (
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Call is one to a model.
type Call struct {
	// Number counts the session's calls from 1.
	Number int64
	Span   flame.Span
	Model  string
	Usage  usage.Usage
	// Reply is as much as had come.
	Reply payload.ModelReply
	Error string
}

func (s Session) call(span flame.Span, number int64) *Call {
	c := &Call{Number: number, Span: span}
	c.Model, c.Usage = s.UsageOfCall(span)
	if !hasEnded(span) {
		return c
	}
	end, _ := s.Trace.Event(span.EndSeq) // the trace keeps any error
	c.Reply, _ = payload.ModelReplyOf(end)
	if span.Outcome == event.Failed {
		c.Error = failureText(end.Failure())
	}
	return c
}

// State is that of its span.
func (c *Call) State() State { return stateOf(c.Span.Outcome) }

// Timing gives how long it took, and how long its first token did.
func (c *Call) Timing() string {
	timing := plain.Duration(c.Span.Duration())
	if c.Reply.FirstTokenMs > 0 {
		firstToken := time.Duration(c.Reply.FirstTokenMs * float64(time.Millisecond))
		timing = dotted(timing, "first token "+plain.Duration(firstToken))
	}
	return timing
}

// UsageOfCall returns the model that a call named, and what the call used.
func (s Session) UsageOfCall(call flame.Span) (model string, used usage.Usage) {
	model = usage.ModelOf(inside.Of(s.Trace).Brief(call.Seq).Extra)
	return model, s.Prices.Apply(usage.ByModel{model: usage.OfCall(s.endOf(call).Extra)})
}

// spent gives the tokens and the cost, or nothing if there were no calls.
func spent(u usage.Usage) string {
	switch {
	case u.Calls == 0:
		return ""
	case u.CostUSD == nil:
		return dotted(u.InAndOut(), "cost unknown")
	default:
		return dotted(u.InAndOut(), u.CostText())
	}
}
