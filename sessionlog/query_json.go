package sessionlog

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// A payload has two kinds of JSON in it. The kernel's own fields are shown by their values, so
// their keys match nothing. What a brain, a tool or a model gave is shown as JSON, keys and all.

// maxFieldDepth is how deep the kernel's own fields go, for an error's causes.
const maxFieldDepth = 8

// hiddenFields are opaque, or are shown in another form than they have.
var hiddenFields = []string{
	"chunk", "from", "kept", "ok", "role", "source", "bodyBase64", "bodyDigest", "costUsd",
	"replay", "digest", "stream", "api", // a watched program's
}

// nestedFields hold more of the kernel's fields.
var nestedFields = []string{"error", "fault", "cause", "calls", "messages", "tools", "tokens"}

// appendEvent appends the lines of an event's payload that match.
func (q *query) appendEvent(lines []line, e *event.Event) []line {
	if e.Entity != "" {
		return q.appendWrite(lines, e)
	}
	payload := string(e.Extra)
	if payload == "" || !q.mayBeIn(payload) {
		return lines
	}
	if isBrainsOwn(&e.Label) {
		return q.appendValue(lines, gjson.Parse(payload))
	}
	return q.appendFields(lines, gjson.Parse(payload), e.IsEnd(), 0)
}

// appendWrite takes a write to the world as "entity.component = value".
func (q *query) appendWrite(lines []line, e *event.Event) []line {
	name := strings.TrimSuffix(e.Entity+"."+e.Component, ".")
	if !q.mayBeIn(name + " " + string(e.Extra)) {
		return lines
	}
	value := gjson.GetBytes(e.Extra, "value")
	if value.Type == gjson.Null {
		return q.appendText(lines, name)
	}
	named := q.appendText(nil, name+" = "+textOf(value))
	if len(named) == 0 {
		return q.appendValue(lines, value)
	}
	return append(lines, named...)
}

// textOf gives a string as itself, and any other value as its JSON.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// isBrainsOwn reports whether the event's type is one that a brain has made up.
func isBrainsOwn(l *event.Label) bool {
	rest, ok := strings.CutPrefix(l.Type, "cognet:")
	kind, _ := l.Span()
	isKnown := kind != event.NoSpan || l.IsEntry() || l.IsWorld() || strings.HasPrefix(rest, "log:") || strings.HasPrefix(rest, "knowledge:")
	return ok && !isKnown
}

// appendFields takes an object of the kernel's, or a list of them. An end leaves out the name and
// the id that it repeats from its start.
func (q *query) appendFields(lines []line, fields gjson.Result, isEnd bool, depth int) []line {
	if fields.Type != gjson.JSON || depth > maxFieldDepth {
		return q.appendValue(lines, fields)
	}
	before := len(lines)
	var stack gjson.Result
	for key, value := range fields.ForEach {
		switch {
		case slices.Contains(hiddenFields, key.Str), strings.HasSuffix(key.Str, "Ms"):
		case isEnd && (key.Str == "name" || key.Str == "id"):
		case !q.mayBeIn(value.Raw):
		case key.Str == "stack":
			stack = value
		case key.Str == "message":
			lines = q.appendMessage(lines, value)
		case key.Type != gjson.String, slices.Contains(nestedFields, key.Str):
			lines = q.appendFields(lines, value, false, depth+1)
		default:
			lines = q.appendValue(lines, value)
		}
	}
	if len(lines) == before && stack.Exists() { // it often begins with the message
		lines = q.appendValue(lines, stack)
	}
	return q.appendToolCall(lines, before, fields)
}

// appendMessage keys an error's message from the match on, since each caller may put words before it.
func (q *query) appendMessage(lines []line, message gjson.Result) []line {
	for _, found := range q.appendValue(nil, message) {
		start, _ := q.whole.Index(found.key)
		found.key = found.key[max(start, 0):]
		lines = append(lines, found)
	}
	return lines
}

// appendToolCall takes fields whose lines begin at first. If they call a tool, it shows them as its name and its arguments.
func (q *query) appendToolCall(lines []line, first int, fields gjson.Result) []line {
	if !fields.IsObject() {
		return lines
	}
	name := fields.Get("name")
	if !name.Exists() {
		return lines
	}
	arguments := fields.Get("arguments")
	if !arguments.Exists() {
		return lines
	}
	call := appendMatch(nil, q.whole, name.Str+" "+textOf(arguments))
	if len(call) > 0 && len(lines) > first {
		lines[first].shown = call[0].shown
		return lines
	}
	return append(lines, call...)
}

// appendValue takes a value that is not the kernel's. A string with JSON in it gives the same
// lines as that JSON, since a tool's result is recorded in both forms.
func (q *query) appendValue(lines []line, value gjson.Result) []line {
	text := textOf(value)
	isJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	if !isJSON || value.Type == gjson.String && !gjson.Valid(text) {
		return q.appendText(lines, text)
	}
	written := q.appendJSON(nil, text)
	before := len(lines)
	for literal := range stringsIn(text) {
		lines = q.appendText(lines, gjson.Parse(literal).Str)
		if len(lines)-before >= maxLines {
			break
		}
	}
	if len(lines) > before && len(written) > 0 {
		lines[before].shown = written[0].shown
		return lines
	}
	return append(lines, written...)
}

// appendJSON appends the first match in JSON as it is written, on one line or indented.
func (q *query) appendJSON(lines []line, json string) []line {
	found := appendMatch(lines, q.whole, json)
	if len(found) == len(lines) && q.compact != nil {
		return appendMatch(lines, *q.compact, json)
	}
	return found
}

// stringsIn yields the keys and the strings in JSON, with their quotes. Walking the values
// instead would read a deep one once for each level.
func stringsIn(json string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := -1
		for at := 0; at < len(json); at++ {
			switch {
			case json[at] == '\\':
				at++
			case json[at] != '"':
			case start < 0:
				start = at
			case !yield(json[start : at+1]):
				return
			default:
				start = -1
			}
		}
	}
}
