// Package usage sums up what model calls have used, and works out what that cost.
//
// A [Tally] is what a session's index keeps. It knows no prices, so it can be added to
// others and stored for good. [Prices] turn tallies into a [Usage] when they are read.
package usage

import "math"

// Tokens counts what was sent and what came back.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	// Cached is a part of Input, and Reasoning a part of Output.
	Cached    int64 `json:"cached"`
	Reasoning int64 `json:"reasoning"`
}

func (t *Tokens) add(more Tokens) {
	t.Input = addCounts(t.Input, more.Input)
	t.Output = addCounts(t.Output, more.Output)
	t.Cached = addCounts(t.Cached, more.Cached)
	t.Reasoning = addCounts(t.Reasoning, more.Reasoning)
}

// Total is the input and the output together.
func (t Tokens) Total() int64 { return addCounts(t.Input, t.Output) }

// addCounts stops at the greatest number, where a sum would turn negative.
func addCounts(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// A Tally sums up calls to one model. None of its numbers is negative.
type Tally struct {
	// Calls counts them all, and Counted those that have token counts, of which Tokens is the sum.
	Calls, Counted int64
	Tokens         Tokens
	// Billed counts the calls whose cost the server gave, and BilledPicos is that cost.
	Billed      int64
	BilledPicos float64
	// Unbilled counts the calls that have token counts but need a price.
	Unbilled       int64
	UnbilledTokens Tokens
}

// Costs are summed in whole picodollars, so that up to $9,000 the order of adding changes no digit.
const picosPerDollar = 1e12

// Add adds more to t.
func (t *Tally) Add(more Tally) {
	t.Calls = addCounts(t.Calls, more.Calls)
	t.Counted = addCounts(t.Counted, more.Counted)
	t.Tokens.add(more.Tokens)
	t.Billed = addCounts(t.Billed, more.Billed)
	t.BilledPicos += more.BilledPicos
	t.Unbilled = addCounts(t.Unbilled, more.Unbilled)
	t.UnbilledTokens.add(more.UnbilledTokens)
}

// ByModel has a tally for each model. The calls whose model is not known are under "".
type ByModel map[string]Tally

// Add adds to the tally of one model.
func (m ByModel) Add(model string, more Tally) {
	tally := m[model]
	tally.Add(more)
	m[model] = tally
}

// Totals are what a session's model calls have used, and how much failed in it.
type Totals struct {
	// Usage is nil if the session's events cannot be read, and UsageErr then says why.
	Usage    *Usage
	UsageErr error
	// Failures counts the spans in which an error arose, and not those that passed it on.
	// It is not known if UsageErr is set.
	Failures int64
}
