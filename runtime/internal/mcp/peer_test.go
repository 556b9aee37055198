package mcp_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/child"
	"github.com/brainflame/brainflame/internal/mcpconfig"
	. "github.com/brainflame/brainflame/internal/testkit"
)

// onLoopback has a Node server listen on a free port of loopback, and print that, where it would listen on every interface.
const onLoopback = `
const { Server } = require("node:net")
const listen = Server.prototype.listen
Server.prototype.listen = function () {
	return listen.call(this, 0, "127.0.0.1", () => console.log("port " + this.address().port))
}`

func peer(t *testing.T, name string) string {
	t.Helper()
	modules := os.Getenv("BRAINFLAME_TEST_NODE_MODULES")
	path := filepath.Join(modules, "@modelcontextprotocol", name, "dist", "index.js")
	if _, err := os.Stat(path); modules == "" || err != nil {
		t.Skipf("BRAINFLAME_TEST_NODE_MODULES names no node_modules with @modelcontextprotocol/%s", name)
	}
	return path
}

// listen starts a Node server for the rest of the test, and returns its origin.
func listen(t *testing.T, args ...string) string {
	t.Helper()
	preload := filepath.Join(Files(t, values{"loopback.cjs": onLoopback}), "loopback.cjs")
	command := exec.Command("node", append([]string{"--require", preload}, args...)...)
	command.Env = []string{}
	stdout, err := command.StdoutPipe()
	Check(t, err)
	group, err := child.Start(command)
	Check(t, err)
	t.Cleanup(func() {
		group.Close()
		_ = command.Wait()
	})
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		port, isPort := strings.CutPrefix(lines.Text(), "port ")
		if isPort {
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("the server ended before it listened")
	return ""
}

func TestPeerEverything(t *testing.T) {
	path := peer(t, "server-everything")
	r := newRig(t,
		mcpconfig.Server{Name: "stdio", Command: "node", Args: []string{path}, Env: values{"API_TOKEN": "hunter2"}},
		mcpconfig.Server{Name: "http", URL: listen(t, path, "streamableHttp") + "/mcp"},
		mcpconfig.Server{Name: "sse", URL: listen(t, path, "sse") + "/sse"},
	)
	names := namesOf(r.tools())
	for _, server := range []string{"stdio", "http", "sse"} {
		Holds(t, names, server+"_echo")
		Holds(t, r.call(server+"_get-tiny-image", "").Text, "[image: image/png, ")
		Holds(t, r.call(server+"_get-resource-links", "").Text, "[resource link: ")
		Holds(t, string(r.call(server+"_get-structured-content", `{"location": "Chicago"}`).Structured), `"temperature":`)
		Equal(t, r.call(server+"_get-sum", `{"a": "x"}`).IsError, true)

		ctx, interrupt := context.WithCancel(t.Context())
		slow := r.callAside(ctx, server+"_trigger-long-running-operation", `{"duration": 600}`)
		Equal(t, r.call(server+"_echo", `{"message": "during"}`).Text, "Echo: during")
		interrupt()
		is(t, <-slow, context.Canceled)
		Equal(t, r.call(server+"_echo", `{"message": "after"}`).Text, "Echo: after")
	}
	Holds(t, r.call("stdio_get-env", "").Text, `"API_TOKEN": "[secret]"`)
}

func TestPeerFilesystem(t *testing.T) {
	dir := Files(t, values{"inside/a.txt": "one", "outside.txt": "two"})
	r := newRig(t, mcpconfig.Server{Name: "fs", Command: "node", Args: []string{peer(t, "server-filesystem"), "."}, Dir: dir + "/inside"})
	Holds(t, namesOf(r.tools()), "fs_read_text_file")
	Equal(t, r.call("fs_read_text_file", `{"path": `+strconv.Quote(dir+"/inside/a.txt")+`}`).Text, "one")
	Equal(t, r.call("fs_read_text_file", `{"path": `+strconv.Quote(dir+"/outside.txt")+`}`).IsError, true)
	Holds(t, r.awaitLine("fs: Secure"), "running on stdio")
}
