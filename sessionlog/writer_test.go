package sessionlog_test

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

var plainOptions runtime.Options

func nothing(context.Context) error { return nil }

func create(t testing.TB, options sessionlog.Options) *sessionlog.Writer {
	log, err := sessionlog.Create(t.TempDir(), "test", options)
	Check(t, err)
	return log
}

func openSQL(t testing.TB, path string) *sql.DB {
	db, err := sql.Open("sqlite3", "file:"+path+"?_txlock=immediate&_busy_timeout=20000")
	Check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// ticking runs that many ticks of ten spans in each wake, after calling each.
func ticking(ticks int, each func(context.Context, *runtime.Tick) error) runtime.Brain {
	brain := Brain(func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Number == ticks {
			tick.Stop()
		}
		return runtime.RunPhase(ctx, "think", func(ctx context.Context) error {
			for range 8 {
				_ = runtime.RunSystem(ctx, "score", nothing)
			}
			return each(ctx, tick)
		})
	})
	brain.MaxTicksPerWake = -1
	return brain
}

func quiet(context.Context, *runtime.Tick) error { return nil }

func spansOf(trace *flame.Trace, parent flame.Span) (all []flame.Span) {
	for _, span := range trace.Children(parent, parent.Seq, false, math.MaxInt) {
		all = append(append(all, span), spansOf(trace, span)...)
	}
	return all
}

func TestTheTraceSeenLiveIsTheOneRebuilt(t *testing.T) {
	step := make(chan struct{})
	rig := Start(t, ticking(500, func(_ context.Context, tick *runtime.Tick) error {
		if tick.Number%100 == 1 {
			<-step
		}
		return nil
	}), runtime.Options{}, "go")
	live, err := rig.Reader.Trace()
	Check(t, err)
	followed := make(chan []event.Event)
	go func() {
		var events []event.Event
		for e, err := range rig.Reader.Follow(context.Background(), event.None) {
			if err == nil {
				events = append(events, e)
			}
		}
		followed <- events
	}()
	for i := range 5 {
		rig.Await("tick:start", 100*i+1)
		live.Refresh()
		Equal(t, spansOf(live, live.Root())[1].Outcome, event.Running)
		step <- struct{}{}
	}
	record := rig.Wait()
	live.Refresh()
	_, rebuilt := Open(t, record.Path)
	Equal(t, slices.Equal(spansOf(live, live.Root()), spansOf(rebuilt, rebuilt.Root())), true)
	Equal(t, len(<-followed), len(record.Events))
}

func TestTheEventsViewSaysWhatTheEnvelopesDo(t *testing.T) {
	record := Run(t, ticking(2, func(ctx context.Context, tick *runtime.Tick) error {
		runtime.Logf(ctx, `'; DROP TABLE log; --`)
		return map[int]error{2: io.EOF}[tick.Number]
	}), runtime.Options{})
	rows, err := openSQL(t, record.Path).Query("SELECT seq, ms, ns, type, ifnull(wake, 0), data FROM events")
	Check(t, err)
	defer rows.Close()
	for _, want := range record.Events {
		got, data := want, ""
		Equal(t, rows.Next(), true)
		Check(t, rows.Scan(&got.Seq, &got.Ms, &got.Ns, &got.Type, &got.Wake, &data))
		Check(t, got.SetData([]byte(data)))
		Equal(t, got, want)
	}
}

func TestALockedDatabaseAndAnIdleReaderCostNothing(t *testing.T) {
	t.Parallel()
	var ticks atomic.Int64
	rig := Start(t, ticking(2000, func(context.Context, *runtime.Tick) error {
		ticks.Add(1)
		return nil
	}), runtime.Options{})
	rig.Await("load:complete", 1)
	go func() {
		rig.Reader.Follow(t.Context(), event.None)(func(event.Event, error) bool {
			<-t.Context().Done()
			return false
		})
	}()
	lock, err := openSQL(t, rig.Log.Path()).Begin()
	Check(t, err)
	Check(t, rig.Send(t.Context(), "go"))
	Eventually(t, "every tick, and word of the lock", func() bool {
		info, _ := rig.Reader.Info()
		return ticks.Load() == 2000 && strings.Contains(info.Trouble, "write lock")
	})
	Check(t, lock.Rollback())
	rig.Await("run:complete", 1)
	record := rig.Stop()
	Equal(t, []int{len(record.Find("system:complete")), len(record.Find("log:gap"))}, []int{16_000, 0})
}

func TestAFloodShedsWholeSpansAndCountsThem(t *testing.T) {
	t.Parallel()
	var emitted atomic.Int64
	rig := StartOn(t, create(t, sessionlog.SmallRing), ticking(0, func(ctx context.Context, tick *runtime.Tick) error {
		runtime.Logf(ctx, "noise")
		if emitted.Add(21); tick.Number == 3000 {
			_ = runtime.RunSystem(ctx, "needle", func(context.Context) error { return io.EOF })
			emitted.Add(2)
		}
		return nil
	}), runtime.Options{})
	rig.Await("load:complete", 1)
	lock, err := openSQL(t, rig.Log.Path()).Begin()
	Check(t, err)
	Check(t, rig.Send(t.Context(), "go"))
	Eventually(t, "a flood", func() bool { return emitted.Load() > 100_000 })
	Check(t, lock.Rollback())
	rig.Await("log:gap", 1)
	Equal(t, rig.Interrupt(), true)
	rig.Await("run:interrupted", 1)

	record := rig.Stop()
	_, trace := Open(t, record.Path)
	Equal(t, len(trace.Open()), 0)
	Equal(t, int64(len(record.Find("tick", "phase", "system", "log:info")))+trace.Counts().Shed, emitted.Load())
	needle := record.Find("system:start needle")[0]
	Equal(t, []any{Line(record.Events[needle.Ref]), needle.Tick}, []any{"phase:start think", 3000})
}

func TestAnEntryThatFindsNoRoomFails(t *testing.T) {
	t.Parallel()
	rig := StartOn(t, create(t, sessionlog.SmallRing), Once(func(ctx context.Context) error {
		return runtime.Say(ctx, strings.Repeat("x", 1<<20))
	}), runtime.Options{}, "go")
	Equal(t, rig.Wait().Lines("run:failed"), []string{"run:failed LOG_FULL"})
}

func TestTheGateKeepsTotalsAndWhatMatters(t *testing.T) {
	t.Parallel()
	const ticks = 12_000
	run := func(keep, ticks int) (sessionlog.Info, *flame.Trace) {
		log := create(t, sessionlog.Options{Keep: keep})
		rig := StartOn(t, log, ticking(ticks, func(ctx context.Context, tick *runtime.Tick) error {
			if tick.Number == 7 {
				_ = runtime.RunSystem(ctx, "needle", func(context.Context) error { return io.EOF })
			}
			// Like a brain on a clock, it does not run far ahead of the log.
			for tick.Number%100 == 0 {
				if info, err := sessionlog.Stat(log.Path()); err != nil || info.Events > int64(tick.Number-1)*20 {
					return err
				}
			}
			return nil
		}), runtime.Options{}, "go")
		Eventually(t, "the wake's end", func() bool {
			info, _ := rig.Reader.Info()
			return info.Complete == 1
		})
		Check(t, errors.Join(log.Close(), rig.Reader.Close()))
		reader, trace := Open(t, log.Path())
		info, err := reader.Info()
		Check(t, err)
		return info, trace
	}
	whole, wholeTrace := run(0, ticks/4)
	early, earlyTrace := run(50, ticks/4)
	gated, trace := run(50, ticks)
	Equal(t, earlyTrace.Of(event.System).Count, wholeTrace.Of(event.System).Count)
	Equal(t, trace.Of(event.Tick).Count, ticks)
	if grown := gated.Bytes - early.Bytes; grown*20 > 3*whole.Bytes {
		t.Errorf("the gated file grew by %d bytes, and a whole one would by %d", grown, 3*whole.Bytes)
	}
	needle, _ := trace.NextOrigin(event.Failed, event.None, false)
	phase, _ := trace.Span(needle.Parent)
	Equal(t, []int{needle.Tick, len(spansOf(trace, phase))}, []int{7, 9})
	wake := trace.Children(trace.Root(), event.None, false, 2)[1]
	for i, tick := range trace.Children(wake, math.MaxInt64, true, 50) {
		Equal(t, []int{tick.Tick, len(spansOf(trace, tick))}, []int{ticks - i, 9})
	}
	Check(t, trace.Err())
}

func TestAnInterruptReachesTheWriterWithItsWake(t *testing.T) {
	log := create(t, sessionlog.Options{})
	other, _ := Open(t, log.Path())
	pipe, err := os.OpenFile(log.Path()+"-steer", os.O_WRONLY, 0)
	Check(t, err)
	_, err = pipe.WriteString("stop\ninterrupt 0\n" + strings.Repeat("junk", 50_000) + "\n")
	Check(t, errors.Join(err, pipe.Close()))
	Eventually(t, "room in the pipe", func() bool { return other.Interrupt(7) == nil })
	Equal(t, <-log.Journal().Commands(), steer.Command(steer.Interrupt{Wake: 7}))
	Check(t, log.Close())
	Holds(t, other.Interrupt(7), "not live")
}
