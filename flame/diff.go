package flame

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Change compares one path in two sessions.
type Change struct {
	// Total is the path in a tree that holds the paths of both sessions, with
	// their times per tick added up. It is for [Merged] and for the path's names.
	*Total
	// Before and After are the path's time per tick of its session.
	Before, After time.Duration
	// FailedBefore and FailedAfter count its failures.
	FailedBefore, FailedAfter int64
}

// Percent is how much the time per tick grew. It is +Inf for a path that is new.
func (c Change) Percent() float64 {
	if c.After == c.Before {
		return 0
	}
	if c.Before == 0 {
		return math.Inf(1)
	}
	return 100 * float64(c.After-c.Before) / float64(c.Before)
}

// Diff compares the ticks of two sessions path by path, parents first. Dividing by
// the number of ticks lets sessions of different lengths be compared. It takes
// what [Trace.Totals] returns; spans outside ticks are left out.
//
// If a session has wakes and no ticks, as that of another program does, wakes stand
// for ticks in both. The first change's Kind says which were compared.
func Diff(before, after []*Total) []Change {
	var compare func(parent *Total, a, b []*Total)
	var changes []Change
	unit := event.Tick
	if hasOnlyWakes(before) || hasOnlyWakes(after) {
		unit = event.Wake
	}
	a, ticksA := unitTotals(before, unit)
	b, ticksB := unitTotals(after, unit)
	compare = func(parent *Total, a, b []*Total) {
		for _, pair := range pairUp(a, b) {
			named := cmp.Or(pair[0], pair[1])
			x, y := cmp.Or(pair[0], new(Total)), cmp.Or(pair[1], new(Total))
			change := Change{Before: x.Time / ticksA, After: y.Time / ticksB, FailedBefore: x.Failed, FailedAfter: y.Failed}
			change.Total = &Total{
				Kind: named.Kind, Name: named.Name, Parent: parent,
				Time: change.Before + change.After, Self: x.Self/ticksA + y.Self/ticksB,
			}
			if parent != nil {
				parent.Children = append(parent.Children, change.Total)
			}
			changes = append(changes, change)
			compare(change.Total, x.Children, y.Children)
		}
	}
	compare(nil, a, b)
	return changes
}

func hasOnlyWakes(all []*Total) bool {
	ticks, _ := unitTotals(all, event.Tick)
	wakes, _ := unitTotals(all, event.Wake)
	return ticks == nil && wakes != nil
}

// unitTotals returns the total of the wakes or of the ticks in them, if any, and what to divide by.
func unitTotals(all []*Total, unit event.Kind) ([]*Total, time.Duration) {
	i := slices.IndexFunc(all, func(t *Total) bool { return t.Kind == unit && t.Count > 0 })
	if i < 0 {
		return nil, 1
	}
	return all[i : i+1], time.Duration(all[i].Count)
}

// pairUp matches siblings by kind and name, in a's order and then b's.
func pairUp(a, b []*Total) [][2]*Total {
	var pairs [][2]*Total
	index := map[path]int{}
	for side, siblings := range [][]*Total{a, b} {
		for _, total := range siblings {
			key := path{kind: total.Kind, name: total.Name}
			if _, ok := index[key]; !ok {
				index[key] = len(pairs)
				pairs = append(pairs, [2]*Total{})
			}
			pairs[index[key]][side] = total
		}
	}
	return pairs
}
