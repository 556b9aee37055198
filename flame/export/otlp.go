package export

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	scopeName = "brainflame"
	// A span carries at most maxSpanEvents logs, and a value at most maxValue bytes.
	maxSpanEvents = 128
	maxValue      = 8 << 10
)

// A converter turns events into OTLP spans, as they finish.
type converter struct {
	walker
	seed       string
	continuous bool
	open       map[int64]openSpan
	finished   func(*tracepb.Span)
}

type openSpan struct {
	*tracepb.Span
	// heldBeforeMs is how long the brain had been held when the span's trace began.
	heldBeforeMs int64
}

func newConverter(s Session, finished func(*tracepb.Span)) *converter {
	c := &converter{seed: fmt.Sprint(s.ID, " ", s.Started.UnixMilli()), open: map[int64]openSpan{}, finished: finished}
	c.OnStart, c.OnEnd, c.onNote = c.started, c.ended, c.noted
	return c
}

func text(key, value string) *commonpb.KeyValue {
	value = strings.ToValidUTF8(value[:min(len(value), maxValue)], "")
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: value}}}
}

func number(key string, value int) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: int64(value)}}}
}

// unixNano keeps the monotonic clock's precision, on the wall clock. It leaves out the holds
// within a span's trace, as durations do, or what follows one would lie past its parent's end.
func (c *converter) unixNano(e *event.Event, in openSpan) uint64 {
	ms := e.Ms - (c.heldMs - in.heldBeforeMs)
	return uint64(ms*1e6 + e.Ns%1e6)
}

func (c *converter) started(s *flame.Span) {
	ids := sha256.Sum256(binary.AppendVarint([]byte(c.seed), s.Seq))
	span := openSpan{heldBeforeMs: c.heldMs}
	span.Span = &tracepb.Span{
		TraceId: ids[:16], SpanId: ids[16:24], Name: s.Name, Kind: tracepb.Span_SPAN_KIND_INTERNAL,
		Attributes: []*commonpb.KeyValue{text("brainflame.kind", s.Kind.String())},
	}
	// A continuous brain's wake may last a day, which no backend takes as one trace.
	parent, hasParent := c.open[s.Parent]
	if hasParent && (s.Kind != event.Tick || !c.continuous) {
		span.TraceId, span.ParentSpanId = parent.TraceId, parent.SpanId
		span.heldBeforeMs = parent.heldBeforeMs
	}
	span.StartTimeUnixNano = c.unixNano(&c.current, span) - uint64(c.current.Ns-s.Start)
	if s.Wake > 0 {
		span.Attributes = append(span.Attributes, number("brainflame.wake", s.Wake))
	}
	if s.Tick > 0 {
		span.Attributes = append(span.Attributes, number("brainflame.tick", s.Tick))
	}
	switch s.Kind {
	case event.Load:
		c.continuous = payload.LoadOf(c.current).Mode == payload.Continuous
	case event.Engine:
		call, _ := payload.ModelCallOf(c.current) // another runtime's may name no model
		span.Name, span.Kind = strings.TrimSpace("chat "+call.Model), tracepb.Span_SPAN_KIND_CLIENT
		span.Attributes = append(span.Attributes,
			text("gen_ai.operation.name", "chat"), text("gen_ai.provider.name", "openai"), text("gen_ai.request.model", call.Model))
	}
	c.open[s.Seq] = span
}

func (c *converter) noted(e *event.Event) {
	span, isOpen := c.open[e.Ref]
	if isOpen && len(span.Events) == maxSpanEvents {
		span.DroppedEventsCount++
	} else if isOpen {
		span.Events = append(span.Events, &tracepb.Span_Event{
			TimeUnixNano: c.unixNano(e, span), Name: e.Type, Attributes: []*commonpb.KeyValue{text("message", noteText(e))},
		})
	}
}

// ended leaves the status of an interrupted span unset: OTLP has none for it, and it is no error.
func (c *converter) ended(s *flame.Span) {
	span := c.open[s.Seq]
	delete(c.open, s.Seq)
	span.EndTimeUnixNano = span.StartTimeUnixNano + uint64(s.Duration())
	span.Attributes = append(span.Attributes, text("brainflame.outcome", s.Outcome.String()))
	if s.Outcome == event.Failed {
		failure := cmp.Or(c.failure(s), &event.Error{Code: "UNKNOWN"})
		message := text("exception.message", failure.Message)
		span.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: message.Value.GetStringValue()}
		span.Attributes = append(span.Attributes, text("error.type", failure.Code))
		span.Events = append(span.Events, &tracepb.Span_Event{TimeUnixNano: span.EndTimeUnixNano, Name: "exception", Attributes: []*commonpb.KeyValue{
			text("exception.type", failure.Code), message, text("exception.stacktrace", failure.Stack),
		}})
	}
	if s.Kind == event.Engine {
		span.Attributes = append(span.Attributes, usageOf(c.current)...)
	}
	c.finished(span.Span)
}

func usageOf(end event.Event) []*commonpb.KeyValue {
	reply, fits := payload.ModelReplyOf(end)
	if !fits || reply.Tokens == nil {
		return nil
	}
	counts := []*commonpb.KeyValue{
		number("gen_ai.usage.input_tokens", reply.Tokens.Input),
		number("gen_ai.usage.output_tokens", reply.Tokens.Output),
	}
	// A server that does not count these gives 0, which would pass for a count.
	if reply.Tokens.Cached > 0 {
		counts = append(counts, number("gen_ai.usage.cache_read.input_tokens", reply.Tokens.Cached))
	}
	if reply.Tokens.Reasoning > 0 {
		counts = append(counts, number("gen_ai.usage.reasoning.output_tokens", reply.Tokens.Reasoning))
	}
	return counts
}

// resourceOf names the service after the brain, unless the OTEL_ variables say otherwise.
func resourceOf(s Session) (*resourcepb.Resource, error) {
	described, err := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", s.Brain)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	r := new(resourcepb.Resource)
	for _, pair := range described.Attributes() {
		r.Attributes = append(r.Attributes, text(string(pair.Key), pair.Value.AsString()))
	}
	return r, nil
}

// otlpJSON writes one export request. OTLP's JSON differs from protobuf's own in
// having numbers for enums and hex for ids.
func otlpJSON(out *bufio.Writer, s Session) error {
	options := protojson.MarshalOptions{UseEnumNumbers: true}
	described, err := resourceOf(s)
	if err != nil {
		return err
	}
	encoded, err := options.Marshal(described)
	put(out, `{"resourceSpans":[{"resource":%s,"scopeSpans":[{"scope":{"name":"%s"},"spans":[`, plain.JSON(encoded), scopeName)
	n := 0
	c := newConverter(s, func(span *tracepb.Span) {
		put(out, "%s\n"+`{"traceId":"%x","spanId":"%x",`, comma(n), span.TraceId, span.SpanId)
		if n++; span.ParentSpanId != nil {
			put(out, `"parentSpanId":"%x",`, span.ParentSpanId)
		}
		span.TraceId, span.SpanId, span.ParentSpanId = nil, nil, nil
		if encoded, failure := options.Marshal(span); failure == nil {
			put(out, "%s", plain.JSON(encoded[1:]))
		} else {
			err = failure
		}
	})
	walked := c.walk(s, out)
	put(out, "\n]}]}]}\n")
	return cmp.Or(walked, err)
}
