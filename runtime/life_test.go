package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/world"
	"github.com/brainflame/brainflame/sessionlog"
)

// hooks logs each call, and fails the one that is named.
func hooks(name, failing string) runtime.Plugin {
	call := func(ctx context.Context, hook string) error {
		if runtime.Logf(ctx, "%s %s", name, hook); hook == failing {
			return io.EOF
		}
		return nil
	}
	return runtime.Plugin{
		Boot:     func(ctx context.Context) error { return call(ctx, "boot") },
		Wake:     func(ctx context.Context, _ []event.Event) error { return call(ctx, "wake") },
		Tick:     func(ctx context.Context, _ int) error { return call(ctx, "tick") },
		Shutdown: func(ctx context.Context) error { return call(ctx, "shutdown") },
	}
}

func TestAFailingHookSkipsThoseAfterIt(t *testing.T) {
	for failing, want := range map[string]string{
		"":         "[a boot b boot a wake b wake a tick b tick body a shutdown b shutdown] []",
		"boot":     "[a boot] [load]",
		"wake":     "[a boot b boot a wake a shutdown b shutdown] [wake]",
		"tick":     "[a boot b boot a wake b wake a tick a shutdown b shutdown] [tick wake]",
		"shutdown": "[a boot b boot a wake b wake a tick b tick body a shutdown b shutdown] [unload]",
	} {
		record := Run(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
			tick.Stop()
			runtime.Logf(ctx, "body")
			return nil
		}, hooks("a", failing), hooks("b", "")), plain)
		var logs, failed []string
		for _, e := range record.Events {
			if kind, outcome := e.Span(); outcome == event.Failed {
				failed = append(failed, kind.String())
			} else if e.Type == event.LogInfo {
				logs = append(logs, e.Text())
			}
		}
		Equal(t, fmt.Sprint(logs, failed), want)
		Equal(t, record.Err != nil, failing != "")
	}
}

func TestARunawayWakeFailsWithNoFailedTick(t *testing.T) {
	brain := Brain(func(context.Context, *runtime.Tick) error { return nil })
	brain.MaxTicksPerWake = 2
	record := Run(t, brain, plain)
	Equal(t, record.Lines("tick:c", "tick:f", "run:f"), []string{"tick:complete", "tick:complete", "run:failed COGNET_MAX_TICKS"})
	Holds(t, record.Err, "call stop")
}

func TestAMessageDuringAWakeWaitsAfterAnAbort(t *testing.T) {
	rig := Start(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Stop(); tick.Text() == "slow" {
			return untilAbort(ctx)
		}
		return runtime.Say(ctx, tick.Text())
	}), plain)
	Check(t, rig.Send(t.Context(), "slow"))
	rig.Await("tick:start", 1)
	Check(t, rig.Send(t.Context(), "queued"))
	rig.Interrupt()
	rig.Await("run:interrupted", 1)
	Check(t, rig.Send(t.Context(), "next"))
	rig.Await("run:complete", 1)
	Equal(t, rig.Stop().Lines("load:c", "stimulus", "run", "output"), []string{
		"load:complete", "stimulus:text slow", "run:start", "stimulus:text queued", "run:interrupted",
		"stimulus:text next", "run:start", "output:text queued next", "run:complete",
	})
}

func TestUnloadLeavesADeafBrainBehind(t *testing.T) {
	t.Parallel()
	release, late := make(chan struct{}), make(chan error)
	rig := Start(t, Once(func(ctx context.Context) error {
		return runtime.RunSystem(ctx, "deaf", func(ctx context.Context) error {
			<-release
			late <- runtime.Say(ctx, "too late")
			return nil
		})
	}), plain, "go")
	rig.Await("system:start", 1)
	record := rig.Stop()
	close(release)
	Holds(t, <-late, "unloaded")
	Equal(t, record.Lines("system:i", "tick:i", "run:i", "unload"),
		[]string{"system:interrupted deaf", "tick:interrupted", "run:interrupted", "unload:start", "unload:complete"})
	Holds(t, string(record.Find("run:interrupted")[0].Data()), `"reason":"shutdown"`)
}

func TestTheClockSkipsMissedBeatsAndPausesOnAnAbort(t *testing.T) {
	brain := Brain(func(_ context.Context, tick *runtime.Tick) error {
		if tick.Number == 2 {
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	})
	brain.Continuous, brain.Hz = true, 200
	rig := Start(t, brain, plain)
	rig.Await("tick:complete", 4)
	rig.Interrupt()
	rig.Await("run:interrupted", 1)
	rig.Resume()
	rig.Await("run:start", 2)
	record := rig.Stop()
	Equal(t, record.Lines("clock", "run"), []string{"run:start", "clock:pause", "run:interrupted", "clock:resume", "run:start", "run:interrupted"})
	var third struct{ Missed int }
	Check(t, record.Find("tick:start")[2].Decode(&third))
	Equal(t, third.Missed >= 9, true)
}

func TestTheStoreOutlastsSessionsAndEntriesAResume(t *testing.T) {
	dir := t.TempDir()
	brain := Once(func(ctx context.Context) error {
		var runs int
		_, err := runtime.StoreGet(ctx, "runs", &runs)
		Check(t, err)
		Check(t, runtime.StoreSet(ctx, "runs", runs+1))
		Check(t, runtime.Say(ctx, "hello"))
		entries, err := runtime.Entries(ctx, event.None)
		runtime.Logf(ctx, "%d runs, %d entries", runs, len(entries))
		return err
	})
	run := func(log *sessionlog.Writer, err error) Record {
		Check(t, err)
		return StartOn(t, log, brain, plain, "go").Wait()
	}
	first := run(sessionlog.Create(dir, "test", sessionlog.Options{}))
	Equal(t, run(sessionlog.Create(dir, "test", sessionlog.Options{})).Lines("log"), []string{"log:info 1 runs, 2 entries"})
	resumed := run(sessionlog.Resume(dir, first.Path, sessionlog.Options{}))
	Equal(t, resumed.Lines("log"), []string{"log:info 0 runs, 2 entries", "log:info 2 runs, 4 entries"})
	Equal(t, resumed.Find("run:start")[1].Wake, 2)
}

func TestAReaderOfEntriesMissesNone(t *testing.T) {
	var seen []string
	cursor := event.None
	catchUp := func(ctx context.Context) error {
		entries, err := runtime.Entries(ctx, cursor)
		for _, e := range entries {
			cursor = e.Seq
			seen = append(seen, e.Text())
		}
		return err
	}
	brain := Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		return errors.Join(catchUp(ctx), catchUp(ctx), runtime.Say(ctx, "heard"), catchUp(ctx))
	}, runtime.Plugin{Boot: catchUp})
	Check(t, Run(t, brain, runtime.Options{}, "one", "two").Err)
	Equal(t, seen, []string{"one", "heard", "two", "heard"})
}

func TestEachWorldWriteIsAnEvent(t *testing.T) {
	var w world.World
	hunger, tag := world.Component[int]("hunger"), world.Component[bool]("tag")
	var watched []string
	hunger.Watch(&w, func(_ context.Context, entity string, value int, present bool) {
		watched = append(watched, fmt.Sprint(entity, value, present))
	})
	record := Run(t, Once(func(ctx context.Context) error {
		return runtime.RunPhase(ctx, "feed", func(ctx context.Context) error {
			hunger.Set(ctx, &w, "cat", 1)
			hunger.Set(ctx, &w, "cat", 2)
			tag.Set(ctx, &w, "dog", true)
			Equal(t, w.Query(world.Without(hunger)), []string{"dog"})
			tag.Remove(ctx, &w, "cat")
			w.Remove(ctx, "cat")
			w.Remove(ctx, "cat")
			return nil
		})
	}), runtime.Options{Values: true})
	Equal(t, record.Lines("entity", "component"), []string{
		"entity:add cat", "component:add cat hunger 1", "component:update cat hunger 2", "entity:add dog", "component:add dog tag true",
		"component:remove cat hunger", "entity:remove cat",
	})
	Equal(t, string(record.Find("component:update")[0].Data()), `{"tick":1,"phase":"feed","entity":"cat","component":"hunger","value":2}`)
	Equal(t, watched, []string{"cat1 true", "cat2 true", "cat0 false"})
}

func TestAMessageThatNoWakeSawGoesToTheNextLoad(t *testing.T) {
	log, err := sessionlog.Create(t.TempDir(), "test", sessionlog.Options{})
	Check(t, err)
	defer log.Close()
	// load runs a brain until it has reached its body, is sent a message there, and is unloaded.
	load := func(message string, brain func(body func(context.Context) error) runtime.Brain, result error) {
		ctx, unload := context.WithCancel(t.Context())
		defer unload()
		var host *runtime.Host
		host = runtime.NewHost(brain(func(inside context.Context) error {
			Check(t, host.Send(ctx, message))
			if !errors.Is(result, io.EOF) {
				unload()
				<-inside.Done()
			}
			return result
		}), log, plain)
		if message == "during a wake" {
			Check(t, host.Send(ctx, "heard"))
		}
		_ = host.Run(ctx)
	}
	booting := func(body func(context.Context) error) runtime.Brain {
		return Brain(func(context.Context, *runtime.Tick) error { panic("woken") }, runtime.Plugin{Boot: body})
	}
	load("during a wake", Once, nil)
	load("during a load that fails", booting, io.EOF)
	load("during a load that is interrupted", booting, context.Canceled)
	load("during a load that ends too late", booting, nil)

	rig := StartOn(t, log, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		return runtime.Say(ctx, tick.Text())
	}), plain)
	rig.Await("output", 1)
	record := rig.Stop()
	Equal(t, record.Find("output")[0].Text(),
		"during a wake\nduring a load that fails\nduring a load that is interrupted\nduring a load that ends too late")
	Equal(t, len(record.Find("stimulus")), 5)
}

// A steeredLog takes its interrupts from a channel with no buffer, so that a test knows when one has been dealt with.
type steeredLog struct {
	journal.Writer
	interrupts chan steer.Command
}

func (l steeredLog) Journal() journal.Writer        { return l }
func (l steeredLog) Commands() <-chan steer.Command { return l.interrupts }

func TestALateInterruptCannotHitTheNextWake(t *testing.T) {
	session, err := sessionlog.Create(t.TempDir(), "test", sessionlog.Options{})
	Check(t, err)
	defer session.Close()
	log := steeredLog{session.Journal(), make(chan steer.Command)}
	wakes := make(chan context.Context)
	host := runtime.NewHost(Once(func(ctx context.Context) error {
		wakes <- ctx
		return untilAbort(ctx)
	}), log, plain)
	ctx, unload := context.WithCancel(t.Context())
	unloaded := make(chan error)
	go func() { unloaded <- host.Run(ctx) }()

	Check(t, host.Send(ctx, "one"))
	first := <-wakes
	log.interrupts <- steer.Interrupt{Wake: 1}
	<-first.Done()
	Check(t, host.Send(ctx, "two"))
	second := <-wakes
	log.interrupts <- steer.Interrupt{Wake: 1}
	log.interrupts <- steer.Interrupt{Wake: 1} // taken only after the one before
	if second.Err() != nil {
		t.Error("an interrupt for wake 1 has aborted wake 2")
	}
	log.interrupts <- steer.Interrupt{Wake: 2}
	<-second.Done()
	unload()
	Check(t, <-unloaded)
}

func TestClosingTheLogUnderABrainIsAnError(t *testing.T) {
	log, err := sessionlog.Create(t.TempDir(), "test", sessionlog.Options{})
	Check(t, err)
	record := StartOn(t, log, Once(func(ctx context.Context) error {
		Check(t, log.Close())
		Holds(t, runtime.Say(ctx, "unheard"), "the log has been closed")
		return nil
	}), plain, "go").Wait()
	Holds(t, record.Err, "the log was closed before the brain was unloaded")
}
