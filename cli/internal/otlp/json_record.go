package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/remote"
)

// eachMember is ForEach for an object alone: gjson gives any other value as its own only member.
func eachMember(object gjson.Result, visit func(name string, value gjson.Result)) {
	if object.IsObject() {
		object.ForEach(func(name, value gjson.Result) bool {
			visit(name.Str, value)
			return true
		})
	}
}

func eachItem(list gjson.Result, visit func(gjson.Result)) {
	if list.IsArray() {
		list.ForEach(func(_, item gjson.Result) bool {
			visit(item)
			return true
		})
	}
}

var spanKinds = map[string]int{"INTERNAL": 1, "SERVER": 2, "CLIENT": 3, "PRODUCER": 4, "CONSUMER": 5}

var statusCodes = map[string]int{"OK": 1, "ERROR": errorStatus}

var severities = map[string]int{"TRACE": 1, "DEBUG": 5, "INFO": 9, "WARN": 13, "ERROR": 17, "FATAL": 21}

// enumOf reads a number, or a name with or without its prefix.
func enumOf(value gjson.Result, names map[string]int) int {
	name := value.Str[strings.LastIndexByte(value.Str, '_')+1:]
	named, isName := names[strings.ToUpper(strings.TrimRight(name, "234"))]
	if isName {
		return named
	}
	return int(uint8(value.Int()))
}

func (d *jsonDecoder) span(object gjson.Result) error {
	r := d.begin()
	eachMember(object, func(name string, value gjson.Result) {
		switch name {
		case "traceId", "trace_id", "traceID":
			d.id("trace id", r.Trace[:], value)
		case "spanId", "span_id", "spanID":
			d.id("span id", r.ID[:], value)
		case "parentSpanId", "parent_span_id", "parentSpanID":
			d.id("parent's id", r.Parent[:], value)
		case "name":
			r.Name = value.Str
		case "kind":
			r.Kind = enumOf(value, spanKinds)
		case "startTimeUnixNano", "start_time_unix_nano":
			r.Start = d.time(value)
		case "endTimeUnixNano", "end_time_unix_nano":
			r.End = d.time(value)
		case "attributes":
			r.Attributes = d.attributes(r.Attributes, value)
		case "events":
			eachItem(value, d.event)
		case "links":
			eachItem(value, d.link)
		case "status":
			r.Message = value.Get("message").Str
			r.IsError = enumOf(value.Get("code"), statusCodes) == errorStatus
		case "flags":
			r.HasRemoteParent = value.Int()&remoteParentFlag != 0
		}
	})
	return d.endSpan()
}

func (d *jsonDecoder) event(object gjson.Result) {
	if !d.hasRoom() {
		return
	}
	var e remote.Event
	eachMember(object, func(name string, value gjson.Result) {
		switch name {
		case "name":
			e.Name = value.Str
		case "timeUnixNano", "time_unix_nano":
			e.Time = d.time(value)
		case "attributes":
			e.Attributes = d.attributes(e.Attributes, value)
		}
	})
	d.record.Events = append(d.record.Events, e)
}

func (d *jsonDecoder) link(object gjson.Result) {
	var l link
	eachMember(object, func(name string, value gjson.Result) {
		switch name {
		case "traceId", "trace_id":
			copy(l.trace[:], idBytes(value.Str))
		case "spanId", "span_id":
			copy(l.span[:], idBytes(value.Str))
		case "attributes":
			l.attributes = d.attributes(l.attributes, value)
		}
	})
	d.addLink(l)
}

func (d *jsonDecoder) log(object gjson.Result) error {
	r := d.begin()
	var e remote.Event
	var observed uint64
	eachMember(object, func(name string, value gjson.Result) {
		switch name {
		case "traceId", "trace_id":
			d.id("trace id", r.Trace[:], value)
		case "spanId", "span_id":
			d.id("span id", r.Parent[:], value)
		case "timeUnixNano", "time_unix_nano":
			e.Time = d.time(value)
		case "observedTimeUnixNano", "observed_time_unix_nano":
			observed = d.time(value)
		case "severityNumber", "severity_number":
			e.Severity = enumOf(value, severities)
		case "eventName", "event_name":
			e.Name = value.Str
		case "body":
			e.Body = anyValue(value, 0)
		case "attributes":
			e.Attributes = d.attributes(e.Attributes, value)
		}
	})
	return d.endLog(e, observed)
}

func (d *jsonDecoder) id(name string, into []byte, value gjson.Result) {
	id := idBytes(value.Str)
	if id == nil && value.Type != gjson.Null && value.Raw != `""` {
		d.reject(fmt.Errorf("its %s, %.40s, is neither hex nor base64", name, value.Raw))
	}
	d.setID(name, into, id)
}

// idBytes reads hex, as the specification asks, or base64, as protobuf's own JSON has. No id's length fits both.
func idBytes(text string) []byte {
	id, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	if err == nil && text != "" {
		return id
	}
	return base64Bytes(text)
}

// base64Bytes takes either alphabet, with or without padding. It gives nil for anything else.
func base64Bytes(text string) []byte {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil || len(decoded) == 0 {
		return nil
	}
	return decoded
}

// digitsOf gives a number as it was written, in a string or not.
func digitsOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// longOf reads the two halves that JavaScript's protobuf library has written some numbers as.
func longOf(value gjson.Result) uint64 {
	return uint64(uint32(value.Get("high").Int()))<<32 | uint64(uint32(value.Get("low").Int()))
}

func (d *jsonDecoder) time(value gjson.Result) uint64 {
	digits := digitsOf(value)
	ns, err := strconv.ParseUint(digits, 10, 64)
	switch {
	case err == nil || value.Type == gjson.Null:
		return ns
	case value.Get("low").Exists():
		return longOf(value)
	}
	// A program that has only floats writes 1.7e18. ParseFloat bounds the exponent, which big would work out.
	rough, err := strconv.ParseFloat(digits, 64)
	if err == nil && 0 <= rough && rough < 1<<63 && len(digits) < 64 {
		exact, _, err := big.ParseFloat(digits, 10, 128, big.ToNearestEven)
		if err == nil {
			ns, _ = exact.Uint64()
			return ns
		}
	}
	date, err := time.Parse(time.RFC3339Nano, digits)
	if err != nil {
		d.reject(fmt.Errorf("%.40s is no time in nanoseconds", value.Raw))
	}
	return uint64(date.UnixNano())
}

func (d *jsonDecoder) attributes(to remote.Attributes, list gjson.Result) remote.Attributes {
	eachItem(list, func(pair gjson.Result) { to = d.addAttribute(to, attributeOf(pair, 0)) })
	// Some tools write them as a plain object.
	eachMember(list, func(name string, value gjson.Result) {
		to = d.addAttribute(to, remote.Attribute{Key: name, Value: plainValue(value)})
	})
	return to
}

func attributeOf(pair gjson.Result, depth int) remote.Attribute {
	a := remote.Attribute{Value: null}
	eachMember(pair, func(name string, value gjson.Result) {
		switch name {
		case "key":
			a.Key = value.Str
		case "value":
			a.Value = anyValue(value, depth)
		}
	})
	return a
}

func plainValue(value gjson.Result) remote.Value {
	if value.Type == gjson.String {
		return remote.Value{Text: value.Str}
	}
	return jsonValue(strings.ToValidUTF8(value.Get("@ugly").Raw, "\uFFFD"))
}

func anyValue(object gjson.Result, depth int) remote.Value {
	if depth > maxValueDepth {
		return tooDeep
	}
	if !object.IsObject() {
		return plainValue(object)
	}
	v := null
	eachMember(object, func(name string, value gjson.Result) {
		if value.Type != gjson.Null {
			v = typedValue(name, value, depth, v)
		}
	})
	return v
}

// typedValue gives otherwise for a member that it does not know.
func typedValue(name string, value gjson.Result, depth int, otherwise remote.Value) remote.Value {
	switch name {
	case "stringValue", "string_value":
		return plainValue(value)
	case "boolValue", "bool_value":
		return jsonValue(strconv.FormatBool(value.Bool()))
	case "intValue", "int_value", "doubleValue", "double_value":
		return numberValue(value)
	case "bytesValue", "bytes_value":
		return bytesValue(base64Bytes(value.Str))
	case "arrayValue", "array_value":
		list := composite("[")
		eachItem(value.Get("values"), func(item gjson.Result) { list = list.with(anyValue(item, depth+1)) })
		return list.closed(']')
	case "kvlistValue", "kvlist_value":
		members := composite("{")
		eachItem(value.Get("values"), func(pair gjson.Result) { members = members.withMember(attributeOf(pair, depth+1)) })
		return members.closed('}')
	default:
		return otherwise
	}
}

func numberValue(value gjson.Result) remote.Value {
	whole, err := strconv.ParseInt(digitsOf(value), 10, 64)
	if err == nil {
		return intValue(whole)
	}
	n, err := strconv.ParseFloat(digitsOf(value), 64)
	switch {
	case err == nil:
		return doubleValue(n)
	case value.Get("low").Exists():
		return intValue(int64(longOf(value)))
	default:
		return plainValue(value)
	}
}
