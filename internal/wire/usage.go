package wire

import (
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// countTokens reads usage in either of OpenAI's forms, whose input includes what was cached.
func (g *gatherer) countTokens(usage gjson.Result) {
	g.readCost(usage)
	if !first(usage, "prompt_tokens", "completion_tokens", "input_tokens", "output_tokens").Exists() {
		return
	}
	tokens := payload.Tokens{
		Input:  count(usage, "prompt_tokens", "input_tokens"),
		Output: count(usage, "completion_tokens", "output_tokens"),
		Cached: count(usage, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens",
			"prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens", "num_cached_tokens"),
		Reasoning: count(usage, "completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens", "reasoning_tokens"),
	}
	if tokens == (payload.Tokens{}) {
		return // it is what some send when they do not count
	}
	if tokens.Cached > tokens.Input {
		tokens.Input += tokens.Cached
	}
	// Some count thinking in the total, and not in the output.
	apart := count(usage, "total_tokens") - tokens.Input - tokens.Output
	switch {
	case apart > 0 && tokens.Input > 0 && (tokens.Reasoning == 0 || tokens.Reasoning == apart):
		tokens.Reasoning = apart
		tokens.Output += apart
	case tokens.Reasoning > tokens.Output:
		tokens.Output += tokens.Reasoning
	}
	g.reply.Tokens = &tokens
}

func (g *gatherer) readCost(usage gjson.Result) {
	cost, ok := finite(first(usage, "cost.total_cost", "cost", "estimated_cost"))
	if ok && cost >= 0 {
		g.reply.CostUSD = &cost
	}
}

// writeUsage gives usage in OpenAI's form, with a protocol's words for input and output.
func writeUsage(reply payload.ModelReply, input, output string) object {
	tokens := reply.Tokens
	if tokens == nil {
		return nil
	}
	usage := object{
		input:               tokens.Input,
		output:              tokens.Output,
		"total_tokens":      tokens.Input + tokens.Output,
		input + "_details":  object{"cached_tokens": tokens.Cached},
		output + "_details": object{"reasoning_tokens": tokens.Reasoning},
	}
	setIf(usage, "cost", reply.CostUSD)
	return usage
}
