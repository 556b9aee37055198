package export

import (
	"context"
	"errors"
	"iter"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/brainflame/brainflame/flame/export/internal/otlp"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Sender sends a session's spans over OTLP/HTTP, as the OTEL_ variables say.
//
// Spans that the backend refuses for good are dropped, and those after them are still sent. Each
// reason is given once: to [Session.Warn], or without that as the error of the call that met it.
type Sender struct {
	converter *converter
	queue     *otlp.Queue
	last      int64
	// refusals have yet to be returned.
	refusals error
}

// NewSender prepares to send to a backend such as http://localhost:4318. It contacts nothing yet.
func NewSender(address string, s Session) (*Sender, error) {
	client, err := otlp.NewClient(address, resourceOf(s), s.warn)
	if err != nil {
		return nil, err
	}
	sender := &Sender{last: event.None}
	report := s.Warn
	if report == nil {
		report = func(reason string) { sender.refusals = errors.Join(sender.refusals, errors.New(reason)) }
	}
	sender.queue = otlp.NewQueue(client, report)
	finished := sender.queue.Add
	if otlp.IsDisabled() {
		s.warn("OTEL_SDK_DISABLED is true, so no spans are sent")
		finished = func(*tracepb.Span) {}
	}
	sender.converter = newConverter(s, finished)
	return sender, nil
}

// Send takes the session's next events, and sends the spans that they finish. After
// an error it may be called again, with the events after [Sender.Last]: a backend that was away loses nothing.
func (s *Sender) Send(ctx context.Context, events iter.Seq2[event.Event, error]) error {
	for e, err := range events {
		if err == nil && s.queue.IsFull() {
			err = s.queue.Flush(ctx)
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

// Lost counts the spans that the backend has refused for good.
func (s *Sender) Lost() int64 { return s.queue.Lost }

// Finish sends the spans that are still open, as unfinished.
func (s *Sender) Finish(ctx context.Context) error {
	s.converter.close()
	return s.flush(ctx)
}

func (s *Sender) flush(ctx context.Context) error {
	err := s.queue.Flush(ctx)
	err = errors.Join(s.refusals, err)
	s.refusals = nil
	return err
}
