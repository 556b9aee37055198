package report

import (
	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/usage"
)

// UsageOfCall returns the model that a call named, and what the call used.
func (s Session) UsageOfCall(call flame.Span) (model string, used usage.Usage) {
	model = usage.ModelOf(s.Trace.Brief(call.Seq).Extra)
	return model, s.Prices.Apply(usage.ByModel{model: usage.OfCall(s.endOf(call).Extra)})
}

// Tokens gives u's as "11,204 in (9,800 cached) · 96 out".
func Tokens(u usage.Usage) string {
	input := u.TokensText(u.Input) + " in"
	if u.Cached > 0 {
		input += " (" + u.TokensText(u.Cached) + " cached)"
	}
	output := u.TokensText(u.Output) + " out"
	if u.Reasoning > 0 {
		output += " (" + u.TokensText(u.Reasoning) + " thinking)"
	}
	return dotted(input, output)
}
