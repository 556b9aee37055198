package usage

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/brainflame/brainflame/internal/plain"
)

// A Usage is what some model calls have used and cost. Its JSON is that of the commands.
type Usage struct {
	Calls int64 `json:"calls"`
	Tokens
	// CostUSD is nil if no call has a cost. Unpriced counts the calls that have none.
	CostUSD  *float64 `json:"costUsd"`
	Unpriced int64    `json:"unpriced"`
	// Counted is how many of the calls have token counts. If none has, the tokens are unknown.
	Counted int64 `json:"-"`
}

// A Price is in dollars for each token.
type Price struct{ Input, Output, Cached float64 }

func (p Price) picosFor(t Tokens) float64 {
	dollars := float64(t.Input-t.Cached)*p.Input + float64(t.Cached)*p.Cached + float64(t.Output)*p.Output
	return math.Round(dollars * picosPerDollar)
}

// Prices go by a model's exact name. A session does not say whose server it was, and the
// same model costs differently under each provider's prefix. Nil has no prices.
type Prices map[string]Price

// Apply sums the tallies up. A call costs what its server said, and else what its model's price gives.
func (p Prices) Apply(tallies ByModel) Usage {
	var sum Tally
	var priced int64
	var picos float64
	for _, model := range slices.Sorted(maps.Keys(tallies)) {
		tally := tallies[model]
		sum.Add(tally)
		price, hasPrice := p[model]
		if hasPrice && model != "" {
			priced += tally.Unbilled
			picos += price.picosFor(tally.UnbilledTokens)
		}
	}
	usage := Usage{Calls: sum.Calls, Tokens: sum.Tokens, Unpriced: sum.Calls - sum.Billed - priced, Counted: sum.Counted}
	if usage.Unpriced < usage.Calls {
		usage.CostUSD = new((sum.BilledPicos + picos) / picosPerDollar)
	}
	return usage
}

// Unknown stands in text for a figure that no call gives.
const Unknown = "?"

// CostText gives the cost, with a plus behind it if some calls are not in it.
func (u Usage) CostText() string {
	switch {
	case u.Calls == 0:
		return Dollars(0)
	case u.CostUSD == nil:
		return Unknown
	case u.Unpriced > 0:
		return Dollars(*u.CostUSD) + "+"
	default:
		return Dollars(*u.CostUSD)
	}
}

// InAndOut gives the tokens as "11,204 in (9,800 cached) · 96 out".
func (u Usage) InAndOut() string {
	input := u.TokensText(u.Input) + " in"
	if u.Cached > 0 {
		input += " (" + u.TokensText(u.Cached) + " cached)"
	}
	output := u.TokensText(u.Output) + " out"
	if u.Reasoning > 0 {
		output += " (" + u.TokensText(u.Reasoning) + " reasoning)"
	}
	return input + " · " + output
}

// TokensText gives a number of u's tokens, with a plus behind it if some calls are not in it.
func (u Usage) TokensText(n int64) string {
	switch {
	case u.Counted == u.Calls:
		return plain.Number(n)
	case n == 0:
		return Unknown
	default:
		return plain.Number(n) + "+"
	}
}

// Dollars gives cents, and below a dollar three figures, so that only nothing shows as 0.
func Dollars(dollars float64) string {
	if dollars == 0 {
		return "$0"
	}
	decimals := max(2, 2-int(math.Floor(math.Log10(dollars))))
	return "$" + strconv.FormatFloat(dollars, 'f', decimals, 64)
}
