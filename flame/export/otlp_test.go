package export_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

const contentVariable = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

// requestsIn reads with protobuf's own strict reader, which takes the ids' hex for base64.
func requestsIn(t *testing.T, text []byte) (requests []*tracepb.ResourceSpans) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var request tracepb.TracesData
		Check(t, protojson.Unmarshal(line, &request))
		requests = append(requests, request.ResourceSpans[0])
	}
	return requests
}

func spansIn(t *testing.T, text []byte) (spans []*tracepb.Span) {
	t.Helper()
	for _, request := range requestsIn(t, text) {
		spans = append(spans, request.ScopeSpans[0].Spans...)
	}
	return spans
}

type values = map[string]any

func valuesOf(t *testing.T, attributes []*commonpb.KeyValue) values {
	t.Helper()
	all := values{}
	for _, attribute := range attributes {
		all[attribute.Key] = valueOf(t, attribute.Value)
	}
	if len(all) < len(attributes) {
		t.Errorf("a key comes twice in %v", attributes)
	}
	return all
}

func valueOf(t *testing.T, value *commonpb.AnyValue) any {
	switch v := value.Value.(type) {
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	case *commonpb.AnyValue_IntValue:
		return int(v.IntValue)
	case *commonpb.AnyValue_DoubleValue:
		return v.DoubleValue
	case *commonpb.AnyValue_BoolValue:
		return v.BoolValue
	case *commonpb.AnyValue_KvlistValue:
		return valuesOf(t, v.KvlistValue.Values)
	case *commonpb.AnyValue_ArrayValue:
		var items []any
		for _, item := range v.ArrayValue.Values {
			items = append(items, valueOf(t, item))
		}
		return items
	default:
		return nil
	}
}

// sessionOf makes a session of lines such as `kernel:tool:start {"name":"read"}`, a millisecond
// apart. Each event is in the innermost span that is open.
func sessionOf(lines ...string) export.Session {
	events := func(yield func(event.Event, error) bool) {
		open := []int64{event.None}
		for i, line := range lines {
			typ, extra, _ := strings.Cut(line, " ")
			seq := int64(i)
			e := event.Event{Label: event.Label{Type: typ}, Seq: seq, Ms: 1000 + seq, Ns: seq * 1e6, Ref: open[len(open)-1], Extra: []byte(extra)}
			if e.IsEnd() {
				open = open[:len(open)-1]
			} else if strings.HasSuffix(typ, ":start") {
				open = append(open, seq)
			}
			if !yield(e, nil) {
				return
			}
		}
	}
	return export.Session{ID: "s1", Brain: "made", Events: events}
}

func lastSpanOf(t *testing.T, s export.Session) (*tracepb.Span, values) {
	t.Helper()
	spans := spansIn(t, write(t, "otlp-lines", s, nil))
	last := spans[len(spans)-1]
	return last, valuesOf(t, last.Attributes)
}

func withContent(s export.Session) export.Session {
	s.Content = new(true)
	return s
}

const (
	modelCall = `kernel:engine:start {"model":"small","messages":[{"role":"system","content":"private <rules>"},` +
		`{"role":"assistant","content":"","calls":[{"id":"a","name":"read","arguments":{"path":"private"}}]},` +
		`{"role":"tool","for":"a","content":"private file"}],"maxTokens":50,"temperature":0,"schema":{"type":"object"},` +
		`"tools":[{"name":"read","description":"private","input":{"type":"object"}}]}`
	modelReply = `kernel:engine:complete {"text":"private reply","reasoning":"private thought","stopReason":"length",` +
		`"tokens":{"input":100,"output":30,"cached":80,"reasoning":9},"costUsd":0.00125,"firstTokenMs":250}`
	toolCall   = `kernel:tool:start {"id":"a","name":"read","arguments":{"path":"private"}}`
	toolResult = `kernel:tool:complete {"waitedMs":0.5,"id":"a","name":"read","result":"private file"}`
)

func TestAModelCallFollowsTheConventions(t *testing.T) {
	const load = `cognet:load:start {"options":{"model":"small","api":"anthropic"}}`
	span, got := lastSpanOf(t, sessionOf(load, "cognet:load:complete", modelCall, modelReply))
	Equal(t, span.Name, "chat small")
	Equal(t, span.Kind, tracepb.Span_SPAN_KIND_CLIENT)
	Equal(t, got, values{
		"brainflame.kind": "engine", "brainflame.outcome": "complete",
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "anthropic", "gen_ai.conversation.id": "s1",
		"server.address": "api.anthropic.com", "server.port": 443,
		"gen_ai.request.model": "small", "gen_ai.request.max_tokens": 50, "gen_ai.request.temperature": 0.0, "gen_ai.output.type": "json",
		"gen_ai.response.finish_reasons": []any{"length"}, "gen_ai.response.time_to_first_chunk": 0.25,
		"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 30, "gen_ai.usage.cost": 0.00125,
		"gen_ai.usage.cache_read.input_tokens": 80, "gen_ai.usage.reasoning.output_tokens": 9,
	})

	_, got = lastSpanOf(t, sessionOf(`cognet:load:start {"options":{"baseUrl":"http://localhost:11434/v1"}}`, "cognet:load:complete", modelCall, modelReply))
	Equal(t, []any{got["gen_ai.provider.name"], got["server.address"], got["server.port"]}, []any{"openai", "localhost", 11434})
}

func TestAnotherRuntimesCallGivesWhatItHas(t *testing.T) {
	span, got := lastSpanOf(t, withContent(sessionOf(`kernel:engine:start {"messages":7}`,
		`kernel:engine:complete {"attributes":{"gen_ai.provider.name":"groq"},"text":[],"tokens":{"input":3.0,"output":1},"costUsd":0}`)))
	Equal(t, span.Name, "chat")
	Equal(t, got, values{
		"brainflame.kind": "engine", "brainflame.outcome": "complete",
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "groq", "gen_ai.conversation.id": "s1",
		"gen_ai.usage.input_tokens": 3, "gen_ai.usage.output_tokens": 1, "gen_ai.usage.cost": 0.0,
	})
}

func TestAToolFollowsTheConventions(t *testing.T) {
	span, got := lastSpanOf(t, sessionOf(toolCall, toolResult))
	Equal(t, span.Name, "execute_tool read")
	Equal(t, got, values{
		"brainflame.kind": "tool", "brainflame.outcome": "complete", "brainflame.waited_ms": 0.5,
		"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read", "gen_ai.tool.call.id": "a", "gen_ai.tool.type": "function",
	})

	span, got = lastSpanOf(t, sessionOf(toolCall, `kernel:tool:failed {"error":{"code":"TOOL_TIMEOUT","message":"too slow","kind":"timeout"}}`))
	Equal(t, []any{span.Status.Code, span.Status.Message, got["error.type"]}, []any{tracepb.Status_STATUS_CODE_ERROR, "too slow", "TOOL_TIMEOUT"})
}

func TestADenialIsNoError(t *testing.T) {
	spans := spansIn(t, write(t, "otlp", sessionOf(toolCall, `kernel:approval:start {}`, `kernel:approval:complete {"answer":"no"}`,
		`kernel:tool:complete {"error":{"code":"TOOL_DENIED","kind":"denied"}}`), nil))
	Equal(t, valuesOf(t, spans[0].Attributes)["brainflame.answer"], any("no"))
	tool := valuesOf(t, spans[1].Attributes)
	Equal(t, []any{tool["brainflame.fault"], tool["error.type"], spans[1].Status == nil}, []any{"denied", nil, true})
}

func TestAFetchNamesItsServer(t *testing.T) {
	_, got := lastSpanOf(t, sessionOf(`kernel:fetch:start {"method":"GET","url":"https://shop.test/private"}`, `kernel:fetch:complete {"status":200}`))
	Equal(t, got, values{
		"brainflame.kind": "fetch", "brainflame.outcome": "complete",
		"http.request.method": "GET", "http.response.status_code": 200, "server.address": "shop.test", "server.port": 443,
	})
}

func TestContentGoesOutOnlyIfItIsAskedFor(t *testing.T) {
	s := sessionOf("kernel:run:start", modelCall, modelReply, toolCall, toolResult,
		`cognet:log:warning {"notice":"difference","value":"- private"}`,
		`kernel:run:complete {"attributes":{"input.value":"private","ai.prompt.messages":["private"],"mastra.agent_run.output":"private",`+
			`"llm.input_messages.0.message.content":"private","result":"public","gen_ai.agent.name":"public","ai.usage.input":12}}`)
	for _, c := range []struct {
		variable string
		content  *bool
		goesOut  bool
	}{
		{"", nil, false}, {"false", nil, false}, {"EVENT_ONLY", nil, false}, {"true", new(false), false},
		{"True", nil, true}, {"SPAN_ONLY", nil, true}, {"", new(true), true},
	} {
		t.Setenv(contentVariable, c.variable)
		s.Content = c.content
		text := string(write(t, "otlp", s, nil))
		private := 0
		if c.goesOut {
			private = 13
		}
		Equal(t, strings.Count(text, "private"), private)
		Equal(t, strings.Count(text, "public"), 2)
		Holds(t, text, "ai.usage.input")
	}
}

func TestContentHasTheConventionsShapes(t *testing.T) {
	_, call := lastSpanOf(t, withContent(sessionOf(modelCall, modelReply)))
	Equal(t, call["gen_ai.input.messages"], any(`[{"role":"system","parts":[{"type":"text","content":"private <rules>"}]},`+
		`{"role":"assistant","parts":[{"type":"tool_call","id":"a","name":"read","arguments":{"path":"private"}}]},`+
		`{"role":"tool","parts":[{"type":"tool_call_response","id":"a","response":"private file"}]}]`))
	Equal(t, call["gen_ai.output.messages"], any(`[{"role":"assistant","parts":[{"type":"reasoning","content":"private thought"},`+
		`{"type":"text","content":"private reply"}],"finish_reason":"length"}]`))
	Equal(t, call["gen_ai.tool.definitions"], any(`[{"type":"function","name":"read","description":"private","parameters":{"type":"object"}}]`))
	_, tool := lastSpanOf(t, withContent(sessionOf(toolCall, toolResult)))
	Equal(t, []any{tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.result"]}, []any{`{"path":"private"}`, "private file"})
}

func TestALongPromptKeepsItsEndsAndStaysJSON(t *testing.T) {
	messages := []payload.Message{{Role: "system", Content: "rules"}}
	for i := range 100 {
		messages = append(messages, payload.Message{Role: "user", Content: fmt.Sprint(i, strings.Repeat("荷", 30_000))})
	}
	start, err := json.Marshal(payload.ModelCall{Messages: messages})
	Check(t, err)
	_, got := lastSpanOf(t, withContent(sessionOf("kernel:engine:start "+string(start), modelReply)))
	var kept []struct{ Parts []struct{ Content string } }
	Check(t, json.Unmarshal([]byte(got["gen_ai.input.messages"].(string)), &kept))
	var texts []string
	for _, m := range kept {
		texts = append(texts, strings.ReplaceAll(m.Parts[0].Content, "荷", ""))
	}
	Equal(t, texts, []string{"rules", "97…", "98…", "99…"})
	Equal(t, got["brainflame.messages_left_out"], any(97))
}

func TestAnnotationsKeepTheirTypes(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	span, got := lastSpanOf(t, sessionOf("cognet:tick:start {\"missed\":2}", `cognet:tick:interrupted {"hookMs":0.25,"attributes":{`+
		`"order":"A\u001b\u202e1","n":9007199254740993,"share":0.5,"ok":true,"none":null,"list":[1,"a"],"user":{"id":7},`+
		`"id":12345678901234567890,"huge":1e999,"n":2,"":1,"brainflame.outcome":"failed","deep":`+deep+`}}`))
	Holds(t, got["deep"], deep[16:len(deep)-16])
	delete(got, "deep")
	Equal(t, got, values{
		"brainflame.kind": "tick", "brainflame.outcome": "interrupted", "brainflame.missed": 2, "brainflame.hook_ms": 0.25,
		"order": "A\x1b\u202e1", "n": 9007199254740993, "share": 0.5, "ok": true, "none": nil, "list": []any{1, "a"}, "user": values{"id": 7},
		"id": "12345678901234567890", "huge": "1e999",
	})
	Equal(t, span.DroppedAttributesCount, 1)
}

func TestTextIsValidAndSafeOnATerminal(t *testing.T) {
	text := write(t, "otlp", sessionOf("a\xff\u202e\x1b:start", "a\xff\u202e\x1b:complete"), nil)
	Equal(t, bytes.ContainsAny(text, "\u202e\x1b"), false)
	Equal(t, spansIn(t, text)[0].Name, "a\ufffd\u202e\x1b")
}

func TestLinesHoldTheDocumentsSpansInUnderAMebibyteEach(t *testing.T) {
	s, _, _ := sample(t)
	document, lines := write(t, "otlp", s, nil), write(t, "otlp-lines", s, nil)
	Equal(t, bytes.Count(document, []byte("\n")), 1)
	Equal(t, bytes.Count(lines, []byte("\n")), len(document)>>20+1)
	Equal(t, len(document) > 1<<20, true)
	for line := range bytes.Lines(lines) {
		Equal(t, len(line) < 1<<20, true)
	}
	Equal(t, slices.EqualFunc(spansIn(t, lines), spansIn(t, document), func(a, b *tracepb.Span) bool { return proto.Equal(a, b) }), true)
}

func TestASpanTooLargeForALineKeepsWhatTotalsNeed(t *testing.T) {
	var attributes []string
	for i := range 30_000 {
		attributes = append(attributes, fmt.Sprintf(`"k%d":1`, i))
	}
	logs := slices.Repeat([]string{`cognet:log:info {"value":"` + strings.Repeat(`\u0001`, 2000) + `"}`}, 130)
	end := `kernel:engine:failed {"attributes":{` + strings.Join(attributes, ",") + `},"tokens":{"input":5,"output":2},"error":{"message":"cut"}}`
	text := write(t, "otlp-lines", sessionOf(slices.Concat([]string{modelCall}, logs, []string{end})...), nil)
	Equal(t, len(text) < 1<<20, true)
	span := spansIn(t, text)[0]
	got := valuesOf(t, span.Attributes)
	Equal(t, []any{got["brainflame.outcome"], got["gen_ai.usage.input_tokens"], got["k0"]}, []any{"failed", 5, 1})
	Equal(t, []any{len(span.Events), span.Events[0].Name, span.DroppedEventsCount}, []any{1, "exception", uint32(130)})
	Equal(t, span.Attributes[len(got)-1].Key, fmt.Sprint("k", len(attributes)-1-int(span.DroppedAttributesCount)))
}

func TestAnExportSaysAllThatTotalsAreMadeOf(t *testing.T) {
	type sum struct{ Count, Failed, Interrupted, Unfinished, Time int64 }
	for _, events := range []func(func(event.Event, error) bool){Agent, Support{Turns: 3, Broken: 2}.Events, Random(3, 2000)} {
		reader, trace := Open(t, Store(t, t.TempDir(), events))
		totals, _ := trace.Totals(flame.AllWakes)
		want, got := map[string]sum{}, map[string]sum{}
		for _, total := range totals {
			key := total.Kind.String() + " " + total.Name
			s := want[key]
			want[key] = sum{s.Count + total.Count, s.Failed + total.Failed, s.Interrupted + total.Interrupted, s.Unfinished + total.Unfinished, s.Time + int64(total.Time)}
		}
		for _, span := range spansIn(t, write(t, "otlp-lines", export.Session{Events: reader.Events(event.None)}, nil)) {
			attributes := valuesOf(t, span.Attributes)
			name := map[any]any{nil: span.Name, "chat": "engine", "execute_tool": attributes["gen_ai.tool.name"]}[attributes["gen_ai.operation.name"]]
			key := fmt.Sprint(attributes["brainflame.kind"], " ", name)
			is := map[any]int64{attributes["brainflame.outcome"]: 1}
			s := got[key]
			took := int64(span.EndTimeUnixNano - span.StartTimeUnixNano)
			got[key] = sum{s.Count + 1, s.Failed + is["failed"], s.Interrupted + is["interrupted"], s.Unfinished + is["unfinished"], s.Time + took}
		}
		Equal(t, got, want)
	}
}

func TestAChangeOfTheClockMovesNoSpanOutOfItsParent(t *testing.T) {
	s := sessionOf("kernel:run:start", toolCall, toolResult, "kernel:run:complete")
	steady := s.Events
	s.Events = func(yield func(event.Event, error) bool) {
		for e, err := range steady {
			e.Ms -= 500 * min(e.Seq, 1)
			yield(e, err)
		}
	}
	spans := spansIn(t, write(t, "otlp", s, nil))
	Equal(t, spans[0].StartTimeUnixNano-spans[1].StartTimeUnixNano, 1e6)
}

func TestAContinuousBrainsTickLinksToItsWake(t *testing.T) {
	spans := spansIn(t, write(t, "otlp", sessionOf(`cognet:load:start {"mode":"continuous"}`, "cognet:load:complete",
		"kernel:run:start", "cognet:tick:start", "cognet:tick:complete", "kernel:run:complete"), nil))
	link, wake := spans[1].Links[0], spans[2]
	Equal(t, [][]byte{link.TraceId, link.SpanId}, [][]byte{wake.TraceId, wake.SpanId})
}

func TestResourceAttributesAreReadAsOtherSDKsDo(t *testing.T) {
	for _, c := range []struct {
		attributes, service string
		want                values
		warnings            []string
	}{
		{"", "", values{"service.name": "made", "session.id": "s1"}, nil},
		{" team = a%2Cb+c , ,load=100%,", "", values{"service.name": "made", "session.id": "s1", "team": "a,b+c", "load": "100%"}, nil},
		{"service.name=one", "", values{"service.name": "one", "session.id": "s1"}, nil},
		{"service.name=one,oops", "two", values{"service.name": "two", "session.id": "s1"}, []string{"entry 2 of OTEL_RESOURCE_ATTRIBUTES is not KEY=VALUE, and is left out"}},
	} {
		t.Setenv("OTEL_RESOURCE_ATTRIBUTES", c.attributes)
		t.Setenv("OTEL_SERVICE_NAME", c.service)
		var warnings []string
		s := sessionOf()
		s.Warn = func(warning string) { warnings = append(warnings, warning) }
		Equal(t, valuesOf(t, requestsIn(t, write(t, "otlp", s, nil))[0].Resource.Attributes), c.want)
		Equal(t, warnings, c.warnings)
	}
}
