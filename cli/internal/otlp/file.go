package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/remote"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// batchSize is how much of a file's records is held before it goes to the stage.
const batchSize = 1 << 20

// An importer stages all of a file before it writes any, since a trace's spans may lie anywhere in it.
type importer struct {
	ctx     context.Context
	stage   *remote.Stage
	decoder *jsonDecoder
	report  func(done, whole int64)
	// torn is the line in which a last request was cut off.
	torn int64
}

// Import makes a session of OTLP JSON in the data folder dir, and returns its path. The session
// is named after the service, or else name. Each warning says what was left out.
//
// report is told how far the work has come: in bytes read, with a whole of 0, and then in spans stored.
func Import(ctx context.Context, dir, name string, r io.Reader, report func(done, whole int64)) (path string, warnings []string, err error) {
	stage, err := remote.TemporaryStage()
	if err != nil {
		return "", nil, err
	}
	defer stage.Close()
	m := &importer{ctx: ctx, stage: stage, report: report}
	m.decoder = newJSONDecoder(&collector{batch: remote.Batch{JoinsTicks: true}, afterEach: m.pace}, textfile.Decode(r))
	if err := m.stageAll(); err != nil {
		return "", nil, err
	}
	backlog, err := stage.Backlog(nil)
	if err != nil {
		return "", nil, err
	}
	if backlog.Spans() == 0 {
		return "", nil, m.whyEmpty()
	}
	service, err := backlog.Service()
	if err != nil {
		return "", nil, err
	}
	path, err = sessionlog.Import(dir, cmp.Or(service, name), func(yield func(event.Event, error) bool) {
		var ended int64
		for e, err := range backlog.Events(&remote.Timeline{Seq: event.None}) {
			if e.Duration > 0 {
				ended++
			}
			if e.Seq%1024 == 0 {
				report(ended, int64(backlog.Spans()))
				err = cmp.Or(err, context.Cause(ctx))
			}
			if !yield(e, err) {
				return
			}
		}
	})
	if err != nil {
		return "", nil, err
	}
	return path, m.warnings(), nil
}

func (m *importer) pace() error {
	if m.decoder.batch.Size() < batchSize {
		return nil
	}
	return m.flush()
}

func (m *importer) flush() error {
	_, err := m.stage.Append(&m.decoder.batch)
	m.decoder.batch.Clear()
	m.report(m.decoder.input.bytes, 0)
	return cmp.Or(err, context.Cause(m.ctx))
}

// stageAll leaves out a last request that was cut off, as a kill leaves it.
func (m *importer) stageAll() error {
	d := m.decoder
	for {
		whole := m.stage.End() + int64(d.batch.Size())
		rejected := d.rejections
		err := d.next()
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			m.torn = d.input.lastLine()
			d.rejections = rejected
			return cmp.Or(m.flush(), m.stage.CutAt(whole))
		case errors.Is(err, io.EOF):
			return m.flush()
		case err != nil:
			return d.explain(err)
		}
	}
}

func (m *importer) whyEmpty() error {
	d := m.decoder
	switch {
	case m.torn > 0:
		return fmt.Errorf("it is cut off at line %d, before its JSON ends", m.torn)
	case d.rejected > 0:
		return fmt.Errorf("none of its spans can be read; of the first, %w", d.reason)
	case m.stage.End() > 0:
		return errors.New("it holds OTLP logs and no spans; give it with its traces, as in `cat traces.jsonl logs.jsonl | brainflame import -`")
	case d.hasMetrics && !d.hasSignal:
		return errors.New("it holds OTLP metrics, and no spans")
	default:
		return errors.New("it holds no spans")
	}
}

func (m *importer) warnings() (warnings []string) {
	if m.torn > 0 {
		warnings = append(warnings, fmt.Sprintf("line %d is torn, and its request was left out; the rest is imported", m.torn))
	}
	d := m.decoder
	if d.rejected > 0 {
		warnings = append(warnings, fmt.Sprintf("%s cannot be read, and the rest is imported; of the first, %v", plain.Count(d.rejected, "record"), d.reason))
	}
	return warnings
}
