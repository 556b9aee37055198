// Package jsonl imports JSON Lines: what `brainflame events` prints, and the
// session files of Axon, the TypeScript runtime.
package jsonl

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// Import makes a session of r in the data folder dir, and returns its path. The
// session is named after the brain that it loads, or else name.
//
// A last line that was cut off is left out, and torn is its number; else torn is 0.
// Any other bad line is an error that gives its number, and leaves no session.
//
// report, unless it is nil, is told how far the work has come: in bytes read, with a whole
// of 0, and for a file that had to be sorted then in events stored.
func Import(ctx context.Context, dir, name string, r io.Reader, report func(done, whole int64)) (path string, torn int, err error) {
	spill, err := os.CreateTemp("", "brainflame-import-*")
	if err != nil {
		return "", 0, err
	}
	defer spill.Close()         //nolint:errcheck // temporary
	_ = os.Remove(spill.Name()) // it lasts while it is open
	job := &importer{ctx: ctx, input: newInput(r, spill), report: report}
	for {
		path, err = sessionlog.Import(dir, cmp.Or(job.input.brain, name), job.events)
		if !errors.Is(err, errStartOver) {
			return path, job.input.torn, err
		}
	}
}

// errStartOver gives up a session that was begun before the file had named its brain, or
// had turned out not to be in order.
var errStartOver = errors.New("start over")

// An importer stores events as it reads them, so that a bad line is refused as soon as it comes.
type importer struct {
	ctx    context.Context
	input  *input
	report func(done, whole int64)
	steps  int
}

// events is one attempt: the lines that earlier attempts have read, and then the rest.
func (m *importer) events(yield func(event.Event, error) bool) {
	err := m.attempt(func(e event.Event) bool { return yield(e, nil) })
	if err != nil {
		yield(event.Event{}, err)
	}
}

func (m *importer) attempt(store func(event.Event) bool) error {
	in := m.input
	if in.disordered {
		if err := m.readRest(); err != nil {
			return err
		}
	}
	nesting := newNester()
	known := len(in.places)
	brain := in.brain
	for i := 0; ; i++ {
		var l line
		var err error
		if i < known {
			l, err = in.again(i)
			err = cmp.Or(err, m.pace(int64(i), int64(known)))
		} else {
			l, err = in.next()
			err = cmp.Or(err, m.pace(in.spilled, 0))
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case in.disordered || in.brain != brain:
			return errStartOver
		}
		if err := nesting.place(&l.Event, l.text); err != nil {
			return refuse(l.number, err)
		}
		if !store(l.Event) {
			return nil
		}
	}
}

func (m *importer) readRest() error {
	for {
		_, err := m.input.next()
		if errors.Is(err, io.EOF) {
			return m.input.sort()
		}
		if err := cmp.Or(err, m.pace(m.input.spilled, 0)); err != nil {
			return err
		}
	}
}

// pace is called at each line, and may stop the import.
func (m *importer) pace(done, whole int64) error {
	m.steps++
	if m.steps%1024 == 0 && m.report != nil {
		m.report(done, whole)
	}
	return context.Cause(m.ctx)
}
