package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

const apiKey = "sk-test-0123456789abcdef"

func (u *user) serve(replies ...http.HandlerFunc) *model.Server {
	server := u.listen(replies...)
	u.env = append(u.env, "OPENAI_API_KEY="+apiKey, "OPENAI_BASE_URL="+server.URL+"/v1", "BRAINFLAME_MODEL=scripted")
	return server
}

// shown is the conversation of the latest request.
func shown(server *model.Server) (turns []string) {
	requests := server.Requests()
	for _, m := range requests[len(requests)-1].Messages[1:] {
		turns = append(turns, fmt.Sprint(m.Role, len(m.Calls), " ", m.Content))
	}
	return turns
}

func (u *user) keepsNoKey(printed string) {
	u.t.Helper()
	Equal(u.t, strings.Contains(printed, apiKey), false)
	Check(u.t, filepath.WalkDir(u.data(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(apiKey)) {
				u.t.Errorf("%s holds the API key", path)
			}
		}
		return err
	}))
}

func TestZeroRunsWhatTheModelAsksFor(t *testing.T) {
	u := newUser(t)
	Check(t, os.WriteFile(filepath.Join(u.dir, "keys.txt"), []byte("key: "+apiKey), 0o644))
	var authorization string
	server := u.serve(func(w http.ResponseWriter, r *http.Request) {
		authorization = r.Header.Get("Authorization")
		model.Runs(`files.read("keys.txt")`, `throw new Error("oops")`)(w, r)
	}, model.Says("Here it is.", 0))
	stdout, stderr := u.run(0, "run", "zero", "-m", "look")
	Equal(t, stdout, "Here it is.\n")
	Equal(t, shown(server), []string{"user0 look", "assistant2 ", "tool0 key: [API key]", "tool0 [exception] Error: oops"})
	Equal(t, authorization, "Bearer "+apiKey)
	record := u.last()
	Holds(t, string(record.Find("engine:complete")[0].Extra), `"content":"files.read(\"keys.txt\")"`)
	call := record.Find("engine:complete")[1]
	Equal(t, Line(record.Events[record.Events[call.Ref].Ref]), "phase:start invoke")
	Holds(t, string(call.Data()), `"text":"Here it is."`, `"tokens":{"input":412,"output":31}`, `"firstTokenMs"`)
	u.keepsNoKey(stdout + stderr)
}

func children(parent int) (pids []int) {
	listed, _ := exec.Command("ps", "-A", "-o", "pid=,ppid=").Output()
	if len(listed) == 0 { // a container may have no ps
		tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
		for _, task := range tasks {
			text, _ := os.ReadFile(task)
			for _, pid := range strings.Fields(string(text)) {
				listed = fmt.Appendln(listed, pid, parent)
			}
		}
	}
	for line := range strings.Lines(string(listed)) {
		var pid, ppid int
		if _, err := fmt.Sscan(line, &pid, &ppid); err == nil && ppid == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isRunning(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func TestEscapeMidStreamAndMidRunAndAKill(t *testing.T) {
	u := newUser(t)
	closed := make(chan struct{})
	server := u.serve(model.Hangs("Well, ", func() { close(closed) }), model.Runs("while (true) {}"), model.Runs("for (;;) {}"), model.Says("Back.", 0))
	s := u.show("run", "zero", "-m", "one")
	s.press("", "Well,", "▶ engine")
	s.press(escape, "wake 1 ■ interrupted", "■ engine")
	<-closed
	s.press("two"+enter, "while (true) {}", "▶ capsule")
	s.press(escape, "■ capsule interrupted", "■ result", "wake 2 ■ interrupted")
	red, _ := s.hues()
	Equal(t, red, 0)
	s.Type(ctrlC)
	s.ends(0)

	p := u.start("", "run", "--resume", "last", "-m", "three")
	var capsules []int
	Eventually(t, "a capsule", func() bool {
		capsules = children(p.Process.Pid)
		return len(capsules) > 0
	})
	Check(t, p.Process.Kill())
	Eventually(t, "the capsule's end", func() bool { return !isRunning(capsules[0]) })
	Equal(t, u.out("run", "zero", "--resume", "last", "-m", "four"), "Back.\n")
	Equal(t, shown(server), []string{
		"user0 one", "assistant0 Well, \n[this reply was interrupted]", "user0 two", "assistant1 ", "tool0 [interrupt] the run was interrupted",
		"assistant0 [no reply: the turn ended here]", "user0 three", "assistant1 ", "tool0 [no result: the run was interrupted]",
		"assistant0 [no reply: the turn ended here]", "user0 four",
	})
}

// endless repeats a text until the client has gone, or far past any limit.
func endless(status int, first, repeated string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		sent, err := io.WriteString(w, first)
		for ; err == nil && sent < 64<<20; sent += len(repeated) {
			_, err = io.WriteString(w, repeated)
		}
	}
}

func TestEachFaultOfAServerIsNamed(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		reply    http.HandlerFunc
		requests int
	}{
		"ENGINE_AUTH check OPENAI_API_KEY":   {model.Refuses(401, "Incorrect API key: "+apiKey), 1},
		`ENGINE_MODEL no model "scripted"`:   {model.Refuses(404, "model not found"), 1},
		"ENGINE_BUSY 503":                    {model.Refuses(503, "loading"), 4},
		"ENGINE_REFUSED too long":            {model.Refuses(400, "too long"), 1},
		"ENGINE_STALLED nothing came for 2s": {model.Hangs("Hm", func() {}), 1},
		"ENGINE_CUT_SHORT cut short":         {func(w http.ResponseWriter, _ *http.Request) { model.Delta(w, "Hm") }, 1},
		"ENGINE_UNREACHABLE is the server":   {nil, 0},
		"LIMIT_EXCEEDED a line":              {endless(200, "data: ", strings.Repeat("x", 4096)), 1},
		"LIMIT_EXCEEDED an error":            {endless(500, "", strings.Repeat("x", 4096)), 1},
		"LIMIT_EXCEEDED 16 MiB":              {endless(200, "", strings.Repeat("x", 1<<20)+"\n"), 1},
		"LIMIT_EXCEEDED 1,000 tool calls":    {model.Calls(slices.Repeat([]string{`{"code":""}`}, 1001)...), 1},
	} {
		t.Run(want, func(t *testing.T) {
			u := newUser(t)
			server := u.serve(c.reply)
			if u.env = append(u.env, "BRAINFLAME_MODEL_TIMEOUT=2s"); c.reply == nil {
				server.Close()
			}
			_, stderr := u.run(1, "run", "zero", "-m", "hello")
			Holds(t, stderr, strings.SplitN(want, " ", 2)...)
			Equal(t, len(server.Requests()), c.requests)
			u.keepsNoKey(stderr)
		})
	}
}

func TestWhatMayPassIsRetried(t *testing.T) {
	u := newUser(t)
	u.serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "1")
		model.Refuses(429, "slow down")(w, r)
	}, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, model.Says("At last.", 0))
	Equal(t, u.out("run", "zero", "-m", "hello"), "At last.\n")
	retries := u.last().Find("engine:retry")
	Equal(t, []any{len(retries), time.Duration(retries[1].Ns-retries[0].Ns) >= time.Second}, []any{2, true})
}

func TestWithNoModelNoHostIsContacted(t *testing.T) {
	u := newUser(t)
	server := u.serve(model.Says("Hello.", 0))
	u.env = append(u.env, "BRAINFLAME_MODEL=")
	_, stderr := u.run(1, "run", "zero", "-m", "hello")
	Holds(t, stderr, "ENGINE_MISSING", "--model")
	Equal(t, len(server.Requests()), 0)
}
