package cli_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// These time the real program. They read its memory and CPU time from /proc, and so need Linux.

func proc(b *testing.B, pid int, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if err != nil {
		b.Skip(err)
	}
	return string(text)
}

func megabytes(b *testing.B, pid int, field string) float64 {
	kilobytes, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(proc(b, pid, "status"))[1], 64)
	Check(b, err)
	return kilobytes * 1024 / 1e6
}

func cpuTime(b *testing.B, pid int) (total time.Duration) {
	tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, task := range tasks {
		ns, _ := strconv.Atoi(strings.Fields(proc(b, pid, "task/"+filepath.Base(task)+"/schedstat"))[0])
		total += time.Duration(ns)
	}
	return total
}

// weigh runs a command and prints its peak memory in kilobytes. Linux counts in what the
// parent had when it started the command, so this is a fresh process and not the benchmark's.
func weigh(args []string) {
	command := exec.Command(args[0], args[1:]...)
	if err := command.Run(); err != nil {
		log.Fatal(err)
	}
	fmt.Print(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}

func timeCommand(b *testing.B, u *user, args ...string) {
	var used time.Duration
	for b.Loop() {
		command := u.command(args...)
		Check(b, command.Run())
		used += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	b.ReportMetric(used.Seconds()*1e3/float64(b.N), "cpu-ms/op")
	command := u.command(args...)
	self, err := os.Executable()
	Check(b, err)
	command.Path, command.Args = self, append([]string{"weigh"}, command.Args...)
	output, err := command.Output()
	Check(b, err)
	kilobytes, err := strconv.ParseFloat(string(output), 64)
	Check(b, err)
	b.ReportMetric(kilobytes*1024/1e6, "MB")
}

func BenchmarkOpen(b *testing.B) {
	for _, events := range []int{100_000, 10_000_000} {
		u := newUser(b)
		path := Store(b, u.data(), Ticks{Count: events / 20, PerWake: events}.Events)
		b.Run(fmt.Sprintf("first-frame/events=%d", events), func(b *testing.B) {
			var peak float64
			for b.Loop() {
				s := u.showAt(200, 60, "open", path)
				Check(b, s.Until("a frame", func() bool { return strings.Contains(s.Raw(), "Conversation") }))
				b.StopTimer()
				peak = max(peak, megabytes(b, s.Command.Process.Pid, "VmHWM"))
				s.Close()
				b.StartTimer()
			}
			b.ReportMetric(peak, "MB")
		})
		b.Run(fmt.Sprintf("stats/events=%d", events), func(b *testing.B) { timeCommand(b, u, "stats", path) })
	}
}

func BenchmarkSessions(b *testing.B) {
	for _, sessions := range []int{1, 1000} {
		u := newUser(b)
		for range sessions {
			Store(b, u.data(), Ticks{Count: 20, PerWake: 5}.Events)
		}
		b.Run(fmt.Sprintf("sessions=%d", sessions), func(b *testing.B) { timeCommand(b, u, "sessions") })
	}
}

// BenchmarkTransfer has the events command as its baseline.
func BenchmarkTransfer(b *testing.B) {
	for _, events := range []int{100_000, 1_000_000} {
		u := newUser(b)
		path := Store(b, u.data(), Ticks{Count: events / 20, PerWake: events}.Events)
		file, err := os.Create(filepath.Join(u.dir, "log.jsonl"))
		Check(b, err)
		command := u.command("events", path)
		command.Stdout = file
		Check(b, command.Run())
		b.Run(fmt.Sprintf("events/events=%d", events), func(b *testing.B) { timeCommand(b, u, "events", path) })
		b.Run(fmt.Sprintf("import/events=%d", events), func(b *testing.B) { timeCommand(b, u, "import", file.Name()) })
		for _, format := range []string{"speedscope", "chrome", "otlp", "pprof", "folded"} {
			b.Run(fmt.Sprintf("%s/events=%d", format, events), func(b *testing.B) { timeCommand(b, u, "export", path, "--format", format) })
		}
	}
}

// BenchmarkEscape times from the key to the amber bars, while the planner keeps every core busy.
func BenchmarkEscape(b *testing.B) {
	s := newUser(b).show("run", "planner")
	s.press("", "Send a message")
	var times []time.Duration
	for wake := 1; b.Loop(); wake++ {
		s.press("400"+enter, fmt.Sprintf("wake %d ▶ running", wake), "▶ score-candidates")
		time.Sleep(time.Duration(100+wake*37%200) * time.Millisecond)
		began := time.Now()
		s.press(escape, fmt.Sprintf("wake %d ■ interrupted", wake))
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "ms-median")
	b.ReportMetric(times[len(times)-1].Seconds()*1e3, "ms-worst")
}

func BenchmarkIdle(b *testing.B) {
	u := newUser(b)
	u.start("", "run", "flock", "--for", "1s").status()
	for name, args := range map[string][]string{"home": nil, "loaded": {"run", "planner"}, "past": {"open", "last"}} {
		b.Run(name, func(b *testing.B) {
			s := u.showAt(200, 60, args...)
			defer s.Close()
			time.Sleep(time.Second)
			before := cpuTime(b, s.Command.Process.Pid)
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(cpuTime(b, s.Command.Process.Pid)-before)/float64(b.Elapsed()), "%core")
		})
	}
}

// BenchmarkFlock runs flock under the UI for as long as -benchtime says. The baseline is
// a ticker that does nothing beside it: what that misses, the machine has taken.
func BenchmarkFlock(b *testing.B) {
	u := newUser(b)
	s := u.showAt(200, 60, "run", "flock")
	var resident []float64
	bare := time.NewTicker(time.Second / 125)
	for b.Loop() {
		for range 125 {
			<-bare.C
		}
		resident = append(resident, megabytes(b, s.Command.Process.Pid, "VmRSS"))
	}
	b.ReportMetric(float64(125*b.N)/b.Elapsed().Seconds(), "bare-ticks/s")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(resident[len(resident)/5], "MB-at-a-fifth")
	b.ReportMetric(resident[len(resident)-1], "MB-at-the-end")
	b.ReportMetric(megabytes(b, s.Command.Process.Pid, "VmHWM"), "MB-peak")
	b.ReportMetric(100*float64(cpuTime(b, s.Command.Process.Pid))/float64(b.Elapsed()), "%core")
	s.Type(ctrlC)
	s.ends(0)
	paths, _ := filepath.Glob(filepath.Join(u.data(), "sessions", "*.db"))
	_, trace := Open(b, paths[0])
	b.ReportMetric(float64(trace.Counts().Ticks)/trace.Of(event.Wake).Time.Seconds(), "ticks/s")
	b.ReportMetric(float64(trace.Counts().Shed), "shed")
}

// BenchmarkStart runs a brain that has no tools through one message, as a whole process. Its baseline
// is the program that $BRAINFLAME_TEST_BASELINE names, which takes turns with this one.
func BenchmarkStart(b *testing.B) {
	baseline := optIn(b, "BRAINFLAME_TEST_BASELINE")
	current := filepath.Join(b.TempDir(), "brainflame")
	Check(b, exec.Command("go", "build", "-o", current, "..").Run())
	for name, brain := range map[string]string{"go": "faulty", "typescript": "./brain"} {
		b.Run(name, func(b *testing.B) {
			u := newUser(b)
			u.run(0, "init", "brain")
			took := map[string][]time.Duration{}
			for b.Loop() {
				for _, program := range []string{baseline, current} {
					command := exec.Command(program, "run", brain, "-m", "hello", "--data", u.data())
					command.Dir = u.dir
					began := time.Now()
					Check(b, command.Run())
					took[program] = append(took[program], time.Since(began))
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, program := range map[string]string{"ms": current, "baseline-ms": baseline} {
				slices.Sort(took[program])
				b.ReportMetric(took[program][b.N/2].Seconds()*1e3, unit)
			}
		})
	}
}
