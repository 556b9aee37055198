package sessionlog_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"path/filepath"
	gotrace "runtime/trace"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestASpanWithAKnownNameAllocatesOnce(t *testing.T) {
	allocations := make(chan float64)
	rig := Start(t, Once(func(ctx context.Context) error {
		allocations <- testing.AllocsPerRun(20_000, func() { _ = runtime.RunSystem(ctx, "known", nothing) })
		return nil
	}), runtime.Options{})
	rig.Await("load:complete", 1)
	lock, err := openSQL(t, rig.Log.Path()).Begin() // or the drain's allocations would be counted too
	Check(t, err)
	Check(t, rig.Send(t.Context(), "go"))
	Equal(t, <-allocations, 1)
	Check(t, lock.Rollback())
	rig.Await("system:complete", 20_001)
}

// burst is a number of spans that fit the ring.
const burst = 50_000

// shareOut has a number of goroutines make a burst between them.
func shareOut(goroutines int, spans func(count int)) {
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() { spans(burst / goroutines) })
	}
	all.Wait()
}

// timeBursts is for a baseline. It leaves the work that follows a burst out of the time, as Bursts does.
func timeBursts(b *testing.B, goroutines int, spans func(count int), afterwards func()) {
	var spent time.Duration
	for b.Loop() {
		began := time.Now()
		shareOut(goroutines, spans)
		spent += time.Since(began)
		afterwards()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent)/float64(b.N*burst), "ns/span")
}

func BenchmarkSpan(b *testing.B) {
	for _, goroutines := range []int{1, 8} {
		b.Run(fmt.Sprint("goroutines=", goroutines), func(b *testing.B) {
			b.Run("brainflame", func(b *testing.B) { timeSpans(b, goroutines) })
			b.Run("runtime-trace", func(b *testing.B) { timeRegions(b, goroutines) })
			b.Run("two-clock-reads", func(b *testing.B) { timeClock(b, goroutines) })
			b.Run("opentelemetry-bare", func(b *testing.B) { timeOpenTelemetry(b, goroutines) })
			// This one records what a span of ours does.
			stamp := trace.WithAttributes(attribute.Int("wake", 1), attribute.Int("tick", 1), attribute.String("phase", "think"))
			b.Run("opentelemetry-stamped", func(b *testing.B) { timeOpenTelemetry(b, goroutines, stamp) })
		})
	}
}

func timeSpans(b *testing.B, goroutines int) {
	Bursts(b, burst, Once(func(ctx context.Context) error {
		shareOut(goroutines, func(count int) {
			for range count {
				_ = runtime.RunSystem(ctx, "score", nothing)
			}
		})
		return nil
	}))
}

// timeRegions has Go's own tracer write to nowhere.
func timeRegions(b *testing.B, goroutines int) {
	Check(b, gotrace.Start(io.Discard))
	defer gotrace.Stop()
	ctx, task := gotrace.NewTask(b.Context(), "tick")
	defer task.End()
	timeBursts(b, goroutines, func(count int) {
		for range count {
			gotrace.WithRegion(ctx, "score", func() { _ = nothing(ctx) })
		}
	}, func() {})
}

// timeClock is the least that timing a span can cost.
func timeClock(b *testing.B, goroutines int) {
	origin := time.Now()
	timeBursts(b, goroutines, func(count int) {
		for range count {
			began := time.Since(origin)
			if time.Since(origin) < began {
				b.Error("the clock went back")
			}
		}
	}, func() {})
}

func timeOpenTelemetry(b *testing.B, goroutines int, options ...trace.SpanStartOption) {
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter(), sdktrace.WithMaxQueueSize(burst)))
	tracer := provider.Tracer("bench")
	ctx, _ := tracer.Start(b.Context(), "tick")
	timeBursts(b, goroutines, func(count int) {
		for range count {
			_, span := tracer.Start(ctx, "score", options...)
			span.End()
		}
	}, func() { Check(b, provider.ForceFlush(ctx)) })
}

// BenchmarkSustained times events from their recording to their commit.
func BenchmarkSustained(b *testing.B) {
	b.Run("brainflame", func(b *testing.B) {
		const burst = 500_000
		rig := Start(b, ticking(burst/20, quiet), runtime.Options{})
		for b.Loop() {
			rig.Converse("go")
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*burst), "ns/event")
		rig.NothingShed()
		Check(b, rig.Log.Close())
		Check(b, rig.Reader.Close())
		info, err := sessionlog.Stat(rig.Log.Path())
		Check(b, err)
		b.ReportMetric(float64(info.Bytes)/float64(info.Events), "bytes/event")
	})
	b.Run("json-row-per-transaction", func(b *testing.B) {
		db, err := sql.Open("sqlite3", "file:"+filepath.Join(b.TempDir(), "rows.db")+"?_journal_mode=WAL&_synchronous=NORMAL")
		Check(b, err)
		defer db.Close()
		_, err = db.Exec("CREATE TABLE events (seq INTEGER PRIMARY KEY, envelope TEXT)")
		Check(b, err)
		insert, err := db.Prepare("INSERT INTO events (envelope) VALUES (?)")
		Check(b, err)
		events := Read(b, Store(b, b.TempDir(), Ticks{Count: 100, PerWake: 100}.Events)).Events
		for i := 0; b.Loop(); i++ {
			line, _ := events[i%len(events)].MarshalJSON()
			_, err = insert.Exec(string(line))
			Check(b, err)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N), "ns/event")
	})
}
