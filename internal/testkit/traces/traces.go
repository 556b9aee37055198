// Package traces makes OTLP requests for tests, with the protocol's own generated types.
package traces

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Epoch is when the spans' milliseconds count from.
var Epoch = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// A Span can be added to by chaining.
type Span struct{ *tracepb.Span }

func id(n, size int) []byte {
	if n == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(make([]byte, size-8), uint64(n))
}

func at(ms int) uint64 { return uint64(Epoch.Add(time.Duration(ms) * time.Millisecond).UnixNano()) }

// New makes a span of trace 1. A parent of 0 is none. The attributes are keys and values in turn.
func New(number, parent int, name string, fromMs, toMs int, attributes ...any) Span {
	return Span{&tracepb.Span{
		TraceId: id(1, 16), SpanId: id(number, 8), ParentSpanId: id(parent, 8), Name: name,
		StartTimeUnixNano: at(fromMs), EndTimeUnixNano: at(toMs), Attributes: Attributes(attributes...),
	}}
}

// In moves it to another trace.
func (s Span) In(trace int) Span {
	s.TraceId = id(trace, 16)
	return s
}

// Failed gives it the status Error.
func (s Span) Failed(message string) Span {
	s.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: message}
	return s
}

// With adds an event at its end.
func (s Span) With(event string, attributes ...any) Span {
	s.Events = append(s.Events, &tracepb.Span_Event{TimeUnixNano: s.EndTimeUnixNano, Name: event, Attributes: Attributes(attributes...)})
	return s
}

// Threw adds an exception, and leaves the status alone.
func (s Span) Threw(kind, message string) Span {
	return s.With("exception", "exception.type", kind, "exception.message", message, "exception.stacktrace", "at work (agent.js:7)")
}

// Map is keys and values in turn, as a value.
type Map []any

// Attributes takes keys and values in turn.
func Attributes(pairs ...any) (attributes []*commonpb.KeyValue) {
	for i := 0; i < len(pairs); i += 2 {
		attributes = append(attributes, &commonpb.KeyValue{Key: pairs[i].(string), Value: valueOf(pairs[i+1])})
	}
	return attributes
}

func valueOf(value any) *commonpb.AnyValue {
	v := new(commonpb.AnyValue)
	switch value := value.(type) {
	case string:
		v.Value = &commonpb.AnyValue_StringValue{StringValue: value}
	case int:
		v.Value = &commonpb.AnyValue_IntValue{IntValue: int64(value)}
	case float64:
		v.Value = &commonpb.AnyValue_DoubleValue{DoubleValue: value}
	case bool:
		v.Value = &commonpb.AnyValue_BoolValue{BoolValue: value}
	case []byte:
		v.Value = &commonpb.AnyValue_BytesValue{BytesValue: value}
	case Map:
		v.Value = &commonpb.AnyValue_KvlistValue{KvlistValue: &commonpb.KeyValueList{Values: Attributes(value...)}}
	case []any:
		list := new(commonpb.ArrayValue)
		for _, item := range value {
			list.Values = append(list.Values, valueOf(item))
		}
		v.Value = &commonpb.AnyValue_ArrayValue{ArrayValue: list}
	}
	return v
}

// A Request is an export request of spans or of logs.
type Request struct{ proto.Message }

// From gives the spans of a service. The messages for a file have the same fields as those of a request.
func From(service string, spans ...Span) Request { return FromScope(service, "", spans...) }

// FromScope also names the library.
func FromScope(service, scope string, spans ...Span) Request {
	ofScope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: scope}}
	for _, s := range spans {
		ofScope.Spans = append(ofScope.Spans, s.Span)
	}
	resource := &resourcepb.Resource{Attributes: Attributes("service.name", service)}
	return Request{&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{Resource: resource, ScopeSpans: []*tracepb.ScopeSpans{ofScope}}}}}
}

// Of gives the spans of the service "desk".
func Of(spans ...Span) Request { return From("desk", spans...) }

// Log makes a log record in a span of trace 1, or with 0 in none.
func Log(span, atMs int, event string, body any) *logspb.LogRecord {
	return &logspb.LogRecord{TraceId: id(min(span, 1), 16), SpanId: id(span, 8), TimeUnixNano: at(atMs), EventName: event, Body: valueOf(body)}
}

// Logs gives a request of log records.
func Logs(records ...*logspb.LogRecord) Request {
	return Request{&logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{ScopeLogs: []*logspb.ScopeLogs{{LogRecords: records}}}}}}
}

func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}

// Protobuf is its binary form.
func (r Request) Protobuf() []byte { return must(proto.Marshal(r.Message)) }

var base64ID = regexp.MustCompile(`Id":\s*"([^"]*)"`)

// JSON is as the specification asks, on one line: ids in hex, and enums as numbers.
func (r Request) JSON() string {
	encoded := must(protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(r.Message))
	return base64ID.ReplaceAllStringFunc(string(encoded), func(field string) string {
		return `Id":"` + hex.EncodeToString(must(base64.StdEncoding.DecodeString(base64ID.FindStringSubmatch(field)[1]))) + `"`
	}) + "\n"
}

// TurnSpans is how many spans a [Turn] has.
const TurnSpans = 10

// Turn is trace n of a busy service, children first: an agent's root, two steps, two model calls
// with their messages, a tool, and four spans of requests and queries.
func Turn(n int) []Span {
	order := fmt.Sprint("A-", n)
	asked := `{"role":"system","parts":[{"type":"text","content":"You answer questions about orders."}]},` +
		`{"role":"user","parts":[{"type":"text","content":"Where is order ` + order + `?"}]}`
	calls := `{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"find_order","arguments":{"order":"` + order + `"}}]}`
	result := `{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"shipped"}]}`
	chat := func(number, parent, from int, input, output string) Span {
		return New(number, parent, "chat small", n+from, n+from+300,
			"gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai", "gen_ai.request.model", "small",
			"gen_ai.usage.input_tokens", 100, "gen_ai.usage.output_tokens", 20,
			"gen_ai.input.messages", "["+input+"]", "gen_ai.output.messages", "["+output+"]")
	}
	post := func(number, parent, from int) Span {
		return New(number, parent, "POST", n+from, n+from+290,
			"http.request.method", "POST", "server.address", "models.test", "http.response.status_code", 200)
	}
	query := func(number, from int) Span {
		return New(number, 5, "SELECT orders", n+from, n+from+20, "db.system.name", "sqlite", "db.query.text", "SELECT * FROM orders WHERE id = ?")
	}
	spans := []Span{
		post(4, 3, 5), chat(3, 2, 2, asked, calls), query(6, 315), query(7, 340),
		New(5, 2, "execute_tool find_order", n+310, n+370, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "find_order",
			"gen_ai.tool.call.id", "c1", "gen_ai.tool.call.arguments", `{"order":"`+order+`"}`, "gen_ai.tool.call.result", "shipped"),
		New(2, 1, "step", n+1, n+380, "step", 1),
		post(10, 9, 395),
		chat(9, 8, 390, asked+","+calls+","+result, `{"role":"assistant","parts":[{"type":"text","content":"Order `+order+` has shipped."}]}`),
		New(8, 1, "step", n+385, n+695, "step", 2),
		New(1, 0, "invoke_agent desk", n, n+700, "gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", "desk"),
	}
	for _, s := range spans {
		s.In(n)
	}
	return spans
}

// Turns is the spans of count turns, from trace first on.
func Turns(first, count int) (spans []Span) {
	for n := range count {
		spans = append(spans, Turn(first+n)...)
	}
	return spans
}
