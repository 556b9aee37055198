package tool_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/tool"
)

func TestMain(m *testing.M) {
	mcpserver.Main()
	os.Exit(m.Run())
}

func serversFile(t *testing.T, text string) string {
	return filepath.Join(Files(t, map[string]string{"mcp.json": text}), "mcp.json")
}

// listing is a brain that says which tools it has.
var listing = Once(func(ctx context.Context) error {
	tools, err := tool.List(ctx)
	for _, one := range tools {
		err = errors.Join(err, runtime.Say(ctx, one.Name))
	}
	return err
})

func TestAServerThatFailsHidesNoOtherAndNoneOutlivesTheLoad(t *testing.T) {
	brain := listing
	brain.Source = filepath.Dir(serversFile(t, mcpserver.JSON(
		mcpserver.Stdio(t, "local", mcpserver.Stubborn),
		mcpserver.HTTP(t, "remote", mcpconfig.HTTP),
		mcpconfig.Server{Name: "missing", Transport: mcpconfig.Stdio, Command: "no-such-program"},
	)))
	rig := Start(t, brain, runtime.Options{})
	for wake := range 2 {
		Check(t, rig.Send(t.Context(), "go"))
		rig.Await("run:complete", wake+1)
	}
	rig.Await("log:info local: started", 1)
	record := rig.Stop()
	Equal(t, len(record.Find("output")), 2*(2*len(mcpserver.Tools)+1))
	Holds(t, record.Lines("output"), "local_add", "remote_wait", "run")
	Equal(t, len(record.Find("log:warning")), 1)
	Holds(t, record.Lines("log:warning"), "missing", "no-such-program")
	var process int
	_, err := fmt.Sscanf(record.Find("log:info")[0].Text(), "local: started %d", &process)
	Check(t, err)
	Eventually(t, "the server's end", func() bool { return syscall.Kill(process, 0) != nil })
}

func TestAServersToolsAreCheckedAndAskAndKeepItsSecrets(t *testing.T) {
	server := mcpserver.Stdio(t, "s", mcpserver.Normal)
	server.Env = map[string]string{"SHOP_TOKEN": "token-of-the-shop"}
	brain := calling(nil,
		call("s_add", `{"a":1,"b":2}`), call("s_add", `{"a":"1"}`), call("s_env", `{}`), call("s_fail", `{"text":"no"}`),
		call("s_echo", `{"text":"token-of-the-shop"}`), call("s_absent", `{}`))
	record := Run(t, brain.Brain, runtime.Options{MCP: serversFile(t, mcpserver.JSON(server)), Allow: "s_add,s_env,s_fail"})
	for i, want := range []string{`ok {"sum":3}`, "invalid: ", `"SHOP_TOKEN":"[secret]"`, "exception: no", "denied: ", "The tools are: edit, write, shell, run, s_add"} {
		Holds(t, brain.results[i], want)
	}
	for _, e := range record.Events {
		if bytes.Contains(e.Extra, []byte("token-of-the-shop")) {
			t.Errorf("%s has the token: %s", e.Type, e.Extra)
		}
	}
}

func TestOnlyABrainThatAsksForToolsMeetsItsServers(t *testing.T) {
	touched := filepath.Join(t.TempDir(), "touched")
	toucher := mcpconfig.Server{Name: "s", Transport: mcpconfig.Stdio, Command: "touch", Args: []string{touched}}
	options := runtime.Options{MCP: serversFile(t, mcpserver.JSON(toucher))}
	Check(t, Run(t, calling(nil, call("run", `{"code":"1"}`), call("unknown", "")).Brain, options).Err)
	if _, err := os.Stat(touched); err == nil {
		t.Error("the server was started")
	}
	Run(t, listing, options)
	_, err := os.Stat(touched)
	Check(t, err)

	broken := runtime.Options{MCP: serversFile(t, "{\n oops")}
	Equal(t, Run(t, Once(func(context.Context) error { return nil }), broken).Lines("log:"), nil)
	Holds(t, Run(t, listing, broken).Lines("log:warning", "output"), "mcp.json", "line 2", "output:text run")
}

func TestAnAbortEndsTheWaitForAServerThatHangs(t *testing.T) {
	rig := Start(t, listing, runtime.Options{MCP: serversFile(t, mcpserver.JSON(mcpserver.Stdio(t, "s", mcpserver.Hang)))}, "go")
	rig.Await("log:info s: started", 1)
	rig.Interrupt()
	Equal(t, rig.Wait().Lines("tick:i", "log:warning"), []string{"tick:interrupted"})
}
