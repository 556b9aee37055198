package tui

import (
	"fmt"
	"slices"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A scope holds the totals that the merged graph or the table shows.
type scope struct {
	version, wake int
	all           []*flame.Total
	partial       bool
}

func (c scope) read(s source, _, _ int) scope {
	now := scope{version: s.version, wake: s.wakeInScope()}
	if now.sameAs(c) {
		return c
	}
	now.all, now.partial = s.trace.Totals(now.wake)
	return now
}

func (c choice) wakeInScope() int {
	if c.wholeSession {
		return flame.AllWakes
	}
	return c.selected.Wake
}

func (c scope) sameAs(other scope) bool { return c.version == other.version && c.wake == other.wake }

// scopeHint is the footer's hint for keyScope.
func scopeHint(s scene) []string {
	if s.wholeSession {
		return []string{"w", "this wake"}
	}
	return []string{"w", "all wakes"}
}

func (c scope) note(scene) string {
	switch {
	case c.wake == flame.AllWakes:
		return "all wakes"
	case c.wake == 0:
		return "outside wakes"
	case c.partial:
		return "wake " + plain.Number(c.wake) + ", in part"
	default:
		return "wake " + plain.Number(c.wake)
	}
}

// merged is the flame graph of all ticks, folded by name.
type merged struct {
	simpleView
	graph
	scope
	byUsage usageGraph
}

const mergedName = "Merged"

// A stack is a scope as the merged graph sizes it.
type stack struct{ scope }

func (c stack) rowsNeeded() (depth int) {
	depths := make(map[*flame.Total]int, len(c.all))
	var depthOf func(total *flame.Total) int
	depthOf = func(total *flame.Total) int {
		if total != nil && depths[total] == 0 {
			depths[total] = depthOf(total.Parent) + 1
		}
		return depths[total]
	}
	for _, total := range c.all {
		depth = max(depth, depthOf(total))
	}
	return depth
}

func (m *merged) weighed() view { return &m.byUsage }

func (*merged) traits() viewTraits {
	return viewTraits{name: mergedName, totals: true, ownDetails: true}
}

func (*merged) hints(s scene) []string { return scopeHint(s) }

func (m *merged) reading() reading {
	read := m.read
	return newReading(func(s source, width, height int) stack { return stack{read(s, width, height)} }, m.take)
}

func (m *merged) take(totals stack) {
	m.scope = totals.scope
	m.roots = nil
	for _, total := range m.all {
		if total.Parent == nil {
			m.roots = append(m.roots, total)
		}
	}
}

func (m *merged) draw(s scene, width, height int) []string {
	return m.render(width, height, s.totalBar)
}

// totalBar gives the end of a bar to the shares of its time that were interrupted
// and that failed: at least a column each, however small they are.
func (t *theme) totalBar(l *line, total *flame.Total, width int, picked bool) {
	share := func(count int64, took time.Duration, room int) int {
		if count == 0 {
			return 0
		}
		return min(max(int(float64(width)*float64(took)/float64(max(total.Time, 1))+0.5), 1), room)
	}
	sound := min(int(total.Count-total.Failed-total.Interrupted), 1, width-1)
	failed := share(total.Failed, total.FailedTime, max(width-sound-min(int(total.Interrupted), 1), 1))
	interrupted := share(total.Interrupted, total.InterruptedTime, width-failed-min(sound, width-failed))
	widths := []int{width - interrupted - failed, interrupted, failed}
	bars := []bar{
		{paint: t.named(total.Kind, total.Name)},
		{paint: t.states[event.Interrupted], glyph: plain.Glyph(event.Interrupted), label: plain.Number(total.Interrupted)},
		{paint: t.states[event.Failed], glyph: plain.Glyph(event.Failed), label: plain.Number(total.Failed)},
	}
	named := &bars[slices.Index(widths, slices.Max(widths))]
	named.label, named.picked = total.Name, picked
	named.figure = fmt.Sprintf("%s ×%s", plain.Duration(total.Time), plain.Number(total.Count))
	for i, b := range bars {
		b.texture = " "
		t.bar(l, b, widths[i])
	}
}

func (m *merged) move(_ scene, by motion) intent {
	m.steer(by)
	return nil
}

func (m *merged) click(_ scene, x, y int) intent {
	m.pick(x, y)
	return nil
}

func (m *merged) describe() description { return describeTotal(m.current()) }
