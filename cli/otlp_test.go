package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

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
		http.Error(w, "away", http.StatusInternalServerError)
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
	_, stderr := u.run(0, "run", "busy.ts", "-m", "go", "--keep", "5", "--otlp", server.URL)
	server.Close()
	Equal(t, b.got, u.spanCount())
	if strings.Contains(stderr, "OTLP") {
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
