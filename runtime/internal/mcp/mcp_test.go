package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
	"github.com/brainflame/brainflame/runtime/internal/mcp"
)

func TestMain(m *testing.M) {
	mcpserver.Main()
	os.Exit(m.Run())
}

type values = map[string]string

// A rig is some servers, and what they have logged.
type rig struct {
	*mcp.Servers
	t     *testing.T
	mu    sync.Mutex
	lines []string
}

// newRig takes the entries through a file, as a user's are.
func newRig(t *testing.T, entries ...mcpconfig.Server) *rig {
	t.Helper()
	configs, err := mcpconfig.Read(filepath.Join(Files(t, values{"mcp.json": mcpserver.JSON(entries...)}), "mcp.json"))
	Check(t, err)
	r := &rig{t: t}
	r.Servers = mcp.New(configs, func(server, line string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lines = append(r.lines, server+": "+line)
	})
	t.Cleanup(r.Close)
	return r
}

func normal(t *testing.T, name string) mcpconfig.Server {
	return mcpserver.Stdio(t, name, mcpserver.Normal)
}

func script(name, text string) mcpconfig.Server {
	return mcpconfig.Server{Name: name, Command: "sh", Args: []string{"-c", text}}
}

// logged returns the rest of each line that starts with prefix.
func (r *rig) logged(prefix string) (found []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.lines {
		if strings.HasPrefix(line, prefix) {
			found = append(found, line[len(prefix):])
		}
	}
	return found
}

func (r *rig) awaitLine(prefix string) string {
	r.t.Helper()
	Eventually(r.t, prefix, func() bool { return len(r.logged(prefix)) > 0 })
	return r.logged(prefix)[0]
}

func (r *rig) pid(server string) int {
	r.t.Helper()
	pid, err := strconv.Atoi(r.awaitLine(server + ": started "))
	Check(r.t, err)
	return pid
}

func (r *rig) tools() []payload.Tool {
	r.t.Helper()
	tools, problems := r.Tools(r.t.Context())
	Check(r.t, errors.Join(problems...))
	return tools
}

// problem returns the one problem that there must be.
func (r *rig) problem() error {
	r.t.Helper()
	_, problems := r.Tools(r.t.Context())
	if len(problems) != 1 {
		r.t.Fatalf("there is not exactly one problem: %v", problems)
	}
	return problems[0]
}

func (r *rig) call(name, arguments string) mcp.Result {
	r.t.Helper()
	result, err := r.Call(r.t.Context(), name, json.RawMessage(arguments))
	Check(r.t, err)
	return result
}

func (r *rig) callError(name, arguments string) error {
	_, err := r.Call(r.t.Context(), name, json.RawMessage(arguments))
	return err
}

// callAside starts a call, and gives its error when it ends.
func (r *rig) callAside(ctx context.Context, name, arguments string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := r.Call(ctx, name, json.RawMessage(arguments))
		done <- err
	}()
	return done
}

// grow adds a tool, and returns it once it is listed.
func (r *rig) grow(server, name string) (added payload.Tool) {
	r.t.Helper()
	before := namesOf(r.tools())
	r.call(server+"_grow", `{"text": `+strconv.Quote(name)+`}`)
	Eventually(r.t, "the tool "+name, func() bool {
		for _, tool := range r.tools() {
			if !slices.Contains(before, tool.Name) {
				added = tool
			}
		}
		return added.Name != ""
	})
	return added
}

func namesOf(tools []payload.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func namesOn(server string) (names []string) {
	for _, name := range mcpserver.Tools {
		names = append(names, server+"_"+name)
	}
	return names
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %q, not %q", err, want)
	}
}

func hasEnded(t *testing.T, pid int) {
	t.Helper()
	if syscall.Kill(pid, 0) == nil {
		t.Errorf("process %d is still there", pid)
	}
}

func TestToolsAreListedAndCalledOnEveryTransport(t *testing.T) {
	entries := map[string]mcpconfig.Server{
		"stdio":  normal(t, "s"),
		"latest": mcpserver.Stdio(t, "s", mcpserver.Latest),
		"http":   mcpserver.HTTP(t, "s", mcpconfig.HTTP),
		"sse":    mcpserver.HTTP(t, "s", mcpconfig.SSE),
	}
	for transport, entry := range entries {
		t.Run(transport, func(t *testing.T) {
			r := newRig(t, entry)
			tools := r.tools()
			Equal(t, namesOf(tools), namesOn("s"))
			Equal(t, tools[0].Description, "Returns {sum} of a and b")
			Holds(t, string(tools[0].Input), `"required":["a","b"]`)

			Equal(t, r.call("s_echo", "{\n\"text\": \"héllo\"\n}"), mcp.Result{Text: "héllo"})
			Equal(t, r.call("s_add", `{"a": 1, "b": 2}`), mcp.Result{Text: `{"sum":3}`, Structured: []byte(`{"sum":3}`)})
			Equal(t, r.call("s_fail", `{"text": "no"}`), mcp.Result{Text: "no", IsError: true})
			is(t, r.callError("s_missing", ""), mcp.ErrUnknownTool)

			Equal(t, r.grow("s", "new").Name, "s_new")
			Equal(t, r.call("s_new", "").Text, "I am new")
		})
	}
}

func TestWhatIsNotTextIsDescribed(t *testing.T) {
	Equal(t, strings.Split(newRig(t, normal(t, "s")).call("s_media", "null").Text, "\n"), []string{
		"Look:", "[image: image/png, 12 B]", "[audio: audio/wav, 12 B]", "[resource link: file:///a.txt, a]",
		"[resource: file:///b.bin, 12 B]", "[resource: file:///c.txt]", "all of c",
	})
}

func TestOnlyTheServerThatIsNeededStartsAndOnlyOnce(t *testing.T) {
	r := newRig(t, normal(t, "a"), normal(t, "b"))
	Equal(t, []bool{r.MayHave("b_anything"), r.MayHave("c_echo"), r.MayHave("b")}, []bool{true, false, false})
	is(t, r.callError("c_echo", ""), mcp.ErrUnknownTool)
	var calls []<-chan error
	for range 20 {
		calls = append(calls, r.callAside(t.Context(), "a_echo", `{"text": "x"}`))
	}
	for _, call := range calls {
		Check(t, <-call)
	}
	r.Close()
	Equal(t, len(r.logged("a: started")), 1)
	Equal(t, r.logged("b: "), nil)
}

func TestServersStartTogetherAndGoOnAfterAnInterrupt(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	var entries []mcpconfig.Server
	for _, name := range []string{"a", "b"} {
		server := normal(t, name)
		entry := script(name, `echo gated >&2; until [ -e "$0" ]; do sleep 0.01; done; exec "$@"`)
		entry.Args = slices.Concat(entry.Args, []string{gate, server.Command}, server.Args)
		entries = append(entries, entry)
	}
	r := newRig(t, entries...)
	ctx, interrupt := context.WithCancel(t.Context())
	listed := make(chan []payload.Tool)
	go func() {
		tools, _ := r.Tools(ctx)
		listed <- tools
	}()
	r.awaitLine("a: gated")
	r.awaitLine("b: gated")
	call := r.callAside(ctx, "a_echo", "")
	interrupt()
	Equal(t, <-listed, nil)
	is(t, <-call, context.Canceled)

	Check(t, os.WriteFile(gate, nil, 0o600))
	Equal(t, namesOf(r.tools()), append(namesOn("a"), namesOn("b")...))
	Equal(t, len(r.logged("a: gated")), 1)
}

func TestAnInterruptCancelsTheCallOnTheServer(t *testing.T) {
	r := newRig(t, normal(t, "s"))
	ctx, interrupt := context.WithCancel(t.Context())
	call := r.callAside(ctx, "s_wait", "")
	r.awaitLine("s: waiting")
	interrupt()
	is(t, <-call, context.Canceled)
	r.awaitLine("s: cancelled")
	Equal(t, r.call("s_echo", `{"text": "still here"}`).Text, "still here")
	Equal(t, len(r.logged("s: started")), 1)
}

func TestAnInterruptEndsACallThatTheServerDoesNotRead(t *testing.T) {
	r := newRig(t, normal(t, "s"))
	r.call("s_deafen", "")
	ctx, interrupt := context.WithCancel(t.Context())
	call := r.callAside(ctx, "s_echo", `{"text": "`+strings.Repeat("x", 1<<20)+`"}`)
	Eventually(t, "a full pipe", func() bool { return len(r.logged("s: deaf")) > 0 })
	interrupt()
	is(t, <-call, context.Canceled)
}

func TestCloseEndsServersInEveryState(t *testing.T) {
	r := newRig(t, normal(t, "busy"), mcpserver.Stdio(t, "stubborn", mcpserver.Stubborn), mcpserver.Stdio(t, "hung", mcpserver.Hang),
		script("polite", `trap "echo terminated >&2; exit" TERM; echo started $$ >&2; sleep 100 & wait`))
	r.call("stubborn_echo", `{"text": ""}`)
	var calls []<-chan error
	for _, name := range []string{"busy_wait", "hung_echo", "polite_echo"} {
		calls = append(calls, r.callAside(t.Context(), name, ""))
	}
	r.awaitLine("busy: waiting")
	pids := []int{r.pid("busy"), r.pid("stubborn"), r.pid("hung"), r.pid("polite")}

	r.Close()
	for _, pid := range pids {
		hasEnded(t, pid)
	}
	for _, call := range calls {
		Holds(t, <-call, "was stopped")
	}
	Equal(t, len(r.logged("polite: terminated")), 1)
	Holds(t, r.callError("busy_echo", ""), `"busy" was stopped`)
	r.tools()
}
