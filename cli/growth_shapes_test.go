package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/knowledge"
	"github.com/brainflame/brainflame/runtime/world"
)

// A shape is a thing that a brain can do n times. testdata/growth/shapes.ts has each in TypeScript.
type shape struct {
	name string
	n    int
	pace pace
	// inGo is what one tick does. It is nil for what only TypeScript has.
	inGo func(ctx context.Context, n int) error
}

// A pace says how a shape is driven.
type pace int

const (
	inOneTick    pace = iota
	untilAborted      // one tick, which waits for an abort once it has said "finished"
	eachTick          // n ticks of one wake
	eachMessage       // n wakes, whose messages all wait from the start
	eachTyped         // n messages, typed all at once
	eachBeat          // n wakes of a continuous brain
)

var shapes = []shape{
	{"wakes", 500, eachMessage, doNothing},
	{"wakes-typed-at-once", 50, eachTyped, doNothing},
	{"wakes-leaving-a-span", 800, eachMessage, func(ctx context.Context, _ int) error { return leaveSpans(ctx, 1) }},
	{"wakes-reading-history", 300, eachMessage, readAndAnswer},
	{"wakes-crashing", 30, eachMessage, nil},
	{"beats-reading-history", 200, eachBeat, readHistory},
	{"ticks", 2000, eachTick, doNothing},
	{"hooks", 2000, inOneTick, doNothing},

	{"spans", 10_000, inOneTick, repeat(func(ctx context.Context, _ int) error { return emptySpan(ctx, "one") })},
	{"spans-named-apart", 2000, inOneTick, repeat(func(ctx context.Context, i int) error { return emptySpan(ctx, fmt.Sprint("name-", i)) })},
	{"spans-left-open", 3000, inOneTick, leaveSpans},
	{"spans-together", 3000, inOneTick, spansEndingWith(nil)},
	{"spans-failing", 1000, inOneTick, spansEndingWith(errors.New("refused"))},
	{"spans-aborted", 2000, untilAborted, awaitAbort},

	{"outputs", 2000, inOneTick, repeat(func(ctx context.Context, i int) error { return runtime.Say(ctx, fmt.Sprint("line ", i)) })},
	{"chunks", 2000, inOneTick, sayInChunks},
	{"chunks-from-a-model", 5000, inOneTick, hearModel},
	{"logs", 5000, inOneTick, repeat(logLine)},

	{"timers-fired", 5000, inOneTick, nil},
	{"timers-cleared", 5000, inOneTick, nil},
	{"intervals", 2000, inOneTick, nil},
	{"promises-resolved", 10_000, inOneTick, nil},
	{"promises-handled-late", 5000, inOneTick, nil},
	{"promises-unhandled", 5000, inOneTick, nil},
	{"listeners-told", 5000, inOneTick, listenForAbort},
	{"listeners-removed", 10_000, inOneTick, stopListening},

	{"store-keys", 500, inOneTick, fillStore},
	{"knowledge-files", 500, inOneTick, fillKnowledge},

	{"entities", 3000, inOneTick, addAndRemoveEntities},
	{"entities-queried", 1000, inOneTick, queryRareEntities},
	{"entities-queried-once-gone", 2000, inOneTick, queryEmptiedWorld},
	{"components", 3000, inOneTick, addComponents},
	{"watchers", 2000, inOneTick, watchAndStop},
}

var emptyShape = shape{"empty", 1, inOneTick, doNothing}

// rounds is how many messages, or else ticks, the shape takes at size n.
func (s shape) rounds(n int) int {
	if s.pace == inOneTick || s.pace == untilAborted {
		return 1
	}
	return n
}

// shapeVariable holds "NAME N", and makes "stunts" the Go brain of that shape.
const shapeVariable = "GROWTH_SHAPE"

func init() {
	var name string
	var n int
	if _, err := fmt.Sscan(os.Getenv(shapeVariable), &name, &n); err != nil {
		return
	}
	for _, s := range append(slices.Clone(shapes), emptyShape) {
		if s.name == name {
			stunts = s.goBrain(n)
		}
	}
}

// goBrain says "finished" once it has had its rounds.
func (s shape) goBrain(n int) runtime.Brain {
	done, rounds := 0, s.rounds(n)
	program := runtime.Program{Loop: func(ctx context.Context, tick *runtime.Tick) error {
		done += max(len(tick.Stimuli), 1)
		if s.pace != eachTick || done == rounds {
			tick.Stop()
		}
		if done > rounds {
			return blockUntilDone(ctx)
		}
		if err := s.inGo(ctx, n); err != nil || done < rounds {
			return err
		}
		return runtime.Say(ctx, "finished")
	}}
	if s.name == "hooks" {
		program.Plugins = slices.Repeat([]runtime.Plugin{{Tick: doNothing}}, n)
	}
	return runtime.Brain{
		Name: "growth", Continuous: s.pace == eachBeat, Hz: fastestClock, MaxTicksPerWake: -1,
		New: func(context.Context) (runtime.Program, error) { return program, nil },
	}
}

func doNothing(context.Context, int) error { return nil }

func blockUntilDone(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func repeat(work func(ctx context.Context, i int) error) func(context.Context, int) error {
	return func(ctx context.Context, n int) error {
		for i := range n {
			if err := work(ctx, i); err != nil {
				return err
			}
		}
		return nil
	}
}

// scattered gives each item once, far from the one before. The stride is a prime that divides no size.
func scattered[T any](items []T) []T {
	mixed := make([]T, len(items))
	for i := range items {
		mixed[i] = items[i*7919%len(items)]
	}
	return mixed
}

// historyCursor is the latest entry that the brain has read.
var historyCursor = event.None

func readHistory(ctx context.Context, _ int) error {
	entries, err := runtime.Entries(ctx, historyCursor)
	for _, e := range entries {
		historyCursor = e.Seq
	}
	return err
}

func readAndAnswer(ctx context.Context, n int) error {
	return errors.Join(readHistory(ctx, n), runtime.Say(ctx, "heard"))
}

func emptySpan(ctx context.Context, name string) error {
	return runtime.RunSystem(ctx, name, func(context.Context) error { return nil })
}

// openSpans returns once n spans are open, each running body on a goroutine of its own.
func openSpans(ctx context.Context, n int, body func(context.Context) error) (ended *sync.WaitGroup) {
	var opened sync.WaitGroup
	opened.Add(n)
	ended = new(sync.WaitGroup)
	for range n {
		ended.Go(func() {
			_ = runtime.RunSystem(ctx, "one", func(ctx context.Context) error {
				opened.Done()
				return body(ctx)
			})
		})
	}
	opened.Wait()
	return ended
}

func leaveSpans(ctx context.Context, n int) error {
	openSpans(ctx, n, func(context.Context) error { select {} })
	return nil
}

func spansEndingWith(result error) func(context.Context, int) error {
	return func(ctx context.Context, n int) error {
		gate := make(chan struct{})
		ended := openSpans(ctx, n, func(context.Context) error {
			<-gate
			return result
		})
		close(gate)
		ended.Wait()
		return nil
	}
}

// awaitAbort gives each span a context of its own, which the abort has to cancel.
func awaitAbort(ctx context.Context, n int) error {
	ended := openSpans(ctx, n, func(ctx context.Context) error {
		child, cancel := context.WithCancel(ctx)
		defer cancel()
		return blockUntilDone(child)
	})
	err := runtime.Say(ctx, "finished")
	ended.Wait()
	return errors.Join(err, ctx.Err())
}

func sayInChunks(ctx context.Context, n int) error {
	return repeat(func(ctx context.Context, i int) error {
		chunk := map[string]any{"of": "reply", "final": i == n-1}
		return runtime.Output(ctx, event.Output, map[string]any{"content": "word ", "chunk": chunk})
	})(ctx, n)
}

func hearModel(ctx context.Context, _ int) error {
	for _, err := range engine.Stream(ctx, engine.Request{}) {
		if err != nil {
			return err
		}
	}
	return nil
}

func logLine(ctx context.Context, i int) error {
	runtime.Logf(ctx, "line %d", i)
	return nil
}

func listenForAbort(ctx context.Context, n int) error {
	ctx, cancel := context.WithCancel(ctx)
	var told sync.WaitGroup
	told.Add(n)
	for range n {
		context.AfterFunc(ctx, told.Done)
	}
	cancel()
	told.Wait()
	return nil
}

func stopListening(ctx context.Context, n int) error {
	var stops []func() bool
	for range n {
		stops = append(stops, context.AfterFunc(ctx, func() {}))
	}
	for _, stop := range scattered(stops) {
		stop()
	}
	return nil
}

func fillStore(ctx context.Context, n int) error {
	set := repeat(func(ctx context.Context, i int) error { return runtime.StoreSet(ctx, fmt.Sprint("key-", i), i) })
	get := repeat(func(ctx context.Context, i int) error {
		_, err := runtime.StoreGet(ctx, fmt.Sprint("key-", i), new(int))
		return err
	})
	return errors.Join(set(ctx, n), get(ctx, n))
}

func fillKnowledge(ctx context.Context, n int) error {
	write := repeat(func(ctx context.Context, i int) error { return knowledge.Write(ctx, fmt.Sprint(i, ".md"), "a fact") })
	if err := write(ctx, n); err != nil {
		return err
	}
	items, err := knowledge.List(ctx, "", 0)
	for _, item := range scattered(items) {
		_, readErr := knowledge.Read(ctx, item.Name)
		err = errors.Join(err, readErr, knowledge.Remove(ctx, item.Name))
	}
	return err
}

const commonComponent, rareComponent = world.Component[int]("common"), world.Component[int]("rare")

func populatedWorld(ctx context.Context, n int) *world.World {
	w := new(world.World)
	for i := range n {
		commonComponent.Set(ctx, w, fmt.Sprint("entity-", i), 0)
	}
	return w
}

func addAndRemoveEntities(ctx context.Context, n int) error {
	w := populatedWorld(ctx, n)
	for _, name := range scattered(w.Query(world.With(commonComponent))) {
		w.Remove(ctx, name)
	}
	return nil
}

func queryRareEntities(ctx context.Context, n int) error {
	w := populatedWorld(ctx, n)
	for _, name := range w.Query() {
		rareComponent.Set(ctx, w, name, 0)
		w.Query(world.With(commonComponent), world.With(rareComponent))
		rareComponent.Remove(ctx, w, name)
	}
	return nil
}

func queryEmptiedWorld(ctx context.Context, n int) error {
	w := populatedWorld(ctx, n)
	for _, name := range w.Query()[1:] {
		w.Remove(ctx, name)
	}
	for range n {
		w.Query()
	}
	return nil
}

func addComponents(ctx context.Context, n int) error {
	var w world.World
	for i := range n {
		world.Component[int](fmt.Sprint("component-", i)).Set(ctx, &w, "entity", i)
	}
	w.Remove(ctx, "entity")
	return nil
}

func watchAndStop(ctx context.Context, n int) error {
	var w world.World
	var stops []func()
	for range n {
		stops = append(stops, commonComponent.Watch(&w, func(context.Context, string, int, bool) {}))
	}
	commonComponent.Set(ctx, &w, "entity", 0)
	for _, stop := range scattered(stops) {
		stop()
	}
	return nil
}
