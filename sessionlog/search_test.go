package sessionlog_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// typed makes a session of lines that each have a type, a space and a payload. All are in one
// tick, and an end or a model's thinking refers to the latest start of its kind.
func typed(lines ...string) iter.Seq2[event.Event, error] {
	var events []event.Event
	starts := map[event.Kind]int64{}
	for seq, line := range lines {
		typ, payload, _ := strings.Cut(line, " ")
		e := event.Event{Label: event.Label{Type: typ}, Seq: int64(seq), Wake: 1, Tick: 1, Ref: event.None, Extra: []byte(payload)}
		kind, _ := e.Span()
		switch {
		case e.IsEnd():
			e.Ref = starts[kind]
		case typ == event.EngineReasoning:
			e.Ref = starts[event.Engine]
		default:
			starts[kind] = e.Seq
		}
		events = append(events, e)
	}
	return inOrder(events)
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func seqsOf(events []event.Event) (seqs []int64) {
	for _, e := range events {
		seqs = append(seqs, e.Seq)
	}
	return seqs
}

var awkwardValues = []string{
	0: `cognet:log:info {"value":` + quoted(`She said "no" in C:\temp`) + `}`,
	1: `cognet:log:info {"value":` + quoted("two\nlines, <b> & more") + `}`,
	2: `cognet:log:info {"value":"Gr\u00f6\u00dfe \ud83d\ude00 ΟΔΟΣ"}`,
	3: `cognet:log:info {"value":{"order_id":99999,"note":"a \"b\""}}`,
	4: `cognet:log:info {"value":"100% of a_b"}`,
	5: `cognet:log:info {"value":"100 of axb"}`,
	6: `cognet:log:info {"value":"\u001b[31mFA\u001b[0mIL\u0007"}`,
	7: `cognet:mood {"cheer":3}`,
	8: `cognet:log:error {"error":{"message":"no","stack":"at refund (main.ts:12)"}}`,
}

// awkwardTexts has the one of awkwardValues that each text is in.
var awkwardTexts = map[string]int64{
	`said "NO"`: 0, `c:\temp`: 0, "two lines": 1, "two\n lines": 1, "<b> &": 1, "GRÖSSE 😀": 2, "οδος": 2,
	"99999": 3, "order_id": 3, `"order_id":99999`: 3, `"order_id": 99999, "note"`: 3, `a "b"`: 3,
	"100%": 4, "%": 4, "a_b": 4, "fail": 6, "cheer": 7, "mood": 7, "main.ts:12": 8,
}

func TestSearchMatchesValuesAsScreensShowThem(t *testing.T) {
	t.Parallel()
	reader := excerpting(t, Store(t, t.TempDir(), typed(awkwardValues...)))
	for text, seq := range awkwardTexts {
		t.Run(text, func(t *testing.T) { Equal(t, seqsOf(searchAll(t, reader, text, false)), []int64{seq}) })
	}
	for _, text := range []string{"value", "u00f6", `\n`, "31m"} {
		t.Run(text, func(t *testing.T) { Equal(t, seqsOf(searchAll(t, reader, text, false)), nil) })
	}
}

func TestSearchFindsWritesToTheWorld(t *testing.T) {
	t.Parallel()
	reader := excerpting(t, Store(t, t.TempDir(), Bouncing(20, 7)))
	for text, want := range map[string]int{"ball7.vel": 20, "nan": 1, `ball7.vel = {"x":12,`: 1, "ball7.colour = red": 1, "ball7.red": 0} {
		t.Run(text, func(t *testing.T) { Equal(t, len(searchAll(t, reader, text, false)), want) })
	}
}

func TestTheExcerptOfACallIsThatOfItsWholePayload(t *testing.T) {
	t.Parallel()
	for _, agent := range []Support{{Turns: 6, Wrong: 4, Preamble: 200 << 10}, {Turns: 30, Preamble: 60 << 10}} {
		path := Store(t, t.TempDir(), agent.Events)
		want := Read(t, path).Events
		for i := range want {
			want[i].Extra = index.Excerpted(want[i].Extra)
		}
		sameEvents(t, fmt.Sprint(agent), searchAll(t, excerpting(t, path), "", false), want)
	}
}

// A page of the list of events has about eight model calls.
func BenchmarkEventPage(b *testing.B) {
	path := Store(b, b.TempDir(), Support{Turns: 20, Preamble: 4 << 20}.Events)
	for _, c := range []struct {
		name, text string
		excerpts   bool
	}{{"whole-payloads", "", false}, {"excerpts", "", true}, {"excerpts-of-matches", "the rules", true}, {"no-match", "A-9999", true}} {
		b.Run(c.name, func(b *testing.B) {
			reader, err := sessionlog.Open(path)
			Check(b, err)
			defer reader.Close()
			inside.Of(reader).Configure(index.Reading{Excerpts: c.excerpts})
			for b.Loop() {
				_, _, err := reader.Search(c.text, 0, false, 100)
				Check(b, err)
			}
		})
	}
}
