package watch_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brainflame/brainflame/cli/internal/watch"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

var wayNames = []string{"direct", "bare", "watch"}

// ways gives the base URL of one server by each of wayNames.
func ways(b *testing.B, handler http.HandlerFunc) (bases []string, r *rig) {
	upstream := serve(b, handler)
	target, err := url.Parse(upstream)
	Check(b, err)
	bare := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, FlushInterval: -1}
	r = startWith(b, upstream, watch.Options{})
	return []string{upstream + "/v1", serve(b, bare.ServeHTTP) + "/v1", r.base}, r
}

func report(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2])/1e3, name+"-p50-µs")
	b.ReportMetric(float64(times[len(times)*99/100])/1e3, name+"-p99-µs")
}

// chatOfSize has turns of 1 kB, and a last message of its own.
func chatOfSize(kilobytes, n int) string {
	var messages []string
	for i := range kilobytes / 2 {
		messages = append(messages, fmt.Sprint("user ", i, strings.Repeat(" word", 195)), fmt.Sprint("assistant ", i, strings.Repeat(" word", 195)))
	}
	return chatOf(append(messages, fmt.Sprint("user number ", n))...)
}

// BenchmarkFirstByte times a 100 kB request to the first byte of its reply. The ways take turns, with a
// pause between calls that is far shorter than any model's.
func BenchmarkFirstByte(b *testing.B) {
	bases, _ := ways(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		model.Says("hello", 0)(w, r)
	})
	times := make([][]time.Duration, len(bases))
	for n := 0; b.Loop(); n++ {
		body := chatOfSize(100, n)
		for i, base := range bases {
			began := time.Now()
			response := (&rig{base: base}).open(b.Context(), "/chat/completions", body)
			_, err := response.Body.Read(make([]byte, 1))
			times[i] = append(times[i], time.Since(began))
			Check(b, err)
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			time.Sleep(10 * time.Millisecond)
		}
	}
	for i, name := range wayNames {
		report(b, name, times[i])
	}
}

// BenchmarkChunk times each chunk of a stream from the server's write to the client's read, at one a millisecond.
func BenchmarkChunk(b *testing.B) {
	const chunks = 200
	sentAt := make(chan time.Time, chunks)
	bases, _ := ways(b, func(w http.ResponseWriter, _ *http.Request) {
		for range chunks {
			time.Sleep(time.Millisecond)
			sentAt <- time.Now()
			model.Delta(w, "word ")
		}
	})
	times := make([][]time.Duration, len(bases))
	for b.Loop() {
		for i, base := range bases {
			response := (&rig{base: base}).open(b.Context(), "/chat/completions", chatOf("user hello"))
			for lines := bufio.NewScanner(response.Body); lines.Scan(); {
				if lines.Text() != "" {
					times[i] = append(times[i], time.Since(<-sentAt))
				}
			}
			_ = response.Body.Close()
		}
	}
	for i, name := range wayNames {
		report(b, name, times[i])
	}
}

// BenchmarkStreams runs 200 streams at once, of 200 chunks at 100 a second, and counts what is lost.
func BenchmarkStreams(b *testing.B) {
	const streams, chunks = 200, 200
	bases, r := ways(b, model.Says(strings.Repeat("word ", chunks), 10*time.Millisecond))
	took := make([]time.Duration, len(bases))
	var arrived atomic.Int64
	for b.Loop() {
		for i, base := range bases {
			began := time.Now()
			var ended sync.WaitGroup
			for n := range streams {
				ended.Go(func() { arrived.Add(int64(strings.Count((&rig{base: base}).chat(fmt.Sprint("user ", n)), "word"))) })
			}
			ended.Wait()
			took[i] += time.Since(began)
		}
	}
	for i, name := range wayNames {
		b.ReportMetric(took[i].Seconds()/float64(b.N), name+"-s")
	}
	sent := b.N * streams * chunks
	b.ReportMetric(float64(int64(sent*len(bases))-arrived.Load()), "chunks-lost")
	b.ReportMetric(float64(sent-len(r.exit().Find("output:text word"))), "chunks-unrecorded")
}

// BenchmarkMemory gives the live heap after each 2,500 calls, in turns of two with a tool, of 10 kB each.
func BenchmarkMemory(b *testing.B) {
	var asked atomic.Int64
	bases, r := ways(b, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		if asked.Add(1)%2 == 1 {
			model.Calls("{}")(w, request)
		} else {
			model.Says("one two three", 0)(w, request)
		}
	})
	for b.Loop() {
		for n := 1; n <= 5000; n++ {
			question := fmt.Sprint("user ", n, strings.Repeat(" word", 2000))
			(&rig{base: bases[2]}).chat(question)
			(&rig{base: bases[2]}).chat(question, "calls call_0", "tool call_0 done")
			if n%1250 == 0 {
				time.Sleep(time.Second) // for the recorder and the log to catch up
				var stats goruntime.MemStats
				goruntime.GC()
				goruntime.ReadMemStats(&stats)
				b.ReportMetric(float64(stats.HeapAlloc)/1e6, fmt.Sprint("MB-at-", 2*n))
			}
		}
	}
	b.ReportMetric(float64(10_000*b.N-len(r.exit().Find("engine:complete"))), "calls-unrecorded")
}
