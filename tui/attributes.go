package tui

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// groupFields hold an object whose members are listed one by one, behind all else that a span says.
var groupFields = []string{"attributes", "resource"}

// describeGroups takes the groups out of a span's fields.
func describeGroups(s scene, fields map[string]json.RawMessage) (out []paragraph) {
	for _, name := range groupFields {
		group := gjson.ParseBytes(fields[name])
		if !group.IsObject() {
			continue
		}
		delete(fields, name)
		heading := []paragraph{{text: run{s.accent, name}}}
		group.ForEach(func(key, value gjson.Result) bool {
			out = append(out, heading...)
			heading = nil
			out = append(out, s.says("  "+key.Str, jsonText(json.RawMessage(value.Raw))))
			return true
		})
	}
	return out
}

// originFields say where a remote span comes from, which matters less than what it did.
var originFields = []string{"spanName", "spanKind", "spanId", "traceId", "scope"}

// describeOrigin takes them out of a span's fields.
func describeOrigin(s scene, fields map[string]json.RawMessage) (out []paragraph) {
	labels := map[string]string{"spanName": "span", "spanKind": "span kind", "spanId": "span id", "traceId": "trace id", "scope": "library"}
	for _, name := range originFields {
		if fields[name] != nil {
			out = append(out, s.says(labels[name], jsonText(fields[name])))
			delete(fields, name)
		}
	}
	return out
}
