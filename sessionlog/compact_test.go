package sessionlog_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	callStart = "kernel:engine:start"
	callEnd   = "kernel:engine:complete"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// oddText is the inside of a JSON string, more or less.
func oddText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(4) {
		text.WriteString(pick(random, "word ", "needle", "é", "日本", `\"`, `\\`, `\u0000`, "],[", "007", "\xff", "\xe6", "\x00"))
	}
	return text.String()
}

// garble changes one payload in eight, so that it is likely to be no JSON.
func garble(random *rand.Rand, payload string) string {
	at := random.IntN(len(payload))
	switch random.IntN(24) {
	case 0:
		return payload[:max(at, 3)] // Event.Data takes any two bytes for "{}"
	case 1:
		return payload[:at] + payload[at+1:]
	case 2:
		return payload[:at] + pick(random, " ", "\n", ",", `"`, "[", "]", "{", "}", `\`) + payload[at:]
	}
	return payload
}

// oddCall shows a model the latest of a history.
func oddCall(random *rand.Rand, history []string) string {
	window := history[max(len(history)-pick(random, 0, 1, 5, 40, 300), 0):]
	messages := "[" + strings.Join(window, pick(random, ",", ",", ",", ",", ", ")) + "]"
	fields := []string{
		`"model":"` + oddText(random) + `"`,
		`"messages":` + pick(random, messages, messages, messages, " "+messages, `"text"`, "null", `{"a":[1]}`, "[ ]", "[1,1,null]"),
		pick(random, `"tools":[]`, `"tools":[{"name":"look","description":"`+oddText(random)+`"},{"name":"run"}]`, `"messages":[2]`),
		pick(random, `"schema":{"type":"object","required":["a","b"]}`, `"extra":{"messages":[3]}`, `"m\u0065ssages":[4]`),
	}
	random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	return garble(random, "{"+strings.Join(fields[:1+random.IntN(len(fields))], ",")+"}")
}

// oddChat makes model calls and streamed replies, in all the shapes that a file or a brain may give them.
func oddChat(seed uint64) []event.Event {
	random := rand.New(rand.NewPCG(seed, 13))
	var events []event.Event
	var history []string
	e := event.Event{Seq: event.None}
	var skew int64
	add := func(typ, payload string) {
		e.Seq += pick[int64](random, 1, 1, 1, 1, 1, 1, 1, 3)
		e.Ns += random.Int64N(1 << random.IntN(34))
		e.Ms = 1_798_000_000_000 + e.Ns/1e6 + skew
		e.Type, e.Extra, e.Duration = typ, []byte(payload), 0
		if e.IsEnd() {
			e.Duration = 1500 * time.Microsecond
		}
		events = append(events, e)
	}
	for turn := range 120 {
		for range 3 {
			history = append(history, `{"role":"user","content":"`+oddText(random)+`"}`)
		}
		if turn == 100 {
			history = append(history, `"`+strings.Repeat("large ", index.LargePayload/5)+`"`)
		}
		e.Ref, e.Wake, e.Tick = event.None, turn%7, turn%3
		add(callStart, oddCall(random, history))
		call := e.Seq
		var said strings.Builder
		e.Ref = pick(random, call, event.None)
		shape := pick(random, `{"chunk":{"of":"%d"},"content":"%s"}`, `{"content":"%[2]s","chunk":{"of":"%[1]d"}}`, `{"of":%d,"content":["%s"]}`)
		for range random.IntN(30) {
			switch random.IntN(40) {
			case 0:
				add(event.LogInfo, `{"value":"between"}`)
			case 1:
				add(event.Output, fmt.Sprintf(shape, -1, "of another reply"))
			case 2:
				skew += 50
			case 3:
				e.Tick++
			}
			word := oddText(random)
			said.WriteString(word)
			payload := fmt.Sprintf(shape, turn, word)
			if turn%2 == 0 {
				payload = garble(random, payload)
			}
			add(event.Output, payload)
		}
		e.Ref = call
		add(pick(random, callEnd, "kernel:engine:interrupted"), garble(random, `{"text":"`+said.String()+`","tokens":{"input":3,"output":2}}`))
	}
	return events
}

func inOrder(events []event.Event) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// sameEvents is Equal for many events, which it is much quicker at.
func sameEvents(t testing.TB, from string, got, want []event.Event) {
	t.Helper()
	describe := func(e event.Event) string {
		return fmt.Sprint(e.Label, e.Seq, e.Ms, e.Ns, e.Ref, e.Wake, e.Tick, e.Duration)
	}
	for i := range min(len(got), len(want)) {
		if describe(got[i]) != describe(want[i]) || !bytes.Equal(got[i].Extra, want[i].Extra) {
			t.Fatalf("%s gives\n%s %.2000q\nin place of\n%s %.2000q", from, describe(got[i]), got[i].Extra, describe(want[i]), want[i].Extra)
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s gives %d events of %d", from, len(got), len(want))
	}
}

func only(events []event.Event, keep func(event.Event) bool) []event.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return !keep(e) })
}

func searchAll(t *testing.T, reader *sessionlog.Reader, text string, back bool) []event.Event {
	var all []event.Event
	next := int64(0)
	if back {
		next = math.MaxInt64
	}
	for next != event.None {
		found, after, err := reader.Search(text, next, back, 50)
		Check(t, err)
		all, next = append(all, found...), after
	}
	if back {
		slices.Reverse(all)
	}
	return all
}

const viewQuery = "SELECT seq || ' ' || ms || ' ' || ns || ' ' || type || ' ' || ifnull(wake, 0) || ' ' || ifnull(tick, 0) || ' ' || hex(data) FROM events"

func viewLines(events []event.Event) (lines []string) {
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%d %d %d %s %d %d %X", e.Seq, e.Ms, e.Ns, e.Type, e.Wake, e.Tick, []byte(e.Data())))
	}
	return lines
}

func column(t testing.TB, path, query string) (values []string) {
	db := openSQL(t, path)
	rows, err := db.Query(query)
	Check(t, err)
	for rows.Next() {
		var value string
		Check(t, rows.Scan(&value))
		values = append(values, value)
	}
	Check(t, errors.Join(rows.Err(), db.Close()))
	return values
}

func TestEveryReaderGivesBackWhatWasWritten(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		written := oddChat(seed)
		path := Store(t, t.TempDir(), inOrder(written))
		Equal(t, numberIn(t, path, "SELECT count(*) > 20 AND count(members) > 20 FROM parts"), 1)
		Equal(t, numberIn(t, path, "SELECT count(*) > 500 FROM chunks"), 1)
		Equal(t, numberIn(t, path, "SELECT count(back) > 5 FROM cuts"), 1)
		sameEvents(t, "the stream", Read(t, path).Events, written)
		Equal(t, column(t, path, viewQuery), viewLines(written))

		reader, trace := Open(t, path)
		Equal(t, trace.Counts().Events, int64(len(written)))
		var traced []event.Event
		for _, want := range written {
			got, _ := trace.Event(want.Seq)
			traced = append(traced, got)
		}
		sameEvents(t, "the trace", traced, written)
		sameEvents(t, "a search", searchAll(t, reader, "", false), written)
		sameEvents(t, "a search backwards", searchAll(t, reader, "", true), written)

		outputs := only(written, event.Event.IsEntry)
		for from := 0; from+40 < len(outputs); from += 37 {
			first, err := inside.Of(reader).FirstHighlights(outputs[from].Seq, outputs[from+40].Seq, 25)
			Check(t, err)
			sameEvents(t, "FirstHighlights", first, outputs[from+1:from+26])
			latest, err := reader.Highlights(outputs[from].Seq, outputs[from+40].Seq, 25)
			Check(t, err)
			sameEvents(t, "Highlights", latest, outputs[from+15:from+40])
		}
	}
}

func TestAScreenFindsWordsInMessagesThatAreStoredOnce(t *testing.T) {
	t.Parallel()
	written := []event.Event{
		{Seq: 0, Extra: []byte(`{"messages":["hay","needle"]}`)},
		{Seq: 1, Extra: []byte(`{"messages":["hay"]}`)},
		{Seq: 2, Extra: []byte(`{"messages":["` + strings.Repeat("hay ", index.LargePayload) + `","needle"]}`)},
	}
	for i := range written {
		written[i].Type, written[i].Ref = callStart, event.None
	}
	reader := excerpting(t, Store(t, t.TempDir(), inOrder(written)))
	written[2].Extra = index.Excerpted(written[2].Extra)
	sameEvents(t, "a search by text", searchAll(t, reader, "needle", false), []event.Event{written[0], written[2]})
	sameEvents(t, "a search by type", searchAll(t, reader, "engine", false), written)
}

func TestTheRowOfACallsEndKeepsAllButTheWordsThatChunksHold(t *testing.T) {
	t.Parallel()
	words := strings.Repeat("now ", 10)
	for text, left := range map[string]string{
		"first " + words: "first ",
		words + "last":   "last",
		"other words":    "other words",
		`\` + words:      `\` + words, // a cut would split the escape
	} {
		payloads := slices.Concat([]string{`{}`}, slices.Repeat([]string{`{"content":"now "}`}, 11), []string{`{"text":"` + text + `","costUsd":1}`})
		var written []event.Event
		for seq, payload := range payloads {
			written = append(written, event.Event{Label: event.Label{Type: event.Output}, Seq: int64(seq), Extra: []byte(payload)})
		}
		written[0].Type, written[0].Ref = callStart, event.None
		written[12].Type = callEnd
		path := Store(t, t.TempDir(), inOrder(written))
		sameEvents(t, text, Read(t, path).Events, written)
		Equal(t, column(t, path, "SELECT extra FROM log WHERE seq = 12"), []string{`{"text":"` + left + `","costUsd":1}`})
	}
}

func TestTheViewNeedsNothingButSQLite(t *testing.T) {
	t.Parallel()
	shell, err := exec.LookPath("sqlite3")
	if err != nil {
		t.Skip("there is no sqlite3 shell")
	}
	written := oddChat(9)
	printed, err := exec.Command(shell, "-readonly", "-init", "/dev/null", Store(t, t.TempDir(), inOrder(written)), viewQuery).Output()
	Check(t, err)
	Equal(t, strings.Split(strings.TrimSpace(string(printed)), "\n"), viewLines(written))
}

func TestARebuildFindsTheBlocksThatTheWriterMade(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), inOrder(oddChat(5)))
	const rollups = "SELECT key || ' ' || checksum FROM rollups"
	want := column(t, path, rollups)
	execute(t, path, damages["deleted"])
	Equal(t, visitTo(t, path).rebuilds, 1)
	Equal(t, column(t, path, rollups), want)
	Equal(t, len(want) > 0, true)
}
