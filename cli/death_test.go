package cli_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/fsnotify/fsnotify"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// deaths is how many times each of the six tests here kills the program.
func deaths() int {
	all, _ := strconv.Atoi(os.Getenv("BRAINFLAME_TEST_DEATHS"))
	return max((all+5)/6, 8)
}

// killAtStep runs a command, and kills it once it has taken that many steps. A step is doing
// something else to the data folder's files than the moment before. That finds the short
// stages, such as a change of journal mode, which a kill at a random time would seldom hit.
func (u *user) killAtStep(step int, args ...string) (p *process, steps int) {
	sessions := filepath.Join(u.data(), "sessions")
	Check(u.t, os.MkdirAll(sessions, 0o700))
	watcher, err := fsnotify.NewWatcher()
	Check(u.t, err)
	defer watcher.Close()
	Check(u.t, errors.Join(watcher.Add(u.data()), watcher.Add(sessions)))

	p = u.start("", args...)
	ended := make(chan int, 1)
	go func() { ended <- p.status() }()
	var latest fsnotify.Event
	for {
		select {
		case <-ended:
			return p, steps
		case change := <-watcher.Events:
			if change == latest {
				continue
			}
			latest = change
			steps++
			if steps == step {
				_ = p.Process.Kill()
			}
		}
	}
}

// killAtEveryStage kills a command at steps that are spread over its whole run, each time on
// a copy of the data folder as it is now, and has check look at what is left.
func (u *user) killAtEveryStage(args []string, check func(killed *process)) {
	before := u.t.TempDir()
	Check(u.t, os.MkdirAll(u.data(), 0o700))
	Check(u.t, os.CopyFS(before, os.DirFS(u.data())))
	random := rand.New(rand.NewPCG(1, 1))
	whole, steps := u.killAtStep(0, args...)
	Equal(u.t, whole.ProcessState.ExitCode(), 0)
	kills, tries := 0, 0
	for ; kills < deaths() && tries < 20*deaths(); tries++ {
		Check(u.t, errors.Join(os.RemoveAll(u.data()), os.CopyFS(u.data(), os.DirFS(before))))
		step := 1 + int(float64(steps)*(float64(tries%deaths())+random.Float64())/float64(deaths()))
		p, _ := u.killAtStep(step, args...)
		if !p.ProcessState.Exited() {
			kills++
		}
		check(p)
		if u.t.Failed() {
			u.t.Fatalf("that was after a kill at step %d of %d", step, steps)
		}
	}
	Equal(u.t, kills, deaths())
	u.t.Logf("%d deaths in %d runs, over %d steps", kills, tries, steps)
}

// quietly runs a command that must succeed with nothing to complain of.
func (u *user) quietly(args ...string) string {
	u.t.Helper()
	stdout, stderr := u.run(0, args...)
	if stderr != "" && !strings.HasPrefix(stderr, "There are no sessions") {
		u.t.Errorf("%q said: %s", args, stderr)
	}
	return stdout
}

// sessionsLeft counts the sessions, and wants nothing beside them that is half made.
func (u *user) sessionsLeft() int {
	u.t.Helper()
	count := strings.Count(u.quietly("sessions", "--json"), `"id"`)
	for _, pattern := range []string{".draft-*", "*-spool*", "*-journal", "*-steer"} {
		left, _ := filepath.Glob(filepath.Join(u.data(), "sessions", pattern))
		Equal(u.t, left, nil)
	}
	return count
}

// checkKilledRun wants all that a run had reported to be in its session, and that to carry on.
func (u *user) checkKilledRun(killed *process, brain ...string) {
	if u.sessionsLeft() == 0 {
		Equal(u.t, killed.stderr.String(), "")
		return
	}
	shown := u.quietly("show", "last")
	for line := range strings.Lines(killed.stderr.String()) {
		if wake, _, complete := strings.Cut(line, " complete"); complete {
			Holds(u.t, shown, wake)
		}
	}
	var said strings.Builder
	for _, output := range u.last().Find("output") {
		said.WriteString(output.Text() + "\n")
	}
	Holds(u.t, &said, killed.stdout.String())
	u.quietly("stats", "last")
	u.run(0, append([]string{"run", "--resume", "last", "-m", "5 cities"}, brain...)...)
	Equal(u.t, u.sessions()[0].Status, "closed")
}

func TestARunCanBeKilledAtAnyStage(t *testing.T) {
	u := newUser(t)
	u.killAtEveryStage([]string{"run", "planner", "-m", "5 cities", "-m", "6 cities"}, func(killed *process) {
		u.checkKilledRun(killed)
		if u.sessionsLeft() > 0 {
			Check(t, event.Validate(u.last().Events))
		}
	})
}

func TestAResumeCanBeKilledAtAnyStage(t *testing.T) {
	u := newUser(t)
	u.run(0, "run", "planner", "-m", "5 cities")
	before := u.out("events", "last")
	u.killAtEveryStage([]string{"run", "--resume", "last", "-m", "6 cities"}, func(killed *process) {
		u.checkKilledRun(killed)
		if !strings.HasPrefix(u.quietly("events", "last"), before) {
			t.Error("the first run's events have changed")
		}
		Check(t, event.Validate(u.last().Events))
	})
}

func TestTheGateCanBeKilledAtAnyStage(t *testing.T) {
	u := newUser(t)
	u.write("bullets.ts", `let n = 0
		loop(async ({ stimuli, stop }) => {
			await phase("fire", () => { for (let i = 0; i < 5; i++) world.add("b" + n), world.remove("b" + n++) })
			if (n % 1000 === 0) await kernel.output("cognet:output:text", { content: n + " fired" })
			if (n === 10000 || stimuli[0].data.content !== "go") stop()
		})`)
	u.killAtEveryStage([]string{"run", "bullets.ts", "--keep", "5", "-m", "go"}, func(killed *process) {
		u.checkKilledRun(killed, "bullets.ts")
	})
}

func TestARecoveryCanBeKilledAtAnyStage(t *testing.T) {
	u := newUser(t)
	u.write("floods.ts", `loop(async () => {
		for (let i = 0; i < 20000; i++) await system("step", () => 0)
		await kernel.output("cognet:output:text", { content: "all in the spool" })
		await new Promise(() => {})
	})`)
	p, stdin := u.converse("run", "floods.ts")
	u.await("load:complete", 1)
	path := u.last().Path
	release := u.holdLock()
	_, err := io.WriteString(stdin, "go\n")
	Check(t, err)
	Eventually(t, "the flood", func() bool { return p.stdout.String() != "" })
	Check(t, p.Process.Kill())
	p.status()
	release()
	Check(t, os.Remove(path+"-steer"))

	u.killAtEveryStage([]string{"stats", "last"}, func(*process) {
		Equal(t, u.sessionsLeft(), 1)
		Equal(t, u.sessions()[0].Status, "died")
		Holds(t, u.quietly("stats", "last"), "20,000", "40,006 events, 0 shed")
		Check(t, event.Validate(u.last().Events))
	})
}

func TestAnImportCanBeKilledAtAnyStage(t *testing.T) {
	u := newUser(t)
	var lines strings.Builder
	for e, err := range (Ticks{Count: 300, PerWake: 100}).Events {
		Check(t, err)
		line, _ := e.MarshalJSON()
		fmt.Fprintf(&lines, "%s\n", line)
	}
	u.write("log.jsonl", lines.String())
	u.killAtEveryStage([]string{"import", "log.jsonl"}, func(killed *process) {
		if u.sessionsLeft() == 0 {
			Equal(t, killed.stdout.String(), "")
		} else if u.quietly("events", "last") != lines.String() {
			t.Error("a part of the file was imported")
		}
	})
}

func TestAThinkingBrainCanBeKilledAtAnyInstant(t *testing.T) {
	u := newUser(t)
	u.stunts = true
	spans := 0
	for seed := range deaths() {
		p := u.start("", "run", "test", "-m", fmt.Sprint("die ", seed))
		p.status()
		returned := strings.Count(p.stderr.String(), "\x01")

		// Two recover it at once.
		id := strings.Fields(p.stderr.String())[1]
		first, second := u.start("", "stats", id, "--json"), u.start("", "stats", id, "--json")
		Equal(t, []int{first.status(), second.status()}, []int{0, 0})
		Equal(t, first.stdout.String()+first.stderr.String(), second.stdout.String())

		record := u.last()
		Check(t, event.Validate(record.Events))
		if logged := len(record.Find("system:complete")); logged != returned && logged != returned+1 {
			t.Errorf("seed %d: %d calls had returned, and the log has %d", seed, returned, logged)
		}
		_, trace := Open(t, record.Path)
		Equal(t, fmt.Sprint(u.sessions()[0].Status, " ", trace.Open()[2].Name, " ", trace.Open()[2].Outcome), "died mortal unfinished")
		if spans += returned; seed > 0 {
			u.run(0, "rm", id)
		}
	}
	t.Logf("%d deaths, %d spans", deaths(), spans)

	u.run(0, "run", "--resume", "last", "-m", "again")
	Check(t, event.Validate(u.last().Events))
	Holds(t, u.out("show", "last", "--wake", "2"), "✓ wake 2")
	Holds(t, u.out("stats", "last"), "mortal")
	files, _ := filepath.Glob(filepath.Join(u.data(), "sessions", "*"))
	Equal(t, []any{u.sessions()[0].Status, len(files)}, []any{"closed", 1})
}
