package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/sessionlog"
)

const rebuilding = "rebuilding the session's index"

// A rebuildMeter tells the user of the rebuilds of an index that take more than a moment.
type rebuildMeter struct {
	// began is zero between rebuilds.
	began time.Time
	// line is for a terminal. Anything else is told once, which hasSaid notes.
	line    *progress
	hasSaid bool
}

func (m *rebuildMeter) reading(ctx context.Context) index.Reading {
	return index.Reading{Context: ctx, Progress: m.report, Lost: func(session, loss string) {
		m.end()
		say("brainflame: session %s: %s", session, loss)
	}}
}

func (m *rebuildMeter) report(done, all int64) {
	const moment = 500 * time.Millisecond
	switch {
	case done == all:
		m.end()
	case m.began.IsZero():
		m.began = time.Now()
		m.line = newProgress(rebuilding)
	case isTerminal(os.Stderr):
		m.line.report(done, all)
	case !m.hasSaid && time.Since(m.began) > moment:
		m.hasSaid = true
		say("brainflame: %s (%d%% so far)", rebuilding, 100*done/all)
	}
}

// end clears the line, which a rebuild that has failed leaves behind.
func (m *rebuildMeter) end() {
	if m.line != nil {
		m.line.end()
	}
	*m = rebuildMeter{}
}

// withTrace gives the session's trace to use, and fails if that has met an error. It calls use
// a second time, with a new trace, if damage to the index has spoilt the first.
func withTrace(ctx context.Context, reader *sessionlog.Reader, use func(*flame.Trace) error) error {
	var meter rebuildMeter
	defer meter.end()
	inside.Of(reader).Configure(meter.reading(ctx))
	attempt := func() error {
		trace, err := reader.Trace()
		if err != nil {
			return err
		}
		err = use(trace)
		return cmp.Or(trace.Err(), err)
	}
	err := attempt()
	if errors.Is(err, index.ErrDamaged) {
		err = attempt()
	}
	return err
}

// rebuildBeforeResume does in sight of the user what resuming would otherwise do in silence.
func rebuildBeforeResume(ctx context.Context, path string) error {
	reader, err := sessionlog.Open(path)
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // read only
	info, err := reader.Info()
	if err != nil || inside.Of(info).IsForeign {
		return err // resuming says why it cannot be
	}
	return withTrace(ctx, reader, func(*flame.Trace) error { return nil })
}
