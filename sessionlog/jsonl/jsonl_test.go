package jsonl_test

import (
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/flame"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
	"github.com/brainflame/brainflame/sessionlog/jsonl"
)

func linesOf(events iter.Seq2[event.Event, error]) (lines []string) {
	for e, err := range events {
		line, _ := e.MarshalJSON()
		if err != nil {
			line = []byte(err.Error())
		}
		lines = append(lines, string(line))
	}
	return lines
}

func load(t *testing.T, text string) (lines []string, trace *flame.Trace, torn int) {
	t.Helper()
	path, torn, err := jsonl.Import(t.Context(), t.TempDir(), "name", strings.NewReader(text), nil)
	Check(t, err)
	reader, trace := Open(t, path)
	return linesOf(reader.Events(event.None)), trace, torn
}

func TestEventsComeBackHoweverTheFileWasSaved(t *testing.T) {
	want := linesOf(Random(1, 500))
	backwards := slices.Clone(want)
	slices.Reverse(backwards)
	for _, text := range []string{
		strings.Join(want, "\n"), strings.Join(want, "\r"),
		regexp.MustCompile(`("(?:seq|ms|tick|span)":\d+)`).ReplaceAllString(strings.Join(want, "\n"), "$1.0"),
		"\uFEFF" + strings.Join(want, "\r\n\r\n") + "\r\n",
		`{"type":"session:header","version":2}` + "\n" + strings.Join(backwards, "\n"),
	} {
		got, _, torn := load(t, text)
		Equal(t, got, want)
		Equal(t, torn, 0)
	}
	got, _, torn := load(t, strings.Join(want, "\n")+"\n"+`{"type":"cognet:log:info","time":{"se`)
	Equal(t, []int{len(got), torn}, []int{500, 501})
}

func TestABadLineIsRefusedByNumberAndLeavesNothing(t *testing.T) {
	good := linesOf(Ticks{Count: 1, PerWake: 1}.Events)
	for bad, why := range map[string]string{
		`{"type":"x","ti`:                 "is cut off",
		`[`:                               "JSON array",
		`{"type":"x","time":{"seq":"9"}}`: "whole number",
		`{"type":"x:complete","time":{"seq":99,"ms":1},"data":{"durationMs":"n/a"}}`: "durationMs",
		`not json`:                   "invalid character",
		`{"type":"x"}`:               `no "time.seq"`,
		good[0]:                      "line 1 has the same seq",
		`{"time":{"seq":99,"ms":1}}`: `no "type"`,
		`{"type":"x","time":{"seq":99,"ms":1,"ns":0}}`:                `"time.ns" is less`,
		`{"type":"x","time":{"seq":99,"ms":1},"context":{"span":99}}`: "no earlier event",
		strings.Repeat("x", 34<<20):                                   "33 MiB",
	} {
		dir := t.TempDir()
		_, _, err := jsonl.Import(t.Context(), dir, "name", strings.NewReader(strings.Join(slices.Insert(slices.Clone(good), 2, bad), "\n")), nil)
		Holds(t, err, "line 3 ", why)
		left, _ := os.ReadDir(filepath.Join(dir, "sessions"))
		Equal(t, len(left), 0)
	}
}

// A flood is a file of many lines, which counts those that have been read.
type flood struct {
	line    func(i int) string
	read    int
	pending []byte
}

const floodLines = 200_000

func (f *flood) Read(p []byte) (int, error) {
	if len(f.pending) == 0 && f.read == floodLines {
		return 0, io.EOF
	}
	if len(f.pending) == 0 {
		f.pending = []byte(f.line(f.read) + "\n")
		f.read++
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

func envelope(typ string, seq int, context string) string {
	return fmt.Sprintf(`{"type":%q,"time":{"seq":%d,"ms":1,"ns":0},"context":{%s}}`, typ, seq, context)
}

func chainLink(i int) string {
	return envelope("cognet:phase:start", i, fmt.Sprintf(`"parent":%d`, i-1))
}

func TestABadFileIsRefusedWithoutReadingOn(t *testing.T) {
	for why, line := range map[string]func(i int) string{
		`line 1 is no event: it has no "type"`:    func(int) string { return `{"time":{"seq":0}}` },
		`line 1 is no event: it has no "time.ms"`: func(i int) string { return fmt.Sprintf(`{"type":"x","time":{"seq":%d}}`, i) },
		"line 1 has the same seq":                 func(int) string { return envelope("x", 0, "") },
		"has the same seq":                        func(i int) string { return envelope("x", 100-i%100, "") },
		"line 257 starts a span that is nested":   chainLink,
		"over the limit of 256 deep": func(i int) string {
			if i%2 == 0 {
				return envelope("kernel:run:start", i, fmt.Sprintf(`"runId":"%d","parent":%d`, i+1, i-1))
			}
			return envelope("cognet:phase:start", i, fmt.Sprintf(`"runId":"%d"`, i)) // it hangs under its wake
		},
	} {
		file := &flood{line: line}
		_, _, err := jsonl.Import(t.Context(), t.TempDir(), "name", file, nil)
		Holds(t, err, why)
		if file.read > 1000 {
			t.Errorf("%s: %d lines were read first", why, file.read)
		}
	}
}

func TestWhatIsAtALimitIsImported(t *testing.T) {
	var lines []string
	for i := range 256 {
		lines = append(lines, chainLink(i))
	}
	long := strings.Repeat("é", 200)
	lines = append(lines, `{"type":"cognet:entity:add","time":{"seq":256,"ms":1,"ns":0},"data":{"entity":"`+long+`"}}`)
	_, trace, _ := load(t, strings.Join(lines, "\n"))
	Equal(t, len(trace.Open()), 256)
	Equal(t, trace.World(256)[0].Entity, long[:256])
}

func TestASessionIsNamedAfterALoadAnywhereInTheFile(t *testing.T) {
	text := axon(` axon:boot:start `, ` cognet:load:start "name":"late"`, ` cognet:load:start "name":"later"`)
	path, _, err := jsonl.Import(t.Context(), t.TempDir(), "name", strings.NewReader(text), nil)
	Check(t, err)
	info, err := sessionlog.Stat(path)
	Check(t, err)
	Equal(t, info.Brain, "late")
	Equal(t, info.Events, 3)
}

// axon is a log in Axon's manner, from lines of "run type payload".
func axon(rows ...string) (text string) {
	for i, row := range rows {
		parts := strings.SplitN(row, " ", 3)
		text += fmt.Sprintf(`{"type":%q,"time":{"ms":%d,"seq":%d},"context":{"runId":%q},"data":{%s}}`+"\n", parts[1], 1000+i, 2*i, parts[0], parts[2])
	}
	return text
}

var tangled = axon(
	` axon:boot:start `, ` axon:boot:complete `,
	`A kernel:run:start `, `A cognet:tick:start "tick":1`, `A cognet:phase:start "tick":1,"phase":"think"`,
	`B kernel:run:start `, `B cognet:tick:start "tick":1`,
	`A cognet:system:start "tick":1,"phase":"think","system":"slow"`,
	`A cognet:system:start "tick":1,"phase":"think","system":"quick"`,
	`A kernel:engine:start `,
	`A cognet:system:complete "tick":1,"phase":"think","system":"quick"`,
	`A cognet:phase:complete "tick":1,"phase":"think"`, `A cognet:phase:start "tick":1,"phase":"act"`,
	`A cognet:system:complete "tick":1,"phase":"act","system":"slow"`,
	`A cognet:action:typescript "id":"7","content":"1"`, ` capsule:cmd:start "id":"7"`, ` capsule:cmd:failed "id":"7","error":{"code":"AX-1"}`,
	`B cognet:tick:interrupted "tick":1`, `B kernel:run:interrupted `,
	`A cognet:phase:complete "tick":1,"phase":"act"`, `A cognet:tick:complete "tick":1`, `A kernel:run:failed `,
)

func TestAxonsNestingIsWorkedOut(t *testing.T) {
	lines, trace, _ := load(t, tangled)
	var got []string
	totals, _ := trace.Totals(flame.AllWakes)
	for _, total := range totals {
		got = append(got, fmt.Sprint(strings.Join(total.Path(), "/"), " ", total.Count, total.Failed, total.Interrupted, total.Unfinished, total.Time))
	}
	Equal(t, got, []string{
		"axon:boot 1 0 0 0 1ms", "wake 2 1 1 0 32ms", "wake/tick 2 0 1 0 28ms", "wake/tick/think 1 0 0 0 7ms",
		"wake/tick/think/slow 1 0 0 0 6ms", "wake/tick/think/quick 1 0 0 0 2ms", "wake/tick/think/engine 1 0 0 1 12ms",
		"wake/tick/act 1 0 0 0 7ms", "wake/tick/act/capsule:cmd 1 1 0 0 1ms",
	})
	again, _, _ := load(t, strings.Join(lines, "\n"))
	Equal(t, again, lines)
}

// Whatever is accepted has to open, and to come back the same from a second import.
func FuzzImport(f *testing.F) {
	f.Add(tangled)
	f.Add(strings.Join(linesOf(Random(2, 12)), "\n"))
	f.Add(`{"type":"cognet:entity:add","time":{"seq":3,"ms":0},"data":{"entity":"a","tick":2}}`)
	f.Fuzz(func(t *testing.T, text string) {
		path, _, err := jsonl.Import(t.Context(), t.TempDir(), "name", strings.NewReader(text), nil)
		if err != nil {
			return
		}
		reader, trace := Open(t, path)
		trace.Totals(flame.AllWakes)
		trace.Timeline(flame.Window{Step: trace.End()/10 + 1, Width: 10}, 4)
		trace.Ticks(10)
		trace.World(trace.LastSeq())
		Check(t, trace.Err())
		lines := linesOf(reader.Events(event.None))
		again, _, _ := load(t, strings.Join(lines, "\n"))
		Equal(t, again, lines)
	})
}
