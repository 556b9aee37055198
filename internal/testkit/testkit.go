// Package testkit holds what the tests of several packages share: running a brain on a
// real log, and making sessions of a known shape.
package testkit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports how got differs from want.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(flame.Span{})); diff != "" {
		t.Errorf("(-want +got):\n%.4000s", diff)
	}
}

// Holds reports each of the parts that the text of value lacks.
func Holds(t testing.TB, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(value); !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.4000s", part, text)
		}
	}
}

// Eventually waits for a condition. Its limit only bounds a failure.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

// Files writes files, by their paths, into a new folder.
func Files(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	for name, text := range files {
		Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// Brain makes a brain of a loop.
func Brain(loop func(context.Context, *runtime.Tick) error, plugins ...runtime.Plugin) runtime.Brain {
	return runtime.Brain{Name: "test", New: func(context.Context) (runtime.Program, error) {
		return runtime.Program{Loop: loop, Plugins: plugins}, nil
	}}
}

// Once makes a brain whose wakes are one tick of body.
func Once(body func(context.Context) error) runtime.Brain {
	return Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		return body(ctx)
	})
}

// A Rig is a brain running on a log of its own.
type Rig struct {
	*runtime.Host
	Log    *sessionlog.Writer
	Reader *sessionlog.Reader
	t      testing.TB
	cancel context.CancelFunc
	done   chan error
}

// Start loads a brain. With messages, it is unloaded when they are done.
func Start(t testing.TB, brain runtime.Brain, options runtime.Options, messages ...string) *Rig {
	t.Helper()
	log, err := sessionlog.Create(t.TempDir(), brain.Name, sessionlog.Options{})
	Check(t, err)
	return StartOn(t, log, brain, options, messages...)
}

// StartOn is Start on a given log.
func StartOn(t testing.TB, log *sessionlog.Writer, brain runtime.Brain, options runtime.Options, messages ...string) *Rig {
	t.Helper()
	if len(messages) > 0 {
		feed := make(chan string, len(messages))
		for _, message := range messages {
			feed <- message
		}
		close(feed)
		options.Feed, options.Unattended = feed, true
	}
	reader, err := log.Reader()
	Check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	r := &Rig{runtime.NewHost(brain, log, options), log, reader, t, cancel, make(chan error, 1)}
	t.Cleanup(func() {
		cancel()
		_, _ = log.Close(), reader.Close()
	})
	go func() { r.done <- r.Run(ctx) }()
	return r
}

// Do steers the brain as a screen does.
func (r *Rig) Do(command steer.Command) error { return inside.Of(r.Host).Do(command) }

// Attended returns the options for a brain that is shown on a screen.
func Attended(options runtime.Options) runtime.Options {
	inside.Edit(&options).Attended = true
	return options
}

// Await waits until n lines (see [Record.Lines]) that start with prefix are committed.
func (r *Rig) Await(prefix string, n int) {
	r.t.Helper()
	after := event.None
	Eventually(r.t, prefix, func() bool {
		for e, err := range r.Reader.Events(after) {
			Check(r.t, err)
			if after = e.Seq; strings.HasPrefix(Line(e), prefix) {
				n--
			}
		}
		return n <= 0
	})
}

// AwaitApproval returns the start of the session's nth approval.
func (r *Rig) AwaitApproval(n int) event.Event {
	r.t.Helper()
	const start = "approval:start"
	r.Await(start, n)
	var record Record
	for e, err := range r.Reader.Events(event.None) {
		Check(r.t, err)
		record.Events = append(record.Events, e)
	}
	return record.Find(start)[n-1]
}

// Unload unloads the brain, and leaves its log open for another.
func (r *Rig) Unload() {
	r.t.Helper()
	r.cancel()
	Check(r.t, <-r.done)
}

// Stop unloads the brain, and returns the record.
func (r *Rig) Stop() Record {
	r.t.Helper()
	r.cancel()
	return r.Wait()
}

// Wait returns the record, checked against the rules of a stream, once the brain has gone.
func (r *Rig) Wait() Record {
	r.t.Helper()
	err := <-r.done
	Check(r.t, r.Log.Close())
	record := Read(r.t, r.Log.Path())
	record.Err = err
	Check(r.t, event.Validate(record.Events))
	return record
}

// Run gives a brain its messages, or one, and returns the record.
func Run(t testing.TB, brain runtime.Brain, options runtime.Options, messages ...string) Record {
	t.Helper()
	if len(messages) == 0 {
		messages = []string{"go"}
	}
	return Start(t, brain, options, messages...).Wait()
}

// A Record is a session's events, and what its host returned.
type Record struct {
	Events []event.Event
	Err    error
	Path   string
}

// All yields the events.
func (r Record) All(yield func(event.Event, error) bool) {
	for _, e := range r.Events {
		if !yield(e, nil) {
			return
		}
	}
}

// JSONLines gives the events as `brainflame events` prints them.
func (r Record) JSONLines() string {
	var lines strings.Builder
	for _, e := range r.Events {
		line, _ := e.MarshalJSON() // an event always encodes
		lines.Write(append(line, '\n'))
	}
	return lines.String()
}

// Open opens a session for the rest of the test.
func Open(t testing.TB, path string) (*sessionlog.Reader, *flame.Trace) {
	t.Helper()
	reader, err := sessionlog.Open(path)
	Check(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	trace, err := reader.Trace()
	Check(t, err)
	return reader, trace
}

// Read returns the events of a session file.
func Read(t testing.TB, path string) Record {
	t.Helper()
	reader, err := sessionlog.Open(path)
	Check(t, err)
	record := Record{Path: path}
	for e, err := range reader.Events(event.None) {
		Check(t, err)
		record.Events = append(record.Events, e)
	}
	Check(t, reader.Close())
	return record
}

// Line is an event in brief: its type without the first word, its own name, and its error's code or its text.
func Line(e event.Event) string {
	_, line, _ := strings.Cut(e.Type, ":")
	kind, _ := e.Span()
	parts := []string{line, map[event.Kind]string{event.Phase: e.Phase, event.System: e.System}[kind], e.Entity, e.Component, e.Text()}
	if failure := e.Failure(); failure != nil {
		parts[4] = cmp.Or(failure.Code, parts[4])
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// Lines returns the lines that start with any of the prefixes.
func (r Record) Lines(prefixes ...string) (lines []string) {
	for _, e := range r.Find(prefixes...) {
		lines = append(lines, Line(e))
	}
	return lines
}

// Find returns the events whose lines start with any of the prefixes.
func (r Record) Find(prefixes ...string) (found []event.Event) {
	for _, e := range r.Events {
		for _, prefix := range prefixes {
			if strings.HasPrefix(Line(e), prefix) {
				found = append(found, e)
				break
			}
		}
	}
	return found
}
