package remote

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// maxText bounds a message, a reply, a tool's arguments and its result.
	maxText = 4 << 20
	// maxValue bounds an attribute's value or a log line, and maxAttributes all the attributes of a span.
	maxValue      = 1 << 20
	maxAttributes = 4 << 20
	// maxPayload bounds a model call's start, and its end without the attributes.
	maxPayload = 24 << 20
)

// cut says how much it has left out.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return journal.Cut(text, limit) + "… (" + plain.Size(int64(len(text)-limit)) + " more was cut)"
}

func spanName(name string) string {
	return strings.ToValidUTF8(journal.Cut(name, journal.MaxName), "\uFFFD")
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it has replaced what is no UTF-8
	return b
}

func appendValue(b []byte, v Value) []byte {
	if v.IsJSON {
		return append(b, v.Text...)
	}
	return appendString(b, v.Text)
}

// An object is JSON that is being written. It is empty until it has a field.
type object []byte

// objectOf starts from a payload's type.
func objectOf(value any) object {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // these types always encode
	return bytes.TrimSuffix(out.Bytes(), []byte("}\n"))
}

// key is to be followed by a value.
func (o object) key(name string) object {
	if len(o) == 0 {
		o = append(o, '{')
	} else {
		o = append(o, ',')
	}
	return append(appendString(o, name), ':')
}

// text leaves an empty one out.
func (o object) text(name, value string) object {
	if value == "" {
		return o
	}
	return appendString(o.key(name), value)
}

// raw leaves an empty one out.
func (o object) raw(name string, value []byte) object {
	if len(value) == 0 {
		return o
	}
	return append(o.key(name), value...)
}

func (o object) number(name string, value float64) object {
	return strconv.AppendFloat(o.key(name), value, 'f', -1, 64)
}

func (o object) attributes(name string, attributes Attributes) object {
	if len(attributes) == 0 {
		return o
	}
	return appendAttributes(o.key(name), attributes)
}

// join adds the fields of another.
func (o object) join(more object) object {
	switch {
	case len(o) == 0:
		return more
	case len(more) == 0:
		return o
	}
	return append(append(o, ','), more[len("{"):]...)
}

func (o object) done() []byte {
	if len(o) == 0 {
		return nil
	}
	return append(o, '}')
}

// appendAttributes writes an object, or nothing if there are none.
func appendAttributes(b []byte, attributes Attributes) []byte {
	if len(attributes) == 0 {
		return b
	}
	limit := len(b) + maxAttributes
	b = append(b, '{')
	for i, a := range attributes {
		if len(b) > limit {
			b = append(strconv.AppendInt(append(b, `"(attributes left out)":`...), int64(len(attributes)-i), 10), ',')
			break
		}
		if len(a.Text) > maxValue {
			a.Value = Value{Text: cut(a.Text, maxValue)}
		}
		b = append(appendString(b, journal.Cut(a.Key, journal.MaxName)), ':')
		b = append(appendValue(b, a.Value), ',')
	}
	b[len(b)-1] = '}'
	return b
}
