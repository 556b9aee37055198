package cli_test

import (
	"bytes"
	"database/sql"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
)

// A listener is `listen` without a terminal, on a port of the system's choice.
type listener struct {
	*process
	t       testing.TB
	address string
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func (u *user) startListening(flags ...string) listener {
	p := u.start("", append([]string{"listen", "--address", "127.0.0.1:0"}, flags...)...)
	Eventually(u.t, "its address", func() bool { return loopbackAddress.MatchString(p.stderr.String()) })
	return listener{p, u.t, loopbackAddress.FindString(p.stderr.String())}
}

// stop has it write all that it has, and end.
func (l listener) stop() {
	Check(l.t, l.Process.Signal(syscall.SIGTERM))
	if l.status() != 0 {
		l.t.Fatalf("listen failed:\n%s", l.stderr.String())
	}
}

// postTo returns the status, or 0 if there was no answer.
func postTo(address, path string, request traces.Request) int {
	response, err := http.Post("http://"+address+path, protobufType, bytes.NewReader(request.Protobuf()))
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func (l listener) send(spans ...traces.Span) {
	l.t.Helper()
	Equal(l.t, postTo(l.address, "/v1/traces", traces.Of(spans...)), http.StatusOK)
}

// spanTotals are those of a session without its wakes. spans leaves out the unfinished.
type spanTotals struct{ wakes, spans, unfinished, calls, input int }

func (u *user) totals() (all spanTotals) {
	var stats struct {
		Usage struct{ Calls, Input int }
		Paths []struct {
			Kind              string
			Count, Unfinished int
		}
	}
	u.decode(&stats, "stats", "last", "--json")
	all.calls, all.input = stats.Usage.Calls, stats.Usage.Input
	for _, path := range stats.Paths {
		if path.Kind == "wake" {
			all.wakes += path.Count
		} else {
			all.spans += path.Count - path.Unfinished
			all.unfinished += path.Unfinished
		}
	}
	return all
}

func (u *user) hasTotals(want spanTotals) {
	u.t.Helper()
	got := u.totals()
	if got != want {
		u.t.Errorf("the totals are %+v, not %+v", got, want)
	}
}

func (u *user) leavesOnlySessions() {
	u.t.Helper()
	beside, err := filepath.Glob(filepath.Join(u.data(), "sessions", "*.db-*"))
	Check(u.t, err)
	Equal(u.t, beside, nil)
}

func TestListenShowsATraceOnceItsRootHasCome(t *testing.T) {
	u := newUser(t)
	l := u.startListening()
	turn := traces.Turn(1)
	for _, span := range turn {
		l.send(span)
	}
	l.send(turn...)
	Eventually(t, "the wake", func() bool { return strings.Contains(l.stderr.String(), "✓ wake 1 complete 700ms") })
	Holds(t, u.out("show", "last"), "you: Where is order A-1?", "desk: Order A-1 has shipped.")
	l.send(turn[:4]...)
	_, refusal := u.run(1, "interrupt", "last")
	Holds(t, refusal, "cannot stop a remote program")
	l.stop()
	u.hasTotals(spanTotals{wakes: 1, spans: 10, calls: 2, input: 200})
	Holds(t, u.out("sessions"), "desk", "closed")
	u.leavesOnlySessions()
	for _, args := range [][]string{{"run", "planner", "--resume", "last", "-m", "x"}, {"fork", "last", "--wake", "1"}, {"rerun", "last"}} {
		_, refusal := u.run(1, args...)
		Holds(t, refusal, "no brain here")
	}
}

func TestListenEndsAfterItsTimeWithWhatHasCome(t *testing.T) {
	u := newUser(t)
	l := u.startListening("--for", "2s")
	l.send(traces.Turn(1)[:6]...)
	Equal(t, l.status(), 0)
	Holds(t, l.stderr.String(), "session ", "░ wake 1 unfinished")
	u.hasTotals(spanTotals{wakes: 1, spans: 6, unfinished: 1, calls: 1, input: 100})
}

func TestWhatWasAcknowledgedSurvivesAKill(t *testing.T) {
	u := newUser(t)
	l := u.startListening()
	l.send(traces.New(2, 1, "chat", 0, 5, "gen_ai.operation.name", "chat")) // its root never comes
	logs := traces.Logs(traces.Log(2, 0, "gen_ai.user.message", traces.Map{"content", "Is anyone there?"}))
	Equal(t, postTo(l.address, "/v1/logs", logs), http.StatusOK)

	// The kill comes while some traces are written, some are being, and some wait.
	var acknowledged atomic.Int64
	var sender sync.WaitGroup
	sender.Go(func() {
		for n := 2; postTo(l.address, "/v1/traces", traces.Of(traces.Turn(n)...)) == http.StatusOK; n++ {
			acknowledged.Add(1)
		}
	})
	Eventually(t, "a wake", func() bool { return strings.Contains(l.stderr.String(), "wake") })
	Check(t, l.Process.Kill())
	l.status()
	sender.Wait()

	got := u.totals()
	turns := got.wakes - 1
	if turns != int(acknowledged.Load()) && turns != int(acknowledged.Load())+1 { // the last may have lost only its answer
		t.Errorf("%d turns were acknowledged, and the session has %d", acknowledged.Load(), turns)
	}
	u.hasTotals(spanTotals{wakes: turns + 1, spans: turns*traces.TurnSpans + 1, unfinished: 1, calls: 2*turns + 1, input: 200 * turns})
	Holds(t, u.out("search", "anyone there"), "Is anyone there?")
	Holds(t, u.out("sessions"), "died")
	u.leavesOnlySessions()
}

func TestListenKeepsWhatItTakesWhileItsFileIsLocked(t *testing.T) {
	u := newUser(t)
	l := u.startListening()
	path, err := sessionlog.Find(u.data(), "last")
	Check(t, err)
	db, err := sql.Open("sqlite3", path+"?_txlock=immediate")
	Check(t, err)
	lock, err := db.Begin()
	Check(t, err)
	l.send(traces.Turns(1, 3)...)
	Eventually(t, "the wait", func() bool {
		info, err := sessionlog.Stat(path)
		return err == nil && info.Trouble != ""
	})
	l.stop()
	Check(t, lock.Rollback())
	Check(t, db.Close())
	u.hasTotals(spanTotals{wakes: 3, spans: 30, calls: 6, input: 600})
	u.leavesOnlySessions()
}

func TestRemovingAKilledListenersSessionTakesItsInbox(t *testing.T) {
	u := newUser(t)
	l := u.startListening()
	l.send(traces.Turn(1)[0])
	path, err := sessionlog.Find(u.data(), "last")
	Check(t, err)
	Check(t, l.Process.Kill())
	l.status()
	Check(t, sessionlog.Remove(u.data(), path))
	left, err := os.ReadDir(filepath.Dir(path))
	Check(t, err)
	Equal(t, len(left), 0)
}

func TestListenSaysWhatIsWrongWithItsAddress(t *testing.T) {
	u := newUser(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer taken.Close()
	_, said := u.run(1, "listen", "--address", taken.Addr().String())
	Holds(t, said, taken.Addr().String(), "is in use", "--address")
	for _, wrong := range []string{"4318", "localhost", "http://localhost:4318", "localhost:99999"} {
		_, said = u.run(2, "listen", "--address", wrong)
		Holds(t, said, "HOST:PORT")
	}
	Equal(t, len(u.sessions()), 0)

	_, said = u.run(0, "listen", "--address", "0.0.0.0:0", "--for", "1ms")
	Holds(t, said, "warning", "no authentication")
	_, said = u.run(0, "listen", "--address", "127.0.0.1:0", "--for", "1ms")
	mustLack(t, said, "warning")
}

func TestListenUnderTheUI(t *testing.T) {
	u := newUser(t)
	s := u.showAt(130, 40, "listen", "--address", "127.0.0.1:0")
	s.press("", "● listening", "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:")
	l := listener{t: t, address: loopbackAddress.FindString(s.Text())}
	turn := traces.Turn(1)
	l.send(turn[:4]...)
	s.press("", "4 spans arriving")
	turn[7].Failed("This operation was aborted")
	turn[9].Threw("AbortError", "stopped")
	l.send(turn[4:]...)
	s.press("", "wake 1 ■ interrupted", "Where is order A-1?", "find_order", "gen_ai.provider.name openai")
	s.gone("arriving")
	red, amber := s.hues()
	if red > 0 || amber == 0 {
		t.Errorf("a cancelled trace has %d red cells and %d amber ones", red, amber)
	}
	mustLack(t, s.Text(), "Message desk", " ticks ")
	s.press(escape, "cannot stop a remote program")
	s.press("R", "no brain here")
	s.press("M", "model call ", "You answer questions about orders.")
	s.press(escape, "Timeline")

	Equal(t, postTo(l.address, "/", traces.Of(turn...)), http.StatusNotFound)
	s.press("", "A request was refused", "/v1/traces")
	l.send(traces.Turn(2)[0])
	s.Type("q")
	s.ends(0)
	u.hasTotals(spanTotals{wakes: 2, spans: 11, unfinished: 1, calls: 2, input: 200})
}
