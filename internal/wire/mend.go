package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/internal/payload"
)

// What a model is shown where the protocols want a message and there was none.
const (
	noMessage = "[no message]"
	noResult  = "[no result]"
	noReply   = "[no reply: the turn ended here]"
)

// maxID is the longest id of a call that every protocol takes.
const maxID = 64

// Mend returns a conversation that every protocol takes, and leaves such a one as it is:
//
//   - Each call has an id of its own, a plain name and well-formed arguments.
//   - Its result follows it, and a result that answers no call is the user's.
//   - The assistant speaks between a result and the user.
//   - No message is blank.
func Mend(messages []payload.Message) []payload.Message {
	m := mender{mended: make([]payload.Message, 0, len(messages))}
	for len(messages) > 0 {
		message := messages[0]
		messages = messages[1:]
		isBlank := strings.TrimSpace(message.Content) == ""
		switch {
		case message.Role == "assistant" && len(message.Calls) > 0:
			results := 0
			for results < len(messages) && messages[results].Role == "tool" {
				results++
			}
			m.addCalls(message, messages[:results])
			messages = messages[results:]
		case message.Role == "tool":
			m.addStrayResult(message)
		case message.Role == "user" && isBlank:
			m.add(payload.Message{Role: "user", Content: noMessage})
		case !isBlank:
			m.add(message)
		case message.Role == "assistant" && m.endsWith("user") && len(messages) > 0 && messages[0].Role == "user":
			m.add(payload.Message{Role: "assistant", Content: noReply}) // so that speakers still take turns
		}
	}
	return m.mended
}

type mender struct {
	mended []payload.Message
	used   map[string]bool
}

func (m *mender) endsWith(role string) bool {
	return len(m.mended) > 0 && m.mended[len(m.mended)-1].Role == role
}

func (m *mender) add(message payload.Message) {
	if m.endsWith("tool") && message.Role != "assistant" && message.Role != "tool" {
		m.mended = append(m.mended, payload.Message{Role: "assistant", Content: noReply})
	}
	m.mended = append(m.mended, message)
}

func (m *mender) addStrayResult(result payload.Message) {
	m.add(payload.Message{Role: "user", Content: "[the result of an earlier call]\n" + result.Content})
}

// addCalls adds the message, and a result for each of its calls in their order.
func (m *mender) addCalls(message payload.Message, results []payload.Message) {
	answers := map[string][]int{}
	for i, result := range results {
		answers[result.For] = append(answers[result.For], i)
	}
	if strings.TrimSpace(message.Content) == "" {
		message.Content = ""
	}
	calls := message.Calls
	message.Calls = make([]payload.Call, len(calls))
	m.add(message)
	taken := make([]bool, len(results))
	for i, call := range calls {
		result := payload.Message{Role: "tool"}
		waiting := answers[call.ID]
		if len(waiting) > 0 {
			result = results[waiting[0]]
			taken[waiting[0]] = true
			answers[call.ID] = waiting[1:]
		}
		if strings.TrimSpace(result.Content) == "" {
			result.Content = noResult
		}
		message.Calls[i] = m.mendCall(call)
		result.For = message.Calls[i].ID
		m.add(result)
	}
	for i, result := range results {
		if !taken[i] {
			m.addStrayResult(result)
		}
	}
}

// mendCall makes any new id from the old one and the place, so that the next request begins as this one does.
func (m *mender) mendCall(call payload.Call) payload.Call {
	if m.used == nil {
		m.used = map[string]bool{}
	}
	for call.ID == "" || len(call.ID) > maxID || m.used[anthropicID(call.ID)] {
		call.ID = ShortID(fmt.Sprint(call.ID, len(m.used)))
	}
	m.used[anthropicID(call.ID)] = true // two ids may differ, and still be one in that protocol
	if call.Name != "" || call.Arguments != "" {
		call.Arguments = wellFormed(call.Arguments)
		if !isPlainName(call.Name) {
			call.Name = "invalid_name"
		}
	}
	return call
}

// ShortID makes of any text an id that every server takes: nine letters and digits.
func ShortID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base32.StdEncoding.EncodeToString(sum[:])[:9]
}

func isPlainName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= 128 && strings.Trim(name, allowed) == ""
}

// wellFormed wraps arguments that are no JSON object in one, since servers parse those of earlier calls.
func wellFormed(arguments payload.Arguments) payload.Arguments {
	if arguments == "" {
		return "{}"
	}
	if arguments.IsObject() {
		return arguments
	}
	wrapped, _ := marshal(object{"malformed": string(arguments)}) // a string always encodes
	return payload.Arguments(wrapped)
}
