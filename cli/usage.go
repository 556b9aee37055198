package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
)

const pricesVariable = "BRAINFLAME_PRICES"

// prices returns nil if the user has named no file.
func (t *tool) prices() (usage.Prices, error) {
	if t.pricesFile != "" {
		return usage.ReadPrices(t.pricesFile)
	}
	path := os.Getenv(pricesVariable)
	if path == "" {
		return nil, nil
	}
	prices, err := usage.ReadPrices(path)
	if err != nil {
		return nil, fmt.Errorf("$%s: %w", pricesVariable, err)
	}
	return prices, nil
}

// partText gives cached or reasoning tokens. Where there are none, a server may just not have said.
func partText(u usage.Usage, tokens int64) string {
	if tokens == 0 {
		return "-"
	}
	return u.TokensText(tokens)
}

// printUsageByModel prints nothing for a session without model calls.
func printUsageByModel(used usage.ByModel, prices usage.Prices) error {
	if len(used) == 0 {
		return nil
	}
	rows := [][]string{{"MODEL", "CALLS", "INPUT", "CACHED", "OUTPUT", "REASONING", "COST", "UNPRICED"}}
	addRow := func(name string, u usage.Usage) {
		rows = append(rows, []string{
			name, plain.Number(u.Calls), u.TokensText(u.Input), partText(u, u.Cached),
			u.TokensText(u.Output), partText(u, u.Reasoning), u.CostText(), plain.Number(u.Unpriced),
		})
	}
	for _, model := range slices.Sorted(maps.Keys(used)) {
		addRow(cmp.Or(model, "(unknown)"), prices.Apply(usage.ByModel{model: used[model]}))
	}
	addRow("total", prices.Apply(used))
	if _, err := fmt.Println(); err != nil {
		return err
	}
	if err := printTable("lrrrrrrr", rows); err != nil {
		return err
	}
	_, err := fmt.Print(whyUnpriced(used, prices))
	return err
}

// whyUnpriced gives a line for each reason that calls have no cost.
func whyUnpriced(used usage.ByModel, prices usage.Prices) string {
	var lackPrice, lackName, lackCounts int64
	for model, tally := range used {
		lackCounts += tally.Calls - tally.Billed - tally.Unbilled
		_, hasPrice := prices[model]
		if model == "" {
			lackName += tally.Unbilled
		} else if !hasPrice {
			lackPrice += tally.Unbilled
		}
	}
	advice := "the prices have no entry with the model's exact name and both token prices"
	if prices == nil {
		advice = "give --prices FILE, or set $" + pricesVariable
	}
	var lines string
	if lackPrice > 0 {
		lines += fmt.Sprintf("No price for %s: %s.\n", plain.Count(lackPrice, "call"), advice)
	}
	if lackName > 0 {
		lines += fmt.Sprintf("No model's name for %s.\n", plain.Count(lackName, "call"))
	}
	if lackCounts > 0 {
		lines += fmt.Sprintf("No token counts for %s.\n", plain.Count(lackCounts, "call"))
	}
	return lines
}

// tokensAndCost gives a session's two cells in the list. u is nil if it could not be read.
func tokensAndCost(u *usage.Usage) []string {
	switch {
	case u == nil:
		return []string{usage.Unknown, usage.Unknown}
	case u.Calls == 0:
		return []string{"", ""}
	default:
		return []string{u.TokensText(u.Total()), u.CostText()}
	}
}

type usageChange struct {
	Before usage.Usage `json:"before"`
	After  usage.Usage `json:"after"`
}

func compareUsage(before, after string, prices usage.Prices) (usageChange, error) {
	a, errBefore := folders.StatPriced(before, prices)
	b, errAfter := folders.StatPriced(after, prices)
	if err := cmp.Or(errBefore, a.UsageErr, errAfter, b.UsageErr); err != nil {
		return usageChange{}, err
	}
	return usageChange{Before: *a.Usage, After: *b.Usage}, nil
}

// print prints nothing if neither session has model calls.
func (c usageChange) print() error {
	a, b := c.Before, c.After
	if a.Calls == 0 && b.Calls == 0 {
		return nil
	}
	// A change between sums that leave calls out would mislead.
	var inputGrowth, outputGrowth, costGrowth string
	if a.Counted == a.Calls && b.Counted == b.Calls {
		inputGrowth = growth(float64(a.Input), float64(b.Input))
		outputGrowth = growth(float64(a.Output), float64(b.Output))
	}
	if a.Unpriced == 0 && b.Unpriced == 0 {
		costGrowth = growth(dollarsOf(a), dollarsOf(b))
	}
	if _, err := fmt.Println(); err != nil {
		return err
	}
	return printTable("lrrr", [][]string{
		{"USAGE, IN ALL", "BEFORE", "AFTER", "CHANGE"},
		{"model calls", plain.Number(a.Calls), plain.Number(b.Calls), growth(float64(a.Calls), float64(b.Calls))},
		{"  unpriced", plain.Number(a.Unpriced), plain.Number(b.Unpriced)},
		{"input tokens", a.TokensText(a.Input), b.TokensText(b.Input), inputGrowth},
		{"  cached", partText(a, a.Cached), partText(b, b.Cached)},
		{"output tokens", a.TokensText(a.Output), b.TokensText(b.Output), outputGrowth},
		{"  reasoning", partText(a, a.Reasoning), partText(b, b.Reasoning)},
		{"cost", a.CostText(), b.CostText(), costGrowth},
	})
}

// dollarsOf is for a usage with no unpriced call, which lacks a cost only if it has no calls.
func dollarsOf(u usage.Usage) float64 {
	if u.CostUSD == nil {
		return 0
	}
	return *u.CostUSD
}

func growth(before, after float64) string {
	switch before {
	case after:
		return plain.Growth(0)
	case 0:
		return plain.Growth(math.Inf(1))
	default:
		return plain.Growth(100 * (after - before) / before)
	}
}
