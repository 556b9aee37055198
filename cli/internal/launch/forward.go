package launch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	// forwardEvery gathers spans into requests.
	forwardEvery = 250 * time.Millisecond
	// forwardGrace is how long quitting waits for the backend in all, however much is left to send.
	forwardGrace = 3 * time.Second
)

var errQuit = fmt.Errorf("quitting waits only %s for it", forwardGrace)

// A forwarding sends a live session's spans over OTLP. It reads them from the log, so
// the brain never waits for the backend, and no span is lost while that is away.
type forwarding struct {
	id     string
	cancel context.CancelCauseFunc
	// closed is closed after the log, and ended after the last request.
	closed, ended chan struct{}
	closeOnce     sync.Once

	// The rest is the sending goroutine's, until it has ended.
	failure  error
	warnings error
	// lost counts the spans that were refused, and missed the events that the gate removed before they could be read.
	lost, missed int64
}

// forward sends the spans of the events after a seq. Without warn, warnings wait for the end.
func forward(log *sessionlog.Writer, address string, after int64, warn func(string)) *forwarding {
	ctx, cancel := context.WithCancelCause(context.Background())
	f := &forwarding{id: log.ID(), cancel: cancel, closed: make(chan struct{}), ended: make(chan struct{})}
	if warn == nil {
		warn = func(warning string) { f.warnings = errors.Join(f.warnings, errors.New(warning)) }
	}
	reader, err := log.Reader()
	if err != nil {
		f.failure = err
		close(f.ended)
		return f
	}
	reader.Events(after) // from here on the gate waits for it
	go func() {
		defer close(f.ended)
		defer reader.Close() //nolint:errcheck // read only
		f.failure = f.follow(ctx, reader, address, after, warn)
	}()
	return f
}

func (f *forwarding) follow(ctx context.Context, reader *sessionlog.Reader, address string, after int64, warn func(string)) error {
	info, err := reader.Info()
	if err != nil {
		return err
	}
	sender, err := export.NewSender(address, export.Session{ID: info.ID, Brain: info.Brain, Started: info.Started, Warn: warn})
	if err != nil {
		return err
	}
	defer func() { f.lost = sender.Lost() }()
	for err == nil {
		failure := sender.Send(ctx, f.watched(reader.Events(max(after, sender.Last()))))
		if failure == nil && info.Status != sessionlog.Live {
			return sender.Finish(ctx)
		}
		if failure != nil && ctx.Err() != nil {
			if isGatedAfter(reader, max(after, sender.Last())) {
				return fmt.Errorf("%w; --keep has removed some of them for good", failure)
			}
			return failure
		}
		if failure != nil {
			time.Sleep(forwardEvery)
			info, err = reader.Info()
			continue
		}
		select {
		case <-time.After(forwardEvery):
		case <-f.closed:
		}
		info, err = reader.Wait(ctx, info)
	}
	return err
}

// watched counts the gate's holes in events.
func (f *forwarding) watched(events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for e, err := range events {
			if !yield(e, err) {
				return
			}
			f.missed += journal.Overtaken(&e)
		}
	}
}

// isGatedAfter tells of the holes that a sender which never got further has not come to.
func isGatedAfter(reader *sessionlog.Reader, seq int64) bool {
	trace, err := reader.Trace()
	return err == nil && trace.Extent().Gated > seq
}

// finish waits until a deadline for the rest to be sent, once the log is closed, and says what was not.
func (f *forwarding) finish(deadline time.Time) error {
	f.closeOnce.Do(func() { close(f.closed) })
	select {
	case <-f.ended:
	case <-time.After(time.Until(deadline)):
	}
	f.cancel(errQuit)
	<-f.ended

	unsent := f.failure
	if f.lost > 0 {
		unsent = errors.Join(fmt.Errorf("%s did not reach the OTLP backend", plain.Count(f.lost, "span")), unsent)
	}
	if unsent != nil {
		unsent = fmt.Errorf("%w; `brainflame export %s --otlp URL` sends the session later", unsent, f.id)
	}
	if f.missed > 0 {
		unsent = errors.Join(unsent, fmt.Errorf("the OTLP backend fell behind, and --keep removed %s unsent", plain.Count(f.missed, "event")))
	}
	return errors.Join(f.warnings, unsent)
}
