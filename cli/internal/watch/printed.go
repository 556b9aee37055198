package watch

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// printedEvery is how long output gathers before it is recorded.
	printedEvery = 30 * time.Millisecond
	// maxGathered bounds what is kept of that long. Of a flood, the latest is.
	maxGathered = 256 << 10
	// maxPrinted is the most in one event, which a screen then gets whole.
	maxPrinted = 8 << 10
)

// printed records the program's output, with the lines that were typed between. It is safe for concurrent use.
type printed struct {
	load  *kernel.Load
	queue *queue
	// redactors belong to the recorder's goroutine.
	redactors map[string]*kernel.Redactor

	mu       sync.Mutex
	gathered []passage
	bytes    int
	leftOut  int64
	// answered have ended with a typed line, and are not recorded yet.
	answered []stretch
}

// A stretch is some output, and the line that was typed after it, if any.
type stretch struct {
	passages []passage
	leftOut  int64
	typed    *payload.Printed
}

// A passage is what has come on one stream with nothing in between.
type passage struct {
	stream string
	text   []byte
}

func newPrinted(load *kernel.Load, q *queue) *printed {
	return &printed{load: load, queue: q, redactors: map[string]*kernel.Redactor{payload.Stdout: {}, payload.Stderr: {}}}
}

type streamWriter struct {
	*printed
	stream string
}

func (p *printed) writer(stream string) io.Writer { return streamWriter{p, stream} }

func (w streamWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.gathered) == 0 {
		w.queue.after(printedEvery, w.flush)
	}
	last := len(w.gathered) - 1
	if last >= 0 && w.gathered[last].stream == w.stream && len(w.gathered[last].text) < maxPrinted {
		w.gathered[last].text = append(w.gathered[last].text, text...)
	} else {
		w.gathered = append(w.gathered, passage{w.stream, slices.Clone(text)})
	}
	w.bytes += len(text)
	for w.bytes > maxGathered {
		w.bytes -= len(w.gathered[0].text)
		w.leftOut += int64(len(w.gathered[0].text))
		w.gathered = w.gathered[1:]
	}
	return len(text), nil
}

// addTyped keeps a line whole and in its place, since a rerun types it again.
func (p *printed) addTyped(line payload.Printed) {
	line.Stream = payload.Stdin
	p.mu.Lock()
	before := p.take()
	before.typed = &line
	p.answered = append(p.answered, before)
	p.mu.Unlock()
	p.queue.add(p.flush)
}

// take returns what has gathered. p.mu is held.
func (p *printed) take() stretch {
	taken := stretch{passages: p.gathered, leftOut: p.leftOut}
	p.gathered, p.bytes, p.leftOut = nil, 0, 0
	return taken
}

func (p *printed) flush() {
	p.mu.Lock()
	answered := p.answered
	p.answered = nil
	latest := p.take()
	p.mu.Unlock()
	for _, earlier := range answered {
		p.recordStretch(earlier)
	}
	p.recordStretch(latest)
}

func (p *printed) recordStretch(s stretch) {
	if s.leftOut > 0 {
		p.record(s.passages[0].stream, fmt.Sprintf("\n[… %s came too fast to be kept …]\n", plain.Size(s.leftOut)))
	}
	for _, passage := range s.passages {
		redactor := p.redactors[passage.stream]
		redactor.Secrets = p.load.Secrets()
		p.record(passage.stream, redactor.Add(string(passage.text)))
	}
	if s.typed != nil {
		_ = p.load.Record(event.LogInfo, *s.typed, journal.Notable) // only the end refuses it
	}
}

func (p *printed) record(stream, text string) {
	for text != "" {
		part := journal.Cut(text, maxPrinted)
		text = text[max(len(part), 1):]
		_ = p.load.Record(event.LogInfo, payload.Printed{Value: part, Stream: stream}, journal.Telemetry) // only the end refuses it
	}
}

// end records what is left.
func (p *printed) end() {
	p.queue.add(func() {
		p.flush()
		for stream, redactor := range p.redactors {
			p.record(stream, redactor.End())
		}
	})
}

// A tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu    sync.Mutex
	text  []byte
	isCut bool
}

const (
	tailBytes = 8 << 10
	tailLines = 40
)

func (t *tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, text...)
	if len(t.text) > tailBytes {
		t.text = slices.Delete(t.text, 0, len(t.text)-tailBytes)
		t.isCut = true
	}
	return len(text), nil
}

// lines leaves out the first word of a text that was cut, which may be the rest of a secret.
func (t *tail) lines(secrets kernel.Secrets) []string {
	t.mu.Lock()
	text := string(t.text)
	if t.isCut {
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(plain.Screen(strings.ToValidUTF8(secrets.Redact(text), ""))), "\n")
	return lines[max(len(lines)-tailLines, 0):]
}
