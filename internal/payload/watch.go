package payload

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// A WatchedCall is the payload of the start of a watched program's model call.
type WatchedCall struct {
	ModelCall
	// API names its protocol.
	API    string `json:"api"`
	Stream bool   `json:"stream,omitempty"`
	// Digest tells one request from another, by all that it holds.
	Digest string `json:"digest"`
	// Conversation counts the program's from 1. Follows is the seq of the call before it there, or event.None.
	Conversation int   `json:"conversation"`
	Follows      int64 `json:"follows"`
	// Attempt is set from the second on.
	Attempt int `json:"attempt,omitempty"`
}

// IsBookkeeping tells the fields that place a watched call among the others from those that were sent.
func IsBookkeeping(field string) bool {
	return slices.Contains([]string{"digest", "conversation", "follows", "attempt"}, field)
}

// FollowsOf reads from a model call's start which call it goes on from, which may be event.None.
// Only a watched program's calls say so.
func FollowsOf(start []byte) (seq int64, isKnown bool) {
	follows := gjson.GetBytes(start, "follows")
	return follows.Int(), follows.Type == gjson.Number
}

// IsInferred reports whether a tool's start is that of a watched program's, whose time is not measured.
func IsInferred(start event.Event) bool { return gjson.GetBytes(start.Extra, "inferred").Bool() }

// A Stimulus is the payload of a message to a brain.
type Stimulus struct {
	Source  Source `json:"source"`
	Content string `json:"content"`
}

// A Source is where a message came from.
type Source struct {
	Channel string `json:"channel"`
}

// The channels. A message on FromProgram begins a watched program's parallel call or sub-agent, and no wake.
const (
	FromUser    = "user"
	FromProgram = "program"
)

// IsFromProgram reports whether a stimulus came on [FromProgram].
func IsFromProgram(e event.Event) bool {
	return e.Type == event.Stimulus && gjson.GetBytes(e.Extra, "source.channel").Str == FromProgram
}

// Printed is the payload of a cognet:log:info that holds some of a watched program's own text.
type Printed struct {
	// Value may end, and begin, in the middle of a line.
	Value  string `json:"value"`
	Stream string `json:"stream"`
	// Ends marks the end of Stdin.
	Ends bool `json:"ends,omitempty"`
}

// The streams. Stdin has the lines that were typed under the UI.
const (
	Stdin  = "stdin"
	Stdout = "stdout"
	Stderr = "stderr"
)

// PrintedOf gives no Stream for any other event.
func PrintedOf(e event.Event) Printed {
	if e.Type != event.LogInfo {
		return Printed{}
	}
	return read[Printed](e)
}

// CodeCrashed is the code of the error of a watched program that has ended badly.
const CodeCrashed = "PROGRAM_CRASHED"
