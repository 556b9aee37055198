package payload_test

import (
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestAnEntryHasTheTextOfItsEvent(t *testing.T) {
	for _, extra := range []string{
		`{"content":"a\nb"}`, `{"content":{"x":1}}`, `{"value":7}`, `{"content":"","value":"v"}`, `{"value":null}`,
		`{"id":7,"error":"text","chunk":[],"content":"kept"}`, `[1]`, ``,
	} {
		e := event.Event{Extra: []byte(extra)}
		Equal(t, payload.EntryOf(e).Text, e.Text())
	}
}

func TestChunksJoinUntilTheFinalOne(t *testing.T) {
	var joiner payload.Joiner[string]
	var messages []*string
	for _, extra := range []string{
		`{"content":"a","chunk":{"of":"x"}}`,
		`{"content":"1","chunk":{"of":7}}`,
		`{"content":"whole"}`,
		`{"content":"b","chunk":{"of":"x","final":true}}`,
		`{"content":"c","chunk":{"of":"x","final":true}}`,
		`{"content":"2","chunk":{"of":7}}`,
	} {
		entry := payload.EntryOf(event.Event{Extra: []byte(extra)})
		message, begins := joiner.Add(entry.Chunk)
		*message += entry.Text
		if begins {
			messages = append(messages, message)
		}
	}
	for message := range joiner.Unfinished() {
		*message += "…"
	}
	Equal(t, messages, []*string{new("ab"), new("12…"), new("whole"), new("c")})
}
