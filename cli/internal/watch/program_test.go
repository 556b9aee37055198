package watch_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

func failures(record Record) (lines []string) {
	for _, line := range record.Lines("") {
		if strings.Contains(line, ":failed") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestAnInterruptIsNeverAFailure(t *testing.T) {
	for _, answer := range []string{"trap - INT", "trap 'exit 1' INT", "trap 'echo Error: aborted >&2; kill -ABRT $$' INT"} {
		t.Run(answer, func(t *testing.T) {
			closed := make(chan struct{})
			r := start(t, calls("a"), model.Hangs("half", func() { close(closed) }))
			r.order("ulimit -c 0; " + answer)
			r.chat("system lead", "user one")
			defer r.hang("user sub-agent")()
			Check(t, r.Do(steer.Interrupt{}))
			<-closed
			record := r.wait()
			Equal(t, outline(record), []string{"one■: c1 tool_a■ c2■"})
			Equal(t, field(record.Find("engine:interrupted")[0], "text"), "half")
			Equal(t, failures(record), nil)
			Equal(t, r.Status(), 0)
		})
	}
}

func TestAProgramMayLiveOnAndCrashLater(t *testing.T) {
	r := start(t, hangs("half"), says("2"))
	r.order("trap '' INT")
	defer r.hang("user one")()
	r.await("engine:start", 1)
	Check(t, r.Do(steer.Interrupt{Wake: 1}))
	r.await("log:warning the program is still running", 1)
	Equal(t, r.State().LivesOn, true)
	r.chat("user two")
	r.await("run:complete", 1)
	Equal(t, r.State().LivesOn, false)
	Check(t, r.Do(steer.Interrupt{Wake: 1})) // which comes late
	record := r.endWith("exit 3")
	Equal(t, outline(record), []string{"one■: c1■", "two: c2"})
	Equal(t, failures(record), []string{"unload:failed PROGRAM_CRASHED"})
	Equal(t, r.Status(), 3)
}

func TestQuittingEndsAllOfAProgramThatWouldNot(t *testing.T) {
	r := start(t, hangs("half"))
	file := filepath.Join(t.TempDir(), "pid")
	r.order("trap '' INT TERM; sleep 600 & echo $! >" + file)
	defer r.hang("user one")()
	r.quit()
	record := r.wait()
	Equal(t, field(record.Find("run:interrupted")[0], "reason"), "shutdown")
	Equal(t, failures(record), nil)
	Equal(t, r.Status(), 0)
	written, _ := os.ReadFile(file)
	pid, err := strconv.Atoi(strings.TrimSpace(string(written)))
	Check(t, err)
	Eventually(t, "the end of its child", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z")
	})
}

func TestInterruptAfterCountsFromTheWake(t *testing.T) {
	t.Parallel()
	server := model.Serve(hangs("half"))
	defer server.Close()
	r := startWith(t, server.URL, watch.Options{InterruptAfter: 50 * time.Millisecond})
	r.order("sleep 0.2")
	r.chat("user one")
	Equal(t, outline(r.wait()), []string{"one■: c1■"})
}

func TestACrashShowsTheEndOfStderr(t *testing.T) {
	r := start(t, calls("a"))
	r.chat("user one")
	record := r.endWith(`seq 10000 >&2; printf '\033[31mTypeError: no order\033[0m\n    at find\n\nNode.js v20\n' >&2; exit 7`)
	Equal(t, outline(record), []string{"one✗: c1 tool_a■"})
	Equal(t, failures(record), []string{"run:failed PROGRAM_CRASHED"})
	crash := record.Find("run:failed")[0].Failure()
	Equal(t, crash.Message, "the program exited with status 7: TypeError: no order")
	Holds(t, crash.Stack, "9999\n10000\nTypeError: no order\n    at find")
	Equal(t, strings.Count(crash.Stack, "\n"), 39)
	Equal(t, r.Status(), 7)
}

func TestEachEndHasItsStatus(t *testing.T) {
	for last, want := range map[string]string{
		"exit 0":        "0 []",
		"kill -KILL $$": "137 [the program was killed by SIGKILL]",
		"kill -TERM $$": "143 []",
		"exit 130":      "130 []",
	} {
		t.Run(last, func(t *testing.T) {
			r := start(t)
			record := r.endWith(last)
			var crashes []string
			for _, e := range record.Find("unload:failed") {
				crashes = append(crashes, e.Failure().Message)
			}
			Equal(t, fmt.Sprint(r.Status(), crashes), want)
			Holds(t, record.Lines("log:warning"), "none of the program's calls came through", "base URL in its own code", "another API")
		})
	}
}

func TestOutputIsRecordedInWholeCharactersAndAFloodIsThinned(t *testing.T) {
	r := start(t)
	r.order(`printf 'caf\303'; sleep 0.1; printf '\251\n> '; echo oops >&2`)
	r.await("log:info oops", 1)
	record := r.endWith("head -c 60000000 /dev/zero | tr '\\0' x; echo the end; exit")
	printed := map[string]*strings.Builder{payload.Stdout: {}, payload.Stderr: {}}
	for _, e := range record.Find("log:info") {
		_, _ = io.WriteString(printed[payload.PrintedOf(e).Stream], payload.PrintedOf(e).Value)
	}
	stdout := printed[payload.Stdout].String()
	Equal(t, stdout[:len("café\n> ")], "café\n> ")
	Equal(t, stdout[len(stdout)-10:], "xxthe end\n")
	Equal(t, strings.Contains(stdout, "came too fast to be kept"), true)
	Equal(t, printed[payload.Stderr].String(), "oops\n")
}
