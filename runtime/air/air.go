// Package air turns what a brain knows into the messages for a model call.
package air

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Context is what a model is to be shown. Every part is optional.
type Context struct {
	// Base is the standing instructions, and Scope the declarations from capsule.Scope.
	Base  string `json:"base"`
	Scope string `json:"scope"`
	// State is any value with a JSON form.
	State any `json:"state"`
	// History is a session's entries, in order.
	History []event.Event `json:"history"`
	// Budget is about how many bytes of the history to show. Zero means 48,000.
	Budget int `json:"budget"`
}

const (
	defaultBudget = 48_000
	cutOff        = "\n[this reply was interrupted]"
	noResult      = "[no result: the run was interrupted]"
	leftOut       = "[earlier messages are left out]"
)

// Render returns a system message, if there is anything for one, and then as much of
// the history as fits the budget, newest first, with the user's latest message always in.
//
// Whatever happened in the session, the conversation is one that servers accept: it
// begins with the user, and every call is followed by its result.
func Render(c Context) ([]engine.Message, error) {
	parts := []string{strings.TrimSpace(c.Base)}
	if c.Scope != "" {
		parts = append(parts, "Code that you pass to the run tool may use:\n```ts\n"+strings.TrimSpace(c.Scope)+"\n```")
	}
	if c.State != nil {
		state, err := json.Marshal(c.State)
		if err != nil {
			return nil, fmt.Errorf("render the state: %w", err)
		}
		parts = append(parts, "Your state:\n"+string(state))
	}
	var messages []engine.Message
	if system := strings.TrimSpace(strings.Join(parts, "\n\n")); system != "" {
		messages = append(messages, engine.Message{Role: "system", Content: system})
	}
	budget := cmp.Or(max(c.Budget, 0), defaultBudget)
	for _, t := range newest(turnsOf(recent(c.History, budget)), budget) {
		// Many chat templates insist that speakers take turns.
		if n := len(messages); n > 0 && messages[n-1].Role == t[0].Role {
			messages[n-1].Content = strings.TrimSpace(messages[n-1].Content + "\n\n" + t[0].Content)
			messages[n-1].Calls, t = t[0].Calls, t[1:]
		}
		messages = append(messages, t...)
	}
	return messages, nil
}

// recent leaves out the exchanges that are far too old to fit, so that a long session costs
// what a short one does. The TypeScript prelude does the same before it encodes a history.
func recent(history []event.Event, budget int) []event.Event {
	older, exchange := 0, 0
	for i, e := range slices.Backward(history) {
		if e.Type == event.Stimulus || e.Type == event.Output || e.Type == event.Action {
			exchange += len(payload.EntryOf(e).Text)
		}
		if e.Type != event.Stimulus {
			continue
		}
		older += min(exchange, budget/2) // which is the least that a longer one is cut to
		exchange = 0
		if older/2 > budget {
			return history[i:]
		}
	}
	return history
}

// A turn is a message and the results of its calls, which are shown together or not at all.
type turn []engine.Message

// A transcript gathers entries into turns.
type transcript struct {
	turns   []turn
	joiner  payload.Joiner[reply]
	replies []*reply
	// waiting has the place of each call's result, by the call's id.
	waiting map[string]place
	// answered means that the latest turn has a result, so that a further call begins another.
	answered bool
}

type place struct{ turn, message int }

// A reply is the text of an assistant's turn, as its chunks come.
type reply struct {
	turn int
	text strings.Builder
}

func turnsOf(history []event.Event) []turn {
	t := transcript{waiting: map[string]place{}}
	for _, e := range history {
		entry := payload.EntryOf(e)
		switch e.Type {
		case event.Stimulus:
			t.turns = append(t.turns, turn{{Role: "user", Content: cmp.Or(entry.Text, "[empty]")}})
		case event.Output:
			t.addOutput(entry)
		case event.Action:
			t.addCall(entry)
		case event.ActionResult:
			t.addResult(entry)
		}
	}
	for reply := range t.joiner.Unfinished() {
		reply.text.WriteString(cutOff)
	}
	for _, reply := range t.replies {
		t.turns[reply.turn][0].Content = reply.text.String()
	}
	return slices.DeleteFunc(t.turns, func(t turn) bool { return t[0].Content == "" && len(t) == 1 })
}

func (t *transcript) beginReply() {
	t.turns = append(t.turns, turn{{Role: "assistant"}})
	t.answered = false
}

func (t *transcript) addOutput(entry payload.Entry) {
	reply, begins := t.joiner.Add(entry.Chunk)
	if begins {
		reply.turn = len(t.turns)
		t.replies = append(t.replies, reply)
		t.beginReply()
	}
	reply.text.WriteString(entry.Text)
}

func (t *transcript) addCall(entry payload.Entry) {
	if len(t.turns) == 0 || t.turns[len(t.turns)-1].fromUser() || t.answered {
		t.beginReply()
	}
	last := len(t.turns) - 1
	t.waiting[entry.ID] = place{last, len(t.turns[last])}
	t.turns[last][0].Calls = append(t.turns[last][0].Calls, engine.Call{ID: entry.ID, Content: entry.Text})
	t.turns[last] = append(t.turns[last], engine.Message{Role: "tool", For: entry.ID, Content: noResult})
}

func (t *transcript) addResult(entry payload.Entry) {
	at, ok := t.waiting[entry.For]
	if !ok {
		return
	}
	text := entry.Text
	if entry.Error != nil {
		text = strings.TrimSpace(text + "\n[" + entry.Error.Kind + "] " + entry.Error.Message)
	}
	t.turns[at.turn][at.message].Content = cmp.Or(text, "[no output]")
	t.answered = true
}

func (t turn) fromUser() bool { return t[0].Role == "user" }

// fit cuts the turn's texts to about so many bytes together, and returns its size.
func (t turn) fit(limit int) (size int) {
	var texts []*string
	for i := range t {
		texts = append(texts, &t[i].Content)
	}
	for i := range t[0].Calls {
		texts = append(texts, &t[0].Calls[i].Content)
	}
	// The short ones go first, and leave what they do not need to the long ones.
	slices.SortFunc(texts, func(a, b *string) int { return len(*a) - len(*b) })
	for i, text := range texts {
		if share := max(limit-size, 0) / (len(texts) - i); len(*text) > share {
			*text = strings.ToValidUTF8((*text)[:share/2]+"\n[… cut …]\n"+(*text)[len(*text)-share/2:], "")
		}
		size += len(*text)
	}
	return size
}

// newest returns the latest turns that fit the budget, starting with one of the user's.
func newest(turns []turn, budget int) []turn {
	asked := len(turns) - 1
	for asked >= 0 && !turns[asked].fromUser() {
		asked--
	}
	room := budget
	if asked >= 0 {
		room -= turns[asked].fit(budget / 2)
	}
	from := len(turns)
	for ; from > 0; from-- {
		if from-1 != asked {
			if room -= turns[from-1].fit(budget / 2); room < 0 && from < len(turns) {
				break
			}
		}
	}
	kept := turns[from:]
	if asked >= 0 && asked < from {
		return append([]turn{turns[asked]}, kept...)
	}
	if len(kept) > 0 && (from > 0 || !kept[0].fromUser()) {
		return append([]turn{{{Role: "user", Content: leftOut}}}, kept...)
	}
	return kept
}
