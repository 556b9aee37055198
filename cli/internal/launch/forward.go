package launch

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	// forwardEvery gathers spans into requests, and paces the tries on a backend that is down.
	forwardEvery = 250 * time.Millisecond
	// forwardGrace is how long quitting waits for a backend that takes nothing.
	forwardGrace = 3 * time.Second
)

// A forwarding sends a live session's spans over OTLP. It reads them from the log, so
// the brain never waits for the backend, and no span is lost while that is away.
type forwarding struct {
	id       string
	cancel   context.CancelFunc
	progress chan struct{}
	ended    chan error
	// missed counts the events that the gate removed before they could be read.
	missed atomic.Int64
}

// forward sends the spans of the events after a seq.
func forward(log *sessionlog.Writer, address string, after int64) *forwarding {
	ctx, cancel := context.WithCancel(context.Background())
	f := &forwarding{id: log.ID(), cancel: cancel, progress: make(chan struct{}, 1), ended: make(chan error, 1)}
	reader, err := log.Reader()
	if err == nil {
		reader.Events(after) // from here on the gate waits for it
	}
	go func() {
		if err == nil {
			err = f.follow(ctx, reader, address, after)
			_ = reader.Close() // read only
		}
		f.ended <- err
	}()
	return f
}

func (f *forwarding) follow(ctx context.Context, reader *sessionlog.Reader, address string, after int64) error {
	info, err := reader.Info()
	if err != nil {
		return err
	}
	sender, err := export.NewSender(address, export.Session{ID: info.ID, Brain: info.Brain, Started: info.Started})
	for err == nil {
		failure := sender.Send(ctx, func(yield func(event.Event, error) bool) {
			for e, err := range reader.Events(max(after, sender.Last())) {
				if !yield(e, err) {
					return
				}
				f.missed.Add(journal.Overtaken(&e))
				select {
				case f.progress <- struct{}{}:
				default:
				}
			}
		})
		if failure == nil && info.Status != sessionlog.Live {
			return sender.Finish(ctx)
		}
		select {
		case <-time.After(forwardEvery):
		case <-ctx.Done():
			if failure != nil && isGatedAfter(reader, max(after, sender.Last())) {
				failure = fmt.Errorf("%w; --keep has removed some of them for good", failure)
			}
			return failure
		}
		if failure != nil {
			info, err = reader.Info()
		} else {
			info, err = reader.Wait(ctx, info)
		}
	}
	return err
}

// isGatedAfter tells of the holes that a sender which never got further has not come to.
func isGatedAfter(reader *sessionlog.Reader, seq int64) bool {
	trace, err := reader.Trace()
	return err == nil && trace.Extent().Gated > seq
}

// finish waits for the rest to be sent, once the log is closed.
func (f *forwarding) finish() error {
	defer f.cancel()
	for {
		select {
		case <-f.progress:
		case <-time.After(forwardGrace):
			f.cancel()
		case err := <-f.ended:
			if err != nil {
				err = fmt.Errorf("%w; `brainflame export %s --otlp URL` sends the session later", err, f.id)
			}
			missed := f.missed.Load()
			if missed > 0 {
				err = errors.Join(err, fmt.Errorf("the OTLP backend fell behind, and --keep removed %s unsent", plain.Count(missed, "event")))
			}
			return err
		}
	}
}
