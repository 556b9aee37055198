package wire

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// keep wraps what a server attached. Nothing gives "".
func keep(protocol string, fields object) string {
	if len(fields) == 0 {
		return ""
	}
	encoded, _ := marshal(object{protocol: fields}) // all of it was read as valid JSON
	return string(encoded)
}

// keptFor unwraps it, if it is of this protocol. It has been through a brain's hands.
func keptFor(protocol, kept string) gjson.Result {
	if kept == "" || !json.Valid([]byte(kept)) {
		return gjson.Result{}
	}
	return gjson.Get(kept, protocol)
}

// KeptFields lists the fields that a message or a call will have from what was kept of it.
func (p *Protocol) KeptFields(kept string) (names []string) {
	for name := range fieldsOf(keptFor(p.Name, kept), partsKey) {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// WithKeptField returns kept with a field set, or removed if value is nil.
func (p *Protocol) WithKeptField(kept, name string, value any) string {
	fields := fieldsOf(keptFor(p.Name, kept), name)
	if value != nil {
		fields[name] = value
	}
	return keep(p.Name, fields)
}

// A reply that is a list of parts keeps them under partsKey, in their order, which a
// signature may cover. A word stands in for those that the neutral message holds itself.
const (
	partsKey  = "parts"
	textPlace = "text"
	callPlace = "call"
)

// keepParts adds parts to the fields, unless they are all places.
func keepParts(fields object, parts []any) object {
	isAttached := func(part any) bool { return part != textPlace && part != callPlace }
	if slices.ContainsFunc(parts, isAttached) {
		fields[partsKey] = parts
	}
	return fields
}

// arrange puts a message's text, which may be nil, and its calls among its kept parts.
func arrange(kept gjson.Result, said object, calls []object) (parts []any) {
	placeText := func() {
		if said != nil {
			parts = append(parts, said)
		}
		said = nil
	}
	for _, part := range kept.Get(partsKey).Array() {
		switch {
		case part.IsObject():
			parts = append(parts, raw(part))
		case part.Str == textPlace:
			placeText()
		case len(calls) > 0:
			placeText()
			parts = append(parts, calls[0])
			calls = calls[1:]
		}
	}
	placeText()
	for _, call := range calls {
		parts = append(parts, call)
	}
	return parts
}
