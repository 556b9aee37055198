package sessionlog_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

var largeText = strings.Repeat("hay ", 200_000) + "needle"

// largeSession has a large output and a large failure.
func largeSession(t *testing.T) (record Record, output, failure event.Event) {
	rig := Start(t, Once(func(ctx context.Context) error { return runtime.Say(ctx, largeText) }), plainOptions, "go")
	events := rig.Wait().Events
	path := Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		for _, e := range events {
			if Line(e) == "tick:complete" {
				e.Type = "cognet:tick:failed"
				e.Extra = fmt.Appendf(nil, `{"error":{"code":"UNKNOWN","message":%q}}`, largeText)
			}
			yield(e, nil)
		}
	})
	record = Read(t, path)
	return record, record.Find("output")[0], record.Find("tick:failed")[0]
}

func excerpting(t *testing.T, path string) *sessionlog.Reader {
	reader, err := sessionlog.Open(path)
	Check(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	inside.Of(reader).Configure(index.Reading{Excerpts: true})
	return reader
}

func checkExcerpt(t *testing.T, from string, got, whole event.Event) {
	t.Helper()
	if string(got.Extra) != string(index.Abridge(whole.Extra, 48<<10)) {
		t.Errorf("%s gave %d bytes that are not the excerpt of event %d", from, len(got.Extra), whole.Seq)
	}
}

func TestScreensGetExcerptsAndStreamsGetEverything(t *testing.T) {
	t.Parallel()
	record, output, failure := largeSession(t)
	for name, statement := range map[string]string{"stored": "SELECT 1", "missing": damages["dropped"], "damaged": damages["garbled"]} {
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, record.Path)
			execute(t, path, statement)
			reader := excerpting(t, path)
			highlights, err := reader.Highlights(output.Seq-1, output.Seq+1, 1)
			Check(t, err)
			checkExcerpt(t, "Highlights", highlights[0], output)
			for _, text := range []string{"", "needle"} {
				found, _, err := reader.Search(text, output.Seq, false, 2)
				Check(t, err)
				Equal(t, len(found), 2)
				checkExcerpt(t, "Search", found[0], output)
				checkExcerpt(t, "Search", found[1], failure)
			}
			trace, err := reader.Trace()
			Check(t, err)
			note, _ := trace.Event(output.Seq)
			checkExcerpt(t, "the trace", note, output)
			end, _ := trace.Event(failure.Seq)
			Equal(t, len(end.Extra), len(failure.Extra))
			Equal(t, len(collect(t, reader.Events(output.Seq-1))[0].Extra), len(output.Extra))
		})
	}
	reader, _ := Open(t, record.Path)
	highlights, err := reader.Highlights(output.Seq-1, output.Seq+1, 1)
	Check(t, err)
	Equal(t, len(highlights[0].Extra), len(output.Extra))
}

// SQLite keeps a large value in a chain of pages. With that broken, whatever loads the value fails.
func TestAnExcerptIsReadWithoutItsPayload(t *testing.T) {
	t.Parallel()
	record, output, _ := largeSession(t)
	data := read(t, record.Path)
	for at := 0; at < len(data); at += 4096 {
		page := data[at:][:4096]
		isInTheMiddle := strings.Count(string(page), "hay ") > 1000
		if isInTheMiddle && strings.Contains(string(data[min(at+4096, len(data)):min(at+3*4096, len(data))]), "needle") {
			copy(page, []byte{0x7f, 0xff, 0xff, 0xff})
		}
	}
	Check(t, os.WriteFile(record.Path, data, 0o600))
	plain, err := sessionlog.Open(record.Path)
	Check(t, err)
	_, err = plain.Highlights(event.None, math.MaxInt64, 100)
	Holds(t, errors.Join(err, plain.Close()), "damaged")

	reader := excerpting(t, record.Path)
	highlights, err := reader.Highlights(output.Seq-1, output.Seq+1, 1)
	Check(t, err)
	checkExcerpt(t, "Highlights", highlights[0], output)
	found, _, err := reader.Search("", output.Seq, false, 1)
	Check(t, err)
	checkExcerpt(t, "Search", found[0], output)
	highlights, err = inside.Of(reader).FirstHighlights(output.Seq-1, output.Seq+1, 1)
	Check(t, err)
	checkExcerpt(t, "FirstHighlights", highlights[0], output)
	trace, err := reader.Trace()
	Check(t, err)
	traced, _ := trace.Event(output.Seq)
	checkExcerpt(t, "Trace", traced, output)
}

func TestTheGateTakesExcerptsWithTheirEvents(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{Keep: 1})
	StartOn(t, log, ticking(100, func(ctx context.Context, _ *runtime.Tick) error {
		runtime.Logf(ctx, "%s", largeText[:70_000])
		return nil
	}), plainOptions).Converse("go")
	Check(t, log.Close())
	excerpts := numberIn(t, log.Path(), fmt.Sprint("SELECT count(*) FROM rollups WHERE key >> 58 = ", index.Excerpt))
	left := len(Read(t, log.Path()).Find("log:info"))
	if int(excerpts) != left || left > 50 {
		t.Errorf("%d excerpts are left, of %d large events", excerpts, left)
	}
	Equal(t, visitTo(t, log.Path()).rebuilds, 0)
}
