package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/brainflame/brainflame/internal/plain"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

// A backend refuses everything until it is up.
type backend struct {
	mu           sync.Mutex
	up           bool
	refused, got int
	ids          map[string]bool
	text         strings.Builder
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var request collectorpb.ExportTraceServiceRequest
	body, _ := io.ReadAll(r.Body)
	if !b.up || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		b.refused++
		http.Error(w, "away", http.StatusServiceUnavailable)
		return
	}
	b.text.WriteString(r.Header.Get("X-Team") + string(body))
	for _, span := range request.ResourceSpans[0].ScopeSpans[0].Spans {
		b.ids[string(span.TraceId)+string(span.SpanId)], b.got = true, b.got+1
	}
}

func (b *backend) with(look func() bool) func() bool {
	return func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return look()
	}
}

func (u *user) spanCount() (n int) {
	var s stats
	u.decode(&s, "stats", "last", "--json")
	for _, p := range s.Paths {
		n += p.Count
	}
	return n
}

func TestSpansCatchUpWithABackendAndKeepTheirIds(t *testing.T) {
	u := newUser(t)
	u.serve(model.Says("a private reply", 0), model.Hangs("", func() {}))
	u.env = append(u.env, "OTEL_EXPORTER_OTLP_HEADERS=X-Team=walrus", "OTEL_SERVICE_NAME=fleet")
	b := &backend{ids: map[string]bool{}}
	server := httptest.NewServer(b)
	defer server.Close()

	p := u.start("", "run", "zero", "-m", "a private prompt", "-m", "wait", "--otlp", server.URL)
	u.await("engine:start", 2)
	Eventually(t, "a refusal", b.with(func() bool {
		b.up = b.refused > 0
		return b.up
	}))
	Eventually(t, "spans while the brain runs", b.with(func() bool { return b.got > 0 }))
	u.run(0, "interrupt", "last")
	Equal(t, p.status(), 0)
	n := u.spanCount()
	u.run(0, "export", "last", "--otlp", server.URL)
	server.Close()
	Equal(t, []int{b.got, len(b.ids)}, []int{2 * n, n})
	Holds(t, &b.text, "walrus", "fleet", "chat scripted", "gen_ai.usage.output_tokens")
	Equal(t, strings.Contains(b.text.String(), "private"), false)

	_, stderr := u.run(0, "run", "faulty", "-m", "x", "--otlp", server.URL)
	Holds(t, stderr, "cannot send spans", "--otlp URL")
	u.run(1, "export", "last", "--otlp", server.URL)
}

func TestTheGateTakesNothingFromAHealthyBackend(t *testing.T) {
	u := newUser(t)
	b := &backend{ids: map[string]bool{}, up: true}
	server := httptest.NewServer(b)
	defer server.Close()
	u.write("busy.ts", `let ticks = 0
		loop(async ({ stop }) => {
			for (let i = 0; i < 5; i++) await system("work", () => 0)
			if (++ticks === 3000) stop()
		})`)
	p, stdin := u.converse("run", "busy.ts", "--keep", "5", "--otlp", server.URL)
	_, err := io.WriteString(stdin, "go\n")
	Check(t, err)
	// The brain stays until they have come, since quitting waits only so long for a backend.
	const spansOfTicks = 3000 * 6
	Eventually(t, "the spans of every tick", b.with(func() bool { return b.got >= spansOfTicks }))
	Check(t, stdin.Close())
	Equal(t, p.status(), 0)
	server.Close()
	Equal(t, b.got, u.spanCount())
	stderr := p.stderr.String()
	if strings.Contains(strings.ToUpper(stderr), "OTLP") {
		t.Error(stderr)
	}
}

func TestABackendThatStaysAwayPastTheGatesPatienceIsSaidToHaveLostSpans(t *testing.T) {
	u := newUser(t)
	server := httptest.NewServer(&backend{})
	defer server.Close()
	p := u.start("", "run", "flock", "--keep", "5", "--otlp", server.URL)
	u.await("tick:start", 1)
	reader, trace := Open(t, u.last().Path)
	Eventually(t, "the gate far past the sender", func() bool {
		time.Sleep(100 * time.Millisecond)
		trace.Refresh()
		return trace.Extent().Gated > 60_000 // more than a sender can hold unsent
	})
	Check(t, reader.Close())
	Check(t, p.Process.Signal(syscall.SIGTERM))
	Equal(t, p.status(), 0)
	Holds(t, &p.stderr, "cannot send spans", "--keep has removed some")
}

// answering starts a backend that counts its requests.
func answering(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, number int64)) (address string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r, requests.Add(1)) }))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestARefusalIsSaidAtOnceAndOnceAndBlocksNothing(t *testing.T) {
	u := newUser(t)
	b := &backend{ids: map[string]bool{}, up: true}
	address, requests := answering(t, func(w http.ResponseWriter, r *http.Request, number int64) {
		if number <= 2 {
			http.Error(w, "no such key", http.StatusUnauthorized)
		} else {
			b.ServeHTTP(w, r)
		}
	})
	p := u.start("", "run", "flock", "--otlp", address)
	Eventually(t, "a request after the refused ones", func() bool { return requests.Load() > 2 })
	Holds(t, &p.stderr, "refuses spans: 401 Unauthorized: no such key")
	Check(t, p.Process.Signal(syscall.SIGTERM))
	Equal(t, p.status(), 0)
	Equal(t, strings.Count(p.stderr.String(), "no such key"), 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	Holds(t, &p.stderr, plain.Count(u.spanCount()-b.got, "span")+" did not reach the OTLP backend", "--otlp URL")
}

func TestUnderTheUIARefusalIsSaidOnQuitting(t *testing.T) {
	address, _ := answering(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
		http.Error(w, "no such key", http.StatusUnauthorized)
	})
	s := newUser(t).show("run", "faulty", "--otlp", address)
	s.press("", "Send a message")
	s.Type(ctrlC)
	s.ends(0)
	s.press("", "did not reach the OTLP backend")
	Equal(t, strings.Count(s.Raw(), "no such key"), 1)
}

func TestAPartialSuccessIsReportedWithTheServersMessage(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Support{Turns: 1}.Events)
	for rejected, want := range []string{"warns: too old", "rejected 1 span in a partial success: too old\nbrainflame: 1 span did not arrive"} {
		address, requests := answering(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
			partial := &collectorpb.ExportTracePartialSuccess{RejectedSpans: int64(rejected), ErrorMessage: "too old"}
			body, _ := proto.Marshal(&collectorpb.ExportTraceServiceResponse{PartialSuccess: partial})
			w.Header().Set("Content-Type", "application/x-protobuf")
			_, _ = w.Write(body)
		})
		_, stderr := u.run(rejected, "export", path, "--otlp", address)
		Holds(t, stderr, want)
		Equal(t, requests.Load(), 1)
	}
}

func TestASlowBackendCannotHoldUpQuitting(t *testing.T) {
	u := newUser(t)
	// It keeps taking spans, and would need a minute for them all.
	address, _ := answering(t, func(_ http.ResponseWriter, r *http.Request, _ int64) {
		body, _ := io.ReadAll(r.Body)
		select {
		case <-time.After(time.Duration(len(body)) * 3 * time.Microsecond):
		case <-r.Context().Done():
		}
	})
	u.write("busy.ts", `loop(async ({ stop }) => {
		for (let i = 0; i < 300; i++) await system("work", () => annotate({ padding: "x".repeat(60000) }))
		stop()
	})`)
	_, stderr := u.run(0, "run", "busy.ts", "-m", "go", "--otlp", address)
	Holds(t, stderr, "quitting waits only 3s", "--otlp URL")
}

func TestADisabledSDKSendsNothingAndStillWritesFiles(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "OTEL_SDK_DISABLED=TRUE", "OTEL_RESOURCE_ATTRIBUTES=team=walrus,")
	address, requests := answering(t, func(http.ResponseWriter, *http.Request, int64) {})
	for _, command := range [][]string{{"run", "faulty", "-m", "x"}, {"export", "last"}} {
		_, stderr := u.run(0, append(command, "--otlp", address)...)
		Equal(t, strings.Count(stderr, "OTEL_"), 1)
		Holds(t, stderr, "OTEL_SDK_DISABLED is true")
	}
	Equal(t, requests.Load(), 0)
	Holds(t, u.out("export", "last", "--format", "otlp-lines"), "walrus", `"name":"wake"`)
}

func TestPromptsGoOutWithTheVariableOrTheFlag(t *testing.T) {
	u := newUser(t)
	u.serve(model.Says("a private reply", 0))
	b := &backend{ids: map[string]bool{}, up: true}
	server := httptest.NewServer(b)
	defer server.Close()
	usual := u.env
	u.env = append(u.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	u.run(0, "run", "zero", "-m", "a private prompt", "--otlp", server.URL)
	server.Close()
	Holds(t, &b.text, "a private prompt", "a private reply")
	Holds(t, u.out("export", "last", "--format", "otlp"), "a private prompt")
	Equal(t, strings.Contains(u.out("export", "last", "--format", "otlp", "--content=false"), "private"), false)

	u.env = usual
	Equal(t, strings.Contains(u.out("export", "last", "--format", "otlp"), "private"), false)
	Holds(t, u.out("export", "last", "--format", "otlp-lines", "--content"), "a private prompt")
	_, stderr := u.run(2, "export", "last", "--format", "chrome", "--content")
	Holds(t, stderr, "--content is only for")
}
