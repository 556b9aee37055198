package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/script"
	"github.com/brainflame/brainflame/runtime/tool"
	"github.com/brainflame/brainflame/sessionlog"
)

var attended = Attended(runtime.Options{})

// threeTicks has the same spans in both languages. Its system throws on the message "throw".
func threeTicks(t *testing.T) map[string]runtime.Brain {
	typed, err := script.Compile(Files(t, map[string]string{"src/main.ts": `
		defineTool({ name: "peek", run: () => 1 })
		let tick = 0
		loop(async ({ stimuli, stop }) => {
			const text = stimuli[0].data.content
			if (++tick % 3 === 0) stop()
			await phase("sense", () => system("look", () => { if (text === "throw") throw new Error("blind") }))
			if (text === "code") await breakpoint()
			await phase("act", () => kernel.call({ name: "peek", arguments: {} }))
		})`}))
	Check(t, err)
	loop := func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Number == 3 {
			tick.Stop()
		}
		err := runtime.RunPhase(ctx, "sense", func(ctx context.Context) error {
			return runtime.RunSystem(ctx, "look", func(context.Context) error {
				if tick.Text() == "throw" {
					return errors.New("blind")
				}
				return nil
			})
		})
		if err != nil {
			return fmt.Errorf("sensing: %w", err)
		}
		if tick.Text() == "code" {
			runtime.Breakpoint(ctx)
		}
		return runtime.RunPhase(ctx, "act", func(ctx context.Context) error {
			_, err := tool.Call(ctx, engine.Call{Name: "peek"})
			return err
		})
	}
	define := func(ctx context.Context) error {
		return tool.Define(ctx, tool.Tool[struct{}]{Name: "peek", Run: func(context.Context, struct{}) (any, error) { return 1, nil }})
	}
	return map[string]runtime.Brain{"Go": Brain(loop, runtime.Plugin{Boot: define}), "TypeScript": typed}
}

func startWithBreakpoints(t *testing.T, brain runtime.Brain, options runtime.Options, message string, breakpoints ...string) *Rig {
	log, err := sessionlog.Create(t.TempDir(), brain.Name, sessionlog.Options{})
	Check(t, err)
	for _, what := range breakpoints {
		log.Journal().Audience().SetBreakpoint(what, true)
	}
	if message == "" {
		return StartOn(t, log, brain, options)
	}
	return StartOn(t, log, brain, options, message)
}

func holdsIn(record Record) (holds []string) {
	for _, e := range record.Find("hold") {
		hold := payload.HoldOf(e)
		holds = append(holds, hold.Why+":"+hold.Name)
	}
	return holds
}

func TestABrainIsHeldWhereItWasAskedToBe(t *testing.T) {
	t.Parallel()
	span, tick, on := steer.Step{}, steer.Step{ToTick: true}, steer.Resume{}
	for _, c := range []struct {
		message, breakpoint string
		commands            []steer.Command
		want                string
	}{
		{"go", "look", []steer.Command{on, on, on}, "[breakpoint:look breakpoint:look breakpoint:look]"},
		{"go", "peek", []steer.Command{on, on, on}, "[breakpoint:peek breakpoint:peek breakpoint:peek]"},
		{"go", "tick=2", []steer.Command{span, span, span, span, span, on}, "[breakpoint:tick 2 step:sense step:look step:act step:peek step:tick 3]"},
		{"go", "wake", []steer.Command{tick, tick, tick}, "[breakpoint:tick 1 step:tick 2 step:tick 3]"},
		{"throw", "failure", []steer.Command{on}, "[failure:look]"},
		{"code", "no such span", []steer.Command{on, span, on, on}, "[code: code: step:act code:]"},
	} {
		for language, brain := range threeTicks(t) {
			t.Run(language+" "+c.breakpoint, func(t *testing.T) {
				rig := startWithBreakpoints(t, brain, attended, c.message, c.breakpoint)
				for i, command := range c.commands {
					rig.Await("hold", i+1)
					Check(t, rig.Do(command))
				}
				record := rig.Wait()
				Equal(t, fmt.Sprint(holdsIn(record)), c.want)
				Equal(t, len(record.Find("release")), len(c.commands))
			})
		}
	}
}

func TestWithoutAScreenNothingIsHeld(t *testing.T) {
	t.Parallel()
	for _, brain := range threeTicks(t) {
		record := startWithBreakpoints(t, brain, runtime.Options{}, "code", "look").Wait()
		Equal(t, record.Lines("hold", "run:complete"), []string{"run:complete"})
	}
}

func TestABrainGoesOnWhenItsLastViewerHasGone(t *testing.T) {
	t.Parallel()
	rig := startWithBreakpoints(t, threeTicks(t)["TypeScript"], runtime.Options{}, "", "tick=2")
	rig.Await("load:complete", 1)
	rig.Log.Journal().Audience().See()
	Check(t, rig.Send(t.Context(), "go"))
	rig.Await("run:complete", 1)
	Equal(t, rig.Stop().Lines("hold", "release"), []string{"hold", "release"})
}

func TestAHeldWakeCanBeInterruptedAndUnloaded(t *testing.T) {
	t.Parallel()
	for _, brain := range threeTicks(t) {
		rig := startWithBreakpoints(t, brain, attended, "", "look")
		Check(t, rig.Send(t.Context(), "go"))
		rig.Await("hold", 1)
		rig.Interrupt()
		rig.Await("run:interrupted", 1)
		Check(t, rig.Send(t.Context(), "go"))
		rig.Await("hold", 2)
		record := rig.Stop()
		Check(t, record.Err)
		Equal(t, fmt.Sprint(record.Lines("hold", "release", "run:i", "run:f")), "[hold release run:interrupted hold release run:interrupted]")
	}
}

func TestHeldTimeCountsForNothing(t *testing.T) {
	t.Parallel()
	brain, err := script.Compile(Files(t, map[string]string{"src/main.ts": `
		defineTool({ name: "wait", timeout: 1000, run: () => system("inner", () => "done") })
		loop(async ({ stop }) => {
			stop()
			const limit = AbortSignal.timeout(1000)
			const result = await kernel.call({ name: "wait", arguments: {} })
			await new Promise(resolve => setTimeout(resolve, 1))
			await kernel.output("cognet:output:text", { content: result.value + " " + limit.aborted })
		})`}))
	Check(t, err)
	rig := startWithBreakpoints(t, brain, Attended(runtime.Options{InterruptAfter: time.Second}), "go", "inner")
	rig.Await("hold", 1)
	time.Sleep(1200 * time.Millisecond) // longer than each limit, and than the forced stop
	Check(t, rig.Do(steer.Resume{}))
	record := rig.Wait()
	Equal(t, record.Lines("output", "run:c", "run:i"), []string{"output:text done false", "run:complete"})
	hold, release := record.Find("hold")[0], record.Find("release")[0]
	if release.Ms-hold.Ms < 1100 || time.Duration(release.Ns-hold.Ns) > time.Second {
		t.Errorf("the hold took %d ms of the wall's time and %d ns of the session's", release.Ms-hold.Ms, release.Ns-hold.Ns)
	}
}

func TestAHeldContinuousBrainMissesNoBeats(t *testing.T) {
	t.Parallel()
	brain := Brain(func(ctx context.Context, _ *runtime.Tick) error { return runtime.RunPhase(ctx, "move", nothing) })
	brain.Continuous = true
	brain.Hz = 2
	rig := startWithBreakpoints(t, brain, attended, "")
	rig.Await("tick:complete", 1)
	Check(t, rig.Do(steer.Pause{}))
	rig.Await("hold", 1)
	time.Sleep(1200 * time.Millisecond)
	Check(t, rig.Do(steer.Step{ToTick: true}))
	rig.Await("hold", 2)
	Check(t, rig.Do(steer.Step{}))
	rig.Await("hold", 3)
	record := rig.Stop()
	for _, start := range record.Find("tick:start") {
		Equal(t, string(start.Extra), "")
	}
	Equal(t, payload.HoldOf(record.Find("hold")[0]).Why, payload.Paused)
	Equal(t, len(record.Find("clock:pause")), 3)
}

func TestASlowTickIsHeldAfter(t *testing.T) {
	t.Parallel()
	brain := Brain(func(_ context.Context, tick *runtime.Tick) error {
		if tick.Number == 2 {
			time.Sleep(300 * time.Millisecond)
		}
		return nil
	})
	brain.Continuous = true
	brain.Hz = 4
	rig := startWithBreakpoints(t, brain, attended, "", "slow")
	rig.Await("hold", 1)
	record := rig.Stop()
	Equal(t, holdsIn(record), []string{"slow:tick 2"})
	Equal(t, *payload.HoldOf(record.Find("hold")[0]).After, record.Find("tick:start")[1].Seq)
}

func TestOtherGoroutinesWaitAtTheirNextSpans(t *testing.T) {
	t.Parallel()
	isHeld := make(chan struct{})
	arriving := make(chan struct{})
	rig := startWithBreakpoints(t, Once(func(ctx context.Context) error {
		var both sync.WaitGroup
		both.Go(func() {
			<-isHeld
			close(arriving)
			_ = runtime.RunSystem(ctx, "second", nothing)
		})
		defer both.Wait()
		return runtime.RunSystem(ctx, "first", nothing)
	}), attended, "go", "first")
	rig.Await("hold", 1)
	close(isHeld)
	<-arriving
	time.Sleep(50 * time.Millisecond) // time for it to go wrong
	Check(t, rig.Do(steer.Step{}))
	rig.Await("hold", 2)
	Check(t, rig.Do(steer.Resume{}))
	record := rig.Wait()
	Equal(t, holdsIn(record), []string{"breakpoint:first", "step:second"})
	Equal(t, record.Find("system:start second")[0].Seq > record.Find("release")[1].Seq, true)
}

func TestBreakpointsLastThroughAReload(t *testing.T) {
	t.Parallel()
	brain := threeTicks(t)["Go"]
	rig := startWithBreakpoints(t, brain, attended, "")
	rig.Await("load:complete", 1)
	for _, set := range []steer.Break{{What: "sense", On: true}, {What: "tick=3", On: true}, {What: "sense"}} {
		Check(t, rig.Do(set))
	}
	rig.Unload()
	rig = StartOn(t, rig.Log, brain, attended, "go")
	rig.Await("hold", 1)
	record := rig.Stop()
	Equal(t, holdsIn(record), []string{"breakpoint:tick 3"})
	announced := record.Events[record.Find("load:start")[1].Seq+1]
	Equal(t, payload.BreakpointsOf(announced).On, []string{"tick=3"})
	Equal(t, announced.Ref, event.None)
}
