package sessionlog_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/brainflame/brainflame/flame"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const fillers = 10_000

// startInFullSpool fills the spool under a lock, and then runs body in the system "victim" of the phase "outer".
func startInFullSpool(t *testing.T, body func(context.Context) error) (rig *Rig, release func()) {
	entered := make(chan struct{})
	rig = StartOn(t, create(t, sessionlog.SmallRing), Once(func(ctx context.Context) error {
		for range fillers {
			_ = runtime.RunSystem(ctx, "filler", nothing)
		}
		return runtime.RunPhase(ctx, "outer", func(ctx context.Context) error {
			return runtime.RunSystem(ctx, "victim", func(ctx context.Context) error {
				close(entered)
				return body(ctx)
			})
		})
	}), plainOptions)
	rig.Await("load:complete", 1)
	release = holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "go"))
	<-entered
	return rig, release
}

func untilAbort(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func titlesOf(spans []flame.Span) (titles []string) {
	for _, span := range spans {
		titles = append(titles, span.Title())
	}
	return titles
}

func TestASpanThatBeganInAFullSpoolSurvivesAKill(t *testing.T) {
	t.Parallel()
	rig, release := startInFullSpool(t, untilAbort)
	defer release()
	var killed Record
	Eventually(t, "the victim in the spool, while the lock is still held", func() bool {
		killed, _ = asIfKilled(t, rig.Log.Path())
		return len(killed.Find("system:start victim")) > 0
	})
	_, trace := Open(t, killed.Path)
	Equal(t, titlesOf(trace.Open()), []string{"wake 1", "tick 1", "outer", "victim"})
}

func TestASpanThatIsKeptLateHasItsTrueTimes(t *testing.T) {
	t.Parallel()
	rig, release := startInFullSpool(t, untilAbort)
	release()
	rig.Await("system:start victim", 1)
	checkTrueTimes(t, rig.Stop(), "system:interrupted victim")

	rig, release = startInFullSpool(t, func(context.Context) error { return io.EOF })
	release()
	rig.Await("run:failed", 1)
	checkTrueTimes(t, rig.Stop(), "system:failed victim")
}

func checkTrueTimes(t *testing.T, record Record, victimsEnd string) {
	end := record.Find(victimsEnd)[0]
	Holds(t, string(record.Events[end.Ref].Extra), "lateMs")
	_, trace := Open(t, record.Path)
	victim, _ := trace.Span(end.Ref)
	outer, _ := trace.Span(victim.Parent)
	Equal(t, victim.Duration(), end.Duration)
	Equal(t, outer.Duration(), record.Events[outer.EndSeq].Duration)
	Equal(t, outer.Self, outer.Duration()-victim.Duration())
	Equal(t, int64(len(record.Find("system:start filler", "system:complete filler")))+trace.Counts().Shed, 2*fillers)
}

func TestAnInterruptedSpanIsNotShed(t *testing.T) {
	t.Parallel()
	rigs := make(chan *Rig, 1)
	rig, release := startInFullSpool(t, func(ctx context.Context) error {
		(<-rigs).Interrupt()
		return ctx.Err()
	})
	rigs <- rig
	Eventually(t, "the wake's end", func() bool {
		killed, _ := asIfKilled(t, rig.Log.Path())
		return countOf(killed, event.Wake.Type(event.Interrupted)) == 1
	})
	release()
	Equal(t, rig.Stop().Lines("system:i", "phase:i"), []string{"system:interrupted victim", "phase:interrupted outer"})
}

// startCrowd opens that many systems at once under a lock, after some fillers. Each runs body.
func startCrowd(t *testing.T, fillers, open int, body func(context.Context) error) (rig *Rig, ended <-chan struct{}, release func()) {
	entered := make(chan struct{})
	done := make(chan struct{})
	rig = StartOn(t, create(t, sessionlog.SmallRing), Once(func(ctx context.Context) error {
		defer close(done)
		for range fillers {
			_ = runtime.RunSystem(ctx, "filler", nothing)
		}
		var all sync.WaitGroup
		for range open {
			all.Go(func() {
				_ = runtime.RunSystem(ctx, "open", func(ctx context.Context) error {
					entered <- struct{}{}
					return body(ctx)
				})
			})
		}
		all.Wait()
		return ctx.Err()
	}), plainOptions)
	rig.Await("load:complete", 1)
	release = holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "go"))
	for range open {
		<-entered
	}
	return rig, done, release
}

func TestWhatWasShedJustBeforeAKillIsCounted(t *testing.T) {
	t.Parallel()
	const open = 2000 // more than there is room for, even late
	rig, _, release := startCrowd(t, fillers, open, untilAbort)
	journal := rig.Log.Journal()
	journal.Mutex().Lock() // a kill stops all at once
	killed, _ := asIfKilled(t, rig.Log.Path())
	journal.Mutex().Unlock()
	release()
	Equal(t, len(killed.Find("system"))+gapsIn(t, killed).Events, 2*fillers+open)
}

func TestEachSpanThatWasLetInHasRoomForItsEnd(t *testing.T) {
	t.Parallel()
	rig, ended, release := startCrowd(t, 0, 6000, func(ctx context.Context) error {
		<-ctx.Done()
		panic(strings.Repeat("a long story ", 100))
	})
	rig.Interrupt()
	<-ended
	release()
	record := rig.Stop()
	Equal(t, len(record.Find("system:interrupted")), len(record.Find("system:start")))
	// An end with no room for its details says so, and does not take an error from that.
	Equal(t, record.Lines("system:interrupted open LOG_FULL"), nil)
	Holds(t, envelopes(record.Find("system:interrupted")), `"omitted":true`)
}

func TestAnEffectIsNotShedAndDoesNotActOffTheRecord(t *testing.T) {
	t.Parallel()
	server := model.Serve(model.Says("Yes.", 0))
	defer server.Close()
	ask := func(ctx context.Context, prompt string) (err error) {
		for _, err = range engine.Stream(ctx, engine.Request{Messages: []engine.Message{{Role: "user", Content: prompt}}}) {
			continue
		}
		return err
	}
	refused := make(chan error)
	rig := StartOn(t, create(t, sessionlog.SmallRing), Once(func(ctx context.Context) error {
		for range fillers {
			_ = runtime.RunSystem(ctx, "filler", nothing)
		}
		return runtime.RunSystem(ctx, "asking", func(ctx context.Context) error {
			_, err := runtime.StoreGet(ctx, "key", new(any))
			err = errors.Join(err, ask(ctx, "a short prompt"))
			refused <- ask(ctx, strings.Repeat("a long prompt ", 5000))
			return err
		})
	}), runtime.Options{Model: "scripted", BaseURL: server.URL + "/v1"})
	rig.Await("load:complete", 1)
	release := holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "go"))
	Holds(t, <-refused, "the log has no room")
	release()
	rig.Await("run:complete", 1)
	Equal(t, len(server.Requests()), 1)
	// The postponed start may find room before the read, or only with the call.
	record := rig.Stop()
	Equal(t, record.Lines("read", "engine:"), []string{"read", "engine:start", "engine:complete"})
	Equal(t, record.Lines("system:start asking", "engine:"), []string{"system:start asking", "engine:start", "engine:complete"})
}
