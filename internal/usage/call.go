package usage

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxName is how much of a model's name is kept, in bytes.
	maxName = 256
	// A call's figure above these is taken for a mistake.
	maxTokens  = 1e12
	maxDollars = 1e9
)

// ModelOf returns the model that the payload of a call's start names, or "". It reads no
// further than the name, since the messages behind it may take megabytes.
func ModelOf(start []byte) string {
	return shortened(gjson.GetBytes(start, "model").Str)
}

// shortened marks a name that it has cut, which could otherwise pass for another model's.
func shortened(name string) string {
	if len(name) <= maxName {
		return name
	}
	return strings.ToValidUTF8(name[:maxName], "") + "…"
}

// OfCall returns the tally of one call from the payload of its end, which is nil if it has
// none. An imported payload may hold anything: what is no count or no cost is left out.
func OfCall(end []byte) Tally {
	tally := Tally{Calls: 1}
	tokens, isCounted := countsOf(gjson.GetBytes(end, "tokens"))
	if isCounted {
		tally.Counted = 1
		tally.Tokens = tokens
	}
	dollars, isBilled := numberUpTo(maxDollars, gjson.GetBytes(end, "costUsd").Raw)
	switch {
	case isBilled:
		tally.Billed = 1
		tally.BilledPicos = math.Round(dollars * picosPerDollar)
	case isCounted:
		tally.Unbilled = 1
		tally.UnbilledTokens = tokens
	}
	return tally
}

// countsOf needs both the input and the output, since half of them would give a wrong cost.
func countsOf(counts gjson.Result) (Tokens, bool) {
	input, hasInput := countOf(counts.Get("input"))
	output, hasOutput := countOf(counts.Get("output"))
	cached, _ := countOf(counts.Get("cached"))
	reasoning, _ := countOf(counts.Get("reasoning"))
	tokens := Tokens{Input: input, Output: output, Cached: min(cached, input), Reasoning: min(reasoning, output)}
	return tokens, hasInput && hasOutput
}

func countOf(value gjson.Result) (int64, bool) {
	n, ok := numberUpTo(maxTokens, value.Raw)
	if !ok || n != math.Trunc(n) {
		return 0, false
	}
	return int64(n), true
}

// numberUpTo reads a JSON value, and reports whether it is a number from 0 to most.
func numberUpTo(most float64, value string) (float64, bool) {
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || n < 0 || n > most {
		return 0, false
	}
	return math.Abs(n), true // JSON has a negative zero
}
