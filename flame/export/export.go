// Package export writes a session in other tools' formats, and sends it to an
// OpenTelemetry backend. It holds only the open spans, however long the session is.
package export

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Session is what is exported.
type Session struct {
	// ID and Started make the ids of its traces, so sending it again makes no new ones.
	ID, Brain string
	Started   time.Time
	// Totals are for the formats that merge spans, and Events for the others.
	Totals []*flame.Total
	Events iter.Seq2[event.Event, error]
	// Content says whether OTLP has prompts, replies, and tools' arguments and results. If it is
	// nil, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT does.
	Content *bool
	// Warn, if set, is told of what goes wrong without ending the export, each thing once.
	Warn func(warning string)
}

func (s Session) warn(warning string) {
	if s.Warn != nil {
		s.Warn(warning)
	}
}

var formats = map[string]func(*bufio.Writer, Session) error{
	"chrome": chrome, "folded": folded, "otlp": otlpDocument, "otlp-lines": otlpLines, "pprof": pprof, "speedscope": speedscope,
}

// Formats returns the names that [Write] takes. Only "pprof" is not text.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Write writes the session in the named format.
func Write(w io.Writer, format string, s Session) error {
	write, ok := formats[format]
	if !ok {
		return fmt.Errorf("there is no format %q", format)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	return cmp.Or(write(out, s), out.Flush())
}

// A walker folds events, and lets its callbacks see the event that they are called for.
type walker struct {
	flame.Fold
	// current is empty while the spans that never ended are closed.
	current event.Event
	// onNote, if set, gets the logs and the kernel's remarks.
	onNote func(*event.Event)
}

func (w *walker) add(e event.Event) {
	w.current = e
	w.Add(&w.current)
	switch e.Type {
	case event.LogInfo, event.LogWarning, event.LogError, event.Interrupt, event.EngineRetry, event.Gap:
		if w.onNote != nil {
			w.onNote(&w.current)
		}
	}
}

func (w *walker) close() {
	w.current = event.Event{}
	w.Close()
}

// walk folds a whole session, and stops early once out has failed.
func (w *walker) walk(s Session, out *bufio.Writer) error {
	for e, err := range s.Events {
		if err == nil && e.Seq%1024 == 0 {
			_, err = out.Write(nil)
		}
		if err != nil {
			return err
		}
		w.add(e)
	}
	w.close()
	return nil
}

// failure returns the error that the span ended with, or nil.
func (w *walker) failure(s *flame.Span) *event.Error {
	if s.Outcome != event.Failed {
		return nil
	}
	return w.current.Failure()
}

func noteText(e *event.Event) string { return cmp.Or(e.Text(), string(e.Extra)) }

// quote gives text as a JSON string that is safe on a terminal too.
func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return plain.JSON(quoted)
}

// put leaves errors to the writer, which keeps the first until it is flushed.
func put(out *bufio.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) }
