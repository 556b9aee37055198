// Package mcpserver is an MCP server for tests, on stdio or HTTP.
//
// On stdio it is the test binary started again, so a package that uses it needs:
//
//	func TestMain(m *testing.M) {
//		mcpserver.Main()
//		os.Exit(m.Run())
//	}
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/mcpconfig"
)

// serveFlag is the first argument of a test binary that is to be a server.
const serveFlag = "-be-an-mcp-server"

// A Mode is how a stdio server behaves. In each it first writes "started PID" to stderr.
type Mode string

const (
	Normal   Mode = "normal"
	Hang     Mode = "hang"     // never answers
	Crash    Mode = "crash"    // writes "cannot log in with $API_TOKEN" to stderr, and exits with 3
	Junk     Mode = "junk"     // writes lines that are not MCP to stdout, without end
	Banner   Mode = "banner"   // writes one such line, and then serves
	Stubborn Mode = "stubborn" // serves, and outlasts the end of stdin and SIGTERM
	Latest   Mode = "latest"   // speaks only the version of the protocol that has no handshake
)

// Main serves and exits if this process was started as a server, and else returns.
func Main() {
	if len(os.Args) != 3 || os.Args[1] != serveFlag {
		return
	}
	mode := Mode(os.Args[2])
	if mode == Stubborn {
		signal.Ignore(syscall.SIGTERM)
	}
	fmt.Fprintln(os.Stderr, "started", os.Getpid())
	server := New()
	switch mode {
	case Hang:
		time.Sleep(time.Hour)
	case Crash:
		fmt.Fprintln(os.Stderr, "cannot log in with", os.Getenv("API_TOKEN"))
		os.Exit(3)
	case Junk:
		for {
			fmt.Println("Welcome!")
		}
	case Banner:
		fmt.Println("Welcome!")
	case Latest:
		server = New("2026-07-28")
	}
	_ = server.Run(context.Background(), &sdk.IOTransport{Reader: io.NopCloser(stdin{}), Writer: os.Stdout})
	if mode == Stubborn {
		time.Sleep(time.Hour)
	}
	os.Exit(0)
}

// Stdio returns the entry of a server that Main serves.
func Stdio(t testing.TB, name string, mode Mode) mcpconfig.Server {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	server := mcpconfig.Server{Name: name, Transport: mcpconfig.Stdio, Command: self, Args: []string{serveFlag, string(mode)}}
	if testing.CoverMode() != "" {
		server.Env = map[string]string{"GOCOVERDIR": t.TempDir()} // or it warns on stderr as it exits
	}
	return server
}

// Handler serves a new server, by streamable HTTP or by SSE.
func Handler(transport mcpconfig.Transport) http.Handler {
	server := New()
	get := func(*http.Request) *sdk.Server { return server }
	if transport == mcpconfig.SSE {
		return sdk.NewSSEHandler(get, nil)
	}
	return sdk.NewStreamableHTTPHandler(get, nil)
}

// HTTP serves a Handler on loopback for the rest of the test, and returns its entry.
func HTTP(t testing.TB, name string, transport mcpconfig.Transport) mcpconfig.Server {
	return Serve(t, name, transport, Handler(transport))
}

// Serve is HTTP with any handler.
func Serve(t testing.TB, name string, transport mcpconfig.Transport, handler http.Handler) mcpconfig.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return mcpconfig.Server{Name: name, Transport: transport, URL: server.URL + "/mcp"}
}

// JSON returns the text of an mcp.json with these entries.
func JSON(servers ...mcpconfig.Server) string {
	entries := map[string]any{}
	for _, s := range servers {
		entries[s.Name] = map[string]any{
			"type": s.Transport, "command": s.Command, "args": s.Args, "env": s.Env, "cwd": s.Dir, "url": s.URL, "headers": s.Headers,
		}
	}
	text, _ := json.Marshal(map[string]any{"mcpServers": entries}) // strings cannot fail
	return string(text)
}
