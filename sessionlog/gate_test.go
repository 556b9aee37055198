package sessionlog_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/knowledge"
	"github.com/brainflame/brainflame/runtime/world"
	"github.com/brainflame/brainflame/sessionlog"
)

func collect(t *testing.T, events func(func(event.Event, error) bool)) (all []event.Event) {
	for e, err := range events {
		Check(t, err)
		all = append(all, e)
	}
	return all
}

// awaitUnload waits for one that ends after a seq. It does not stream, since the gate would wait for that.
func awaitUnload(t *testing.T, reader *sessionlog.Reader, after int64) {
	Eventually(t, "the unload", func() bool {
		ends, _ := reader.Highlights(after, math.MaxInt64, 1)
		return len(ends) == 1 && Line(ends[0]) == "unload:complete"
	})
}

// eventful runs ticks of which those in notable each have one reason to be kept.
func eventful(ticks int) (brain runtime.Brain, notable []int) {
	release := make(chan struct{})
	ended := make(chan error)
	var earlier context.Context
	deeds := map[int]func(context.Context) error{
		10: func(ctx context.Context) error {
			_ = runtime.RunSystem(ctx, "caught", func(context.Context) error { return io.EOF })
			return nil
		},
		20: func(ctx context.Context) error { return runtime.Say(ctx, "an entry") },
		30: func(ctx context.Context) error { return runtime.Emit(ctx, event.LogWarning, nil) },
		40: func(ctx context.Context) error { return runtime.Emit(ctx, event.LogError, nil) },
		50: func(ctx context.Context) error { return knowledge.Write(ctx, "note", "text") },
		60: func(ctx context.Context) error {
			started := make(chan struct{})
			go func() {
				ended <- runtime.RunSystem(ctx, "outlives its tick", func(ctx context.Context) error {
					earlier = ctx
					close(started)
					<-release
					return nil
				})
			}()
			<-started
			return nil
		},
		63: func(context.Context) error { return runtime.Emit(earlier, "cognet:from-before", nil) },
		66: func(context.Context) error { return runtime.RunSystem(earlier, "from before", nothing) },
		70: func(context.Context) error {
			close(release)
			return <-ended
		},
	}
	for number := range deeds {
		notable = append(notable, number)
	}
	var w world.World
	return ticking(ticks, func(ctx context.Context, tick *runtime.Tick) error {
		if deed := deeds[tick.Number]; deed != nil {
			return deed(ctx)
		}
		if tick.Number >= 100 && tick.Number < 110 {
			time.Sleep(10 * time.Millisecond) // so that no notable tick is kept for being slow
		}
		runtime.Logf(ctx, "ordinary")
		w.Add(ctx, fmt.Sprint("bullet-", tick.Number))
		w.Remove(ctx, fmt.Sprint("bullet-", tick.Number-2))
		return runtime.RunSystem(ctx, fmt.Sprint("odd-", tick.Number%(ticks/2)), nothing)
	}), notable
}

func TestTheGateDeletesExactlyTheOldOrdinaryTicks(t *testing.T) {
	t.Parallel()
	const ticks, keep = 800, 300 // the kept ones fill more than a block
	brain, notable := eventful(ticks)
	log := create(t, sessionlog.Gate(keep, time.Hour))
	witness, err := log.Reader()
	Check(t, err)
	witness.Events(event.None) // which makes the gate do all its work at the end
	rig := StartOn(t, log, brain, plainOptions, "go")
	awaitUnload(t, witness, event.None)
	trace, err := witness.Trace()
	Check(t, err)
	var whole Record
	for seq := range trace.LastSeq() + 1 {
		e, _ := trace.Event(seq)
		whole.Events = append(whole.Events, e)
	}
	Check(t, event.Validate(whole.Events))
	wholeTotals, _ := trace.Totals(flame.AllWakes)
	Check(t, errors.Join(witness.Close(), log.Close(), rig.Reader.Close()))

	ends := whole.Find("tick:complete")
	slices.SortStableFunc(ends, func(a, b event.Event) int { return cmp.Compare(b.Duration, a.Duration) })
	want := slices.Clone(whole.Events)
	for _, end := range ends[8:] {
		if end.Tick <= ticks-keep && !slices.Contains(notable, end.Tick) {
			want = slices.DeleteFunc(want, func(e event.Event) bool { return e.Seq >= end.Ref && e.Seq <= end.Seq })
		}
	}
	Equal(t, envelopes(Read(t, log.Path()).Events), envelopes(want))

	_, gated := Open(t, log.Path())
	totals, _ := gated.Totals(flame.AllWakes)
	Equal(t, describeTotals(totals), describeTotals(wholeTotals))

	var unused int
	Check(t, openSQL(t, log.Path()).QueryRow(`SELECT count(*) FROM labels
		WHERE (entity NOT NULL OR type LIKE '%:start') AND id NOT IN (SELECT label FROM log)`).Scan(&unused))
	Equal(t, unused, 0)
}

func describeTotals(totals []*flame.Total) (lines []string) {
	for _, total := range totals {
		lines = append(lines, fmt.Sprint(total.Path(), total.Count, total.Failed, total.Time, total.Self))
	}
	return lines
}

func TestALabelThatTheGateHasDeletedCanBeUsedAgain(t *testing.T) {
	t.Parallel()
	var w world.World
	log := create(t, sessionlog.Options{Keep: 1})
	rig := StartOn(t, log, ticking(600, func(ctx context.Context, tick *runtime.Tick) error {
		name := fmt.Sprint("name-", tick.Number)
		w.Add(ctx, name)
		w.Remove(ctx, name)
		return runtime.RunSystem(ctx, name, func(context.Context) error {
			if tick.Text() == "say" {
				return runtime.Say(ctx, "this tick stays")
			}
			return nil
		})
	}), plainOptions)
	rig.Converse("be thinned")
	rig.Converse("be thinned")
	rig.Converse("say")
	Check(t, log.Close())
	record := Read(t, log.Path())
	third := Record{Events: record.Events[slices.IndexFunc(record.Events, func(e event.Event) bool { return e.Wake == 3 }):]}
	Equal(t, len(third.Find("entity:add name-", "system:complete name-")), 1200)
	Equal(t, record.Lines("log:gap"), nil)
}

func TestTheGateWaitsForReadersInThisProcessAndInOthers(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*sessionlog.Writer) (*sessionlog.Reader, error){
		"this":    (*sessionlog.Writer).Reader,
		"another": func(log *sessionlog.Writer) (*sessionlog.Reader, error) { return sessionlog.Open(log.Path()) },
	} {
		t.Run(name, func(t *testing.T) {
			log := create(t, sessionlog.Gate(5, time.Hour))
			follower, err := open(log)
			Check(t, err)
			defer follower.Close()
			events := follower.Follow(t.Context(), event.None)
			Eventually(t, "the reader's word to cross the FIFO", func() bool { return sessionlog.HasHeardOfAReader(log) })
			rig := StartOn(t, log, ticking(1000, quiet), plainOptions)
			rig.Converse("go")
			rig.Converse("go")
			followed := make(chan []event.Event)
			go func() { followed <- collect(t, events) }()
			Eventually(t, "the gate at work once the reader has moved on", func() bool {
				rig.Host.Log("a commit", false)
				trace, err := rig.Reader.Trace()
				return err == nil && trace.Extent().Gated > 20_000
			})
			Check(t, log.Close())
			Check(t, event.Validate(<-followed))
		})
	}
}

func TestAReaderThatTheGateOvertakesIsTold(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Gate(5, time.Nanosecond))
	rig := StartOn(t, log, ticking(1000, quiet), plainOptions)
	stuck := rig.Reader.Follow(t.Context(), event.None)
	rig.Converse("go")
	rig.Converse("go")
	Check(t, log.Close())
	info, err := rig.Reader.Info()
	Check(t, err)

	got := Record{Events: collect(t, stuck)}
	told := gapsIn(t, got)
	Equal(t, told.Reason, "keep")
	Equal(t, len(got.Events)-len(got.Find("log:gap"))+told.Events, int(info.Events))
	// One who comes later has missed nothing that it could have had.
	Equal(t, Read(t, log.Path()).Lines("log:gap"), nil)
}

// churn writes to a small world at random, and fails a system now and then.
func churn(seed uint64, ticks int) runtime.Brain {
	var w world.World
	random := rand.New(rand.NewPCG(seed, 0))
	return ticking(ticks, func(ctx context.Context, tick *runtime.Tick) error {
		// Low numbers are written far more often than high ones.
		name := fmt.Sprint("e", random.IntN(1<<random.IntN(9)))
		if random.IntN(5) == 0 {
			w.Remove(ctx, name)
		} else {
			world.Component[int]("n").Set(ctx, &w, name, tick.Number)
		}
		if random.IntN(40) == 0 {
			_ = runtime.RunSystem(ctx, "fails", func(context.Context) error { return io.EOF })
		}
		return nil
	})
}

func TestTheWorldAtAKeptFailureIsRightOrSaysThatItIsGone(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Gate(5, time.Hour))
	follower, err := log.Reader()
	Check(t, err)
	defer follower.Close()
	events := follower.Follow(t.Context(), event.None)
	followed := make(chan []event.Event)
	go func() { followed <- collect(t, events) }()
	for seed := range uint64(2) { // each load has a world of its own
		rig := StartOn(t, log, churn(seed, 1000), plainOptions, "go")
		awaitUnload(t, rig.Reader, int64(seed)*30_000)
	}
	Check(t, log.Close())
	whole := Record{Events: <-followed}
	_, truth := Open(t, Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		for _, e := range whole.Events {
			yield(e, nil)
		}
	}))
	_, gated := Open(t, log.Path())

	var right, gone int
	for _, failure := range whole.Find("system:failed") {
		want := truth.World(failure.Seq)
		got := gated.World(failure.Seq)
		if inside.Of(gated).WorldIsWhole(failure.Seq) {
			Equal(t, got, want)
		}
		for _, fact := range got {
			switch {
			case fact.Seq == event.None:
				gone++
			case slices.Contains(want, fact):
				right++
			default:
				t.Fatalf("at event %d the world did not have %+v", failure.Seq, fact)
			}
		}
	}
	if gone == 0 || right < gone {
		t.Errorf("%d facts are right, and %d gone", right, gone)
	}
}

func TestTheGateSparesWhatIsInNoRollupYetAndTicksThatWentWrong(t *testing.T) {
	t.Parallel()
	rigs := make(chan *Rig, 1)
	log := create(t, sessionlog.Gate(1, time.Hour))
	witness, err := log.Reader()
	Check(t, err)
	witness.Events(event.None) // which makes the gate do all its work at the end
	rig := StartOn(t, log, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		switch {
		case tick.Text() == "fail":
			return io.EOF
		case tick.Text() == "abort":
			(<-rigs).Interrupt()
			return ctx.Err()
		case tick.Number <= 8:
			time.Sleep(10 * time.Millisecond) // so that no other is kept for being slow
		case tick.Number == 3000:
			tick.Stop()
		}
		return nil
	}), plainOptions, "fail", "abort", "go")
	rigs <- rig
	awaitUnload(t, witness, event.None)
	Check(t, errors.Join(witness.Close(), log.Close()))
	record := Read(t, log.Path())
	Equal(t, record.Lines("tick:failed", "tick:interrupted"), []string{"tick:failed UNKNOWN", "tick:interrupted"})
	if left := len(record.Find("tick:complete")); left > 1100 {
		t.Errorf("%d ticks are left", left)
	}
	_, trace := Open(t, log.Path())
	Equal(t, trace.Of(event.Tick).Count, 3002)
}
