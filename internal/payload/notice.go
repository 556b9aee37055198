package payload

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Notice is a warning of the kernel's that stands in the conversation, such as that a
// reply was cut off. Its event is a cognet:log:warning.
type Notice struct {
	// Code has to stay first: see [IsNotice].
	Code  string `json:"notice"`
	Value string `json:"value"`
}

// DifferenceNotice is the code of the one that says where a rerun has left its record.
const DifferenceNotice = "difference"

// IsNotice tells a notice from other events without decoding them.
func IsNotice(typ string, extra []byte) bool {
	return typ == event.LogWarning && bytes.HasPrefix(extra, []byte(`{"notice":`))
}

// IsDifference reports whether an event is a notice with the code [DifferenceNotice].
func IsDifference(e event.Event) bool {
	return IsNotice(e.Type, e.Extra) && gjson.GetBytes(e.Extra, "notice").Str == DifferenceNotice
}
