package js

import (
	"bytes"
	"strconv"

	"github.com/dop251/goja"
	"github.com/go-json-experiment/json/jsontext"
)

// A jsonReader makes values of JSON faster than the engine does, which every word of
// a reply pays for twice. It runs no script, so one will do for an engine.
type jsonReader struct {
	vm      *goja.Runtime
	decoder jsontext.Decoder
}

// parse gives undefined for what it leaves to the engine: a fault, and half of a surrogate pair.
func (r *jsonReader) parse(call goja.FunctionCall) goja.Value {
	text := call.Argument(0).String()
	if mayHoldSurrogate(text) {
		return goja.Undefined()
	}
	r.decoder.Reset(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true))
	value := r.value()
	if value == nil || len(bytes.Trim(r.decoder.UnreadBuffer(), " \t\r\n")) > 0 {
		return goja.Undefined()
	}
	return value
}

// value is nil at a fault.
func (r *jsonReader) value() goja.Value {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return nil
	}
	switch token.Kind() {
	case '{':
		return r.object()
	case '[':
		return r.array()
	case '"':
		return r.vm.ToValue(token.String())
	case '0':
		number, _ := strconv.ParseFloat(token.String(), 64) // one that is too large is infinite
		return r.vm.ToValue(number)
	case 'n':
		return goja.Null()
	default:
		return r.vm.ToValue(token.Bool())
	}
}

func (r *jsonReader) object() goja.Value {
	object := r.vm.NewObject()
	for {
		token, err := r.decoder.ReadToken()
		if err != nil {
			return nil
		}
		if token.Kind() == '}' {
			return object
		}
		name := token.String()
		member := r.value()
		if member == nil || object.DefineDataProperty(name, member, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE) != nil {
			return nil
		}
	}
}

func (r *jsonReader) array() goja.Value {
	var items []any
	for r.decoder.PeekKind() != ']' {
		item := r.value()
		if item == nil {
			return nil
		}
		items = append(items, item)
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return nil
	}
	return r.vm.NewArray(items...)
}
