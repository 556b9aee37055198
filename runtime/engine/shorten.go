package engine

import (
	"fmt"
	"slices"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/wire"
)

// leastHistory is what a history is not shortened below, in bytes. If that is too much, the instructions are.
const leastHistory = 400

// withLessHistory leaves out the oldest messages, and then cuts the middles from the longest.
func withLessHistory(request wire.Request, fault *wire.Fault) change {
	instructions := 0
	for instructions < len(request.Messages) && request.Messages[instructions].Role == "system" {
		instructions++
	}
	fixed := sizeOf(request.Messages[:instructions])
	for _, tool := range request.Tools {
		fixed += len(tool.Name) + len(tool.Description) + len(tool.Input)
	}
	history := request.Messages[instructions:]
	size := sizeOf(history)
	budget := size / 2
	if fault.Limit > 0 && fault.Limit < fault.Sent {
		const roomForReply = 0.25
		share := (1 - roomForReply) * float64(fault.Limit) / float64(fault.Sent)
		budget = int(share*float64(fixed+size)) - fixed
	}
	budget = max(budget, leastHistory)
	kept := newest(history, budget)
	cutLongest(kept, budget)
	told := fmt.Sprintf("with %s of its %s bytes of history, in %s of %s",
		plain.Number(sizeOf(kept)), plain.Number(size), plain.Number(len(kept)), plain.Count(len(history), "message"))
	return change{told: told, budget: budget, edit: func(request *wire.Request) {
		if sizeOf(kept) < size {
			request.Messages = append(request.Messages[:instructions], kept...)
		}
	}}
}

func sizeOf(messages []payload.Message) (size int) {
	for _, message := range messages {
		size += len(message.Content)
		for _, call := range message.Calls {
			size += len(call.Content) + len(call.Arguments)
		}
	}
	return size
}

// newest returns a copy of the latest exchanges that fit. Of one that does not, it returns the
// user's message and the latest steps, at least one.
func newest(history []payload.Message, budget int) []payload.Message {
	asked := max(lastOfUser(history), 0)
	if len(history) == 0 || sizeOf(history[asked:]) <= budget {
		return slices.Clone(history[earliest(history, "user", budget):])
	}
	question, steps := history[asked:asked+1], history[asked+1:]
	return slices.Concat(question, steps[earliest(steps, "assistant", budget-sizeOf(question)):])
}

// earliest returns the first message of a role from which the rest fits, or else the last of that role.
func earliest(messages []payload.Message, role string, budget int) (from int) {
	found := false
	for i := range slices.Backward(messages) {
		budget -= sizeOf(messages[i : i+1])
		if found && budget < 0 {
			break
		}
		if messages[i].Role == role {
			from, found = i, true
		}
	}
	return from
}

func cutLongest(messages []payload.Message, budget int) {
	var texts []*string
	for i := range messages {
		texts = append(texts, &messages[i].Content)
		messages[i].Calls = slices.Clone(messages[i].Calls)
		for j := range messages[i].Calls {
			texts = append(texts, &messages[i].Calls[j].Content)
		}
	}
	plain.Fit(texts, budget)
}
