package wire

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An object is JSON on its way out. What a server or a brain wrote stands in it as
// json.RawMessage, so that its numbers and the order of its keys stay as they were.
type object map[string]any

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

func raw(value gjson.Result) json.RawMessage { return json.RawMessage(value.Raw) }

// fieldsOf returns the fields of an object that are not null, except the named ones.
func fieldsOf(value gjson.Result, except ...string) object {
	fields := object{}
	if !value.IsObject() {
		return fields
	}
	for name, field := range value.ForEach {
		if field.Type != gjson.Null && !slices.Contains(except, name.Str) {
			fields[name.Str] = raw(field)
		}
	}
	return fields
}

// merge sets a field. An object is merged into one that is there, and null removes the field.
func (o object) merge(name string, value json.RawMessage) {
	parsed := gjson.ParseBytes(value)
	inner, isObject := o[name].(object)
	switch {
	case parsed.Type == gjson.Null:
		delete(o, name)
	case isObject && parsed.IsObject():
		for key, field := range parsed.ForEach {
			inner.merge(key.Str, raw(field))
		}
	default:
		o[name] = value
	}
}

// with adds fields, in place of any of the same names.
func (o object) with(fields object) object {
	for name, value := range fields {
		o[name] = value
	}
	return o
}

// setIf sets a field only if its value is not zero.
func setIf[T comparable](o object, name string, value T) {
	var zero T
	if value != zero {
		o[name] = value
	}
}

// text returns the first string at the paths that is not empty.
func text(value gjson.Result, paths ...string) string {
	for _, path := range paths {
		found := value.Get(path).Str
		if found != "" {
			return found
		}
	}
	return ""
}

// first returns the first value at the paths that is there and is not null.
func first(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		found := value.Get(path)
		if found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

// finite reads a number, or a string that spells one.
func finite(value gjson.Result) (float64, bool) {
	if value.Type == gjson.String {
		value = gjson.Parse(value.Str)
	}
	return value.Num, value.Type == gjson.Number && !math.IsInf(value.Num, 0) && !math.IsNaN(value.Num)
}

// count returns the first number at the paths that is above zero, or else zero.
func count(value gjson.Result, paths ...string) int {
	for _, path := range paths {
		n, ok := finite(value.Get(path))
		if ok && n >= 1 {
			return int(min(n, math.MaxInt32))
		}
	}
	return 0
}

// words reads text that is a string, a part with a text, or a list of either.
func words(value gjson.Result, separator string) string {
	var all []string
	for _, part := range value.Array() {
		said := part.Str
		if part.IsObject() {
			said = text(part, "text", "refusal", "text.value")
		}
		if said != "" {
			all = append(all, said)
		}
	}
	return strings.Join(all, separator)
}

// argumentsOf reads a call's arguments, which are JSON in a string or the JSON itself.
func argumentsOf(value gjson.Result) string {
	if value.Type == gjson.JSON {
		return value.Raw
	}
	return value.Str
}

// reread gives a value that was built for writing as one that was read.
func reread(value any) gjson.Result {
	encoded, _ := marshal(value) // what cannot be written gives nothing
	return gjson.ParseBytes(encoded)
}
