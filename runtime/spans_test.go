package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/kernel"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

var plain runtime.Options

func nothing(context.Context) error { return nil }

func untilAbort(ctx context.Context) error {
	<-ctx.Done()
	return io.EOF
}

func codeOf(err error) string {
	if coded, ok := errors.AsType[*event.Error](err); ok {
		return coded.Code
	}
	return fmt.Sprint("no code: ", err)
}

func TestAFailureIsWrappedOnceAndGoesOutward(t *testing.T) {
	var inner, outer error
	record := Run(t, Once(func(ctx context.Context) error {
		outer = runtime.RunPhase(ctx, "think", func(ctx context.Context) error {
			inner = runtime.RunSystem(ctx, "score", func(context.Context) error { return context.Canceled })
			return inner
		})
		return outer
	}), plain)
	Equal(t, record.Lines("system:f", "phase:f", "tick:f", "run:f"),
		[]string{"system:failed score UNKNOWN", "phase:failed think UNKNOWN", "tick:failed UNKNOWN", "run:failed UNKNOWN"})
	Equal(t, []bool{inner == outer, errors.Is(record.Err, context.Canceled)}, []bool{true, true}) //nolint:errorlint // identity is the rule
	Holds(t, record.Find("system:failed")[0].Failure().Stack, "spans_test.go")
}

func TestTheWakesSignalDecides(t *testing.T) {
	var cause error
	rig := Start(t, Once(func(ctx context.Context) error {
		cause = runtime.RunPhase(ctx, "wait", untilAbort)
		_ = runtime.RunPhase(ctx, "tidy", func(ctx context.Context) error { return runtime.Say(ctx, "still live") })
		return runtime.RunPhase(ctx, "slip", func(context.Context) error { panic("late") })
	}), plain, "go")
	rig.Await("phase:start wait", 1)
	Equal(t, []bool{rig.Interrupt(), rig.Interrupt()}, []bool{true, false})
	record := rig.Wait()
	Equal(t, record.Lines("interrupt", "phase:i", "phase:c", "output", "tick:i", "run:i"), []string{
		"interrupt", "phase:interrupted wait", "output:text still live", "phase:complete tidy",
		"phase:interrupted slip PANIC", "tick:interrupted PANIC", "run:interrupted",
	})
	Equal(t, []bool{cause == io.EOF, record.Err == nil}, []bool{true, true}) //nolint:errorlint // identity is the rule
}

func TestSpansNeedALiveWake(t *testing.T) {
	var codes []string
	var stale context.Context
	try := func(ctx context.Context) error {
		codes = append(codes, codeOf(runtime.RunPhase(ctx, "early", nothing)))
		return nil
	}
	record := Run(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		if stale != nil {
			Check(t, stale.Err()) // a normal end is no abort
			return try(stale)
		}
		stale = ctx
		return try(context.Background())
	}, runtime.Plugin{Boot: try, Shutdown: try}), plain, "one", "two")
	Equal(t, codes, strings.Fields(strings.Repeat("COGNET_ACCESSED_BEFORE_LOAD ", 4)))
	Equal(t, record.Lines("phase"), nil)
}

func TestWhatABrainMayNotWrite(t *testing.T) {
	record := Run(t, Once(func(ctx context.Context) error {
		for _, typ := range []string{"kernel:run:complete", "cognet", "cognet:", "cognet:tick:start", "cognet:knowledge:write", "cognet:output:text"} {
			Equal(t, codeOf(runtime.Emit(ctx, typ, nil)), "COGNET_EMIT_FORBIDDEN")
		}
		Equal(t, codeOf(runtime.Output(ctx, event.ActionResult, nil)), "COGNET_EMIT_FORBIDDEN")
		return runtime.Emit(ctx, "cognet:mine:start", map[string]int{"value": 1})
	}), plain)
	Equal(t, record.Lines("mine", "action", "output"), []string{"mine:start 1"})
}

// A keySpy is a context that notes the key which it is asked for.
type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return s.Context.Value(key)
}

func methodsOf(value any) (names []string) {
	for method := range reflect.TypeOf(value).Methods() {
		names = append(names, method.Name)
	}
	return names
}

func TestABrainsContextOffersNothingOfTheKernels(t *testing.T) {
	looked := 0
	look := func(ctx context.Context) error {
		spy := &keySpy{Context: ctx}
		runtime.Logf(spy, "which key finds the span?")
		Equal(t, methodsOf(ctx.Value(spy.key)), []string{"Deadline", "Done", "Err", "Value"})
		if _, forges := ctx.(interface{ Commit(string, any) error }); forges {
			t.Errorf("a %T can commit the kernel's records", ctx)
		}
		looked++
		return nil
	}
	Run(t, Once(func(ctx context.Context) error {
		return errors.Join(look(ctx), runtime.RunPhase(ctx, "inside", look))
	}), plain)
	Run(t, Brain(func(_ context.Context, tick *runtime.Tick) error {
		tick.Stop()
		return nil
	}, runtime.Plugin{
		Boot:     look,
		Wake:     func(ctx context.Context, _ []event.Event) error { return look(ctx) },
		Tick:     func(ctx context.Context, _ int) error { return look(ctx) },
		Shutdown: look,
	}), plain)
	Equal(t, looked, 6)
}

func TestNamesThatABrainEmitsItselfAreCut(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	record := Run(t, Once(func(ctx context.Context) error {
		return runtime.Emit(ctx, event.ComponentAdd, map[string]string{"entity": long, "component": long, "phase": long})
	}), plain)
	added := record.Find("component:add")[0]
	Equal(t, []string{added.Entity, added.Component, added.Phase}, []string{long[:256], long[:256], long[:256]})
}

func TestLimits(t *testing.T) {
	var recurse func(ctx context.Context) error
	recurse = func(ctx context.Context) error { return runtime.RunSystem(ctx, "deep", recurse) }
	record := Run(t, Once(func(ctx context.Context) error {
		Holds(t, runtime.Say(ctx, strings.Repeat("x", 4<<20)), "4 MiB")
		Holds(t, recurse(ctx), "256")
		Check(t, runtime.Emit(ctx, "cognet:big", strings.Repeat("x", 1<<20)))
		Check(t, runtime.Emit(ctx, "cognet:odd", func() {}))
		return runtime.RunPhase(ctx, strings.Repeat("é", 200), nothing)
	}), plain)
	Holds(t, record.Lines("big", "odd"), "limit of 1 MiB", "no JSON form")
	Equal(t, record.Find("phase:start")[0].Phase, strings.Repeat("é", 128))
}

// A witness notes what really ran, for the log to be checked against.
type witness struct {
	mu     sync.Mutex
	random *rand.Rand
	host   chan *Rig
	spans  map[string]*witnessed
}

type witnessed struct {
	parent, phase string
	// An abort from another goroutine may come between a throw and its recording.
	outcomes [2]event.Outcome
}

func (w *witness) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

func (w *witness) body(ctx context.Context, name, phase string, depth int) error {
	errs := make([]error, w.roll(5)*min(4-depth, 1))
	var group sync.WaitGroup
	concurrent := w.roll(2) == 0
	for i := range errs {
		if call := func() { errs[i] = w.span(ctx, fmt.Sprint(name, ".", i), name, phase, depth+1) }; concurrent {
			group.Go(call)
		} else {
			call()
		}
	}
	group.Wait()
	switch roll := w.roll(40); {
	case roll == 0:
		rig := <-w.host
		rig.Interrupt()
		w.host <- rig
	case roll < 3:
		return io.EOF
	case roll < 15:
		return nil // caught
	}
	return errors.Join(errs...)
}

func (w *witness) span(ctx context.Context, name, parent, phase string, depth int) error {
	run, seen := runtime.RunSystem, &witnessed{parent: parent, phase: phase}
	if w.roll(2) == 0 {
		run, seen.phase = runtime.RunPhase, name
	}
	classify := func(err error) event.Outcome {
		if err == nil {
			return event.Complete
		}
		return map[bool]event.Outcome{true: event.Interrupted, false: event.Failed}[ctx.Err() != nil]
	}
	err := run(ctx, name, func(ctx context.Context) error {
		err := w.body(ctx, name, seen.phase, depth)
		if seen.outcomes[0] = classify(err); err != nil && w.roll(4) == 0 {
			panic(err)
		}
		return err
	})
	seen.outcomes[1] = classify(err)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spans[name] = seen
	return err
}

func TestTheFoldedLogIsWhatRan(t *testing.T) {
	outcomes := map[event.Outcome]int{}
	for seed := range uint64(25) {
		w := &witness{random: rand.New(rand.NewPCG(seed, 0)), host: make(chan *Rig, 1), spans: map[string]*witnessed{}}
		ticks := 0
		rig := Start(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
			if ticks++; tick.Number == 3 {
				tick.Stop()
			}
			return w.span(ctx, fmt.Sprint(ticks), "tick", "", 0)
		}), plain, "a", "b", "c", "d")
		w.host <- rig
		record := rig.Wait()
		_, trace := Open(t, record.Path)
		var walk func(parent flame.Span)
		walk = func(parent flame.Span) {
			for _, span := range trace.Children(parent, parent.Seq, false, 1000) {
				if seen := w.spans[span.Name]; span.Kind == event.Phase || span.Kind == event.System {
					if seen == nil || seen.parent != parent.Name || seen.phase != record.Events[span.Seq].Phase ||
						span.Outcome != seen.outcomes[0] && span.Outcome != seen.outcomes[1] {
						t.Fatalf("seed %d: the log has %+v under %s, but what ran was %+v", seed, span, parent.Name, seen)
					}
					delete(w.spans, span.Name)
					outcomes[span.Outcome]++
				}
				walk(span)
			}
		}
		walk(trace.Root())
		Equal(t, len(w.spans), 0)
	}
	Equal(t, len(outcomes), 3)
}

func TestAWakeHookThatAnAbortStopsIsNoFailure(t *testing.T) {
	rig := Start(t, Brain(func(context.Context, *runtime.Tick) error { return nil }, runtime.Plugin{
		Wake: func(ctx context.Context, _ []event.Event) error { return untilAbort(ctx) },
	}), plain, "go")
	rig.Await("run:start", 1)
	rig.Interrupt()
	record := rig.Wait()
	Equal(t, record.Lines("run", "tick"), []string{"run:start", "run:interrupted"})
	Check(t, record.Err)
}

// An abortingError aborts the wake when it is first described, which is after its tick has been judged.
type abortingError struct{ abort func() }

func (e abortingError) Error() string {
	e.abort()
	return "it failed first"
}

func TestAnAbortAfterAFailureDoesNotHideIt(t *testing.T) {
	rigs := make(chan *Rig, 1)
	rig := Start(t, Once(func(context.Context) error {
		rig := <-rigs
		return abortingError{sync.OnceFunc(func() { rig.Interrupt() })}
	}), plain, "go")
	rigs <- rig
	Equal(t, rig.Wait().Lines("interrupt", "tick:f", "run:f"), []string{"interrupt", "tick:failed UNKNOWN", "run:failed UNKNOWN"})
}

func TestAnAbortIsCommittedBeforeItsSignalAndNothingFailsBetween(t *testing.T) {
	log, err := sessionlog.Create(t.TempDir(), "test", sessionlog.Options{})
	Check(t, err)
	defer log.Close()
	load := &kernel.Load{Mutex: log.Journal().Mutex(), Log: log.Journal()}
	signal, cancel := context.WithCancelCause(t.Context())
	wake := load.Root(signal, event.Wake, 1, nil)
	system, err := kernel.Start(wake.Context(), event.System, "s")
	Check(t, err)

	ended := make(chan event.Outcome, 1)
	slowCancel := func(cause error) {
		go func() {
			outcome, _ := system.End(io.EOF, nil)
			if signal.Err() == nil {
				t.Errorf("the span was %v before the brain could see the abort", outcome)
			}
			ended <- outcome
		}()
		Eventually(t, "the abort in the log", func() bool { return len(Read(t, log.Path()).Find("interrupt")) > 0 })
		cancel(cause)
	}
	wake.Abort(slowCancel, kernel.ByUser)
	Equal(t, <-ended, event.Interrupted)
}

func TestAttributesJoinTheEndOfTheInnermostOpenSpan(t *testing.T) {
	var tooMuch error
	record := Run(t, Once(func(ctx context.Context) error {
		var ended context.Context
		_ = runtime.RunSystem(ctx, "refund", func(ctx context.Context) error {
			ended = ctx
			Check(t, runtime.Annotate(ctx, map[string]any{"order": 1, "user": "ada"}))
			Check(t, runtime.Annotate(ctx, map[string]any{"order": 2}))
			tooMuch = runtime.Annotate(ctx, map[string]any{"text": strings.Repeat("x", 64<<10)})
			return errors.New("declined")
		})
		return runtime.Annotate(ended, map[string]any{"late": true})
	}), runtime.Options{})
	Holds(t, string(record.Find("system:failed")[0].Extra), `{"attributes":{"order":2,"user":"ada"},"error":{`)
	Equal(t, string(record.Find("tick:complete")[0].Extra), `{"attributes":{"late":true}}`)
	Holds(t, tooMuch, "over the limit of 64 KiB")
}

func TestNamesThatLookAlikeAreKeptApart(t *testing.T) {
	var want []string
	record := Run(t, Once(func(ctx context.Context) error {
		for _, phase := range []string{"a1z", "a2z", "a1z"} {
			_ = runtime.RunPhase(ctx, phase, func(ctx context.Context) error {
				for _, system := range []string{"a1z", "a1z", "a2z", "a1z"} {
					want = append(want, phase+" "+system)
					_ = runtime.RunSystem(ctx, system, func(context.Context) error { return nil })
				}
				return nil
			})
		}
		return nil
	}), runtime.Options{}, "go")
	var got []string
	for _, e := range record.Find("system:complete") {
		got = append(got, e.Phase+" "+e.System)
	}
	Equal(t, got, want)
}
