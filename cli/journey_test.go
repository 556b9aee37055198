package cli_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
)

const enter, escape, tab, ctrlC = pilot.Enter, pilot.Escape, pilot.Tab, pilot.CtrlC

// flameOf returns the rows of the timeline, from the ruler to the tree.
func flameOf(s screen) string {
	rows := strings.Split(s.Text(), "\n")
	return strings.Join(rows[3:11], "\n")
}

func TestLaunchInterruptQuitAndReopen(t *testing.T) {
	u := newUser(t)
	s := u.show()
	s.press("", "▸ planner", "None yet")
	s.press(enter, "Send a message")
	s.press("5000 cities"+enter, "▶ running", "score-candidates", "esc interrupt")
	before := flameOf(s)
	Check(t, s.Until("bars that grow", func() bool { return flameOf(s) != before }))

	s.press("half typed", "half typed")
	s.press(escape, "■ wake 1 interrupted", "keeping my best route", "half typed", "■ 1  ✗ 0")
	red, amber := s.hues()
	Equal(t, []bool{red == 0, amber > 100}, []bool{true, true})

	s.press("\x15"+"8 cities"+enter, "wake 2 ✓ complete", "Done:")
	s.press(tab+"i", "frozen", "■ interrupted after")
	live := flameOf(s)
	s.Type(ctrlC)
	s.ends(0)

	s = u.show()
	s.press("", "closed", "✓ 1 ■ 1", "5000 cities")
	s.press(tab+enter, "wake 2 ✓ complete")
	s.press("i", "■ interrupted after")
	Equal(t, flameOf(s), live)
	s.press("1", "esc ")
	if strings.Contains(s.Text(), "zoom out") {
		s.press(escape, "esc back")
	}
	s.press(escape, "Sessions")
	s.press("d", "Delete session")
	s.press("y", "None yet")
	s.Type("q")
	s.ends(0)
}

func TestAFailureIsRedAndADeathIsFound(t *testing.T) {
	u := newUser(t)
	s := u.show("run", "faulty")
	s.press("", "Send a message")
	s.press("fail"+enter, "✗ parse-price", "error read the price of item 7", "faulty.go:")
	red, amber := s.hues()
	Equal(t, []bool{red > 100, amber == 0}, []bool{true, true})
	s.press("panic"+enter, "PANIC", "wake 2 ✗ failed")
	s.Type("die" + enter)
	_, err := s.Wait()
	Check(t, err)

	s = u.show("open", "last")
	s.press("", "░ died", "doomed · system", "░ unfinished after")
	s.Type(escape)
	s.ends(0)
}

func TestOnlyARealEscapeInterrupts(t *testing.T) {
	u := newUser(t)
	s := u.show("run", "faulty", "-m", "hang")
	s.press("", "▶ wait-for-ever")
	s.press(strings.Repeat("\x1b[<64;20;6M\x1b[<65;20;6M", 200)+"typed", "❯ typed ")
	// The halves of the arrow key come in two reads. A machine too busy to send them in time proves nothing.
	began := time.Now()
	s.Type("\x1b")
	time.Sleep(2 * time.Millisecond)
	if s.Type("[D"); time.Since(began) > 15*time.Millisecond {
		t.Skip("the machine is too busy to split a key")
	}
	s.press("X", "❯ typeXd")
	s.press(tab+"?", "Anywhere")
	s.press(escape, "esc interrupt")
	s.press("q", "Stop the running wake")
	s.press(escape, "esc interrupt")
	Equal(t, u.last().Lines("interrupt"), nil)

	s.press(escape+escape, "wake 1 ■ interrupted")
	s.Type(escape)
	time.Sleep(100 * time.Millisecond) // or the next key would be read as alt
	s.press("3", "p99")
	s.Type(ctrlC)
	s.ends(0)
}

func TestNoColourLosesNothing(t *testing.T) {
	u := newUser(t)
	u.env = []string{"NO_COLOR=1"}
	s := u.show("run", "faulty", "-m", "fail", "-m", "hang")
	s.press("", "▶ wait-for-ever", "✗ wake 1 failed")
	s.press(escape, "■ wait-for-ever interrupted")
	Equal(t, regexp.MustCompile(`\x1b\[(\d+;)*([349]\d|10\d)(;\d+)*m`).FindString(s.Raw()), "")
}

func TestABrainsTextIsOnlyText(t *testing.T) {
	u := newUser(t)
	brain := Files(t, map[string]string{"main.ts": `const nasty = "猫😀\x1b]0;title\x07\x1b[2J\u009b31m\r" + "猫".repeat(60)
		loop(() => phase(nasty, async () => { console.log(nasty); world.set(nasty, nasty, nasty)
			await kernel.output("cognet:output:text", { content: nasty }); throw new Error(nasty) }))`})
	s := u.show("run", brain, "-m", "go", "--values")
	s.press("", "wake 1 ✗ failed", "猫😀")
	s.press(tab+"2", "all wakes")
	s.press("3", "p99")
	s.press("4", "4 Events")
	s.press("5", "written in")
	for _, size := range [][2]int{{1, 1}, {20, 5}, {200, 60}, {80, 24}} {
		Check(t, s.Resize(size[0], size[1]))
	}
	s.press("1", "Tree", "Details", "esc nothing")
	s.Type(ctrlC)
	s.ends(1)
	stdout, stderr := u.run(1, "run", brain, "-m", "\x1b]0;title\x07")
	all := s.Raw() + stdout + stderr + u.out("show", "last") + u.out("events", "last") + u.out("stats", "last") + u.out("sessions") +
		u.out("stats", "last", "--json") + u.out("diff", "last", "last")
	for _, format := range []string{"folded", "chrome", "speedscope", "otlp"} {
		all += u.out("export", "last", "--format", format)
	}
	Equal(t, regexp.MustCompile("\x1b]0;|\x07|\u009b").FindString(all), "")
}

func TestSignalsUnloadAndRestoreTheTerminal(t *testing.T) {
	u := newUser(t)
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGHUP: 0, syscall.SIGINT: 130} {
		s := u.show("run", "faulty", "-m", "hang")
		s.press("", "▶ wait-for-ever")
		Check(t, s.Command.Process.Signal(signal))
		s.ends(status)
		Equal(t, u.last().Lines("run:i", "unload:c"), []string{"run:interrupted", "unload:complete"})
	}
}

func TestPrintsBecomeLogsAndACrashRestoresTheTerminal(t *testing.T) {
	u := newUser(t)
	u.stunts = true
	// Under a shell, as for a user: a terminal is hung up when the first process on it ends.
	command := u.command()
	command.Path, command.Args = "/bin/bash", []string{"bash", "-c", `(exec -a stunts "$0" run test -m print); read`, command.Path}
	terminal, err := pilot.Start(command, 110, 32)
	Check(t, err)
	defer terminal.Close()
	s := screen{terminal, t}
	u.await("log:info to stdout", 1)
	u.await("log:error to stderr", 1)
	s.press("", "wake 1 ✓ complete")
	Equal(t, strings.Contains(s.Raw(), "to std"), false)
	s.Type("crash" + enter)
	Check(t, s.Until("a restored terminal and the report", func() bool { return s.Restored() && strings.Contains(s.Raw(), "on a goroutine of its own") }))
}

func TestADeafBrainIsNamedAndQuittingWorks(t *testing.T) {
	s := newUser(t).show("run", "faulty", "-m", "deaf")
	s.press("", "▶ not-listening")
	s.press(escape, "not-listening has not stopped")
	s.Type(ctrlC)
	s.ends(0)
}

func TestVersionAsksTheTerminalNothing(t *testing.T) {
	s := newUser(t).show("--version")
	s.press("", "brainflame version")
	s.ends(0)
	Equal(t, strings.Contains(s.Raw(), "\x1b"), false)
}

func TestAContinuousBrainPausesAndShowsItsWorld(t *testing.T) {
	s := newUser(t).show("run", "flock", "--values")
	s.press("", " Hz", "missed", "following")
	s.press("p", " · paused")
	s.press("5", "bird-1", "motion", `"heading"`)
	s.press("p", "▶ running")
	s.press(escape, "wake 1 ■ interrupted", "‖ paused")
	s.press("p", "wake 2 ▶ running")
}

func TestOneKeyReachesEachOddTickAmong100000(t *testing.T) {
	if raced {
		t.Skip("making two million events takes minutes under the race detector, and the program under test is the same")
	}
	u := newUser(t)
	path := Store(t, u.data(), Ticks{Count: 100_000, PerWake: 100_000, Failed: 31_000, Interrupted: 52_000, Slow: 77_000}.Events)
	for key, want := range map[string][]string{
		"f": {"move · system · wake 1 · tick 31,000", "the needle"},
		"i": {"move · system · wake 2 · tick 21,000", "■ interrupted after"},
		"s": {"tick 25,000 · wake 3", "over its budget of 8ms"},
	} {
		s := u.show("open", path)
		s.press("", "wake 3 ✓ complete")
		s.press(key, want...)
	}
	s := u.show("open", path)
	s.press("", "wake 3 ✓ complete")
	s.press("/needle"+enter, "tick 31,000", "Found in system:failed")
	s.press("4/:interrupted"+enter, "run:interrupted", "tick 21,000")
}

func TestAttachInterruptAndDeathAcrossProcesses(t *testing.T) {
	u := newUser(t)
	brain := u.start("", "run", "faulty", "-m", "hang", "-m", "hang", "-m", "hang")
	u.await("system:start", 1)
	s := u.show("open", "last")
	s.press("", "wake 1 ▶ running")
	s.press(escape, "■ wake 1 interrupted", "wake 2 ▶ running")
	u.run(0, "interrupt", "last")
	s.press("", "■ wake 2 interrupted", "wake 3 ▶ running")
	Check(t, brain.Process.Kill())
	s.press("", "The process died")
	s.Type(escape)
	time.Sleep(100 * time.Millisecond) // or the next key would be read as alt
	s.press("3", "p99")
	_, stderr := u.run(1, "interrupt", "last")
	Holds(t, stderr, "not live")
}

func TestAnAttachedViewerSendsAndPauses(t *testing.T) {
	u := newUser(t)
	u.show("run", "faulty").press("", "Send a message")
	viewer := u.show("open", "last")
	viewer.press("", "Message faulty")
	viewer.press("\x1b[Zcaught"+enter, "you", "wake 1 ✓ complete") // Shift-Tab

	u.show("run", "flock").press("", "tick")
	viewer = u.show("open", "last")
	viewer.press("", "p pause")
	viewer.press("p", " · paused")
	viewer.press("p", "p pause")
}

func TestReplayCopyAndCompare(t *testing.T) {
	u := newUser(t)
	u.run(1, "run", "faulty", "-m", "caught", "-m", "fail")
	u.run(0, "run", "faulty", "-m", "caught")
	s := u.show()
	s.press("", "2 sessions")
	s.press(tab+"mjm", "compare", "time per tick", "fall-back", "2 → 1")
	red, amber := s.hues()
	Equal(t, red+amber, 0)
	s.press(escape, "Sessions")
	s.press(enter, "wake 2 ✗ failed")
	s.press("y", "Copied")
	copied, err := base64.StdEncoding.DecodeString(regexp.MustCompile(`\x1b\]52;c;([^\a]*)\a`).FindStringSubmatch(s.Raw())[1])
	Check(t, err)
	Holds(t, string(copied), "parse-price", "read the price of item 7")
	s.press("r", "‖ replay", "wake 2 ✗ failed")
	s.press(",,,,", "wake 2 ▶ running", "▶ parse-price")
	s.press(".", "✗ parse-price")
	s.Type(escape)
	s.gone("‖ replay")
}

func TestHotReloadAndTheEditor(t *testing.T) {
	u := newUser(t)
	u.run(0, "init", "my brain")
	main := filepath.Join(u.dir, "my brain/src/main.ts")
	original, err := os.ReadFile(main)
	Check(t, err)
	save := func(text string) {
		Check(t, os.WriteFile(main+".tmp~", []byte(text), 0o644))
		Check(t, os.Rename(main+".tmp~", main))
	}
	u.env = []string{"EDITOR=printf '%s,' >edited"}
	save("loop(")
	s := u.show("run", "./my brain")
	s.press("", "load ✗ failed", "src/main.ts:1:6")
	save(string(original))
	s.press("", "Send a message")
	s.press("one two"+enter, "2 so far")

	save(string(original) + "\nconst = 1")
	s.press("", "Not reloaded: src/main.ts:")
	s.press("three"+enter, "3 so far")
	save(`loop(() => phase("stuck", () => { while (true) {} }))`)
	s.gone("Not reloaded: src/main.ts:")
	s.press("four"+enter, "▶ stuck")

	save(strings.Replace(string(original), "stop()", "null.boom", 1))
	s.press("", "wake 3 interrupted")
	s.press("five"+enter, "5 so far", "wake 4 ✗ failed", "null.boom")
	s.Type(tab + "e")
	Eventually(t, "the editor's arguments", func() bool {
		args, _ := os.ReadFile(filepath.Join(u.dir, "edited"))
		return strings.HasPrefix(string(args), "+17,") && strings.HasSuffix(string(args), "my brain/src/main.ts,")
	})
	s.press("3", "p99")
}

func TestTheWorldAtAKeptFailureShowsNoStaleValue(t *testing.T) {
	u := newUser(t)
	u.write("counts.ts", `let tick = 0
		loop(async ({ stop }) => {
			if (++tick === 1) world.set("ball", "colour", "green"), console.warn("this tick stays")
			if (tick === 50) await system("breaks", () => { throw new Error("here") }).catch(() => {})
			else world.set("ball", "height", "h" + tick)
			if (tick === 3000) stop()
		})`)
	u.run(0, "run", "counts.ts", "-m", "go", "--keep", "5", "--values")
	s := u.showAt(80, 24, "open", "last")
	s.press("", "wake 1")
	s.press("f5", "after tick 50", "There may have been more", "green")
	// Tick 49 stays if it happened to be among the slowest.
	if !regexp.MustCompile(`height .*(removed by --keep|h49)`).MatchString(s.Text()) {
		t.Errorf("the height is not given as gone:\n%s", s.Text())
	}
}

func TestAMessageTypedBetweenLoadsReachesTheNext(t *testing.T) {
	u := newUser(t)
	const echo = `loop(async ({ stimuli, stop }) => {
		for (const s of stimuli) await kernel.output("cognet:output:text", { content: "got " + s.data.content })
		stop()
	})`
	u.write("echo/main.ts", "await new Promise(() => {})\n"+echo)
	s := u.show("run", "./echo")
	s.press("", "load ▶ running")
	s.press("one"+enter, "1 message waiting for the brain to load")
	u.write("echo/main.ts", `throw new Error("not yet")`)
	s.press("", "not yet")
	s.press("two"+enter, "2 messages waiting for the brain to load")
	u.write("echo/main.ts", echo)
	s.press("", "got one", "got two", "Message echo")

	u.write("echo/main.ts", `throw new Error("for good")`)
	s.press("", "for good")
	s.press("three"+enter, "1 message waiting")
	s.Type(ctrlC)
	s.ends(1)
	s.press("", "a message was dropped, since the brain did not load: three")
}

func TestFilesThatKeepBeingWrittenNeitherStallNorCauseAReload(t *testing.T) {
	u := newUser(t)
	boot := func(text string) string {
		return `export default definePlugin(({ hooks }) => hooks.on("boot", () => console.log("` + text + `")))`
	}
	u.write("busy/main.ts", `loop(({ stop }) => stop())`)
	u.write("busy/plugins/a.ts", boot("first"))
	s := u.show("run", "./busy")
	s.press("", "ready")
	var writer sync.WaitGroup
	writing, stopWriting := context.WithCancel(t.Context())
	defer writer.Wait()
	defer stopWriting()
	writer.Go(func() {
		for i := 0; writing.Err() == nil; i++ {
			for _, name := range []string{"run.log", "state.json", "output"} {
				_ = os.WriteFile(filepath.Join(u.dir, "busy", name), fmt.Append(nil, i), 0o644)
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	// Each save is a rename, so that it is one change however slow the machine is.
	save := func(name, text string) {
		u.write("saved.tmp", text)
		Check(t, os.Rename(filepath.Join(u.dir, "saved.tmp"), filepath.Join(u.dir, "busy", name)))
	}
	save("plugins/a.ts", boot("saved"))
	u.await("log:info saved", 1)
	save("plugins/b.ts", boot("added"))
	u.await("log:info added", 1)
	save("cognet.config.ts", `export default defineCognet({ mode: { kind: "continuous", hz: 1 } })`)
	u.await("tick:complete", 2)
	Equal(t, len(u.last().Find("load:start")), 4)
}

func TestLeavingALaunchedBrainEndsItsSession(t *testing.T) {
	u := newUser(t)
	s := u.show()
	s.press("", "Brains")
	s.press("/faulty"+enter+enter, "Send a message")
	s.press("hang"+enter, "▶ wait-for-ever")
	s.press(tab+"q", "Stop the running wake")
	s.press("y", "Sessions", "closed")
	Equal(t, len(u.last().Find("unload:complete")), 1)
	files, err := filepath.Glob(filepath.Join(u.data(), "sessions", "*"))
	Check(t, err)
	Equal(t, len(files), 1)
	s.Type("q")
	s.ends(0)
}
