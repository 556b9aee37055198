package remote

// A convention is how one family of instrumentations describes an agent. To read another, add it to conventions.
type convention struct {
	// A span is a model call or a tool if it shows any of these signs. A sign is KEY=VALUE, in any
	// letter case, where the value may begin with a * for any text.
	modelCall, tool []string
	// keys says where each field may stand. The first key of the first convention that a span has is the one.
	//
	//	KEY        an attribute, which is then not listed with the others
	//	KEY.*      attributes that spell a list, such as KEY.0.role
	//	KEY#PATH   a part of an attribute that holds JSON, or all of it if there is no path. The attribute stays listed.
	//	^KEY       an attribute of the span's parent
	keys map[field][]string
}

// A field is something that a span may say.
type field int

const (
	// Of a model call.
	modelName field = iota
	systemPrompt
	prompt
	toolsOffered
	maxTokens
	temperature
	reply // as messages
	replyText
	replyCalls
	replyReasoning
	stopReason
	inputTokens
	outputTokens
	cachedTokens
	reasoningTokens
	costUSD
	firstTokenMs
	firstTokenSeconds

	// Of a tool.
	toolName
	callID
	arguments
	result

	// Of the span at the root: what the agent was asked, and what it answered.
	question
	answer

	// Of any span: a word for how it ended, of which only "aborted" counts.
	ending

	fieldCount
)

func conventions() []convention {
	return []convention{
		{ // OpenTelemetry's GenAI conventions, with their earlier names
			modelCall: []string{
				"gen_ai.operation.name=chat", "gen_ai.operation.name=text_completion", "gen_ai.operation.name=generate_content",
				"gen_ai.operation.name=chat.completions",
			},
			tool: []string{"gen_ai.operation.name=execute_tool"},
			keys: map[field][]string{
				modelName:    {"gen_ai.request.model"},
				systemPrompt: {"gen_ai.system_instructions"},
				prompt:       {"gen_ai.input.messages", "gen_ai.prompt.*", "gen_ai.prompt"},
				toolsOffered: {"gen_ai.tool.definitions"},
				maxTokens:    {"gen_ai.request.max_tokens"},
				temperature:  {"gen_ai.request.temperature"},
				reply:        {"gen_ai.output.messages", "gen_ai.completion.*", "gen_ai.completion"},
				stopReason:   {"gen_ai.response.finish_reasons"},
				inputTokens:  {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"},
				outputTokens: {"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"},
				cachedTokens: {
					"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.input_tokens.cached",
					"gen_ai.usage.cached_tokens", "gen_ai.usage.details.cache_read_tokens",
				},
				reasoningTokens: {
					"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens", "gen_ai.usage.output_tokens.reasoning",
					"gen_ai.usage.details.reasoning_tokens",
				},
				costUSD:           {"gen_ai.usage.cost", "gen_ai.cost.total_cost", "operation.cost"},
				firstTokenSeconds: {"gen_ai.response.time_to_first_chunk", "gen_ai.client.operation.time_to_first_chunk"},
				toolName:          {"gen_ai.tool.name"},
				callID:            {"gen_ai.tool.call.id"},
				arguments:         {"gen_ai.tool.call.arguments"},
				result:            {"gen_ai.tool.call.result"},
				question:          {"gen_ai.input.messages#", "gen_ai.prompt#"},
				answer:            {"gen_ai.output.messages#", "gen_ai.completion#"},
			},
		},
		{ // The AI SDK, up to version 6
			modelCall: []string{"ai.operationId=*.doGenerate", "ai.operationId=*.doStream"},
			tool:      []string{"ai.operationId=ai.toolCall"},
			keys: map[field][]string{
				modelName:       {"ai.model.id"},
				prompt:          {"ai.prompt.messages"},
				toolsOffered:    {"ai.prompt.tools"},
				replyText:       {"ai.response.text", "ai.response.object"},
				replyCalls:      {"ai.response.toolCalls"},
				replyReasoning:  {"ai.response.reasoning"},
				stopReason:      {"ai.response.finishReason"},
				inputTokens:     {"ai.usage.inputTokens", "ai.usage.promptTokens"},
				outputTokens:    {"ai.usage.outputTokens", "ai.usage.completionTokens"},
				cachedTokens:    {"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"},
				reasoningTokens: {"ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"},
				firstTokenMs:    {"ai.response.msToFirstChunk"},
				toolName:        {"ai.toolCall.name"},
				callID:          {"ai.toolCall.id"},
				arguments:       {"ai.toolCall.args"},
				result:          {"ai.toolCall.result"},
				question:        {"ai.prompt#"},
				answer:          {"ai.response.text#"},
			},
		},
		{ // Mastra
			keys: map[field][]string{
				prompt:     {"^mastra.model_step.input"},
				replyCalls: {"^mastra.model_step.output#toolCalls"},
				question:   {"mastra.agent_run.input#"},
				answer:     {"mastra.agent_run.output#text"},
				ending:     {"mastra.agent_run.output#status", "mastra.workflow_run.output#status"},
			},
		},
		{ // LangSmith, for LangChain and LangGraph
			modelCall: []string{"langsmith.span.kind=llm"},
			tool:      []string{"langsmith.span.kind=tool"},
			keys: map[field][]string{
				modelName:       {"langsmith.metadata.ls_model_name"},
				cachedTokens:    {"langsmith.metadata.usage_metadata#input_token_details.cache_read"},
				reasoningTokens: {"langsmith.metadata.usage_metadata#output_token_details.reasoning"},
				toolName:        {"langsmith.trace.name"},
				callID:          {"gen_ai.completion#output.tool_call_id"},
				arguments:       {"gen_ai.prompt"},
				result:          {"gen_ai.completion#output.content", "gen_ai.completion#output", "gen_ai.completion"},
			},
		},
		{ // Traceloop's OpenLLMetry
			modelCall: []string{"llm.request.type=chat", "llm.request.type=completion"},
			tool:      []string{"traceloop.span.kind=tool"},
			keys: map[field][]string{
				toolsOffered: {"llm.request.functions.*"},
				toolName:     {"traceloop.entity.name"},
				arguments:    {"traceloop.entity.input"},
				result:       {"traceloop.entity.output"},
				question:     {"traceloop.entity.input#"},
				answer:       {"traceloop.entity.output#"},
			},
		},
		{ // Langfuse
			modelCall: []string{"langfuse.observation.type=generation"},
			tool:      []string{"langfuse.observation.type=tool"},
			keys: map[field][]string{
				modelName:    {"langfuse.observation.model.name"},
				prompt:       {"langfuse.observation.input"},
				reply:        {"langfuse.observation.output"},
				inputTokens:  {"langfuse.observation.usage_details#input", "langfuse.observation.usage_details#prompt_tokens"},
				outputTokens: {"langfuse.observation.usage_details#output", "langfuse.observation.usage_details#completion_tokens"},
				costUSD:      {"langfuse.observation.cost_details#total"},
				arguments:    {"langfuse.observation.input"},
				result:       {"langfuse.observation.output"},
				question:     {"langfuse.observation.input#"},
				answer:       {"langfuse.observation.output#"},
			},
		},
		{ // Pydantic AI
			keys: map[field][]string{
				toolsOffered: {"model_request_parameters#function_tools"},
				arguments:    {"tool_arguments"},
				result:       {"tool_response"},
				answer:       {"final_result#"},
			},
		},
		{ // Google's Agent Development Kit
			keys: map[field][]string{
				prompt:    {"gcp.vertex.agent.llm_request#"},
				reply:     {"gcp.vertex.agent.llm_response#"},
				arguments: {"gcp.vertex.agent.tool_call_args"},
				result:    {"gcp.vertex.agent.tool_response"},
			},
		},
		{ // OpenInference
			modelCall: []string{"openinference.span.kind=LLM"},
			tool:      []string{"openinference.span.kind=TOOL"},
			keys: map[field][]string{
				modelName:       {"llm.invocation_parameters#model", "llm.model_name"},
				prompt:          {"llm.input_messages.*", "llm.prompts", "input.value#"},
				toolsOffered:    {"llm.tools.*"},
				maxTokens:       {"llm.invocation_parameters#max_tokens", "llm.invocation_parameters#max_completion_tokens"},
				temperature:     {"llm.invocation_parameters#temperature"},
				reply:           {"llm.output_messages.*", "output.value#"},
				stopReason:      {"llm.finish_reason"},
				inputTokens:     {"llm.token_count.prompt"},
				outputTokens:    {"llm.token_count.completion"},
				cachedTokens:    {"llm.token_count.prompt_details.cache_read"},
				reasoningTokens: {"llm.token_count.completion_details.reasoning"},
				costUSD:         {"llm.cost.total"},
				toolName:        {"tool.name"},
				callID:          {"tool.id", "tool_call.id"},
				arguments:       {"input.value"},
				result:          {"output.value"},
				question:        {"input.value#"},
				answer:          {"output.value#"},
			},
		},
		{ // What is better than nothing
			keys: map[field][]string{modelName: {"gen_ai.response.model#"}},
		},
	}
}

// messageEvents give the role of the message that an event or a log record holds.
var messageEvents = map[string]string{
	"gen_ai.system.message":    "system",
	"gen_ai.user.message":      "user",
	"gen_ai.assistant.message": "assistant",
	"gen_ai.tool.message":      "tool",
	choiceEvent:                "assistant",
}

const choiceEvent = "gen_ai.choice"

// attributeEvents carry attributes that are as good as the span's own.
var attributeEvents = []string{"gen_ai.client.inference.operation.details", "gen_ai.content.prompt", "gen_ai.content.completion"}

// loggingScopes begin the names of the libraries that send messages as logs, some seconds after the span.
var loggingScopes = []string{"@opentelemetry/instrumentation-", "opentelemetry.instrumentation."}

// A cancellation is told by the last part of its exception's type, or by its message's first line.
// LangSmith's messages begin with the type and a bracket.
var (
	cancellationTypes = []string{
		"AbortError", "APIUserAbortError", "CanceledError", "ABORT_ERR", "ERR_CANCELED", // JavaScript
		"CancelledError", "KeyboardInterrupt", "GeneratorExit", // Python
		"GraphInterrupt", "NodeInterrupt", // LangGraph
		"CancellationException", "InterruptedException", // Java
		"OperationCanceledException", "TaskCanceledException", // .NET
	}
	cancellationMessages = []string{
		"This operation was aborted", "The operation was aborted", "The operation was aborted.", "Request was aborted.",
		"The user aborted a request.", "Abort", "Aborted",
		"context canceled", "rpc error: code = Canceled desc = context canceled", // Go
	}
	// timeoutWords are in the message of a timeout that has a cancellation's type.
	timeoutWords = []string{"due to timeout", "HttpClient.Timeout"}
)
