package mcp_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
)

// intercepted is a server whose requests first go to intercept, which reports whether it has answered.
func intercepted(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request, body string) bool) mcpconfig.Server {
	handler := mcpserver.Handler(mcpconfig.HTTP)
	return mcpserver.Serve(t, "s", mcpconfig.HTTP, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !intercept(w, r, string(body)) {
			handler.ServeHTTP(w, r)
		}
	}))
}

func TestARefusedTokenIsExplainedAndNotQuoted(t *testing.T) {
	for _, transport := range []mcpconfig.Transport{mcpconfig.HTTP, mcpconfig.SSE} {
		entry := mcpserver.Serve(t, "s", transport, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "who is "+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), http.StatusUnauthorized)
		}))
		entry.Headers = values{"Authorization": "Bearer hunter2"}
		Holds(t, newRig(t, entry).problem(), `"s" refused authorisation (HTTP 401 Unauthorized: who is [secret])`)
	}
}

func TestAServerThatHangsUpIsReportedWithoutItsURL(t *testing.T) {
	entry := intercepted(t, func(http.ResponseWriter, *http.Request, string) bool { panic(http.ErrAbortHandler) })
	entry.URL += "/hunter2"
	problem := newRig(t, entry).problem()
	Holds(t, problem, `"s" cannot be reached`)
	lacks(t, problem, "hunter2")
}

func TestAnHTTPServerThatHangsIsGivenUp(t *testing.T) {
	r := newRig(t, intercepted(t, func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		<-r.Context().Done()
		return true
	}))
	r.StartLimit = 50 * time.Millisecond
	Holds(t, r.problem(), `"s" did not answer within 50ms`)
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	var strays atomic.Int32
	other := mcpserver.Serve(t, "other", mcpconfig.HTTP, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	redirecting := mcpserver.Serve(t, "s", mcpconfig.HTTP, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	pointing := mcpserver.Serve(t, "s", mcpconfig.SSE, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	for _, entry := range []mcpconfig.Server{redirecting, pointing} {
		Holds(t, newRig(t, entry).problem(), `"s" points to `+strings.TrimSuffix(other.URL, "/mcp"))
	}
	Equal(t, strays.Load(), 0)
}

func TestHeadersFollowARedirectWithinTheOrigin(t *testing.T) {
	entry := intercepted(t, func(w http.ResponseWriter, r *http.Request, _ string) bool {
		if r.URL.Path != "/mcp" {
			return false
		}
		http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		return true
	})
	entry.Headers = values{"X-Team": "red", "X-Api-Key": "hunter2", "Accept": "x/y"}
	Holds(t, newRig(t, entry).call("s_headers", "").Text, "X-Team:[red]", "X-Api-Key:[[secret]]")
}

func TestALostSessionIsReplacedAndTheLastIsEnded(t *testing.T) {
	var handler atomic.Value
	var deleted atomic.Int32
	handler.Store(mcpserver.Handler(mcpconfig.HTTP))
	r := newRig(t, intercepted(t, func(w http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Method == http.MethodDelete {
			deleted.Add(1)
		}
		handler.Load().(http.Handler).ServeHTTP(w, r)
		return true
	}))
	r.tools()
	handler.Store(mcpserver.Handler(mcpconfig.HTTP))
	Equal(t, r.call("s_echo", `{"text": "back"}`).Text, "back")
	before := deleted.Load()
	r.Close()
	Eventually(t, "the session's end", func() bool { return deleted.Load() > before })
}

func TestARedirectThatCannotBeFollowedIsAProblem(t *testing.T) {
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		entry := mcpserver.Serve(t, "s", mcpconfig.HTTP, http.RedirectHandler("/again", status))
		Holds(t, newRig(t, entry).problem(), `"s" redirects in a way that cannot be followed`)
	}
}

func TestAnSSEServerThatHangsUpInACallIsReachedByTheNext(t *testing.T) {
	handler := mcpserver.Handler(mcpconfig.SSE)
	firstLife, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	r := newRig(t, mcpserver.Serve(t, "s", mcpconfig.SSE, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"crash"`)) {
			hangUp()
			return
		}
		if r.Method == http.MethodGet && firstLife.Err() == nil {
			r = r.WithContext(firstLife)
		}
		handler.ServeHTTP(w, r)
	})))
	Holds(t, r.callError("s_crash", ""), `"s" closed the connection`)
	Equal(t, r.call("s_echo", `{"text": "back"}`).Text, "back")
}

func TestACallThatFailedIsNotSentAgain(t *testing.T) {
	var calls atomic.Int32
	r := newRig(t, intercepted(t, func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if !strings.Contains(body, "tools/call") || calls.Add(1) > 1 {
			return false
		}
		http.Error(w, "try later", http.StatusBadGateway)
		return true
	}))
	Holds(t, r.callError("s_echo", `{"text": "x"}`), `"s" refused a request (HTTP 502 Bad Gateway: try later)`)
	Equal(t, r.call("s_echo", `{"text": "x"}`).Text, "x")
}

func TestAnInterruptIsSentToAnHTTPServer(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var wasTold atomic.Bool
	r := newRig(t, intercepted(t, func(_ http.ResponseWriter, r *http.Request, body string) bool {
		if strings.Contains(body, "notifications/cancelled") {
			wasTold.Store(true)
		}
		if !strings.Contains(body, "tools/call") {
			return false
		}
		interrupt()
		<-r.Context().Done()
		return true
	}))
	is(t, <-r.callAside(ctx, "s_echo", ""), context.Canceled)
	Eventually(t, "the cancellation", wasTold.Load)
}

func TestAServerThatAnswersOnlyPostsIsUsedAndClosed(t *testing.T) {
	r := newRig(t, intercepted(t, func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Method == http.MethodPost {
			return false
		}
		<-r.Context().Done()
		return true
	}))
	Equal(t, namesOf(r.tools()), namesOn("s"))
}

func TestAnHTTPServerOfOnlyTheLatestVersionIsUsed(t *testing.T) {
	server := mcpserver.New("2026-07-28")
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	r := newRig(t, mcpserver.Serve(t, "s", mcpconfig.HTTP, handler))
	Holds(t, r.call("s_headers", "").Text, "2026-07-28")
}

func TestAnEndlessResponseIsRefused(t *testing.T) {
	r := newRig(t, intercepted(t, func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		w.Header().Set("Content-Type", "application/json")
		spaces := bytes.Repeat([]byte(" "), 1<<20)
		for range 100 {
			_, _ = w.Write(spaces)
		}
		return true
	}))
	Holds(t, r.problem(), "over 64 MiB")
}
