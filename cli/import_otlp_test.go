package cli_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/testkit/traces"
)

func (u *user) writeZipped(name, text string) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(text))
	Check(u.t, errors.Join(err, w.Close()))
	u.write(name, zipped.String())
}

func TestEveryCommandWorksOnImportedTraces(t *testing.T) {
	u := newUser(t)
	u.write("before.json", traces.Of(traces.Turn(1)...).JSON())
	u.writeZipped("after.jsonl.gz", traces.Of(traces.Turn(2)...).JSON()+traces.Of(traces.Turn(3)...).JSON())
	u.write("prices.json", `{"small":{"input_cost_per_token":0.001,"output_cost_per_token":0.01}}`)
	u.env = append(u.env, "BRAINFLAME_PRICES=prices.json")
	before := strings.TrimSpace(u.out("import", "before.json"))
	after := strings.TrimSpace(u.out("import", "after.jsonl.gz"))

	u.hasTotals(spanTotals{wakes: 2, spans: 20, calls: 4, input: 400})
	Holds(t, u.out("stats", after), "$1.20", "find_order")
	Holds(t, u.out("diff", before, after), "PATH, PER WAKE", "find_order", "700ms", "$0.60", "$1.20")
	Holds(t, u.out("show", after), "you: Where is order A-3?", "desk: Order A-3 has shipped.")
	Holds(t, u.out("search", "a-2 has shipped"), after)
	Holds(t, u.out("export", after, "--format", "markdown"), "Order A-2 has shipped.", "find_order")
	Holds(t, u.out("export", after, "--format", "folded"), "step;find_order;SELECT orders ")
}

func TestOpenShowsAnOTLPFileOfAnyName(t *testing.T) {
	u := newUser(t)
	u.writeZipped("download", traces.Of(append(traces.Turn(1), traces.New(2, 1, "orphan", 900, 910).In(2))...).JSON())
	s := u.showAt(160, 50, "open", "download")
	s.press("", "wake 2 ░ unfinished", "Its end never came", "s slowest wake")
	mustLack(t, s.Text(), "kernel:unfinished")
	s.press("s", "find_order", "200 in")
	s.press("m", "model call 1 of 2", "You answer questions about orders.")
	s.press(escape, "Timeline")
	s.Type("q")
	s.ends(0)
}

func TestImportAndOpenNameAnotherTraceFormat(t *testing.T) {
	u := newUser(t)
	u.write("zipkin.json", `[{"traceId":"1","id":"2","name":"get"}]`)
	_, said := u.run(1, "import", "zipkin.json")
	Holds(t, said, "cannot import zipkin.json: it is a Zipkin trace", "OTLP JSON")
	s := u.show("open", "zipkin.json")
	s.press("", "it is a Zipkin trace")
	s.ends(1)
	Equal(t, len(u.sessions()), 0)
}

// comparableTotals are all of stats that does not name the session.
func (u *user) comparableTotals(session string) (totals struct {
	Usage map[string]any
	Paths []map[string]any
}) {
	u.decode(&totals, "stats", session, "--json")
	return totals
}

func TestExportingAndImportingAgainGivesTheSameTotals(t *testing.T) {
	for name, record := range map[string]func(u *user){
		"an agent with tools": func(u *user) { u.runShop(0) },
		"every outcome":       func(u *user) { Store(u.t, u.data(), Agent) },
		"failures":            func(u *user) { u.run(1, "run", "faulty", "-m", "caught", "-m", "fail") },
		"a continuous brain":  func(u *user) { u.out("run", "flock", "--for", "300ms") },
		"a watched program": func(u *user) {
			u.withChatter(model.Says("Hello.", 0))
			Equal(u.t, u.start("Hi\nAgain\n", "watch", "--", "./chatter").status(), 0)
		},
		"another program's": func(u *user) {
			spans := traces.Turns(1, 3)
			spans[4].Threw("RangeError", "no such order")
			spans[17].Failed("This operation was aborted")
			u.write("theirs.json", traces.Of(spans[:len(spans)-1]...).JSON())
			u.out("import", "theirs.json")
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			record(u)
			original := u.sessions()[0].ID
			want := u.comparableTotals(original)
			if len(want.Paths) < 4 {
				t.Fatalf("the session has only %v", want.Paths)
			}
			for _, format := range []string{"otlp", "otlp-lines"} {
				u.write("export.json", u.out("export", original, "--format", format))
				got := u.comparableTotals(strings.TrimSpace(u.out("import", "export.json")))
				Equal(t, got.Usage, want.Usage)
				Equal(t, len(got.Paths), len(want.Paths))
				for i := range min(len(got.Paths), len(want.Paths)) {
					Equal(t, got.Paths[i], want.Paths[i])
				}
			}
		})
	}
}
