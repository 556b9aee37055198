package cli_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
)

// batchSpans is about what SDKs put in a request.
const batchSpans = 500

// A traffic gives the spans of the nth request.
type traffic func(n int) []traces.Span

func agentTurns(n int) []traces.Span {
	const turns = batchSpans / traces.TurnSpans
	return traces.Turns(1+n*turns, turns)
}

// plainSpans have three attributes, and come in traces of a given size, each with its root last.
func plainSpans(inTrace int) traffic {
	return func(n int) (spans []traces.Span) {
		for i := n * batchSpans; i < (n+1)*batchSpans; i++ {
			span := traces.New(i%inTrace+2, 1, fmt.Sprint("step-", i%8), i, i+1, "component", "worker", "attempt", 1, "queue", "orders")
			if i%inTrace == inTrace-1 {
				span = traces.New(1, 0, "job", i-inTrace+1, i+1, "component", "worker", "attempt", 1, "queue", "orders")
			}
			spans = append(spans, span.In(1+i/inTrace))
		}
		return spans
	}
}

func requestsOf(shape traffic, spans int, contentType string) (requests [][]byte) {
	for n := range spans / batchSpans {
		request := traces.Of(shape(n)...)
		if contentType == jsonType {
			requests = append(requests, []byte(request.JSON()))
		} else {
			requests = append(requests, request.Protobuf())
		}
	}
	return requests
}

// flood sends each request until it is taken, over four connections. With a pace, it sends that many spans a second.
func flood(b *testing.B, address, contentType string, requests [][]byte, pace int) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4}}
	defer client.CloseIdleConnections()
	var senders errgroup.Group
	senders.SetLimit(4)
	began := time.Now()
	for n, request := range requests {
		if pace > 0 {
			time.Sleep(time.Until(began.Add(time.Duration(n*batchSpans) * time.Second / time.Duration(pace))))
		}
		senders.Go(func() error {
			for {
				response, err := client.Post("http://"+address+"/v1/traces", contentType, bytes.NewReader(request))
				if err != nil {
					return err
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				switch response.StatusCode {
				case http.StatusOK:
					return nil
				case http.StatusServiceUnavailable:
					time.Sleep(time.Second)
				default:
					return fmt.Errorf("status %d", response.StatusCode)
				}
			}
		})
	}
	Check(b, senders.Wait())
}

// BenchmarkListen times from the first request until the last span is in the session and the process has ended.
func BenchmarkListen(b *testing.B) {
	for _, c := range []struct {
		name, contentType string
		shape             traffic
		spans             int
	}{
		{"agents/protobuf", protobufType, agentTurns, 1_000_000},
		{"agents/protobuf", protobufType, agentTurns, 3_000_000},
		{"agents/json", jsonType, agentTurns, 1_000_000},
		{"plain/protobuf", protobufType, plainSpans(10), 1_000_000},
		{"lone/protobuf", protobufType, plainSpans(1), 1_000_000},
	} {
		b.Run(fmt.Sprintf("%s/spans=%d", c.name, c.spans), func(b *testing.B) {
			requests := requestsOf(c.shape, c.spans, c.contentType)
			var peak float64
			var cpu time.Duration
			for b.Loop() {
				u := newUser(b)
				l := u.startListening()
				memory := watchMemory(l.Process.Pid)
				flood(b, l.address, c.contentType, requests, 0)
				l.stop()
				b.StopTimer()
				peak = max(peak, <-memory)
				cpu += cpuOf(l.ProcessState)
				Equal(b, u.totals().spans, c.spans)
				Check(b, os.RemoveAll(u.data()))
				b.StartTimer()
			}
			b.ReportMetric(float64(c.spans*b.N)/b.Elapsed().Seconds(), "spans/s")
			b.ReportMetric(float64(cpu.Microseconds())/float64(c.spans*b.N), "cpu-µs/span")
			b.ReportMetric(peak, "MB")
		})
	}
	b.Run("baseline/decode-only", func(b *testing.B) {
		const spans = 1_000_000
		requests := requestsOf(agentTurns, spans, protobufType)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil || proto.Unmarshal(body, new(tracepb.TracesData)) != nil {
				w.WriteHeader(http.StatusBadRequest)
			}
		}))
		defer server.Close()
		for b.Loop() {
			flood(b, server.Listener.Addr().String(), protobufType, requests, 0)
		}
		b.ReportMetric(float64(spans*b.N)/b.Elapsed().Seconds(), "spans/s")
	})
}

// BenchmarkListenKeys times from a key to the frame that shows it, while spans come at a steady rate.
func BenchmarkListenKeys(b *testing.B) {
	const seconds = 12
	for _, pace := range []int{batchSpans, 50_000} {
		b.Run(fmt.Sprintf("spans-a-second=%d", pace), func(b *testing.B) {
			requests := requestsOf(agentTurns, pace*seconds, protobufType)
			var times []time.Duration
			var peak, took float64
			for b.Loop() {
				s := newUser(b).showAt(200, 60, "listen", "--address", "127.0.0.1:0")
				s.press("", "Listening for OTLP")
				address := loopbackAddress.FindString(s.Text())
				sent := make(chan float64, 1)
				go func() {
					began := time.Now()
					flood(b, address, protobufType, requests, pace)
					sent <- time.Since(began).Seconds()
				}()
				s.press("", "invoke_agent")
				for word := 0; len(sent) == 0; word++ {
					time.Sleep(time.Duration(100+word*37%50) * time.Millisecond)
					times = append(times, s.timeKey(" ", []string{"frozen", "following"}[word%2]))
				}
				took = <-sent
				peak = megabytes(b, s.Command.Process.Pid, "VmHWM")
				Check(b, s.Command.Process.Signal(syscall.SIGKILL))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(pace*seconds)/took, "spans/s")
			b.ReportMetric(float64(times[len(times)/2])/1e6, "median-ms")
			b.ReportMetric(float64(times[len(times)-1])/1e6, "worst-ms")
			b.ReportMetric(peak, "MB")
		})
	}
}

// timeKey waits for the terminal to be sent a word.
func (s screen) timeKey(key, word string) time.Duration {
	before := len(s.Raw())
	began := time.Now()
	s.Type(key)
	Check(s.t, s.Until(word, func() bool { return strings.Contains(s.Raw()[before:], word) }))
	return time.Since(began)
}

func BenchmarkImportOTLP(b *testing.B) {
	for _, c := range []struct {
		name  string
		shape traffic
		spans int
	}{
		{"agents", agentTurns, 100_000},
		{"agents", agentTurns, 1_000_000},
		{"lone", plainSpans(1), 1_000_000},
		{"one-trace", plainSpans(1_000_000), 1_000_000},
	} {
		b.Run(fmt.Sprintf("%s/spans=%d", c.name, c.spans), func(b *testing.B) {
			u := newUser(b)
			file, err := os.Create(filepath.Join(u.dir, "traces.jsonl"))
			Check(b, err)
			out := bufio.NewWriter(file)
			for n := range c.spans / batchSpans {
				_, _ = out.WriteString(traces.Of(c.shape(n)...).JSON()) // Flush says
			}
			Check(b, out.Flush())
			Check(b, file.Close())
			b.Run("import", func(b *testing.B) { timeCommand(b, u, "import", file.Name()) })
			Equal(b, u.totals().spans, c.spans)
			if c.spans == 100_000 {
				u.write("events.jsonl", u.out("events", "last"))
				b.Run("baseline-its-events", func(b *testing.B) { timeCommand(b, u, "import", "events.jsonl") })
			}
		})
	}
}
