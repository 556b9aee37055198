// Package otlp speaks OpenTelemetry's protocol for spans: its values, its JSON, the OTEL_
// variables, and requests over HTTP. It knows nothing of sessions.
package otlp

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
)

const (
	// MaxText is how many bytes of a name, a log or an error go out.
	MaxText = 8 << 10
	// maxValueText lets all that a brain can annotate go out whole.
	maxValueText = 64 << 10
	// maxDepth keeps a value within the 100 nested messages that protobuf's readers in C++ and Java take.
	maxDepth = 16
)

// An Attribute is a key and its value.
type Attribute = commonpb.KeyValue

// Cut gives a copy of text that has at most limit bytes and then an ellipsis, and is valid
// UTF-8, as protobuf demands.
func Cut(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}

func textValue(text string, limit int) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: Cut(text, limit)}}
}

func intValue(n int64) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: n}}
}

func floatValue(n float64) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_DoubleValue{DoubleValue: n}}
}

func listValue(values ...*commonpb.AnyValue) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_ArrayValue{ArrayValue: &commonpb.ArrayValue{Values: values}}}
}

// Text makes an attribute of up to [MaxText] bytes.
func Text(key, value string) *Attribute { return LongText(key, value, MaxText) }

// LongText makes an attribute of up to limit bytes.
func LongText(key, value string, limit int) *Attribute {
	return &Attribute{Key: key, Value: textValue(value, limit)}
}

// TextList makes an attribute that is a list of one text.
func TextList(key, value string) *Attribute {
	return &Attribute{Key: key, Value: listValue(textValue(value, MaxText))}
}

// Int makes an attribute of a whole number.
func Int[T ~int | ~int64](key string, value T) *Attribute {
	return &Attribute{Key: key, Value: intValue(int64(value))}
}

// Float makes an attribute of a number, and gives JSON's largest for one beyond that.
func Float(key string, value float64) *Attribute {
	return &Attribute{Key: key, Value: floatValue(min(max(value, -math.MaxFloat64), math.MaxFloat64))}
}

// Attributes gives the members of a JSON object, each with its own type. Keys have to be
// unique and not empty, so it leaves out those that are not.
func Attributes(object gjson.Result) []*Attribute { return membersOf(object, 0) }

func membersOf(object gjson.Result, depth int) (members []*Attribute) {
	if !object.IsObject() {
		return nil
	}
	isTaken := map[string]bool{"": true}
	for name, value := range object.ForEach {
		key := Cut(name.Str, MaxText)
		if !isTaken[key] {
			isTaken[key] = true
			members = append(members, &Attribute{Key: key, Value: valueOf(value, depth)})
		}
	}
	return members
}

func valueOf(value gjson.Result, depth int) *commonpb.AnyValue {
	switch {
	case value.Type == gjson.Null:
		return &commonpb.AnyValue{}
	case value.IsBool():
		return &commonpb.AnyValue{Value: &commonpb.AnyValue_BoolValue{BoolValue: value.Bool()}}
	case value.Type == gjson.String:
		return textValue(value.Str, maxValueText)
	case value.Type == gjson.Number:
		return numberOf(value)
	case depth == maxDepth:
		return textValue(value.Raw, maxValueText)
	case value.IsArray():
		var items []*commonpb.AnyValue
		for _, item := range value.ForEach {
			items = append(items, valueOf(item, depth+1))
		}
		return listValue(items...)
	default:
		members := &commonpb.KeyValueList{Values: membersOf(value, depth+1)}
		return &commonpb.AnyValue{Value: &commonpb.AnyValue_KvlistValue{KvlistValue: members}}
	}
}

// numberOf keeps as text what neither of OTLP's numbers holds, such as an id of 20 digits.
func numberOf(value gjson.Result) *commonpb.AnyValue {
	whole, err := strconv.ParseInt(value.Raw, 10, 64)
	switch {
	case err == nil:
		return intValue(whole)
	case math.IsInf(value.Num, 0), !strings.ContainsAny(value.Raw, ".eE"):
		return textValue(value.Raw, MaxText)
	default:
		return floatValue(value.Num)
	}
}
