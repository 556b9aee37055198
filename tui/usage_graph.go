package tui

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A usageGraph stands in for the merged graph. It has the paths that lead to model calls, and the models.
type usageGraph struct {
	simpleView
	graph
	scales
}

// scales hold totals whose Time is their weight, so that they are laid out as any others are.
type scales struct {
	weighing
	tops  []*flame.Total
	used  map[*flame.Total]usage.Usage
	depth int
}

func (*usageGraph) traits() viewTraits {
	return viewTraits{name: mergedName, totals: true, ownDetails: true}
}

func (*usageGraph) hints(s scene) []string { return scopeHint(s) }

func (c scales) rowsNeeded() int { return c.depth }

func (g *usageGraph) reading() reading {
	return newReading(g.read, func(c scales) {
		g.scales = c
		g.roots = c.tops
	})
}

func (c scales) read(s source, _, _ int) scales {
	if c.weighing == s.weighing() {
		return c
	}
	c = scales{weighing: s.weighing(), used: map[*flame.Total]usage.Usage{}}
	totals, _ := s.trace.Totals(c.wake)
	called := inside.Of(s.trace).UsageOf(totals, c.wake)
	// The whole is scaled to an hour, since a cost may be any size.
	scale := float64(time.Hour) / c.weight.of(s.prices.Apply(inside.Of(s.trace).Usage(c.wake)))

	var above flame.Total
	// add keeps a box if it weighs anything.
	add := func(box *flame.Total, tallies usage.ByModel, depth int) {
		used := s.prices.Apply(tallies)
		if c.weight.of(used) > 0 {
			box.Time = time.Duration(c.weight.of(used) * scale)
			c.used[box] = used
			c.depth = max(c.depth, depth)
			parent := cmp.Or(box.Parent, &above)
			parent.Children = append(parent.Children, box)
		}
	}
	var weigh func(total, parent *flame.Total, depth int) usage.ByModel
	weigh = func(total, parent *flame.Total, depth int) usage.ByModel {
		box := &flame.Total{Kind: total.Kind, Name: total.Name, Parent: parent}
		inside := usage.ByModel{}
		for _, model := range slices.Sorted(maps.Keys(called[total])) {
			inside.Add(model, called[total][model])
			leaf := &flame.Total{Kind: event.Engine, Name: cmp.Or(model, unnamedModel), Parent: box}
			add(leaf, usage.ByModel{model: called[total][model]}, depth+1)
		}
		for _, child := range total.Children {
			for model, tally := range weigh(child, box, depth+1) {
				inside.Add(model, tally)
			}
		}
		add(box, inside, depth)
		return inside
	}
	for _, total := range totals {
		if total.Parent == nil {
			weigh(total, nil, 1)
		}
	}
	c.tops = above.Children
	return c
}

func (g *usageGraph) draw(s scene, width, height int) []string {
	switch {
	case len(g.roots) > 0:
	case g.weight == byCost:
		return s.hint("No call here has a cost. --prices FILE gives them one.", width)
	default:
		return s.hint("No call here has its tokens counted.", width)
	}
	return g.render(width, height, func(l *line, box *flame.Total, width int, picked bool) {
		s.bar(l, bar{paint: s.named(box.Kind, box.Name), picked: picked, label: box.Name, figure: g.weight.text(g.used[box]), texture: " "}, width)
	})
}

func (g *usageGraph) move(_ scene, by motion) intent {
	g.steer(by)
	return nil
}

func (g *usageGraph) click(_ scene, x, y int) intent {
	g.pick(x, y)
	return nil
}

func (g *usageGraph) describe() description {
	box := g.current()
	if box == nil {
		return describeNothing
	}
	return describeSpender(spender{name: box.Name, within: "· " + strings.Join(box.Path(), " › "), used: g.used[box]})
}
