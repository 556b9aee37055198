package remote

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A span of brainflame's own export says what it was, and becomes that again, so that the totals are the same.

const (
	ownPrefix = "brainflame."
	ownKind   = ownPrefix + "kind"
	ownWake   = ownPrefix + "wake"
)

// ownKindOf is NoSpan for a span of another program.
func ownKindOf(attributes Attributes) event.Kind {
	name := attributes.Text(ownKind)
	for kind := event.Wake; name != "" && kind <= event.Fetch; kind++ {
		if kind.String() == name {
			return kind
		}
	}
	return event.NoSpan
}

func isRootKind(kind event.Kind) bool {
	return kind == event.Wake || kind == event.Load || kind == event.Unload
}

func ownTraitsOf(r *Record) traits {
	kind := ownKindOf(r.Attributes)
	switch {
	case kind == event.NoSpan:
		return 0
	case kind == event.Engine:
		return isOwn | isModelCall
	case kind == event.Tool:
		return isOwn | isTool
	case isRootKind(kind) && r.Parent == [8]byte{}:
		return isOwn | isOwnRoot
	default:
		return isOwn
	}
}

// joinWake goes by the resource, which names the session, and by the wake's number.
func joinWake(r *Record, e *entry) {
	type wake struct {
		source uint32
		number string
	}
	number := r.Attributes.Text(ownWake)
	if number == "" {
		return
	}
	e.trace = maphash.Comparable(seed, wake{e.source, number})
	if e.parent == 0 && r.Linked != [8]byte{} {
		e.parent = binary.BigEndian.Uint64(r.Linked[:])
		e.traits |= isJoined
	}
}

// takeOwn gives a span what its brainflame.* attributes say. It returns the fields of its start and of its end.
func (s *span) takeOwn(r *Record, service string) (start, end object) {
	own := r.Attributes
	number := func(key string) float64 {
		n, _ := finding{Value: Value{Text: own.Text(ownPrefix + key)}, isFound: true}.number()
		return n
	}
	kind := ownKindOf(own)
	if !isRootKind(kind) || s.entry.traits.has(isOwnRoot) {
		s.kind = kind
	}
	s.stamp.Tick = int(number("tick"))
	switch s.kind {
	case event.Phase:
		s.stamp.Phase = spanName(r.Name)
		s.stamp.System = ""
	case event.System:
		s.stamp.System = spanName(r.Name)
	case event.Load, event.Unload:
		start = start.text("name", service)
	case event.Fetch:
		start = start.text("method", own.Text("http.request.method")).text("url", ownURL(own))
	}
	if number("missed") > 0 {
		start = start.number("missed", number("missed"))
	}
	if number("waited_ms") > 0 { // which has to come first
		end = end.number("waitedMs", number("waited_ms"))
	}
	if number("hook_ms") > 0 {
		end = end.number("hookMs", number("hook_ms"))
	}
	end = end.text("answer", own.Text(ownPrefix+"answer"))

	for outcome := event.Complete; outcome <= event.Unfinished; outcome++ {
		if own.Text(ownPrefix+"outcome") == outcome.String() {
			s.outcome = outcome
		}
	}
	s.isDenied = own.Text(ownPrefix+"fault") == payload.Denied
	r.Attributes = slices.DeleteFunc(own, func(a Attribute) bool {
		return strings.HasPrefix(a.Key, ownPrefix) && a.Key != ownPrefix+"messages_left_out"
	})
	return start, end
}

// ownURL has at least the host, which a fetch is named after.
func ownURL(attributes Attributes) string {
	host := attributes.Text("server.address")
	switch {
	case attributes.index("url.full") >= 0:
		return attributes.Text("url.full")
	case strings.Contains(host, ":"):
		return "//[" + host + "]"
	default:
		return "//" + host
	}
}

// ownNote returns the log line that an event of our own export was made of.
func ownNote(e *Event) (typ, text string, isOwn bool) {
	isLine := e.Name == event.LogInfo || e.Name == event.LogWarning || e.Name == event.LogError
	return e.Name, e.Attributes.Text("message"), isLine
}

func hexID(id uint64) string {
	const digits = 16
	text := strconv.FormatUint(id, 16)
	return strings.Repeat("0", digits-len(text)) + text
}
