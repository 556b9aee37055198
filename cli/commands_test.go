package cli_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

type listed struct {
	ID, Brain, Status          string
	Wakes, Failed, Interrupted int
}

func (u *user) sessions() (list []listed) {
	u.t.Helper()
	u.decode(&list, "sessions", "--json")
	return list
}

type stats struct {
	Events, Shed int
	Paths        []struct {
		Path                                   []string
		Kind, Name                             string
		Count, Failed, Interrupted, Unfinished int
		TotalMs, SelfMs                        float64
	}
}

func TestHeadlessRunAndWhatReadsIt(t *testing.T) {
	u := newUser(t)
	p := u.start("\uFEFFcaught\r\n\r\nforge\r\nhang", "run", "faulty")
	u.await("system:start wait-for-ever", 1)
	follower := u.start("", "events", "last", "--follow")
	u.run(0, "interrupt", "last")
	Equal(t, []int{p.status(), follower.status()}, []int{1, 0})
	Holds(t, &p.stdout, "Caught it and carried on")
	session := u.sessions()[0]
	Equal(t, session, listed{session.ID, "faulty", "closed", 3, 1, 1})
	Holds(t, &p.stderr, "session "+session.ID, "✓ wake 1 complete", "✗ wake 2 failed", "COGNET_EMIT_FORBIDDEN", "■ wake 3 interrupted")
	Equal(t, follower.stdout.String(), u.out("events", session.ID[:4]))

	tree := u.out("show", "last", "--wake", "3", "--tick", "1")
	Holds(t, tree, "■ wake 3", "\n      ■ wait-for-ever", "interrupted")
	Equal(t, strings.Count(tree, "\n"), 5)
	var s stats
	u.decode(&s, "stats", "last", "--json")
	Equal(t, fmt.Sprint(s.Events, s.Paths[2].Path, s.Paths[2].Count, s.Paths[2].Failed, s.Paths[2].Interrupted), fmt.Sprint(len(u.last().Events), " [wake tick] 3 1 1"))
}

func TestTheBuiltInBrainsDoTheirWork(t *testing.T) {
	u := newUser(t)
	Holds(t, u.out("run", "planner", "-m", "8 cities"), "a route in no order", "Done:")
	Holds(t, u.out("run", "planner", "-m", "8"), "my best route so far")
	workspace := Files(t, map[string]string{"a.txt": "cats purr\n", "deep/b.go": "package b\n\n// the walrus eats clams\n", ".secret": "walrus walrus"})
	answer := u.out("run", "scout", "--workspace", workspace, "-m", "What does the walrus eat?")
	Holds(t, answer, "deep/b.go:3")
	Equal(t, strings.Contains(answer, ".secret"), false)
	flock := u.start("", "run", "flock", "-m", "scatter")
	u.await("tick:complete", 3)
	Check(t, flock.Process.Signal(os.Interrupt))
	Equal(t, flock.status(), 130)
	Equal(t, u.last().Lines("run:i", "unload:c"), []string{"run:interrupted", "unload:complete"})
}

func TestMistakesGetOneClearLine(t *testing.T) {
	u := newUser(t)
	u.run(0, "run", "faulty", "-m", "x")
	u.run(0, "init", "brain")
	Check(t, os.WriteFile(filepath.Join(u.dir, "note.txt"), []byte("some text that is long enough to have a header"), 0o644))
	u.write("trace.json", `{"resourceSpans":[]}`)
	for line, want := range map[string]string{
		"ls":                                     "2 Did you mean this? sessions",
		"search order 1042":                      "2 several words in quotes",
		"rerun last node agent.js":               "2 a command after --",
		"open trace.json":                        "2 use `import`, and then",
		"show trace.json":                        "1 `brainflame import` makes one",
		"run trace.json":                         "1 use `brainflame watch -- COMMAND`",
		"export last -o out.json":                "2 one of chrome",
		"":                                       "2 needs a terminal",
		"sesions":                                "2 Did you mean this? sessions",
		"run":                                    "2 run needs BRAIN",
		"run planner --fro 1s":                   "2 unknown flag: --fro",
		"run planner --for soon":                 "2 invalid duration",
		"run zero --allow [x":                    "2 give a tool's name",
		"run zero --mcp note.txt":                "1 note.txt: line 1, column 1: this is not JSON",
		"init --agent brain":                     "1 init overwrites nothing",
		"show last extra":                        `2 no use for "extra"`,
		"export last --format svg":               "2 one of chrome",
		"prune":                                  "2 needs --older-than",
		"diff last last --fail-over lots":        "2 takes a percentage",
		"completion":                             "2 name a shell",
		"run plannr":                             `1 no brain "plannr": choose from planner`,
		"run ./nowhere":                          "1 no file or folder ./nowhere",
		"run note.txt":                           "1 note.txt is no brain",
		"run scout --workspace nowhere":          "1 no folder nowhere",
		"run planner --otlp localhost:4318":      "1 http or https URL",
		"run planner --data note.txt/x":          "1 cannot write to the data folder",
		"run planner --resume last":              "1 it is a session of faulty",
		"show note.txt":                          "1 note.txt is not a brainflame session",
		"rm note.txt":                            "1 note.txt is not a brainflame session",
		"rm last zzzz":                           `1 no session "zzzz"`,
		"show last --wake 9":                     "1 no such wake",
		"init brain":                             "1 overwrites nothing",
		"import note.txt":                        "1 line 1 is no event",
		"export last --format folded -o no/such": "1 cannot write no/such",
	} {
		stdout, stderr := u.run(int(want[0]-'0'), strings.Fields(line)...)
		Holds(t, stderr, want[2:])
		Equal(t, []any{line, stdout, strings.Count(stderr, "\n")}, []any{line, "", 1})
	}
	Equal(t, len(u.sessions()), 1)
}

func TestAFilesExtensionChoosesAFormatForPeople(t *testing.T) {
	u := newUser(t)
	u.run(0, "run", "faulty", "-m", "x")
	for name, format := range map[string]string{"bug.HTML": "html", "bug.md": "markdown"} {
		u.run(0, "export", "last", "-o", name)
		written, err := os.ReadFile(filepath.Join(u.dir, name))
		Check(t, err)
		Equal(t, string(written), u.out("export", "last", "--format", format))
	}
}

func TestAClosedPipeEndsQuietly(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Ticks{Count: 2000, PerWake: 2000}.Events)
	for _, args := range [][]string{{"events", path}, {"show", path}, {"export", path, "--format", "chrome"}, {"run", "planner", "-m", "5000"}} {
		reader, writer, err := os.Pipe()
		Check(t, errors.Join(err, reader.Close()))
		command, stderr := u.command(args...), new(bytes.Buffer)
		command.Stdout, command.Stderr = writer, stderr
		Check(t, errors.Join(command.Run(), writer.Close()))
		Equal(t, strings.Contains(stderr.String(), "pipe"), false)
	}
	Equal(t, u.last().Lines("unload:c"), []string{"unload:complete"})
}

func TestCompletion(t *testing.T) {
	u := newUser(t)
	u.run(0, "run", "faulty", "-m", "x")
	u.run(0, "init", "mine")
	Holds(t, u.out("completion", "bash"), "__start_brainflame")
	Holds(t, u.out("__complete", "show", ""), "last", u.sessions()[0].ID)
	Holds(t, u.out("__complete", "run", ""), "planner", "./mine\tCounts the words")
	Holds(t, u.out("__complete", ""), "watch\t", "listen\t", "fork\t", "rerun\t", "search\t", "label\t")
	const files, nothing, folders = ":0\n", ":4\n", ":16\n"
	for typed, want := range map[string]string{
		"watch --": files, "rerun last --": files, "import": files, "run zero --mcp": files, "run zero --workspace": folders,
		"listen": nothing, "listen --address": nothing, "fork last --wake": nothing, "watch --base-url": nothing,
		"run zero --break": "failure\nslow\nengine\ntool\nwake\n" + nothing,
	} {
		Equal(t, typed+": "+u.out(append(strings.Fields("__complete "+typed), "")...), typed+": "+want)
	}
}

func TestHelpGroupsTheCommandsByJob(t *testing.T) {
	help := newUser(t).out("--help")
	Holds(t, help, "Record an agent:\n  watch ", "Try it again:\n  fork ")
	_, rest, _ := strings.Cut(help, "Additional Commands:\n")
	ungrouped, _, _ := strings.Cut(rest, "\n\n")
	Equal(t, strings.Count(ungrouped, "\n"), 1) // help and completion
}

func TestDiffIsARegressionCheck(t *testing.T) {
	u := newUser(t)
	base, slow := Store(t, u.data(), Ticks{Count: 100, PerWake: 100}.Events), Store(t, u.data(), Ticks{Count: 300, PerWake: 300, Slow: 5}.Events)
	u.run(0, "diff", slow, base, "--fail-over", "20%")
	_, stderr := u.run(1, "diff", base, slow, "--fail-over", "20")
	Holds(t, stderr, "3 paths", "tick, act, move")
	var changes struct {
		Paths []struct{ BeforeMs, AfterMs float64 }
	}
	u.decode(&changes, "diff", base, slow, "--json")
	Equal(t, int(changes.Paths[0].AfterMs-changes.Paths[0].BeforeMs+0.5), 900/300)
	stdout, _ := u.run(1, "diff", base, Store(t, u.data(), Ticks{Count: 100, PerWake: 100, Failed: 100}.Events), "--fail-over", "50")
	Holds(t, stdout, "0 → 1  regressed")
}

func TestPruneSparesWhatIsLive(t *testing.T) {
	u := newUser(t)
	u.start("", "run", "faulty", "-m", "hang")
	u.await("system:start", 1)
	u.run(0, "run", "faulty", "-m", "x")
	u.run(0, "prune", "--older-than", "30d")
	u.run(0, "prune", "--max-size", "1GB")
	Equal(t, len(u.sessions()), 2)
	u.run(0, "prune", "--max-size", "0")
	left := u.sessions()
	Equal(t, []any{len(left), left[0].Status}, []any{1, "live"})
	_, stderr := u.run(1, "rm", "last")
	Holds(t, stderr, "live in another process")
}

func TestEventsImportEvents(t *testing.T) {
	u := newUser(t)
	u.run(1, "run", "faulty", "-m", "fail", "-m", "caught")
	events := u.out("events", "last")
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(events + `{"type":"cog`))
	Check(t, errors.Join(err, writer.Close(), os.WriteFile(filepath.Join(u.dir, "log.jsonl.gz"), packed.Bytes(), 0o644)))

	id, stderr := u.run(0, "import", "log.jsonl.gz")
	Holds(t, stderr, "is torn")
	Equal(t, u.out("events", strings.TrimSpace(id)), events)
	Equal(t, u.start(events, "import", "-").status(), 0)
	Equal(t, u.out("events", "last"), events)
	u.show("open", "log.jsonl.gz").press("", "faulty · ", "wake 2 ✓ complete")
}

func TestGoToolPprofAgreesWithStats(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Ticks{Count: 100, PerWake: 100, Failed: 50}.Events)
	s := u.show("export", path, "--format", "pprof")
	s.press("", "binary")
	s.ends(2)
	u.run(0, "export", path, "--format", "pprof", "-o", "out.pb.gz")
	top, err := exec.Command("go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", filepath.Join(u.dir, "out.pb.gz")).Output()
	Check(t, err)
	got, want := map[string]string{}, map[string]string{}
	for line := range strings.Lines(string(top)) {
		if fields := strings.Fields(line); len(fields) == 6 && strings.HasSuffix(fields[3], "ns") {
			got[fields[5]] = fields[3]
		}
	}
	var all stats
	u.decode(&all, "stats", path, "--json")
	for _, p := range all.Paths[1:] {
		want[p.Name] = fmt.Sprintf("%.0fns", p.TotalMs*1e6)
	}
	Equal(t, got, want)
}

// The cases are small TypeScript brains, each with the events that it must produce.
func TestConformance(t *testing.T) {
	t.Parallel()
	cases, _ := filepath.Glob("testdata/conformance/*")
	Equal(t, len(cases) > 0, true)
	for _, dir := range cases {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			u := newUser(t)
			var spec struct {
				Args, Wakes []string
				Exit        int
			}
			encoded, specErr := os.ReadFile(filepath.Join(dir, "case.json"))
			want, wantErr := os.ReadFile(filepath.Join(dir, "expected.txt"))
			brain, err := filepath.Abs(dir)
			Check(t, errors.Join(specErr, wantErr, err, json.Unmarshal(encoded, &spec)))
			u.run(spec.Exit, append([]string{"run", brain}, spec.Args...)...)
			record := u.last()
			Check(t, event.Validate(record.Events))
			var got string
			var wakes []string
			for _, e := range record.Events {
				kind, outcome := e.Span()
				if kind == event.Wake && outcome != event.Running {
					wakes = append(wakes, outcome.String())
				}
				stamp, detail := "- - -", e.Text()
				if kind == event.Tick || kind == event.Phase || kind == event.System {
					stamp = fmt.Sprint(e.Tick, " ", cmp.Or(e.Phase, "-"), " ", cmp.Or(e.System, "-"))
				}
				if failure := e.Failure(); failure != nil {
					detail = failure.Code
				}
				if strings.HasPrefix(e.Type, "cognet:") {
					got += strings.TrimSpace(e.Type+" "+stamp+" "+detail) + "\n"
				}
			}
			Equal(t, got, string(want))
			Equal(t, wakes, spec.Wakes)
		})
	}
}
