package sessionlog_test

import (
	"context"
	"io"
	"testing"

	"github.com/brainflame/brainflame/flame"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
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
