package engine

import (
	"cmp"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/internal/schema"
)

// playBack answers a call from a rerun's record.
func playBack(span *kernel.Effect, shape *schema.Schema, onDelta func(Event) bool) (response Response, err error) {
	playback := span.Playback()
	reply, _ := payload.ModelReplyOf(playback.End()) // a call that has no end gave nothing
	isDismissed := true                              // stays if the caller's loop panics
	defer func() {
		if isDismissed {
			span.Cancel(kernel.ErrDismissed)
		}
		failure := playback.Finish()
		if isDismissed || reply.StopReason == payload.Dismissed {
			failure = kernel.ErrDismissed
		}
		err = cmp.Or(failure, err)
	}()
	isDismissed = playback.Begin(time.Duration(reply.FirstTokenMs*1e6)) && !givePieces(reply, onDelta)

	if reply.Budget > 0 {
		span.Load().LowerBudget(reply.Budget)
	}
	span.Replied(reply.Text, reply.Calls, reply.Kept)
	response = responseOf(reply)
	for i, call := range response.Calls {
		if call.Name != "" {
			response.Calls[i].Content = "" // only the record has it: see withCode
		}
	}
	if shape != nil && len(response.Calls) == 0 {
		response.Value, err = valueOf(reply, shape)
	}
	return response, err
}

// givePieces reports whether the brain has listened to them all. What the sizes leave over comes last.
func givePieces(reply payload.ModelReply, onDelta func(Event) bool) bool {
	give := func(typ string, rest *string, size int) bool {
		piece := (*rest)[:min(max(size, 0), len(*rest))]
		*rest = (*rest)[len(piece):]
		return piece == "" || onDelta(Event{Type: typ, Content: piece})
	}
	for _, size := range reply.Pieces {
		if !give(ReasoningDelta, &reply.Reasoning, -size) || !give(TextDelta, &reply.Text, size) {
			return false
		}
	}
	return give(ReasoningDelta, &reply.Reasoning, len(reply.Reasoning)) && give(TextDelta, &reply.Text, len(reply.Text))
}
