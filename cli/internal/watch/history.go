package watch

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/payload"
)

// maxRemembered is how many of the latest calls a request may go on from.
const maxRemembered = 1024

// A conversation is calls that go on from one another.
type conversation struct {
	number int
	// wake is that of its latest call. leads means that it has begun one.
	wake  *wake
	leads bool
}

// A history tells which earlier call a request goes on from. It keeps fingerprints, and no messages.
type history struct {
	calls         []*call
	conversations int
}

type fingerprint uint64

// nobody is the agent of a request with neither instructions nor tools.
const nobody fingerprint = 0

var seed = maphash.MakeSeed()

func fingerprintOf(text string) fingerprint { return fingerprint(0).with(strings.TrimSpace(text)) }

func (f fingerprint) with(text string) fingerprint {
	type pair struct {
		before fingerprint
		text   string
	}
	return fingerprint(maphash.Comparable(seed, pair{f, text}))
}

// withMessage goes by what a program keeps of a message when it sends that again.
func (f fingerprint) withMessage(message payload.Message) fingerprint {
	f = f.with(message.Role).with(message.For)
	for _, asked := range message.Calls {
		f = f.with(asked.ID).with(asked.Name)
	}
	if message.Role == "tool" || len(message.Calls) > 0 {
		return f // programs shorten old results, and drop the words beside a call
	}
	return f.with(strings.TrimSpace(message.Content))
}

// A prompt is a request's messages without its instructions, which may change with each call.
type prompt struct {
	messages []payload.Message
	// beginnings has the fingerprint of the first n messages, for each n.
	beginnings []fingerprint
	// heardFrom is the place after the model's last words.
	heardFrom int
	// agent stands for the instructions and the tools.
	agent fingerprint
}

func promptOf(request payload.ModelCall) prompt {
	p := prompt{beginnings: []fingerprint{0}}
	for _, tool := range request.Tools {
		p.agent = p.agent.with(tool.Name)
	}
	messages := request.Messages
	for len(messages) > 0 && messages[len(messages)-1].Role == "assistant" {
		messages = messages[:len(messages)-1] // the beginning of the reply that it asks for
	}
	for _, message := range messages {
		if message.Role == "system" {
			p.agent = p.agent.with(message.Content)
			continue
		}
		p.beginnings = append(p.beginnings, p.beginnings[len(p.messages)].withMessage(message))
		p.messages = append(p.messages, message)
		if message.Role == "assistant" {
			p.heardFrom = len(p.messages)
		}
	}
	return p
}

// find returns the call that a prompt goes on from, or nil, and the messages that are new since.
func (h *history) find(p prompt) (before *call, news []payload.Message) {
	var lastWords fingerprint
	if p.heardFrom > 0 {
		lastWords = lastWords.withMessage(p.messages[p.heardFrom-1])
	}
	best := 0
	from := p.heardFrom
	for _, c := range slices.Backward(h.calls) {
		isBeginning := c.length <= len(p.messages) && c.sent == p.beginnings[c.length]
		likeness := c.likeness(isBeginning, p, lastWords)
		if likeness > best {
			before, best = c, likeness
		}
	}
	if before != nil && before.hasGoneWrong && before.length <= len(p.messages) {
		from = max(from, before.length)
	}
	return before, p.messages[from:]
}

// likeness is 0 if the prompt does not go on from the call. isBeginning means that it begins with all that the call was sent.
func (c *call) likeness(isBeginning bool, p prompt, lastWords fingerprint) (likeness int) {
	isReplyThere := isBeginning && c.length < p.heardFrom
	isQuoted := c.replied == lastWords && lastWords != 0
	switch {
	case isBeginning && c.hasGoneWrong && !c.isFollowed && c.length >= p.heardFrom:
		likeness = 8 // it is tried again, or the user has said more
	case isReplyThere && isQuoted:
		likeness = 6
	case isReplyThere && !c.isFollowed:
		likeness = 4 // the program has reworded the reply
	case isQuoted:
		likeness = 2 // it has dropped or reworded earlier messages
	default:
		return 0
	}
	if !c.isFollowed {
		likeness++
	}
	return likeness
}

// add puts a call in the conversation of the one before it, or in a new one.
func (h *history) add(c *call) {
	if c.before == nil {
		h.conversations++
		c.conversation = &conversation{number: h.conversations}
	} else {
		c.conversation = c.before.conversation
		c.before.isFollowed = true
	}
	if len(h.calls) == maxRemembered {
		h.calls = slices.Delete(h.calls, 0, 1)
	}
	h.calls = append(h.calls, c)
}
