package sessionlog_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"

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

func BenchmarkSpan(b *testing.B) {
	const burst = 50_000
	b.Run("brainflame", func(b *testing.B) {
		Bursts(b, burst, Once(func(ctx context.Context) error {
			for range burst {
				_ = runtime.RunSystem(ctx, "score", nothing)
			}
			return nil
		}))
	})
	// The second baseline records what a span of ours does: its wake, its tick and its phase.
	stamp := []trace.SpanStartOption{trace.WithAttributes(attribute.Int("wake", 1), attribute.Int("tick", 1), attribute.String("phase", "think"))}
	for name, options := range map[string][]trace.SpanStartOption{"opentelemetry-bare": nil, "opentelemetry-stamped": stamp} {
		b.Run(name, func(b *testing.B) {
			provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter(), sdktrace.WithMaxQueueSize(burst)))
			tracer := provider.Tracer("bench")
			ctx, _ := tracer.Start(b.Context(), "tick")
			for b.Loop() {
				for range burst {
					_, span := tracer.Start(ctx, "score", options...)
					span.End()
				}
				b.StopTimer()
				Check(b, provider.ForceFlush(ctx))
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*burst), "ns/span")
		})
	}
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
