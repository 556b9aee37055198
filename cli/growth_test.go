package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

const (
	fastestClock = 100_000 // Hz
	// A cost below these is noise, and counts as these in a ratio.
	leastCPU       = 20 * time.Millisecond
	leastMegabytes = 4
)

var languages = []string{"go", "typescript"}

// A cost is what one process took.
type cost struct {
	cpu       time.Duration
	megabytes float64
}

// A trial is one run of a shape.
type trial struct {
	shape
	language string
	size     int
}

// BenchmarkGrowth runs each shape at its N and at 10 N. It reports what the larger run costs
// above an empty one, and how many times the smaller's that is. Neither ratio should pass 13.
// One run's ratio can be off by a third on a busy machine; a larger -benchtime averages several.
//
//	go test ./cli -run xxx -bench 'Growth$' -benchtime 1x -timeout 30m
func BenchmarkGrowth(b *testing.B) {
	for _, s := range shapes {
		for _, language := range languages {
			if language == "go" && s.inGo == nil {
				continue
			}
			name := s.name + "/" + language
			if s.pace != eachTyped {
				b.Run(name+"/headless", func(b *testing.B) { compareSizes(b, s, language, trial.headless) })
			}
			b.Run(name+"/ui", func(b *testing.B) { compareSizes(b, s, language, trial.underUI) })
		}
		if !slices.Contains([]string{"wakes-leaving-a-span", "spans-named-apart", "spans-left-open", "spans-together"}, s.name) {
			continue
		}
		for _, format := range []string{"chrome", "speedscope", "otlp", "pprof", "folded"} {
			b.Run(s.name+"/export/"+format, func(b *testing.B) {
				compareSizes(b, s, "go", func(t trial, b *testing.B) cost { return t.exported(b, format) })
			})
		}
	}
}

func compareSizes(b *testing.B, s shape, language string, measure func(trial, *testing.B) cost) {
	var emptyRuns, smallRuns, largeRuns []cost
	for b.Loop() {
		emptyRuns = append(emptyRuns, measure(trial{emptyShape, language, 1}, b))
		smallRuns = append(smallRuns, measure(trial{s, language, s.n}, b))
		largeRuns = append(largeRuns, measure(trial{s, language, 10 * s.n}, b))
	}
	empty := meanOf(emptyRuns)
	small := meanOf(smallRuns).above(empty)
	large := meanOf(largeRuns).above(empty)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large.cpu.Seconds()*1e3, "cpu-ms")
	b.ReportMetric(float64(large.cpu)/float64(small.cpu), "cpu-ratio")
	b.ReportMetric(large.megabytes, "MB")
	b.ReportMetric(large.megabytes/small.megabytes, "MB-ratio")
}

func meanOf(runs []cost) (mean cost) {
	for _, run := range runs {
		mean.cpu += run.cpu / time.Duration(len(runs))
		mean.megabytes += run.megabytes / float64(len(runs))
	}
	return mean
}

func (c cost) above(empty cost) cost {
	return cost{max(c.cpu-empty.cpu, leastCPU), max(c.megabytes-empty.megabytes, leastMegabytes)}
}

// prepare returns a user, and the arguments with which that user runs the trial.
func (t trial) prepare(b *testing.B) (*user, []string) {
	u := newUser(b)
	args := []string{"run", "growth"}
	if t.language == "go" {
		u.stunts = true
		u.env = []string{fmt.Sprintf("%s=%s %d", shapeVariable, t.name, t.size)}
	} else {
		args[1] = t.writeTypeScript(b)
	}
	if t.name == "chunks-from-a-model" {
		server := model.Serve(model.Says(strings.Repeat("word ", t.size), 0))
		b.Cleanup(server.Close)
		args = append(args, "--model", "m", "--base-url", server.URL+"/v1")
	}
	switch t.pace {
	case eachMessage:
		args = append(args, slices.Repeat([]string{"-m=go"}, t.size)...)
	case inOneTick, untilAborted, eachTick:
		args = append(args, "-m=go")
	}
	return u, args
}

func (t trial) writeTypeScript(b *testing.B) (folder string) {
	source, err := filepath.Abs("testdata/growth/shapes.ts")
	Check(b, err)
	mode := `{ kind: "invocation" }`
	if t.pace == eachBeat {
		mode = fmt.Sprintf(`{ kind: "continuous", hz: %d }`, fastestClock)
	}
	return Files(b, map[string]string{
		"main.ts":          fmt.Sprintf("import { grow } from %q\ngrow(%q, %d, %d)", source, t.name, t.size, t.rounds(t.size)),
		"cognet.config.ts": fmt.Sprintf("export default defineCognet({ maxTicksPerWake: 0, mode: %s })", mode),
	})
}

func (t trial) headless(b *testing.B) cost {
	u, args := t.prepare(b)
	p := u.start("", args...)
	peak := watchMemory(p.Process.Pid)
	if t.pace == untilAborted || t.pace == eachBeat {
		Eventually(b, "the brain finish", func() bool { return strings.Contains(p.stdout.String(), "finished") })
		Check(b, p.Process.Signal(os.Interrupt))
	}
	p.status()
	if !strings.Contains(p.stdout.String(), "finished") {
		b.Fatalf("the brain did not finish:\n%.2000s", p.stderr.String())
	}
	return cost{cpuOf(p.ProcessState), <-peak}
}

func (t trial) underUI(b *testing.B) cost {
	u, args := t.prepare(b)
	s := u.show(args...)
	defer s.Close()
	peak := watchMemory(s.Command.Process.Pid)
	if t.pace == eachTyped {
		s.press("", "Send a message")
		s.Type(strings.Repeat("go"+enter, t.size))
	}
	s.awaitGently("finished")
	if t.pace == untilAborted {
		s.Type(escape)
		s.awaitGently("wake 1 ■ interrupted")
	}
	s.Type(ctrlC)
	_, err := s.Wait()
	Check(b, err)
	return cost{cpuOf(s.Command.ProcessState), <-peak}
}

// exported is the cost of exporting the trial's session.
func (t trial) exported(b *testing.B, format string) cost {
	u, args := t.prepare(b)
	u.run(0, args...)
	command := u.command("export", "last", "--format", format)
	Check(b, command.Start())
	peak := watchMemory(command.Process.Pid)
	Check(b, command.Wait())
	return cost{cpuOf(command.ProcessState), <-peak}
}

// awaitGently waits for a text without taking a core from the program.
func (s screen) awaitGently(text string) {
	s.t.Helper()
	Check(s.t, s.Until(text, func() bool {
		time.Sleep(20 * time.Millisecond)
		return strings.Contains(s.Text(), text)
	}))
}

func cpuOf(ended *os.ProcessState) time.Duration { return ended.UserTime() + ended.SystemTime() }

// watchMemory gives a process's peak in megabytes once it has ended. The peak in its
// rusage would count in the benchmark's own memory.
func watchMemory(pid int) <-chan float64 {
	peak := make(chan float64, 1)
	go func() {
		var kilobytes float64
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, figure, running := strings.Cut(string(status), "VmHWM:")
			if !running {
				peak <- kilobytes * 1024 / 1e6
				return
			}
			_, _ = fmt.Sscan(figure, &kilobytes)
			time.Sleep(5 * time.Millisecond)
		}
	}()
	return peak
}

// BenchmarkOpenSpans shows a brain that waits with spans open, and then presses Escape. Three spans are the
// baseline. The screen turns amber when the abort is on record; the wake ends when every span has.
func BenchmarkOpenSpans(b *testing.B) {
	aborted := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.pace == untilAborted })]
	for _, language := range languages {
		for _, spans := range []int{3, 30_000, 100_000} {
			b.Run(fmt.Sprintf("%s/spans=%d", language, spans), func(b *testing.B) {
				var busy, toAmber, toEnd []float64
				for b.Loop() {
					u, args := trial{aborted, language, spans}.prepare(b)
					s := u.showAt(200, 60, args...)
					s.awaitGently("finished")
					time.Sleep(2 * time.Second)
					before := cpuTime(b, s.Command.Process.Pid)
					time.Sleep(2 * time.Second)
					busy = append(busy, 100*(cpuTime(b, s.Command.Process.Pid)-before).Seconds()/2)

					began := time.Now()
					s.press(escape, "wake 1 ■ interrupt")
					toAmber = append(toAmber, time.Since(began).Seconds()*1e3)
					s.awaitGently("wake 1 ■ interrupted")
					toEnd = append(toEnd, time.Since(began).Seconds()*1e3)
					s.Close()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(busy), "%core-waiting")
				b.ReportMetric(median(toAmber), "ms-to-amber")
				b.ReportMetric(median(toEnd), "ms-to-the-end")
			})
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
