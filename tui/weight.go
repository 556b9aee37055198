package tui

import (
	"cmp"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A weight is what the table and the merged graph go by.
type weight uint8

const (
	byTime weight = iota
	byTokens
	byCost
	weights
)

func (w weight) String() string { return [...]string{"time", "tokens", "cost"}[w] }

func (w weight) next() weight { return (w + 1) % weights }

func (w weight) of(used usage.Usage) float64 {
	switch {
	case w == byTokens:
		return float64(used.Total())
	case used.CostUSD != nil:
		return *used.CostUSD
	default:
		return 0
	}
}

func (w weight) text(used usage.Usage) string {
	if w == byTokens {
		return used.TokensText(used.Total())
	}
	return used.CostText()
}

// A spender is a wake, a path of names or a model, with what its model calls have used.
type spender struct {
	name, within string
	used         usage.Usage
	// wake is set for a wake, and total for a path.
	wake  int
	total *flame.Total
}

// heaviestFirst goes by tokens where the cost is not known.
func (w weight) heaviestFirst(spenders []spender) []spender {
	slices.SortFunc(spenders, func(a, b spender) int {
		return cmp.Or(cmp.Compare(w.of(b.used), w.of(a.used)), cmp.Compare(b.used.Total(), a.used.Total()), a.wake-b.wake, cmp.Compare(a.name, b.name))
	})
	return spenders
}

func (s source) wakesByWeight() (wakes []spender) {
	for number, tallies := range inside.Of(s.trace).UsageByWake() {
		if number > 0 {
			wakes = append(wakes, spender{wake: number, used: s.prices.Apply(tallies)})
		}
	}
	return s.weight.heaviestFirst(wakes)
}

func showHeaviestWake(s source) intent {
	wakes := s.wakesByWeight()
	if len(wakes) == 0 {
		return notice("No wake has made a model call.")
	}
	return s.inWake(wakes[0].wake, func(wake flame.Span) intent { return showSpan{wake} })
}

// A weighing tells whether what was read of a scope's usage still holds.
type weighing struct {
	weight weight
	wake   int
	calls  int64
	tokens usage.Tokens
	// unpriced changes when a call ends with nothing but a cost.
	unpriced int64
}

func (s scene) weighing() weighing {
	return weighing{s.weight, s.wakeInScope(), s.used.Calls, s.used.Tokens, s.used.Unpriced}
}

func (w weighing) note(s scene) string {
	text := scope{wake: w.wake}.note(s) + ", by " + w.weight.String()
	if w.weight == byCost && s.used.Unpriced > 0 {
		text += " · --prices FILE gives the rest"
	}
	return text
}

func describeSpender(who spender) description {
	return func(s scene, _ func(event.Event) event.Event) []paragraph {
		used := who.used
		cost := used.CostText()
		if used.Unpriced > 0 {
			cost += " · " + plain.Count(used.Unpriced, "call") + " without a price: --prices FILE gives them"
		}
		out := []paragraph{
			{label: run{s.bold, who.name + " "}, text: run{s.dim, who.within}},
			s.says("cost", cost),
			s.says("tokens", used.InAndOut()+" in "+plain.Count(used.Calls, "call")),
		}
		if s.weight.of(s.used) > 0 && s.weight.of(used) > 0 {
			share := percent(int64(1000*s.weight.of(used)/s.weight.of(s.used)+5), 1000)
			out = append(out, s.says("share", share+" of the session's "+s.weight.String()))
		}
		return out
	}
}

// describeUsage leaves out what no call has said.
func describeUsage(t *theme, used usage.Usage) []paragraph {
	if used.Counted == 0 {
		return nil
	}
	text := used.InAndOut()
	if used.CostUSD != nil {
		text += " · " + used.CostText()
	}
	tokens := t.says("tokens", text)
	tokens.listed = true
	return []paragraph{tokens}
}

// usedBy gives what one call has used. end is zero while it runs.
func (f facts) usedBy(model string, end event.Event) usage.Usage {
	return f.prices.Apply(usage.ByModel{model: usage.OfCall(end.Extra)})
}
