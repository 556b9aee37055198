package otlp

import (
	"encoding/hex"
	"encoding/json"
	"strconv"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/brainflame/brainflame/internal/plain"
)

// OTLP's JSON differs from protobuf's own in having hex for ids and numbers for enums, so
// protojson cannot write it. These write the fields that an export sets, on one line.

const scopeName = "brainflame"

// RequestHead is the JSON of a request up to its first span, and RequestTail that after its last.
func RequestHead(resource []*Attribute) []byte {
	b := appendList([]byte(`{"resourceSpans":[{"resource":{"attributes":`), resource, AppendAttribute)
	return append(b, `},"scopeSpans":[{"scope":{"name":"`+scopeName+`"},"spans":[`...)
}

// RequestTail closes what [RequestHead] has opened.
const RequestTail = "]}]}]}"

// AppendSpan appends a span's JSON.
func AppendSpan(b []byte, span *tracepb.Span) []byte {
	b = appendIDs(b, span.TraceId, span.SpanId)
	if span.ParentSpanId != nil {
		b = append(b, `,"parentSpanId":"`...)
		b = append(hex.AppendEncode(b, span.ParentSpanId), '"')
	}
	b = appendString(append(b, `,"name":`...), span.Name)
	b = appendCount(b, `,"kind":`, uint32(span.Kind))
	b = appendTime(append(b, `,"startTimeUnixNano":`...), span.StartTimeUnixNano)
	b = appendTime(append(b, `,"endTimeUnixNano":`...), span.EndTimeUnixNano)
	b = appendList(append(b, `,"attributes":`...), span.Attributes, AppendAttribute)
	b = appendCount(b, `,"droppedAttributesCount":`, span.DroppedAttributesCount)
	if len(span.Events) > 0 {
		b = appendList(append(b, `,"events":`...), span.Events, AppendEvent)
	}
	b = appendCount(b, `,"droppedEventsCount":`, span.DroppedEventsCount)
	if len(span.Links) > 0 {
		b = appendList(append(b, `,"links":`...), span.Links, appendLink)
	}
	if span.Status != nil {
		b = appendString(append(b, `,"status":{"message":`...), span.Status.Message)
		b = append(appendCount(b, `,"code":`, uint32(span.Status.Code)), '}')
	}
	return append(b, '}')
}

// AppendEvent appends the JSON of a span's event.
func AppendEvent(b []byte, e *tracepb.Span_Event) []byte {
	b = appendTime(append(b, `{"timeUnixNano":`...), e.TimeUnixNano)
	b = appendString(append(b, `,"name":`...), e.Name)
	b = appendList(append(b, `,"attributes":`...), e.Attributes, AppendAttribute)
	return append(b, '}')
}

// AppendAttribute appends an attribute's JSON.
func AppendAttribute(b []byte, attribute *Attribute) []byte {
	b = appendString(append(b, `{"key":`...), attribute.Key)
	b = appendValue(append(b, `,"value":`...), attribute.Value)
	return append(b, '}')
}

func appendValue(b []byte, value *commonpb.AnyValue) []byte {
	b = append(b, '{')
	switch v := value.Value.(type) {
	case *commonpb.AnyValue_StringValue:
		b = appendString(append(b, `"stringValue":`...), v.StringValue)
	case *commonpb.AnyValue_BoolValue:
		b = strconv.AppendBool(append(b, `"boolValue":`...), v.BoolValue)
	case *commonpb.AnyValue_IntValue:
		b = append(b, `"intValue":"`...)
		b = append(strconv.AppendInt(b, v.IntValue, 10), '"')
	case *commonpb.AnyValue_DoubleValue:
		b = strconv.AppendFloat(append(b, `"doubleValue":`...), v.DoubleValue, 'g', -1, 64)
	case *commonpb.AnyValue_ArrayValue:
		b = append(b, `"arrayValue":{"values":`...)
		b = append(appendList(b, v.ArrayValue.Values, appendValue), '}')
	case *commonpb.AnyValue_KvlistValue:
		b = append(b, `"kvlistValue":{"values":`...)
		b = append(appendList(b, v.KvlistValue.Values, AppendAttribute), '}')
	}
	return append(b, '}')
}

func appendLink(b []byte, link *tracepb.Span_Link) []byte {
	return append(appendIDs(b, link.TraceId, link.SpanId), '}')
}

// appendIDs opens an object.
func appendIDs(b, traceID, spanID []byte) []byte {
	b = hex.AppendEncode(append(b, `{"traceId":"`...), traceID)
	b = hex.AppendEncode(append(b, `","spanId":"`...), spanID)
	return append(b, '"')
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

// appendCount leaves a field out if it is zero.
func appendCount(b []byte, field string, n uint32) []byte {
	if n == 0 {
		return b
	}
	return strconv.AppendUint(append(b, field...), uint64(n), 10)
}

func appendTime(b []byte, unixNano uint64) []byte {
	b = append(b, '"')
	return append(strconv.AppendUint(b, unixNano, 10), '"')
}

// appendString escapes what a terminal would act on, too.
func appendString(b []byte, text string) []byte {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string always encodes
			return append(b, plain.JSON(quoted)...)
		}
	}
	b = append(b, '"')
	b = append(b, text...)
	return append(b, '"')
}
