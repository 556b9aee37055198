package mcp_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
	"github.com/brainflame/brainflame/runtime/internal/mcp"
)

// answering is a server that shakes hands, and then runs a script for each request, with $id set.
func answering(name, answer string) mcpconfig.Server {
	return script(name, `
		reply() { echo '{"jsonrpc":"2.0","id":'$id,"$1}"; }
		id=1; read -r line; reply '"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}'; read -r line
		while read -r line; do id=$((id+1)); `+answer+`; done`)
}

func TestABrokenServerIsOneProblemAndHidesNoOther(t *testing.T) {
	cases := map[string]mcpconfig.Server{
		`has no "command"`:                                       {},
		"no-such-program is not in PATH":                         {Command: "no-such-program"},
		"sh is not in PATH":                                      {Command: "sh", Env: values{"PATH": t.TempDir()}},
		"/no-such-program (no such file":                         {Command: "./no-such-program"},
		`no-such-folder; correct its "cwd"`:                      {Command: "sh", Dir: "no-such-folder"},
		"ended (exit status 3)\nIts stderr ended with:\nstarted": mcpserver.Stdio(t, "", mcpserver.Crash),
		"ended (exit status 4)":                                  script("", "sleep 100 & exit 4"),
		"with:\n981\n":                                           script("", "seq 1000 >&2"),
		"does not speak MCP":                                     mcpserver.Stdio(t, "", mcpserver.Junk),
		"is not MCP, and belongs on stderr: Usage: x":            script("", "echo Usage: x"),
		"closed its stdin or stdout":                             script("", "exec sleep 100 >&-"),
		`belongs on stderr: Loading{"jsonrpc"`:                   answering("", `printf Loading; reply '"result":{}'`),
		"answered with error -32603: no database":                answering("", `reply '"error":{"code":-32603,"message":"no database"}'`),
		"lists its tools without end":                            answering("", `reply '"result":{"tools":[],"nextCursor":"'$id'"}'`),
	}
	for want, entry := range cases {
		t.Run(want, func(t *testing.T) {
			entry.Name = "bad"
			r := newRig(t, entry, normal(t, "good"))
			Holds(t, r.problem(), `MCP server "bad"`, want)
			Equal(t, namesOf(r.tools()), namesOn("good"))
			r.Close()
			if len(r.logged("bad: started")) > 1 {
				t.Error("the server was started again by Tools")
			}
		})
	}
}

func TestAServerThatHangsIsGivenUpAndEnded(t *testing.T) {
	r := newRig(t, script("s", "echo started $$ >&2; exec sleep 100"))
	r.StartLimit = time.Second
	Holds(t, r.problem(), `"s" did not answer within 1s`, "started")
	hasEnded(t, r.pid("s"))
}

func TestAnInterruptedListingLosesNoProblem(t *testing.T) {
	r := newRig(t, mcpserver.Stdio(t, "s", mcpserver.Crash))
	Holds(t, r.callError("s_echo", ""), "exit status 3")
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	_, problems := r.Tools(ctx)
	Equal(t, len(problems), 0)
	Holds(t, r.problem(), "exit status 3")
}

func TestABannerIsReportedAndPassedOver(t *testing.T) {
	r := newRig(t, mcpserver.Stdio(t, "s", mcpserver.Banner))
	Holds(t, r.problem(), `"s" works, but`, "Welcome!")
	Equal(t, namesOf(r.tools()), namesOn("s"))
}

func TestAServerWithoutToolsIsNoProblem(t *testing.T) {
	Equal(t, newRig(t, answering("s", `reply '"error":{"code":-32601,"message":"no"}'`)).tools(), nil)
}

func TestAFailedListingKeepsTheOldTools(t *testing.T) {
	r := newRig(t, answering("s", `echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
		if [ $id = 2 ]; then reply '"result":{"tools":[{"name":"a"},null,{"name":"a"}]}'
		else echo again >&2; reply '"error":{"code":1,"message":"busy"}'; fi`))
	var problems []error
	Eventually(t, "three more listings", func() bool {
		tools, more := r.Tools(t.Context())
		problems = append(problems, more...)
		Equal(t, namesOf(tools), []string{"s_a"})
		Equal(t, string(tools[0].Input), `{"type":"object"}`)
		return len(r.logged("s: again")) >= 3
	})
	Equal(t, len(problems), 1)
	Holds(t, problems, "keeps its old tools", "busy")
}

func TestAServerThatDiesInACallIsStartedByTheNext(t *testing.T) {
	r := newRig(t, normal(t, "s"))
	Holds(t, r.callError("s_crash", ""), `"s" ended (exit status 7)`, "out of luck")
	Equal(t, namesOf(r.tools()), namesOn("s"))
	Equal(t, len(r.logged("s: started")), 1)
	Equal(t, r.call("s_echo", `{"text": "back"}`).Text, "back")
}

func TestAServerThatDiesWhenIdleIsAProblem(t *testing.T) {
	r := newRig(t, normal(t, "s"))
	r.tools()
	Check(t, syscall.Kill(r.pid("s"), syscall.SIGKILL))
	var problems []error
	Eventually(t, "the problem", func() bool {
		_, problems = r.Tools(t.Context())
		return len(problems) > 0
	})
	Holds(t, problems, `"s" ended (signal: killed)`)
	Equal(t, r.call("s_echo", `{"text": "back"}`).Text, "back")
}

func TestMessagesAreBounded(t *testing.T) {
	r := newRig(t, answering("s", `case $line in
		*tools/list*) reply '"result":{"tools":[{"name":"large"},{"name":"endless"}]}';;
		*endless*) cat /dev/zero;;
		*) reply '"result":{"content":[{"type":"text","text":"'$(head -c 17000000 /dev/zero | tr '\0' x)'"}]}';; esac`))
	Equal(t, len(r.call("s_large", "").Text), 17_000_000)
	Holds(t, r.callError("s_endless", ""), `"s" sent a message of over 64 MiB`)
}

func TestStderrIsCutAndBounded(t *testing.T) {
	r := newRig(t, normal(t, "s"))
	r.call("s_log", `{"text": "long", "times": 100000}`)
	r.call("s_log", `{"text": "\r\nflood", "times": 100000}`)
	r.Close()
	Equal(t, r.logged("s: long"), []string{strings.Repeat("long", 499) + "…"})
	passed := len(r.logged("s: flood"))
	leftOut := 0
	for _, note := range r.logged("s: [") {
		var count int
		_, err := fmt.Sscanf(strings.ReplaceAll(note, ",", ""), "%d line", &count)
		Check(t, err)
		leftOut += count
	}
	Equal(t, passed+leftOut, 100_000)
	if passed > 1000 {
		t.Errorf("%d lines of a flood were logged", passed)
	}
}

func TestAStuckLogHoldsUpNothing(t *testing.T) {
	servers := mcp.New([]mcpconfig.Server{normal(t, "s")}, func(string, string) { <-t.Context().Done() })
	result, err := servers.Call(t.Context(), "s_log", []byte(`{"text": "flood\n", "times": 100000}`))
	servers.Close()
	Check(t, err)
	Equal(t, result.Text, "written")
}
