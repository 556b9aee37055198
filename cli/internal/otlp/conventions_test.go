package otlp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
)

// modelCalls has a line for each: its model, its messages, its reply and its tokens.
func modelCalls(r Record) (lines []string) {
	for i, start := range r.Find("engine:start") {
		call, _ := payload.ModelCallOf(start)
		reply, _ := payload.ModelReplyOf(r.Find("engine:complete")[i])
		parts := []string{call.Model}
		for _, m := range call.Messages {
			parts = append(parts, m.Role+": "+m.Content)
		}
		parts = append(parts, "reply: "+reply.Text)
		for _, asked := range reply.Calls {
			parts = append(parts, asked.Name+string(asked.Arguments))
		}
		if reply.Tokens != nil {
			parts = append(parts, fmt.Sprintf("%d in, %d out", reply.Tokens.Input, reply.Tokens.Output))
		}
		lines = append(lines, strings.Join(parts, " | "))
	}
	return lines
}

const (
	weatherCall  = `small | system: Be brief. | user: Rain? | reply: Let me see. | weather{"city":"Oslo"} | 12 in, 3 out`
	openAIPrompt = `[{"role":"system","content":"Be brief."},{"role":"user","content":"Rain?"}]`
	openAIReply  = `{"role":"assistant","content":"Let me see.","tool_calls":[{"id":"c","function":{"name":"weather","arguments":"{\"city\":\"Oslo\"}"}}]}`
	inOslo       = `{"city":"Oslo"}`
)

var genAICall = []any{"gen_ai.operation.name", "chat", "gen_ai.request.model", "small", "gen_ai.usage.input_tokens", 12, "gen_ai.usage.output_tokens", 3}

func genAICallWith(more ...any) []any { return append(more, genAICall...) }

func TestEachConventionGivesTheSameModelCall(t *testing.T) {
	for name, attributes := range map[string][]any{
		"GenAI": genAICallWith(
			"gen_ai.system_instructions", `[{"type":"text","content":"Be brief."}]`,
			"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Rain?"}]}]`,
			"gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"text","content":"Let me see."},`+
				`{"type":"tool_call","id":"c","name":"weather","arguments":`+inOslo+`}]}]`),
		"GenAI, structured": genAICallWith(
			"gen_ai.input.messages", []any{traces.Map{"role", "system", "content", "Be brief."}, traces.Map{"role", "user", "content", "Rain?"}},
			"gen_ai.output.messages", "["+openAIReply+"]"),
		"OpenLLMetry": {
			"llm.request.type", "chat", "gen_ai.request.model", "small", "gen_ai.usage.prompt_tokens", 12, "gen_ai.usage.completion_tokens", "3",
			"gen_ai.prompt.1.role", "user", "gen_ai.prompt.1.content", "Rain?", "gen_ai.prompt.0.role", "system", "gen_ai.prompt.0.content", "Be brief.",
			"gen_ai.completion.0.role", "assistant", "gen_ai.completion.0.content", "Let me see.",
			"gen_ai.completion.0.tool_calls.0.name", "weather", "gen_ai.completion.0.tool_calls.0.arguments", inOslo,
		},
		"OpenInference": {
			"openinference.span.kind", "LLM", "llm.model_name", "small", "llm.token_count.prompt", 12, "llm.token_count.completion", 3,
			"llm.input_messages.0.message.role", "system", "llm.input_messages.0.message.content", "Be brief.",
			"llm.input_messages.1.message.role", "user", "llm.input_messages.1.message.contents.0.message_content.type", "text",
			"llm.input_messages.1.message.contents.0.message_content.text", "Rain?",
			"llm.output_messages.0.message.role", "assistant", "llm.output_messages.0.message.content", "Let me see.",
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.name", "weather",
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments", inOslo,
		},
		"AI SDK": {
			"ai.operationId", "ai.streamText.doStream", "ai.model.id", "small", "ai.usage.inputTokens", 12, "ai.usage.outputTokens", 3.0,
			"ai.prompt.messages", `[{"role":"system","content":"Be brief."},{"role":"user","content":[{"type":"text","text":"Rain?"}]}]`,
			"ai.response.text", "Let me see.", "ai.response.toolCalls", `[{"toolCallId":"c","toolName":"weather","input":` + inOslo + `}]`,
		},
		"LangSmith": {
			"langsmith.span.kind", "llm", "langsmith.metadata.ls_model_name", "small", "gen_ai.usage.input_tokens", 12, "gen_ai.usage.output_tokens", 3,
			"gen_ai.prompt", []byte(`{"messages":[[{"lc":1,"type":"constructor","kwargs":{"type":"system","content":"Be brief."}},` +
				`{"lc":1,"type":"constructor","kwargs":{"type":"human","content":"Rain?"}}]]}`),
			"gen_ai.completion", `{"generations":[[{"message":{"kwargs":{"type":"ai","content":"Let me see.",` +
				`"tool_calls":[{"name":"weather","args":` + inOslo + `,"id":"c"}]}}}]]}`,
		},
		"Langfuse": {
			"langfuse.observation.type", "generation", "langfuse.observation.model.name", "small",
			"langfuse.observation.usage_details", `{"input":12,"output":3}`,
			"langfuse.observation.input", openAIPrompt, "langfuse.observation.output", openAIReply,
		},
		"Google's ADK": {
			"gen_ai.request.model", "small", "gen_ai.usage.input_tokens", 12, "gen_ai.usage.output_tokens", 3,
			"gcp.vertex.agent.llm_request", `{"config":{"system_instruction":"Be brief."},"contents":[{"role":"user","parts":[{"text":"Rain?"}]}]}`,
			"gcp.vertex.agent.llm_response", `{"content":{"role":"model","parts":[{"text":"Let me see."},{"function_call":{"name":"weather","args":` + inOslo + `}}]}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := sessionOfSpans(t, traces.New(1, 0, "call", 0, 10, append(attributes, "team", "walrus")...))
			Equal(t, modelCalls(r), []string{weatherCall})
			Equal(t, field(t, r, "kernel:engine:complete", "attributes.team"), "walrus")
			Equal(t, r.Lines("stimulus", "output"), []string{"stimulus:text Rain?", "output:text Let me see."})
		})
	}
}

func TestAPromptMayStandOnTheParentOrComeAsLogs(t *testing.T) {
	onParent := sessionOfSpans(t,
		traces.New(1, 0, "step", 0, 10, "mastra.model_step.input", openAIPrompt),
		traces.New(2, 1, "chat", 0, 10, genAICallWith("gen_ai.output.messages", "["+openAIReply+"]")...))
	Equal(t, modelCalls(onParent), []string{weatherCall})

	asked := traces.Map{"id", "c", "function", traces.Map{"name", "weather", "arguments", inOslo}}
	logs := traces.Logs(
		traces.Log(1, 0, "gen_ai.system.message", traces.Map{"content", "Be brief."}),
		traces.Log(1, 0, "gen_ai.user.message", traces.Map{"content", "Rain?"}),
		traces.Log(1, 5, "", "half way"),
		traces.Log(1, 9, "gen_ai.choice", traces.Map{"message", traces.Map{"content", "Let me see.", "tool_calls", []any{asked}}}),
	).JSON()
	logged := sessionOf(t, logs+traces.Of(traces.New(1, 0, "chat", 0, 10, genAICall...)).JSON()+logs)
	Equal(t, modelCalls(logged), []string{weatherCall})
	Equal(t, logged.Lines("log:"), []string{"log:info half way"})
}

func TestEachConventionGivesTheSameTool(t *testing.T) {
	for name, attributes := range map[string][]any{
		"GenAI":         {"gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "weather", "gen_ai.tool.call.arguments", inOslo, "gen_ai.tool.call.result", "wet"},
		"OpenInference": {"openinference.span.kind", "TOOL", "tool.name", "weather", "input.value", inOslo, "output.value", "wet"},
		"AI SDK":        {"ai.operationId", "ai.toolCall", "ai.toolCall.name", "weather", "ai.toolCall.args", inOslo, "ai.toolCall.result", "wet"},
		"LangSmith":     {"langsmith.span.kind", "tool", "langsmith.trace.name", "weather", "gen_ai.prompt", inOslo, "gen_ai.completion", `{"output":{"content":"wet"}}`},
		"Pydantic AI":   {"gen_ai.tool.name", "weather", "gen_ai.tool.call.id", "c", "tool_arguments", inOslo, "tool_response", "wet"},
		"OpenLLMetry": {
			"traceloop.span.kind", "tool", "traceloop.entity.name", "weather",
			"traceloop.entity.input", `{"args":[],"kwargs":` + inOslo + `}`, "traceloop.entity.output", "wet",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := sessionOfSpans(t, traces.New(1, 0, "any", 0, 10, attributes...))
			Equal(t, field(t, r, "kernel:tool:start", "name"), "weather")
			Equal(t, field(t, r, "kernel:tool:start", "arguments"), inOslo)
			Equal(t, field(t, r, "kernel:tool:complete", "result"), "wet")
		})
	}
}

func TestTokensCountOnce(t *testing.T) {
	call := func(number, parent int) traces.Span {
		return traces.New(number, parent, "chat", number, 20-number, genAICall...)
	}
	bare := traces.New(2, 1, "inner", 2, 18, "openinference.span.kind", "LLM")
	agent := traces.New(1, 0, "agent", 1, 19, append([]any{"gen_ai.operation.name", "invoke_agent"}, genAICall[2:]...)...)
	tool := traces.New(2, 1, "helper", 2, 18, "gen_ai.operation.name", "execute_tool")
	for name, c := range map[string]struct {
		spans []traces.Span
		calls int
	}{
		"an agent repeats them":        {[]traces.Span{agent, call(2, 1)}, 1},
		"two libraries record a call":  {[]traces.Span{call(1, 0), call(2, 1)}, 1},
		"only the outer one has them":  {[]traces.Span{call(1, 0), bare}, 1},
		"a call's tool makes its own":  {[]traces.Span{call(1, 0), tool, call(3, 2)}, 2},
		"an embedding is no such call": {[]traces.Span{traces.New(1, 0, "embed", 0, 1, append([]any{"gen_ai.operation.name", "embeddings"}, genAICall[2:]...)...)}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			calls := modelCalls(sessionOfSpans(t, c.spans...))
			Equal(t, len(calls), c.calls)
			for _, line := range calls {
				Holds(t, line, "12 in, 3 out")
			}
		})
	}
}

func TestCachedAndReasoningTokensAndCostAreRead(t *testing.T) {
	r := sessionOfSpans(t, traces.New(1, 0, "chat", 0, 10,
		genAICallWith("gen_ai.usage.cache_read.input_tokens", 100, "gen_ai.usage.reasoning.output_tokens", 2, "gen_ai.usage.cost", 0.25)...))
	reply, _ := payload.ModelReplyOf(r.Find("engine:complete")[0])
	Equal(t, *reply.Tokens, payload.Tokens{Input: 112, Output: 3, Cached: 100, Reasoning: 2})
	Equal(t, *reply.CostUSD, 0.25)
}

func TestACancellationIsInterruptedAndATimeoutIsFailed(t *testing.T) {
	span := func(attributes ...any) traces.Span { return traces.New(1, 0, "work", 0, 10, attributes...) }
	for outcome, spans := range map[string][]traces.Span{
		"interrupted": {
			span().Threw("AbortError", "stop").Failed("stop"),
			span("error.type", "APIUserAbortError").Failed(""),
			span().Failed("This operation was aborted"),
			span().Failed("Request was aborted.\n    at call (client.js:1)"),
			span().Failed("CancelledError()Traceback (most recent call last):\n"),
			span().Threw("asyncio.exceptions.CancelledError", ""),
			span().Threw("KeyboardInterrupt", ""),
			span().Threw("ERR_CANCELED", "canceled"),
			span().With("exception", "exception.type", "20", "exception.message", "enough", "exception.stacktrace", "AbortError: enough\n    at x"),
			span().Threw("langgraph.errors.GraphInterrupt", "approve?"),
			span().Failed(`Post "http://models.test": context canceled`),
			span("mastra.agent_run.output", `{"status":"aborted"}`),
		},
		"failed": {
			span().Failed("The operation was aborted due to timeout"),
			span().Threw("AbortError", "The operation was aborted due to timeout"),
			span().Failed("The transaction was aborted by the database"),
			span().Failed("context deadline exceeded"),
			span().Threw("TypeError", "no"),
			span().With("exception", "exception.type", "23", "exception.message", "late", "exception.stacktrace", "TimeoutError: late\n    at x"),
			span().Failed(""),
		},
		"complete": {span(), span("note", "This operation was aborted").With("retry")},
	} {
		for _, s := range spans {
			got := outline(sessionOfSpans(t, s))
			if got[0] != "wake 0–10 "+outcome || got[1] != " work 0–10 "+outcome {
				t.Errorf("%v is not %s, but %q", s, outcome, got)
			}
		}
	}
}

func TestAFailureKeepsItsTypeMessageAndStack(t *testing.T) {
	r := sessionOfSpans(t, traces.New(1, 0, "work", 0, 10).Threw("TypeError", "x is no function"))
	failure := r.Find("failed")[0].Failure()
	Equal(t, []string{failure.Code, failure.Message, failure.Stack}, []string{"TypeError", "x is no function", "at work (agent.js:7)"})
}

func TestOtherAttributesKeepTheirTypes(t *testing.T) {
	r := sessionOfSpans(t, traces.New(1, 0, "work", 0, 10,
		"text", "007", "count", 7, "share", 0.5, "is", true, "list", []any{1, "a"}, "map", traces.Map{"k", "v"}, "bytes", []byte{0xff}))
	Equal(t, field(t, r, "work:complete", "attributes"), `{"text":"007","count":7,"share":0.5,"is":true,"list":[1,"a"],"map":{"k":"v"},"bytes":"/w=="}`)
	Equal(t, field(t, r, "kernel:run:start", "resource"), `{"service.name":"desk"}`)
}
