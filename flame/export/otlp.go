package export

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/flame/export/internal/otlp"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxSpanEvents is how many logs a span carries.
const maxSpanEvents = 128

// A converter turns events into OTLP spans, as they finish.
type converter struct {
	walker
	sessionID, seed string
	// withContent lets out what was said to and by models and tools.
	withContent bool
	load        payload.Load
	open        map[int64]*openSpan
	finished    func(*tracepb.Span)
}

// An openSpan has its attributes in the order of their worth: its own, the brain's, and the content.
type openSpan struct {
	tracepb.Span
	// epoch is the Unix time of the session's nanosecond 0, as of the start of the span's trace. One
	// for the whole trace keeps children inside their parents, across holds and changes of the clock.
	epoch int64
	// fallbacks are attributes that give way to the brain's.
	fallbacks, content []*otlp.Attribute
}

func (o *openSpan) add(attributes ...*otlp.Attribute) {
	o.Attributes = append(o.Attributes, attributes...)
}

// addText leaves out a text that is empty.
func (o *openSpan) addText(key, value string) {
	if value != "" {
		o.add(otlp.Text(key, value))
	}
}

func (o *openSpan) unixNano(ns int64) uint64 { return uint64(max(o.epoch+ns, 0)) }

func newConverter(s Session, finished func(*tracepb.Span)) *converter {
	c := &converter{
		sessionID:   s.ID,
		seed:        fmt.Sprint(s.ID, " ", s.Started.UnixMilli()),
		withContent: *cmp.Or(s.Content, new(otlp.WantsContent())),
		open:        map[int64]*openSpan{},
		finished:    finished,
	}
	c.OnStart, c.OnEnd, c.onNote = c.started, c.ended, c.noted
	return c
}

// resourceOf names the service after the brain, unless the OTEL_ variables say otherwise.
func resourceOf(s Session) []*otlp.Attribute {
	return otlp.Resource(map[string]string{"service.name": s.Brain, "session.id": s.ID}, s.warn)
}

func (c *converter) started(s *flame.Span) {
	span := c.place(s)
	span.Name = s.Name
	span.Kind = tracepb.Span_SPAN_KIND_INTERNAL
	span.add(otlp.Text("brainflame.kind", s.Kind.String()))
	if s.Wake > 0 {
		span.add(otlp.Int("brainflame.wake", s.Wake))
	}
	if s.Tick > 0 {
		span.add(otlp.Int("brainflame.tick", s.Tick))
	}
	c.describeStart(span, s)
	span.Name = otlp.Cut(span.Name, otlp.MaxText)
	c.open[s.Seq] = span
}

// place gives a span its ids, its trace and its start.
func (c *converter) place(s *flame.Span) *openSpan {
	ids := sha256.Sum256(binary.AppendVarint([]byte(c.seed), s.Seq))
	span := &openSpan{epoch: (c.current.Ms - c.current.Ns/1e6) * 1e6}
	span.TraceId = ids[:16]
	span.SpanId = ids[16:24]
	parent := c.open[s.Parent]
	switch {
	case parent == nil:
	case s.Kind == event.Tick && c.load.Mode == payload.Continuous:
		// Its wake may last a day, which no backend takes as one trace.
		span.Links = []*tracepb.Span_Link{{TraceId: parent.TraceId, SpanId: parent.SpanId}}
	default:
		span.TraceId = parent.TraceId
		span.ParentSpanId = parent.SpanId
		span.epoch = parent.epoch
	}
	span.StartTimeUnixNano = span.unixNano(s.Start)
	return span
}

func (c *converter) noted(e *event.Event) {
	span := c.open[e.Ref]
	if span == nil {
		return
	}
	if len(span.Events) == maxSpanEvents {
		span.DroppedEventsCount++
		return
	}
	message := noteText(e)
	if !c.withContent && payload.IsDifference(*e) { // it quotes prompts
		message = "the rerun differs from its record"
	}
	span.Events = append(span.Events, &tracepb.Span_Event{
		TimeUnixNano: span.unixNano(e.Ns),
		Name:         e.Type,
		Attributes:   []*otlp.Attribute{otlp.Text("message", message)},
	})
}

// ended leaves the status of an interrupted span unset: OTLP has none for it, and it is no error.
func (c *converter) ended(s *flame.Span) {
	span := c.open[s.Seq]
	delete(c.open, s.Seq)
	span.EndTimeUnixNano = span.StartTimeUnixNano + uint64(s.Duration())
	span.add(otlp.Text("brainflame.outcome", s.Outcome.String()))
	if s.Outcome == event.Failed {
		span.fail(cmp.Or(c.failure(s), new(event.Error)))
	}
	var end []byte
	if s.Outcome != event.Unfinished { // else the current event is a later load's start
		end = c.current.Extra
	}
	c.describeEnd(span, s, end)
	c.finished(&span.Span)
}

func (o *openSpan) fail(failure *event.Error) {
	code := cmp.Or(failure.Code, "UNKNOWN")
	o.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: otlp.Cut(failure.Message, otlp.MaxText)}
	o.add(otlp.Text("error.type", code))
	o.Events = append(o.Events, &tracepb.Span_Event{
		TimeUnixNano: o.EndTimeUnixNano,
		Name:         "exception",
		Attributes: []*otlp.Attribute{
			otlp.Text("exception.type", code),
			otlp.Text("exception.message", failure.Message),
			otlp.Text("exception.stacktrace", failure.Stack),
		},
	})
}
