package payload

import (
	"bytes"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Notice is a warning of the kernel's that stands in the conversation, such as that a
// reply was cut off. Its event is a cognet:log:warning.
type Notice struct {
	// Code has to stay first: see [IsNotice].
	Code  string `json:"notice"`
	Value string `json:"value"`
}

// IsNotice tells a notice from other events without decoding them.
func IsNotice(typ string, extra []byte) bool {
	return typ == event.LogWarning && bytes.HasPrefix(extra, []byte(`{"notice":`))
}
