package engine

import (
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/internal/kernel"
)

// opening is the payload of the span's start. Messages too large to record do not take the model's name with them.
func opening(load *kernel.Load, request Request) any {
	call := payload.ModelCall{Model: load.Options.Model, MaxTokens: request.MaxTokens, Temperature: request.Temperature}
	call.Messages = make([]payload.Message, len(request.Messages))
	for i, m := range request.Messages {
		call.Messages[i] = payload.Message{Role: m.Role, Content: m.Content, Calls: recordedCalls(m.Calls), For: m.For}
	}
	encoded, err := load.Encode(call)
	if err == nil && len(encoded) <= kernel.MaxTelemetry {
		return call
	}
	return map[string]any{"model": call.Model, "omitted": true, "value": "the messages were not recorded: they are over the limit of 1 MiB"}
}

// closing is the payload of the span's end.
func (r *reply) closing() payload.ModelReply {
	return payload.ModelReply{
		Text:         r.text.String(),
		Calls:        recordedCalls(r.whole.Calls),
		StopReason:   r.whole.StopReason,
		Tokens:       (*payload.Tokens)(r.whole.Tokens),
		FirstTokenMs: float64(r.firstToken) / 1e6,
	}
}

func recordedCalls(calls []Call) (recorded []payload.Call) {
	for _, call := range calls {
		recorded = append(recorded, payload.Call{ID: call.ID, Content: call.Content})
	}
	return recorded
}
