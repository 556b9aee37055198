package flame_test

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// A shelf is a session in memory, which the fuzzer can copy quickly.
type shelf struct {
	events  []event.Event
	rollups map[int64][]byte
	blocks  int64
	gated   int64
}

func (s *shelf) Extent() (flame.Extent, error) {
	return flame.Extent{Blocks: s.blocks, LastSeq: int64(len(s.events)) - 1, Gated: s.gated}, nil
}

func (s *shelf) Events(from, to int64) ([]event.Event, error) {
	first := sort.Search(len(s.events), func(i int) bool { return s.events[i].Seq >= from })
	end := sort.Search(len(s.events), func(i int) bool { return s.events[i].Seq > to })
	return s.events[first:max(first, end)], nil
}

func (s *shelf) Rollups(from, to int64) (found []flame.Rollup, _ error) {
	if from == to && s.rollups[from] != nil {
		return []flame.Rollup{{Key: from, Data: s.rollups[from]}}, nil
	}
	for key, data := range s.rollups {
		if from <= key && key <= to {
			found = append(found, flame.Rollup{Key: key, Data: data})
		}
	}
	sort.Slice(found, func(a, b int) bool { return found[a].Key < found[b].Key })
	return found, nil
}

func (s *shelf) Nearest(seq int64, back bool) (int64, error) {
	last := int64(len(s.events)) - 1
	if back && seq < 0 || !back && seq > last {
		return event.None, nil
	}
	return max(min(seq, last), 0), nil
}

func (s *shelf) put(r flame.Rollup) error {
	s.rollups[r.Key] = append([]byte{}, r.Data...)
	return nil
}

// heavy is an event whose size ends a block, so that few events make many blocks.
var heavy = event.Event{Label: event.Label{Type: "cognet:heavy"}, Ref: event.None, Extra: bytes.Repeat([]byte(" "), 1<<20)}

// newShelf has a node of sixteen blocks, and is one block short of a second.
func newShelf(t testing.TB) *shelf {
	s := &shelf{rollups: map[int64][]byte{}, gated: event.None}
	roller, err := flame.NewRoller(s, s.put)
	Check(t, err)
	for e, err := range Random(5, 1000) {
		Check(t, err)
		if s.blocks == 31 && e.Seq%20 == 10 {
			break
		}
		e = asModelCall(e)
		counted := e
		if e.Seq%20 == 19 {
			counted.Extra = slices.Concat(e.Extra, heavy.Extra)
		}
		s.events = append(s.events, e)
		sealed, err := roller.Add(&counted)
		Check(t, err)
		if sealed {
			s.blocks++
		}
	}
	Equal(t, s.blocks, 31)
	return s
}

// askEverything puts every kind of question to a session, and then carries it on.
func askEverything(s *shelf) error {
	trace, _ := flame.NewTrace(s)
	for _, wake := range []int{flame.AllWakes, 1} {
		totals, _ := trace.Totals(wake)
		var roots []*flame.Total
		for _, total := range totals {
			total.Percentile(50)
			total.Histogram(8)
			if len(total.Path()) == 1 {
				roots = append(roots, total)
			}
		}
		flame.Merged(roots, 40)
		flame.Diff(totals, totals)
		inside.Of(trace).Usage(wake)
	}
	trace.Counts()
	trace.Ticks(3)
	trace.Ticks(200)
	for _, step := range []int64{trace.End()/3 + 1, trace.End()/500 + 1} {
		trace.Timeline(flame.Window{Start: 2 * step, Step: step, Width: 200}, 4)
	}
	for seq := int64(0); seq < int64(len(s.events)); seq += 53 {
		trace.World(seq)
		trace.Trouble(seq, seq+100)
		trace.NextOrigin(event.Failed, seq, seq%2 == 0)
		for _, span := range trace.Children(trace.Root(), seq, seq%2 == 0, 2) {
			trace.Notes(span)
			trace.Like(span)
			for _, child := range trace.Children(span, seq, false, 3) {
				for ok := true; ok; {
					child, ok = trace.Span(child.Parent)
				}
			}
		}
	}
	trace.Rewind(333)
	trace.Status()
	trace.Of(event.Tick)
	trace.Ticks(20)
	trace.Rewind(math.MaxInt64)
	_, _ = inside.Of(flame.Roller{}).SalvageUsage(s) // which passes over damage

	roller, err := flame.NewRoller(s, s.put)
	if err == nil {
		next := heavy
		next.Seq, next.Ns = int64(len(s.events)), s.events[len(s.events)-1].Ns
		_, err = roller.Add(&next)
	}
	return cmp.Or(trace.Err(), err)
}

func (s *shelf) with(key int64, data []byte, gated bool) *shelf {
	changed := *s
	changed.rollups = maps.Clone(s.rollups)
	changed.rollups[key] = data
	if gated {
		changed.gated = 400
	}
	return &changed
}

// No rollup, whatever it holds, makes a reader or a writer panic or hang.
func FuzzRollup(f *testing.F) {
	whole := newShelf(f)
	keys := slices.Sorted(maps.Keys(whole.rollups))
	for i, key := range keys {
		f.Add(uint16(i), whole.rollups[key], i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, which uint16, data []byte, gated bool) {
		key := keys[int(which)%len(keys)]
		err := askEverything(whole.with(key, data, gated))
		if bytes.Equal(data, whole.rollups[key]) {
			Check(t, err)
		}
	})
}

func TestARollupWithANumberChangedIsAnErrorAtWorst(t *testing.T) {
	t.Parallel()
	whole := newShelf(t)
	keys := slices.Sorted(maps.Keys(whole.rollups))
	random := rand.New(rand.NewPCG(1, 1))
	refused := 0
	for i := range 400 {
		key := keys[random.IntN(len(keys))]
		if askEverything(whole.with(key, WithANumberChanged(random, whole.rollups[key]), i%2 == 0)) != nil {
			refused++
		}
	}
	if refused < 40 {
		t.Errorf("only %d of the changes were noticed", refused)
	}
}
