// Sends one turn of an agent with OpenTelemetry's own SDK, which takes the address and the compression
// from its usual variables. The argument is json, protobuf or grpc.
import { setTimeout as sleep } from "node:timers/promises"
import { DiagConsoleLogger, DiagLogLevel, diag, ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api"
import { resourceFromAttributes } from "@opentelemetry/resources"
import { BatchLogRecordProcessor, LoggerProvider } from "@opentelemetry/sdk-logs"
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace"

/** @param {string | undefined} protocol */
function importExporters(protocol) {
    switch (protocol) {
        case "json":
            return Promise.all([import("@opentelemetry/exporter-trace-otlp-http"), import("@opentelemetry/exporter-logs-otlp-http")])
        case "protobuf":
            return Promise.all([import("@opentelemetry/exporter-trace-otlp-proto"), import("@opentelemetry/exporter-logs-otlp-proto")])
        case "grpc":
            return Promise.all([import("@opentelemetry/exporter-trace-otlp-grpc"), import("@opentelemetry/exporter-logs-otlp-grpc")])
        default:
            throw new Error(`${protocol} is no protocol`)
    }
}

// Without this, the SDK keeps a refusal or an answer that it cannot read to itself.
diag.setLogger(new DiagConsoleLogger(), DiagLogLevel.WARN)

const [{ OTLPTraceExporter }, { OTLPLogExporter }] = await importExporters(process.argv[2])
const resource = resourceFromAttributes({ "service.name": "shop" })
const spans = new TracerProvider({ resource, spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter() })] })
const logs = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })] })
const tracer = spans.getTracer("shop")
const logger = logs.getLogger("shop")

const agent = tracer.startSpan("invoke_agent shop")
const inAgent = trace.setSpan(ROOT_CONTEXT, agent)
const ofCall = { "gen_ai.operation.name": "chat", "gen_ai.request.model": "small" }

const call = tracer.startSpan("chat small", { attributes: ofCall }, inAgent)
const context = trace.setSpan(inAgent, call)
logger.emit({ context, eventName: "gen_ai.user.message", body: { content: "Where is order 17?" } })
logger.emit({ context, eventName: "gen_ai.choice", body: { finish_reason: "stop", message: { content: "I will look." } } })
call.setAttributes({ "gen_ai.usage.input_tokens": 120, "gen_ai.usage.output_tokens": 8 })
call.end()
await sleep(5) // The SDK takes a span's start from a clock of whole milliseconds.

const ofTool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find_order", share: 0.5, tags: ["a", "b"] }
const tool = tracer.startSpan("execute_tool find_order", { attributes: ofTool }, inAgent)
tool.recordException(new RangeError("no such order"))
tool.setStatus({ code: SpanStatusCode.ERROR })
tool.end()
await sleep(5)

// The second call comes in a request of its own, and is cancelled.
await Promise.all([logs.forceFlush(), spans.forceFlush()])
const { reason } = AbortSignal.abort()
for (const span of [tracer.startSpan("chat small", { attributes: ofCall }, inAgent), agent]) {
    span.recordException(reason)
    span.setStatus({ code: SpanStatusCode.ERROR, message: reason.message })
    span.end()
}
await Promise.all([logs.shutdown(), spans.shutdown()])
