package flame_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brainflame/brainflame/flame"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// A truth is a span as worked out from the whole list of events, with no fold and no rollups.
type truth struct {
	seq, start, end int64
	path            string
	wake            int
	depth, lane     int
	outcome         event.Outcome
	children        []*truth
}

func bruteForce(events []event.Event) (spans []*truth) {
	bySeq, wakeEnds := map[int64]*truth{}, map[int]int64{}
	var open []*truth
	for _, e := range events {
		switch kind, outcome := e.Span(); {
		case outcome != event.Running:
			open = slices.DeleteFunc(open, func(s *truth) bool { return s.seq == e.Ref })
			if bySeq[e.Ref].end, bySeq[e.Ref].outcome = e.Ns, outcome; kind == event.Wake {
				wakeEnds[e.Wake] = e.Ns
			}
		case kind != event.NoSpan:
			name := map[event.Kind]string{event.Phase: e.Phase, event.System: e.System}[kind]
			s := &truth{seq: e.Seq, start: e.Ns, path: cmp.Or(name, kind.String()), wake: e.Wake, outcome: event.Unfinished}
			if parent := bySeq[e.Ref]; parent != nil {
				s.path, parent.children = parent.path+"/"+s.path, append(parent.children, s)
				s.depth = parent.depth + 1
			}
			for s.lane < 15 && slices.ContainsFunc(open, func(o *truth) bool { return o.depth == s.depth && o.lane == s.lane }) {
				s.lane++
			}
			open = append(open, s)
			bySeq[e.Seq], spans = s, append(spans, s)
		}
	}
	for _, s := range spans {
		if s.outcome == event.Unfinished {
			s.end = max(cmp.Or(wakeEnds[s.wake], events[len(events)-1].Ns), s.start)
		}
	}
	return spans
}

func (s *truth) self() time.Duration {
	self, at := s.end-s.start, s.start
	for _, child := range s.children {
		from, to := max(child.start, at), min(child.end, s.end)
		if child.outcome == event.Unfinished {
			to = s.end
		}
		self, at = self-max(to-from, 0), max(at, to)
	}
	return time.Duration(self)
}

type sums struct {
	Count, Failed, Interrupted, Unfinished int64
	Time, Self, Max                        time.Duration
}

func checkTotals(t *testing.T, trace *flame.Trace, spans []*truth, wake int) {
	want, durations := map[string]sums{}, map[string][]time.Duration{}
	for _, s := range spans {
		if d, sum := time.Duration(s.end-s.start), want[s.path]; wake == flame.AllWakes || s.wake == wake {
			*[...]*int64{event.Complete: new(int64), event.Failed: &sum.Failed, event.Interrupted: &sum.Interrupted, event.Unfinished: &sum.Unfinished}[s.outcome]++
			sum.Count, sum.Time, sum.Self, sum.Max = sum.Count+1, sum.Time+d, sum.Self+s.self(), max(sum.Max, d)
			want[s.path], durations[s.path] = sum, append(durations[s.path], d)
		}
	}
	got := map[string]sums{}
	totals, _ := trace.Totals(wake)
	for _, total := range totals {
		path := strings.Join(total.Path(), "/")
		got[path] = sums{total.Count, total.Failed, total.Interrupted, total.Unfinished, total.Time, total.Self, total.Max}
		slices.Sort(durations[path])
		for _, p := range []float64{50, 99} {
			exact := durations[path][int(math.Ceil(p*float64(total.Count)/100))-1]
			if off := (total.Percentile(p) - exact).Abs(); float64(off) > 0.032*float64(exact) {
				t.Errorf("p%v of %s is %v, and really %v", p, path, total.Percentile(p), exact)
			}
		}
	}
	Equal(t, got, want)
}

// checkTimeline compares the gravest outcome in each column of each depth and lane.
func checkTimeline(t *testing.T, trace *flame.Trace, spans []*truth, w flame.Window) {
	rank := map[event.Outcome]int{event.Complete: 1, event.Unfinished: 2, event.Interrupted: 3, event.Failed: 4}
	got, want := map[[3]int]int{}, map[[3]int]int{}
	for _, row := range trace.Timeline(w, 16) {
		for x, cell := range row.Cells {
			if at := [3]int{row.Depth, row.Lane, x}; cell.Span != nil {
				got[at] = max(got[at], rank[cell.Span.Outcome])
			}
		}
	}
	for _, s := range spans {
		from, to := w.Columns(flame.Span{Start: s.start, End: s.end})
		for x := from; x < to && s.end >= w.Start; x++ {
			at := [3]int{s.depth, s.lane, x}
			want[at] = max(want[at], rank[s.outcome])
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("window %+v differs", w)
		Equal(t, got, want)
	}
}

func TestRollupsAgreeWithBruteForce(t *testing.T) {
	for seed, size := range []int64{300, 5000, 20_000, 75_000} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			path := Store(t, t.TempDir(), Random(uint64(seed), size))
			events := Read(t, path).Events
			Check(t, event.Validate(events))
			spans, random := bruteForce(events), rand.New(rand.NewPCG(uint64(seed), 2))
			_, trace := Open(t, path)

			checkTotals(t, trace, spans, flame.AllWakes)
			checkTimeline(t, trace, spans, flame.Window{Step: trace.End()/50 + 1, Width: 50})
			for range 12 {
				s := spans[random.IntN(len(spans))]
				checkTotals(t, trace, spans, s.wake)
				checkTimeline(t, trace, spans, flame.Window{Start: s.start, Step: 1 + trace.End()>>(6+random.IntN(14)), Width: 50})

				span, _ := trace.Span(s.seq)
				var got, want []int64
				for _, child := range trace.Children(span, span.Seq, false, math.MaxInt) {
					got = append(got, child.Seq)
				}
				for _, child := range s.children {
					want = append(want, child.seq)
				}
				Equal(t, append(got, span.End), append(want, s.end))

				world := map[string]int64{}
				for _, e := range events[:s.seq+1] {
					if delete(world, e.Entity); e.Type == event.EntityAdd {
						world[e.Entity] = e.Seq
					}
				}
				facts := map[string]int64{}
				for _, fact := range trace.World(s.seq) {
					facts[fact.Entity] = fact.Seq
				}
				Equal(t, facts, world)
			}
			Check(t, trace.Err())
		})
	}
}

func TestOneFailureAmongManyIsFoundAndStaysRed(t *testing.T) {
	_, trace := Open(t, Store(t, t.TempDir(), Ticks{Count: 5000, PerWake: 5000, Failed: 1234, Slow: 4000}.Events))
	origin, _ := trace.NextOrigin(event.Failed, event.None, false)
	_, again := trace.NextOrigin(event.Failed, origin.EndSeq, false)
	slowest, _ := trace.Span(trace.Of(event.Tick).Slowest)
	Equal(t, fmt.Sprint(origin.Name, origin.Tick, again, slowest.Tick), fmt.Sprint("move", 1234, false, 4000-1234))

	red := 0
	for _, row := range trace.Timeline(flame.Window{Step: trace.End()/20 + 1, Width: 20}, 1) {
		if slices.ContainsFunc(row.Cells, func(c flame.Cell) bool { return c.Span != nil && c.Span.Outcome == event.Failed }) {
			red++
		}
	}
	Equal(t, red, 4)
	columns, each := trace.Ticks(40)
	Equal(t, columns[1233/each].Worst, event.Failed)
}

func TestPathsPastTheLimitShareOneTotal(t *testing.T) {
	_, trace := Open(t, Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		for i := range int64(10_050) {
			yield(event.Event{Label: event.Label{Type: "cognet:phase:complete", Phase: fmt.Sprint(i)}, Seq: i, Ref: event.None}, nil)
		}
	}))
	totals, _ := trace.Totals(flame.AllWakes)
	other := totals[len(totals)-1]
	Equal(t, fmt.Sprint(len(totals), other.Overflow(), other.Count), "10001 true 50")
}

func TestRewindShowsTheSessionAsItWas(t *testing.T) {
	_, trace := Open(t, Store(t, t.TempDir(), Ticks{Count: 900, PerWake: 900}.Events))
	trace.Rewind(3 + 20*300 + 2)
	var open []string
	for _, span := range trace.Open() {
		open = append(open, span.Title()+" "+span.Outcome.String())
	}
	Equal(t, open, []string{"wake 1 running", "tick 301 running", "sense running", "look running"})
	Equal(t, trace.Of(event.Tick).Count, 300)
	trace.Rewind(math.MaxInt64)
	Equal(t, trace.Of(event.Tick).Count, 900)
}

func TestEachSpanTakesTheFirstFreeLane(t *testing.T) {
	var fold flame.Fold
	var lane int
	fold.OnStart = func(s *flame.Span) { lane = s.Lane }
	var seq int64
	add := func(typ string, wake int, ref int64) int64 {
		seq++
		fold.Add(&event.Event{Label: event.Label{Type: typ}, Seq: seq, Ns: seq, Wake: wake, Ref: ref})
		return seq
	}
	wake := add("kernel:run:start", 1, event.None)
	var siblings []int64
	for i := range 18 {
		siblings = append(siblings, add("kernel:engine:start", 1, wake))
		Equal(t, lane, min(i, 15))
	}
	add("cognet:system:start", 1, siblings[9])
	Equal(t, lane, 0) // each depth has lanes of its own

	add("kernel:engine:complete", 1, siblings[0])
	add("kernel:engine:complete", 1, siblings[3])
	add("cognet:system:start", 1, wake)
	Equal(t, lane, 0)
	add("kernel:engine:start", 1, wake)
	Equal(t, lane, 3)

	// The calls that a wake leaves open give their lanes up. A brain's own span may go on.
	add("kernel:run:complete", 1, wake)
	wake = add("kernel:run:start", 2, event.None)
	add("cognet:tick:start", 2, wake)
	Equal(t, lane, 1)
	add("kernel:engine:complete", 1, siblings[1])
	add("cognet:tick:start", 2, wake)
	Equal(t, lane, 2)
}

func TestOddStreamsAreShownAndNotDropped(t *testing.T) {
	var got []string
	fold := flame.Fold{OnEnd: func(s *flame.Span) { got = append(got, fmt.Sprint(s.Name, " ", s.Outcome, " ", s.Orphan)) }}
	for i, typ := range []string{"cognet:tick:failed", "what:is:this", "kernel:run:start", "cognet:load:start", "alien:job:start"} {
		fold.Add(&event.Event{Label: event.Label{Type: typ}, Seq: int64(i), Ref: event.None})
	}
	fold.Close()
	Equal(t, got, []string{"tick failed true", "wake unfinished false", "alien:job unfinished false", "load unfinished false"})
}

func TestRunningSpansAreTotalledAsTheClockMoves(t *testing.T) {
	_, trace := Open(t, Store(t, t.TempDir(), OpenSpans(300)))
	trace.Rewind(trace.LastSeq() - 1)
	last := trace.End()
	for _, passed := range []time.Duration{0, 200 * time.Microsecond, time.Hour} {
		trace.SetNow(last + int64(passed))
		var want sums
		var durations []time.Duration
		for _, span := range trace.Open() {
			if span.Name == "wait" {
				want = sums{Count: want.Count + 1, Time: want.Time + span.Duration(), Self: want.Self + span.Self, Max: max(want.Max, span.Duration())}
				durations = append(durations, span.Duration())
			}
		}
		totals, _ := trace.Totals(1)
		got := totals[slices.IndexFunc(totals, func(total *flame.Total) bool { return total.Name == "wait" })]
		Equal(t, sums{Count: got.Count, Time: got.Time, Self: got.Self, Max: got.Max}, want)
		median := durations[len(durations)/2]
		if (got.Percentile(50) - median).Abs() > median/30 {
			t.Errorf("after %v the median is %v, and really %v", passed, got.Percentile(50), median)
		}
	}
}

func TestACrowdedLaneIsDrawnAsAllItsSpansWouldBe(t *testing.T) {
	for _, outcome := range []event.Outcome{event.Running, event.Complete} {
		path := Store(t, t.TempDir(), Crowds(7, outcome))
		spans := bruteForce(Read(t, path).Events)
		_, trace := Open(t, path)
		for _, start := range []int64{0, trace.End() / 3} {
			checkTimeline(t, trace, spans, flame.Window{Start: start, Step: trace.End()/150 + 1, Width: 150})
		}
	}
}

func TestRewindingAnywhereShowsWhatAFreshTraceWould(t *testing.T) {
	path := Store(t, t.TempDir(), Random(5, 14_000))
	reader, used := Open(t, path)
	random := rand.New(rand.NewPCG(5, 5))
	for step := range 40 {
		seq := random.Int64N(14_000)
		if step%4 == 3 {
			seq = math.MaxInt64
		}
		fresh, err := reader.Trace()
		Check(t, err)
		fresh.Rewind(seq)
		used.Rewind(seq)
		Equal(t, used.Open(), fresh.Open())
		Equal(t, used.Counts(), fresh.Counts())
		earlier := random.Int64N(used.LastSeq() + 1)
		Equal(t, used.World(earlier), fresh.World(earlier))
	}
}
