package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	cutOff   = "\n[this reply was interrupted]"
	noResult = "[no result: the run was interrupted]"
)

// An entry is one of a history's, once it has been read.
type entry struct {
	typ string
	payload.Entry
}

// A turn is a message and the results of its calls, which are shown together or not at all.
type turn []engine.Message

func (t turn) fromUser() bool { return t[0].Role == "user" }

// A transcript gathers entries into turns.
type transcript struct {
	turns   []turn
	joiner  payload.Joiner[reply]
	replies []*reply
	// waiting has the place of each call's result, by the call's id.
	waiting map[string]place
	// answered means that the latest turn has a result.
	answered bool
	// origin is that of the latest turn's calls, if a model asked for them.
	origin *payload.Origin
}

type place struct{ turn, message int }

// A reply is the text of an assistant's turn, as its chunks come.
type reply struct {
	turn int
	text strings.Builder
}

func turnsOf(entries []entry) []turn {
	t := transcript{waiting: map[string]place{}}
	for _, e := range entries {
		switch e.typ {
		case event.Stimulus:
			t.turns = append(t.turns, turn{{Role: "user", Content: cmp.Or(e.Text, "[empty]")}})
		case event.Output:
			t.addOutput(e.Entry)
		case event.Action:
			t.addCall(e.Entry, engine.Call{ID: e.ID, Content: e.Text})
		case event.ActionTool:
			t.addCall(e.Entry, engine.Call{ID: e.ID, Name: e.Name, Arguments: engine.Arguments(cmp.Or(e.Arguments, "{}"))})
		case event.ActionResult:
			t.addResult(e.Entry)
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
	t.origin = nil
}

func (t *transcript) addOutput(entry payload.Entry) {
	reply, begins := t.joiner.Add(entry.Chunk)
	if begins {
		reply.turn = len(t.turns)
		t.replies = append(t.replies, reply)
		t.beginReply()
	}
	reply.text.WriteString(entry.Text)
	if entry.From != nil {
		t.turns[reply.turn][0].Kept = entry.From.Kept
	}
}

// takesCall reports whether a call belongs to the latest turn. Those of one reply stay together,
// even if the brain ran them one by one: a server may have signed them as one.
func (t *transcript) takesCall(origin *payload.Origin) bool {
	switch {
	case len(t.turns) == 0, t.turns[len(t.turns)-1].fromUser():
		return false
	case origin != nil && t.origin != nil:
		return origin.Reply == t.origin.Reply
	default:
		return !t.answered
	}
}

func (t *transcript) addCall(entry payload.Entry, call engine.Call) {
	if !t.takesCall(entry.From) {
		t.beginReply()
	}
	last := len(t.turns) - 1
	message := &t.turns[last][0]
	if entry.From != nil {
		t.origin = entry.From
		call.ID = cmp.Or(entry.From.ID, entry.ID)
		call.Kept = entry.From.CallKept
		message.Kept = cmp.Or(entry.From.Kept, message.Kept)
	}
	message.Calls = append(message.Calls, call)
	t.waiting[entry.ID] = place{last, len(t.turns[last])}
	t.turns[last] = append(t.turns[last], engine.Message{Role: "tool", For: call.ID, Content: noResult})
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
