package kernel

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A server may want back what it attached to a reply, in every later request and after a
// resume. A brain's memory is its entries, and a brain knows nothing of those attachments.
// So the kernel adds them to the entries that the brain makes of the reply: the call that it
// runs, or else the output that completes the reply's words.

// maxReplies is how many replies may wait for their entries. Some never get any.
const maxReplies = 16

type replies struct {
	mu      sync.Mutex
	waiting []*reply
}

// A reply is what is still unclaimed of one.
type reply struct {
	seq int64
	// parent is the span that the brain made the call in.
	parent *Span
	kept   string
	// It has either calls or a text.
	calls []payload.Call
	text  string
}

// Replied keeps the reply of the model call that s is, until the brain makes entries of it.
func (s *Span) Replied(text string, calls []payload.Call, kept string) {
	l := s.Load()
	l.Mutex.Lock()
	waiting := &reply{seq: s.record.Seq, parent: s.parent, kept: kept, calls: slices.Clone(calls)}
	l.Mutex.Unlock()
	if len(calls) == 0 && kept != "" {
		waiting.text = strings.TrimSpace(text)
	}
	r := &l.replies
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, waiting)
	r.forgetClaimed()
	r.waiting = slices.Delete(r.waiting, 0, max(len(r.waiting)-maxReplies, 0))
}

func (r *replies) forgetClaimed() {
	r.waiting = slices.DeleteFunc(r.waiting, func(reply *reply) bool { return len(reply.calls) == 0 && reply.text == "" })
}

// claimCode returns the origin of code that a model asked for, which the brain may have added to.
func (r *replies) claimCode(code string) *payload.Origin {
	isSame := func(call payload.Call) bool { return call.Content == code }
	isInside := func(call payload.Call) bool {
		return call.Content != "" && strings.Contains(code, strings.TrimSpace(call.Content))
	}
	return r.claim(isSame, isInside)
}

// claimCall returns the origin of a tool's call. The brain may have left out its id, and the server may have given none.
func (r *replies) claimCall(made payload.ToolCall) *payload.Origin {
	hasID := func(call payload.Call) bool { return call.Name == made.Name && call.ID == made.ID }
	hasArguments := func(call payload.Call) bool { return call.Name == made.Name && call.Arguments.Equal(made.Arguments) }
	return r.claim(hasID, hasArguments)
}

// claim takes the latest call that passes a test, and tries the tests in order.
func (r *replies) claim(tests ...func(payload.Call) bool) *payload.Origin {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.forgetClaimed()
	for _, matches := range tests {
		for _, reply := range slices.Backward(r.waiting) {
			i := slices.IndexFunc(reply.calls, matches)
			if i < 0 {
				continue
			}
			origin := &payload.Origin{Reply: reply.seq, ID: reply.calls[i].ID, CallKept: reply.calls[i].Kept, Kept: reply.kept}
			reply.calls = slices.Delete(reply.calls, i, i+1)
			reply.kept = ""
			return origin
		}
	}
	return nil
}

// claimText returns the origin of an output that holds a reply's words, or that ends a message
// in the span where the reply came.
func (r *replies) claimText(s *Span, output []byte) *payload.Origin {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.waiting, func(reply *reply) bool { return reply.text != "" }) {
		return nil
	}
	defer r.forgetClaimed()
	entry := payload.EntryOf(event.Event{Extra: output})
	for _, reply := range slices.Backward(r.waiting) {
		isWhole := entry.Chunk == nil && strings.Contains(entry.Text, reply.text)
		isLastChunk := entry.Chunk != nil && entry.Chunk.Final && reply.parent == s
		if reply.text != "" && (isWhole || isLastChunk) {
			reply.text = ""
			return &payload.Origin{Reply: reply.seq, Kept: reply.kept}
		}
	}
	return nil
}

// withOrigin adds an origin, which may be nil, to an entry's object, if the entry has room for it.
func (l *Load) withOrigin(entry []byte, origin *payload.Origin) []byte {
	if origin == nil || !bytes.HasPrefix(entry, []byte(`{"`)) {
		return entry
	}
	encoded, err := l.Encode(origin)
	joined := slices.Concat(entry[:len(entry)-1], []byte(`,"from":`), encoded, []byte("}"))
	if err != nil || len(joined) > MaxEntry {
		return entry
	}
	return joined
}
