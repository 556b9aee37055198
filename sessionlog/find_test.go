package sessionlog_test

import (
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/match"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// findAll returns the hits in the order of their seqs, and how many calls that took.
func findAll(t testing.TB, reader *sessionlog.Reader, text string, back bool, limit int) (all []match.Hit, calls int) {
	t.Helper()
	next := int64(0)
	if back {
		next = math.MaxInt64
	}
	for ; next != event.None; calls++ {
		hits, after, err := inside.Of(reader).Find(text, next, back, limit)
		Check(t, err)
		all, next = append(all, hits...), after
	}
	if back {
		slices.Reverse(all)
	}
	return all, calls
}

// hitsIn checks that a text has the same hits whichever way and in whatever steps it is looked for,
// and for SearchAll. The session is the only one in its data folder.
func hitsIn(t *testing.T, path, text string) (first []match.Hit) {
	t.Helper()
	for i, limit := range []int{10_000, 10_000, 1, 7} {
		reader := excerpting(t, path)
		hits, _ := findAll(t, reader, text, i%2 == 1, limit)
		if i == 0 {
			first = hits
		}
		Equal(t, hits, first)
		Check(t, reader.Close())
	}
	var inAll []match.Hit
	for found := range folders.SearchAll(t.Context(), filepath.Dir(filepath.Dir(path)), text, 0) {
		Check(t, found.Err)
		inAll = found.Hits
	}
	Equal(t, inAll, first)
	return first
}

func describeHits(hits []match.Hit) (lines []string) {
	for _, hit := range hits {
		_, typ, _ := strings.Cut(hit.Type, ":")
		lines = append(lines, fmt.Sprintf("%d %s %s", hit.Wake, typ, hit.Text))
	}
	return lines
}

func seqsAndTexts(hits []match.Hit) (lines []string) {
	for _, hit := range hits {
		lines = append(lines, fmt.Sprint(hit.Seq, " ", hit.Text))
	}
	return lines
}

// asFormat1 moves a session's events into the tables of format 1, where every payload is whole.
func asFormat1(t *testing.T, path string) string {
	execute(t, path, `CREATE TABLE whole AS SELECT seq, extra FROM written;
		UPDATE log SET extra = (SELECT extra FROM whole WHERE seq = log.seq);
		INSERT INTO log SELECT * FROM chunk_rows;
		DROP VIEW events; DROP VIEW chunk_rows; DROP VIEW written; DROP VIEW filled_cuts;
		DROP TABLE whole; DROP TABLE parts; DROP TABLE streams; DROP TABLE chunks; DROP TABLE cuts;
		PRAGMA user_version = 1`)
	return path
}

func TestFindGivesEachThingOnceWhereItFirstAppears(t *testing.T) {
	t.Parallel()
	agent := Support{Turns: 12, Wrong: 9, Broken: 3}
	compact := Store(t, t.TempDir(), agent.Events)
	old := asFormat1(t, Store(t, t.TempDir(), agent.Events))
	for text, want := range map[string][]string{
		"a-7002": {
			"2 stimulus:text Where is order A-7002?",
			`2 action:tool read {"path":"orders/A-7002.md"}`,
			"2 action:result # Order A-7002",
			"2 output:text Order A-7002 has shipped:",
		},
		"refund window":      {"9 stimulus:text What is the refund window?"},
		"within 90 days":     {"9 output:text You can ask for a refund within 90 days."},
		"within **90** days": {"9 output:text You can ask for a refund within **90** days."},
		"as parcel-11":       {"11 output:text • as parcel-11"},
		`read {"path":"poli`: {`9 action:tool read {"path":"policy-old.md"}`},
		"replaced. ask":      {"9 action:result This policy has been replaced. Ask the desk."},
		"who answers":        {"1 engine:start You are clerk, who answers questions about orders."},
		"be quick":           {"9 engine:start Be quick."},
		"reads a file":       {"1 engine:start Reads a file."},
		"no such file":       {"3 action:result no such file"},
		"kernel:tool:failed": {"3 tool:failed kernel:tool:failed"},
		"A-9999":             nil,
		"content":            nil,
		"stimulus":           nil,
	} {
		t.Run(text, func(t *testing.T) {
			Equal(t, describeHits(hitsIn(t, compact, text)), want)
			Equal(t, describeHits(hitsIn(t, old, text)), want)
		})
	}
}

func TestFindMatchesValuesAsScreensShowThem(t *testing.T) {
	t.Parallel()
	reader := excerpting(t, Store(t, t.TempDir(), typed(awkwardValues...)))
	for text, seq := range awkwardTexts {
		hits, _ := findAll(t, reader, text, false, 100)
		if len(hits) != 1 || hits[0].Seq != seq {
			t.Errorf("%q has the hits %v, and not one at %d", text, hits, seq)
		}
	}
	_, _, err := inside.Of(reader).Find(" \n", 0, false, 100)
	Holds(t, err, "the text is empty")
}

func piece(of, text string) string {
	return fmt.Sprintf(`%s {"content":%s,"chunk":{"of":%q}}`, event.Output, quoted(text), of)
}

func lastPiece(of string) string {
	return fmt.Sprintf(`%s {"content":"","chunk":{"of":%q,"final":true}}`, event.Output, of)
}

func said(text string) string { return event.Output + ` {"content":` + quoted(text) + `}` }

func TestFindJoinsPiecesAndDropsRepeats(t *testing.T) {
	t.Parallel()
	const (
		start   = callStart + ` {"model":"m"}`
		thought = event.EngineReasoning + " "
		long    = "is a long time, which goes on and on"
	)
	prompt := func(text string) string {
		return callStart + ` {"messages":[{"role":"user","content":` + quoted(text) + `}]}`
	}
	for name, c := range map[string]struct{ events, want []string }{
		"pieces of words": {
			[]string{piece("a", "The re"), piece("a", "fund wi"), piece("a", "ndow\n"), piece("a", "refund window"), lastPiece("a")},
			[]string{"0 The refund window"},
		},
		"messages that alternate": {
			[]string{piece("a", "refund "), piece("b", "window "), piece("b", "refund "), piece("a", "door"), piece("b", "window")},
			[]string{"1 window refund window"},
		},
		"a name that is used again": {
			[]string{piece("a", "a "), piece("a", "refund "), lastPiece("a"), piece("a", "window, "), piece("a", "refund window")},
			[]string{"3 window, refund window"},
		},
		"messages in a row": {
			[]string{said("refund"), said(" window"), said("refund window"), said("refund window")},
			[]string{"2 refund window", "3 refund window"},
		},
		"marks inside a word": {[]string{said("The **re**fund wind&#111;w"), said("**re**fund *window*")}, []string{"0 The refund window", "1 refund window"}},
		"thinking": {
			[]string{start, thought + `{"content":"The refund"}`, thought + `{"content":" window?"}`, callEnd + ` {"reasoning":"The refund window?"}`},
			[]string{"1 The refund window?"},
		},
		"thinking that never ended": {
			[]string{start, thought + `{"content":"refund "}`, thought + `{"content":"window"}`},
			[]string{"1 refund window"},
		},
		"a reply that was not output": {[]string{start, callEnd + ` {"text":"**refund** window"}`}, []string{"1 refund window"}},
		"a reply that was output late": {
			[]string{start, piece("a", "refund window"), callEnd + ` {"text":"refund window shut"}`, piece("a", " shut")},
			[]string{"1 refund window shut"},
		},
		"a reply that was output in part": {
			[]string{start, piece("a", "It "), piece("a", long+" refund"), callEnd + ` {"text":"It ` + long + ` refund window"}`},
			[]string{"3 It " + long + " refund window"},
		},
		"a reply that was output as many messages": {
			[]string{start, said("It "), said(long), said(" refund"), said(" window"), callEnd + ` {"text":"It ` + long + ` refund window"}`},
			[]string{"5 It " + long + " refund window"},
		},
		"words that a cut has brought together": {
			[]string{start, piece("a", "refund "), piece("a", long), callEnd + ` {"text":"refund ` + long + `window"}`},
			nil,
		},
		"a prompt with a new line": {
			[]string{said("refund window: 30"), prompt("refund window: 30"), prompt("refund window: 30\nrefund window: 90"), prompt("Now\nrefund window: 90")},
			[]string{"0 refund window: 30", "2 refund window: 90"},
		},
		"a result in JSON": {
			[]string{
				`kernel:tool:start {"name":"look"}`,
				event.ActionResult + ` {"content":` + quoted(`{"is":"refund\nwindow"}`) + `}`,
				`kernel:tool:complete {"name":"look","result":{"is":"refund\nwindow"}}`,
			},
			[]string{"1 refund window"},
		},
		"an error on its way up": {
			[]string{
				"cognet:tick:start", "cognet:system:start",
				`cognet:system:failed {"error":{"message":"no refund window"}}`,
				`cognet:tick:failed {"error":{"message":"asking: no refund window"}}`,
			},
			[]string{"2 no refund window"},
		},
		"a long line with controls": {
			[]string{event.LogInfo + ` {"value":` + quoted(strings.Repeat("é", 5000)+"\x1b]0;refund window\a"+strings.Repeat("x", 5000)) + `}`},
			[]string{"0 …" + strings.Repeat("é", 36) + "\ufffd]0;refund window\ufffd" + strings.Repeat("x", 79) + "…"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, seqsAndTexts(hitsIn(t, Store(t, t.TempDir(), typed(c.events...)), "Refund window")), c.want)
		})
	}
}

func TestFindGivesASpanByItsStartAndAWriteByItsName(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), Bouncing(2, 2))
	Equal(t, describeHits(hitsIn(t, path, "COLLIDE")), []string{"1 system:start collide", "1 system:start collide"})
	Equal(t, describeHits(hitsIn(t, path, "nan")), []string{`1 component:update ball7.vel = {"x":"NaN","y":-2}`})
	Equal(t, len(hitsIn(t, path, "ball7.vel")), 2)
}

func TestOneCallOfFindDoesLittle(t *testing.T) {
	t.Parallel()
	reader := excerpting(t, Store(t, t.TempDir(), Ticks{Count: 3000, PerWake: 3000, Failed: 2900}.Events))
	hits, next, err := inside.Of(reader).Find("listen", 30_000, true, 100)
	Check(t, err)
	Equal(t, len(hits), 5)
	Equal(t, next, 29_900)
	hits, _ = findAll(t, reader, "needle", true, 5000)
	Equal(t, describeHits(hits), []string{"1 system:failed the needle"})

	large := event.LogInfo + ` {"value":"` + strings.Repeat("hay ", 250_000) + `needle"}`
	for _, line := range []string{large, said(large)} {
		for _, back := range []bool{false, true} {
			reader := excerpting(t, Store(t, t.TempDir(), typed(slices.Repeat([]string{line}, 12)...)))
			hits, calls := findAll(t, reader, "needle", back, 1000)
			Equal(t, len(hits), 12)
			Equal(t, calls, 3)
		}
	}
}

func TestFindFollowsALiveSession(t *testing.T) {
	t.Parallel()
	rig := Start(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		return runtime.Output(ctx, event.Output, map[string]any{"content": tick.Text(), "chunk": map[string]any{"of": "all"}})
	}), runtime.Options{})
	rig.Converse("refund ")
	hits, _ := findAll(t, rig.Reader, "refund window", false, 3)
	Equal(t, hits, nil)
	rig.Converse("window")
	rig.Converse("!")
	hits, _ = findAll(t, rig.Reader, "refund window", false, 3)
	Equal(t, describeHits(hits), []string{"1 output:text refund window!"})
}

func TestFindReadsTheFirstReleasesSessionWithoutChangingIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS("testdata/format-1/sessions")))
	path := filepath.Join(dir, "flock.db")
	before := read(t, path)
	Check(t, os.Chmod(path, 0o400))
	Check(t, os.Chmod(dir, 0o500))
	defer os.Chmod(dir, 0o700)
	hits, _ := findAll(t, excerpting(t, path), "FLY", false, 1000)
	Equal(t, len(hits), 87)
	Equal(t, slices.Equal(read(t, path), before), true)
}

// Each run has a new reader, and so pays for the pass over the conversation.
func BenchmarkFind(b *testing.B) {
	for _, c := range []struct {
		name, text string
		events     iter.Seq2[event.Event, error]
	}{
		{"200-turns", "has shipped", Support{Turns: 200}.Events},
		{"2000-turns", "has shipped", Support{Turns: 2000}.Events},
		{"4MiB-prompt", "the rules", Support{Turns: 20, Preamble: 4 << 20}.Events},
		{"million-events", "needle", Ticks{Count: 50_000, PerWake: 50_000, Failed: 49_000}.Events},
		{"100000-writes", "NaN", Bouncing(100_000, 99_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := Store(b, b.TempDir(), c.events)
			b.Run("baseline-like", func(b *testing.B) {
				for b.Loop() {
					numberIn(b, path, "SELECT count(*) FROM events WHERE data LIKE '%"+c.text+"%'")
				}
			})
			b.Run("find", func(b *testing.B) {
				var slowest time.Duration
				for b.Loop() {
					slowest = max(slowest, slowestFind(b, path, c.text))
				}
				b.ReportMetric(slowest.Seconds()*1000, "ms/slowest-call")
			})
		})
	}
}

func slowestFind(b *testing.B, path, text string) (slowest time.Duration) {
	reader, err := sessionlog.Open(path)
	Check(b, err)
	defer reader.Close()
	for next := int64(0); next != event.None; {
		began := time.Now()
		_, next, err = inside.Of(reader).Find(text, next, false, 4096)
		slowest = max(slowest, time.Since(began))
		Check(b, err)
	}
	return slowest
}
