package export

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/brainflame/brainflame/runtime/event"
)

// batchBytes is well under the 4 MiB that receivers take by default.
const batchBytes = 512 << 10

// A Sender sends a session's spans over OTLP/HTTP, with the official client and its OTEL_ variables.
type Sender struct {
	address   string
	client    otlptrace.Client
	resource  *resourcepb.Resource
	converter *converter
	batch     []*tracepb.Span
	size      int
	last      int64
}

// NewSender prepares to send to a backend such as http://localhost:4318. It contacts nothing yet.
func NewSender(address string, s Session) (*Sender, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the OTLP address must be an http or https URL, such as http://localhost:4318")
	}
	if strings.Trim(parsed.Path, "/") == "" {
		parsed.Path = "/v1/traces"
	}
	sender := &Sender{address: parsed.Host, last: event.None, client: otlptracehttp.NewClient(
		otlptracehttp.WithEndpointURL(parsed.String()),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: 200 * time.Millisecond, MaxInterval: 2 * time.Second, MaxElapsedTime: 8 * time.Second}),
	)}
	sender.converter = newConverter(s, func(span *tracepb.Span) {
		sender.batch, sender.size = append(sender.batch, span), sender.size+proto.Size(span)
	})
	sender.resource = &resourcepb.Resource{Attributes: resourceOf(s)}
	return sender, nil
}

// Send takes the session's next events, and sends the spans that they finish. After
// an error it may be called again, with the events after [Sender.Last]: nothing is lost.
func (s *Sender) Send(ctx context.Context, events iter.Seq2[event.Event, error]) error {
	for e, err := range events {
		if err == nil && s.size >= batchBytes {
			err = s.flush(ctx)
		}
		if err != nil {
			return err
		}
		s.converter.add(e)
		s.last = e.Seq
	}
	return s.flush(ctx)
}

// Last is the latest event that the sender has taken, or event.None.
func (s *Sender) Last() int64 { return s.last }

// Finish sends the spans that are still open, as unfinished.
func (s *Sender) Finish(ctx context.Context) error {
	s.converter.close()
	return s.flush(ctx)
}

func (s *Sender) flush(ctx context.Context) error {
	if len(s.batch) == 0 {
		return nil
	}
	err := s.client.UploadTraces(ctx, []*tracepb.ResourceSpans{{
		Resource: s.resource, ScopeSpans: []*tracepb.ScopeSpans{{Scope: &commonpb.InstrumentationScope{Name: "brainflame"}, Spans: s.batch}},
	}})
	// The protocol forbids sending a partly accepted request again. The client's type for that is internal.
	if err == nil || strings.Contains(err.Error(), "partial success") {
		s.batch, s.size = nil, 0
	}
	if err != nil {
		return fmt.Errorf("cannot send spans to %s: %w", s.address, err)
	}
	return nil
}
