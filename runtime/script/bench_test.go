package script_test

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/script"
	"github.com/brainflame/brainflame/runtime/tool"
	"github.com/brainflame/brainflame/sessionlog"
)

func BenchmarkPhase(b *testing.B) {
	b.Run("go", func(b *testing.B) {
		Bursts(b, 20_000, Once(func(ctx context.Context) error {
			for range 20_000 {
				_ = runtime.RunPhase(ctx, "p", func(context.Context) error { return nil })
			}
			return nil
		}))
	})
	// Each phase has the same work with no span as its baseline.
	for _, c := range []struct{ name, awaited string }{
		{"typescript", `phase("p", async () => {})`},
		{"typescript-no-span", `(async () => {})()`},
		{"typescript-waiting", `phase("p", async () => { await 0 })`},
		{"typescript-waiting-no-span", `(async () => { await 0 })()`},
		{"typescript-plain-function", `phase("p", () => {})`},
	} {
		b.Run(c.name, func(b *testing.B) { Bursts(b, 20_000, body(b, "for (let i = 0; i < 20_000; i++) await "+c.awaited)) })
	}
}

// BenchmarkTool calls a tool that does nothing, with its arguments checked and its four events recorded. Its baseline is BenchmarkPhase.
func BenchmarkTool(b *testing.B) {
	const calls = 2000
	b.Run("go", func(b *testing.B) {
		type order struct {
			Order string `json:"order"`
		}
		nothing := tool.Tool[order]{Name: "t", Run: func(context.Context, order) (any, error) { return "done", nil }}
		Bursts(b, calls, Brain(func(ctx context.Context, tick *runtime.Tick) error {
			tick.Stop()
			for range calls {
				results, err := tool.Call(ctx, engine.Call{Name: "t", Arguments: `{"order":"7"}`})
				if err != nil || !results[0].OK {
					b.Errorf("the call gave %v and the error %v", results, err)
				}
			}
			return nil
		}, runtime.Plugin{Boot: func(ctx context.Context) error { return tool.Define(ctx, nothing) }}))
	})
	b.Run("typescript", func(b *testing.B) {
		Bursts(b, calls, withTool(b, `input: { type: "object", properties: { order: { type: "string" } }, required: ["order"] }, run: () => "done"`,
			fmt.Sprintf(`for (let i = 0; i < %d; i++) if (!(await kernel.call({ name: "t", arguments: { order: "7" } })).ok) throw "it failed"`, calls)))
	})
}

// BenchmarkLoad takes a brain from nothing to loaded and unloaded again. For TypeScript that includes compiling.
func BenchmarkLoad(b *testing.B) {
	for name, find := range map[string]func() (runtime.Brain, error){
		"go":         func() (runtime.Brain, error) { return Once(nil), nil },
		"typescript": func() (runtime.Brain, error) { return script.Compile("../../brains/zero-ts") },
	} {
		b.Run(name, func(b *testing.B) {
			log, err := sessionlog.Create(b.TempDir(), name, sessionlog.Options{})
			Check(b, err)
			defer log.Close()
			none := make(chan string)
			close(none)
			for b.Loop() {
				brain, err := find()
				Check(b, err)
				Check(b, runtime.NewHost(brain, log, runtime.Options{Feed: none, Unattended: true}).Run(b.Context()))
			}
		})
	}
}

// BenchmarkOpenSpans holds spans open until an abort, and takes the one with three as its baseline. It reports
// the CPU time used while they wait, and how long the abort takes to return and to be committed for the UI.
func BenchmarkOpenSpans(b *testing.B) {
	for _, spans := range []int{3, 30_000, 100_000, 200_000} {
		b.Run(fmt.Sprintf("go/spans=%d", spans), func(b *testing.B) { timeAbort(b, goroutinesInSpans(spans, false)) })
		b.Run(fmt.Sprintf("go-own-contexts/spans=%d", spans), func(b *testing.B) { timeAbort(b, goroutinesInSpans(spans, true)) })
		b.Run(fmt.Sprintf("typescript/spans=%d", spans), func(b *testing.B) {
			timeAbort(b, body(b, fmt.Sprintf(`
				const aborted = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)))
				const all = Promise.all(Array.from({ length: %d }, () => system("s", () => aborted)))
				await kernel.output("cognet:output:text", { content: "open" })
				await all`, spans)))
		})
	}
}

func goroutinesInSpans(spans int, ownContexts bool) runtime.Brain {
	return Once(func(ctx context.Context) error {
		var opened, ended sync.WaitGroup
		opened.Add(spans)
		wait := func(ctx context.Context) error {
			if ownContexts {
				var cancel context.CancelFunc
				ctx, cancel = context.WithCancel(ctx)
				defer cancel()
			}
			opened.Done()
			<-ctx.Done()
			return ctx.Err()
		}
		for range spans {
			ended.Go(func() { _ = runtime.RunSystem(ctx, "s", wait) })
		}
		opened.Wait()
		err := runtime.Say(ctx, "open")
		ended.Wait()
		return errors.Join(err, ctx.Err())
	})
}

func timeAbort(b *testing.B, brain runtime.Brain) {
	var idleCPU, returned, committed time.Duration
	var shed int64
	for b.Loop() {
		rig := Start(b, brain, runtime.Options{}, "go")
		rig.Await("output", 1)
		goruntime.GC()
		time.Sleep(2 * time.Second) // for the log to catch up
		before := cpuTime(b)
		time.Sleep(time.Second)
		idleCPU += cpuTime(b) - before

		info, err := rig.Reader.Info()
		Check(b, err)
		began := time.Now()
		interrupted := make(chan time.Duration)
		go func() {
			rig.Interrupt()
			interrupted <- time.Since(began)
		}()
		for e, err := range rig.Reader.Follow(b.Context(), info.Events-1) {
			Check(b, err)
			if e.Type == event.Interrupt {
				committed += time.Since(began)
				break
			}
		}
		returned += <-interrupted
		Equal(b, rig.Wait().Lines("system:failed"), nil)
		shed += rig.Log.Journal().ShedSoFar()
	}
	runs := float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*idleCPU.Seconds()/runs, "%core-waiting")
	b.ReportMetric(returned.Seconds()*1e3/runs, "ms-to-return")
	b.ReportMetric(committed.Seconds()*1e3/runs, "ms-to-commit")
	b.ReportMetric(float64(shed)/runs, "shed")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
