package payload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// A ToolCall is the payload of a cognet:action:tool entry, and of a kernel:tool span's start.
type ToolCall struct {
	ID string `json:"id"`
	// Name stays before Arguments, so that it can be read without them.
	Name      string    `json:"name"`
	Arguments Arguments `json:"arguments"`
}

// maxName is the limit of any span's name, in bytes.
const maxName = 256

func spanName(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxName)], ""))
}

// ToolNameOf reads the tool's name from a call.
func ToolNameOf(extra []byte) string { return spanName(gjson.GetBytes(extra, "name").Str) }

// A Fetch is the payload of a kernel:fetch span's start.
type Fetch struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// BodyDigest tells one request's body from another's. The body may hold a password, and is not recorded.
	BodyDigest string `json:"bodyDigest,omitempty"`
	// Name is for a watched program's, which all have the same few hosts.
	Name string `json:"name,omitempty"`
}

// Fetched is the payload of that span's end.
type Fetched struct {
	Status int `json:"status"`
	// Bytes is nil if the brain was given no response.
	Bytes      *int64 `json:"bytes"`
	Body       string `json:"body"`
	BodyBase64 []byte `json:"bodyBase64"`
	// Pieces, the sizes in which the body came, is nil if it had ended when the brain was given the response.
	Pieces []int `json:"pieces"`
}

// FetchedOf reads the end of a fetch, and reports whether all of it has our shape.
func FetchedOf(end event.Event) (fetched Fetched, fits bool) {
	err := json.Unmarshal(end.Extra, &fetched)
	return fetched, err == nil
}

// FetchNameOf names a fetch that has no name by its method and host. A path or a port would seldom come twice.
func FetchNameOf(extra []byte) string {
	name := gjson.GetBytes(extra, "name").Str
	if name != "" {
		return spanName(name)
	}
	address, err := url.Parse(gjson.GetBytes(extra, "url").Str)
	if err != nil {
		return ""
	}
	return spanName(strings.TrimSpace(gjson.GetBytes(extra, "method").Str + " " + address.Hostname()))
}

// EffectNameOf names the span of an effect by its request.
func EffectNameOf(kind event.Kind, extra []byte) string {
	switch kind {
	case event.Tool:
		return cmp.Or(ToolNameOf(extra), kind.String())
	case event.Fetch:
		return cmp.Or(FetchNameOf(extra), kind.String())
	default:
		return kind.String()
	}
}

// An Approval is the payload of a kernel:approval span's start: all that will be done. It has
// one of Arguments, Command and Diff.
type Approval struct {
	Tool      string    `json:"tool"`
	Arguments Arguments `json:"arguments,omitempty"`
	Command   string    `json:"command,omitempty"`
	Diff      string    `json:"diff,omitempty"`
	// Note says where and how.
	Note string `json:"note,omitempty"`
}

// ApprovalOf reads the start of an approval.
func ApprovalOf(start event.Event) Approval { return read[Approval](start) }

// WaitedField begins the payload of the end of a span that has waited for a person.
const WaitedField = `{"waitedMs":`

// WaitedOf reads from a span's end how long it did nothing but wait for a person.
func WaitedOf(extra []byte) time.Duration {
	if !bytes.HasPrefix(extra, []byte(WaitedField)) {
		return 0
	}
	const longestMs = 1e12
	return time.Duration(max(min(gjson.GetBytes(extra, "waitedMs").Num, longestMs), 0) * 1e6)
}

// IsDenial reports whether an event ends a tool's call that a person did not allow. It has an error, and is no failure.
func IsDenial(end event.Event) bool {
	return end.Type == event.Tool.Type(event.Complete) && gjson.GetBytes(end.Extra, "error.kind").Str == Denied
}
