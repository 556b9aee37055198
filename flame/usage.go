package flame

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// Usage returns what the model calls of one wake, or of AllWakes, have used. A call without
// an end counts, with no tokens. The gate takes nothing from it, even for a single wake,
// unless it ran before the index kept usage: the calls that it removed then have no model and
// no tokens, and no wake if their block had several.
func (t insideTrace) Usage(wake int) usage.ByModel {
	used := usage.ByModel{}
	t.eachCallGroup(wake, func(group callGroup, tally usage.Tally) { used.Add(group.model, tally) })
	return used
}

// UsageOf gives what the model calls at each of a wake's [Trace.Totals] have used.
func (t insideTrace) UsageOf(totals []*Total, wake int) map[*Total]usage.ByModel {
	byPath := map[int]usage.ByModel{}
	t.eachCallGroup(wake, func(group callGroup, tally usage.Tally) { addUnder(byPath, group.path, group.model, tally) })
	byTotal := map[*Total]usage.ByModel{}
	for _, total := range totals {
		if byPath[total.path] != nil {
			byTotal[total] = byPath[total.path]
		}
	}
	return byTotal
}

// UsageByWake is [insideTrace.Usage] for each wake that has model calls.
func (t insideTrace) UsageByWake() map[int]usage.ByModel {
	byWake := map[int]usage.ByModel{}
	t.walk(false, func(n node) step {
		if n.level > 0 && n.minWake != n.maxWake && t.endedCalls(n) > 0 {
			t.readChildrensCalls(n)
			return descend
		}
		for group, tally := range t.callSums(n) {
			if group.wake == AllWakes {
				group.wake = n.minWake
			}
			addUnder(byWake, group.wake, group.model, tally)
		}
		return next
	})
	for _, o := range t.openDigest().calls {
		addUnder(byWake, o.Wake, o.model, usage.OfCall(nil))
	}
	return byWake
}

// readChildrensCalls caches their sums with one query. Whatever it cannot read is asked for again, and reported then.
func (t *Trace) readChildrensCalls(n node) {
	first := partUsage.key(n.level-1, n.index<<fanBits)
	_, isCached := t.calls[first]
	if isCached {
		return
	}
	rollups, _ := t.source.Rollups(first, first+fan-1)
	makeRoom(&t.calls)
	for _, r := range rollups {
		var sums callSums
		if decode(r.Data, sums.code) == nil {
			t.calls[r.Key] = sums
		}
	}
}

func addUnder(used map[int]usage.ByModel, key int, model string, tally usage.Tally) {
	if used[key] == nil {
		used[key] = usage.ByModel{}
	}
	used[key].Add(model, tally)
}

// eachCallGroup visits the tallies that make up the calls of one wake, or of AllWakes.
func (t *Trace) eachCallGroup(wake int, visit func(callGroup, usage.Tally)) {
	t.walk(false, func(n node) step {
		switch {
		case t.isTail(n):
			t.tail.calls.each(wake, visit)
		case wake != AllWakes && (wake < n.minWake || wake > n.maxWake):
		case wake == AllWakes || n.level == 0:
			t.callSums(n).each(wake, visit)
		case n.minWake == n.maxWake:
			t.callSums(n).each(AllWakes, visit)
		default:
			return descend
		}
		return next
	})
	for _, o := range t.openDigest().calls {
		if wake == AllWakes || o.Wake == wake {
			visit(callGroup{o.Wake, o.path, o.model}, usage.OfCall(nil))
		}
	}
}

// A callGroup is the model calls that are summed up as one.
type callGroup struct {
	// wake is AllWakes in a node above the blocks, which would otherwise grow with its wakes.
	wake  int
	path  int
	model string
}

func (g callGroup) compare(other callGroup) int {
	return cmp.Or(cmp.Compare(g.wake, other.wake), cmp.Compare(g.path, other.path), cmp.Compare(g.model, other.model))
}

// callSums sum up the model calls that ended in a node.
type callSums map[callGroup]usage.Tally

func (cs *callSums) add(group callGroup, more usage.Tally) {
	if *cs == nil {
		*cs = callSums{}
	}
	tally := (*cs)[group]
	tally.Add(more)
	(*cs)[group] = tally
}

// groups are in one order, so that the same events always give the same bytes.
func (cs callSums) groups() []callGroup { return slices.SortedFunc(maps.Keys(cs), callGroup.compare) }

// merge adds the sums of a child, without their wakes.
func (cs *callSums) merge(child callSums) {
	for _, group := range child.groups() {
		cs.add(callGroup{wake: AllWakes, path: group.path, model: group.model}, child[group])
	}
}

func (cs callSums) each(wake int, visit func(callGroup, usage.Tally)) {
	for _, group := range cs.groups() {
		if wake == AllWakes || group.wake == wake {
			visit(group, cs[group])
		}
	}
}

func (cs *callSums) code(c *codec) {
	groups := cs.groups()
	list(c, &groups, func(group *callGroup, c *codec) {
		number(c, &group.wake)
		bounded(c, &group.path, maxPaths)
		c.text(&group.model)
		var tally usage.Tally
		if !c.reading {
			tally = (*cs)[*group]
		}
		codeTally(&tally, c)
		if c.reading {
			cs.add(*group, tally)
		}
	})
}

func codeTally(t *usage.Tally, c *codec) {
	for _, calls := range []*int64{&t.Calls, &t.Counted, &t.Billed, &t.Unbilled} {
		bounded(c, calls, maxSeq)
	}
	for _, tokens := range []*usage.Tokens{&t.Tokens, &t.UnbilledTokens} {
		bounded(c, &tokens.Input, math.MaxInt64)
		bounded(c, &tokens.Output, math.MaxInt64)
		bounded(c, &tokens.Cached, tokens.Input)
		bounded(c, &tokens.Reasoning, tokens.Output)
	}
	c.amount(&t.BilledPicos)
	c.require(inOrder(t.Unbilled, t.Counted, t.Calls) && t.Billed+t.Unbilled <= t.Calls)
}

// hasOpenCalls tells whether the seed comes with the names of models.
func (s *seed) hasOpenCalls() bool {
	return slices.ContainsFunc(s.open, func(o openSpan) bool { return o.Kind == event.Engine })
}

// codeModels is for a seed whose open spans are known.
func (s *seed) codeModels(c *codec) {
	for i := range s.open {
		if s.open[i].Kind == event.Engine {
			c.text(&s.open[i].model)
		}
	}
}
