// The globals of a brainflame brain. Nothing has to be imported or installed.

// ---- The loop ----

/** Declares the body of one tick. A brain has exactly one. */
declare var loop: (body: (context: LoopContext) => unknown) => void

/** Runs fn as a named stage of the tick, and gives what it returns. Keep names the same from tick to tick. */
declare var phase: <T>(name: string, fn: () => T | Promise<T>) => Promise<T>

/** Runs fn as a named unit of work, and gives what it returns. */
declare var system: <T>(name: string, fn: () => T | Promise<T>) => Promise<T>

/** Adds attributes to the end of the current span. It is the place for ids, which would split a name's totals. */
declare var annotate: (attributes: Record<string, unknown>) => void

/** Holds the brain until a person lets it go. With no UI on the session it does nothing. */
declare var breakpoint: () => Promise<void>

interface WakeContext {
    /** The messages that started the wake; for a continuous brain, those since the last tick. */
    stimuli: Stimulus[]
    /** Aborted by Escape, with the reason "user", or by the unload, with "shutdown". */
    signal: AbortSignal
}

interface LoopContext extends WakeContext {
    /** Ends the wake after this tick. */
    stop(): void
}

/** What phase and system throw for a failure, and the kernel for a refusal. The code is UNKNOWN for an ordinary error. */
interface AxonError extends Error {
    name: "AxonError"
    readonly code: string
}

// ---- Plugins and config ----

interface Hooks {
    on(hook: "boot" | "shutdown", handler: () => unknown): void
    on(hook: "wake", handler: (wake: WakeContext) => unknown): void
    on(hook: "tick", handler: (context: { tick: number }) => unknown): void
}

type PluginSetup = (context: { hooks: Hooks }) => unknown

/** Registers hooks. It is for the files in plugins/. */
declare var definePlugin: (setup: PluginSetup) => PluginSetup

interface CognetConfig {
    name?: string
    /** A continuous brain ticks hz times a second, 125 unless it says otherwise. */
    mode?: { kind: "invocation" } | { kind: "continuous"; hz?: number }
    /** 10,000 unless it says otherwise; 0 for no limit. */
    maxTicksPerWake?: number
    /** Accepted and ignored. */
    version?: string
    abi?: string
}

/** It is for the default export of cognet.config.ts. */
declare var defineCognet: (config: CognetConfig) => CognetConfig

// ---- Entries ----

interface Envelope<Type extends string, Data> {
    type: Type
    time: { seq: number; ms: number; ns: number }
    context: { runId?: string; parent?: number }
    data: Data
}

/** Pieces with the same chunk.of form one message. */
interface TextOutput { content: string; chunk?: { of: string; final?: boolean } }

type Stimulus = Envelope<"cognet:stimulus:text", { source: { channel: string }; content: string }>

type Entry =
    | Stimulus
    | Envelope<"cognet:output:text", TextOutput>
    | Envelope<"cognet:action:typescript", { id: string; content: string }>
    | Envelope<"cognet:action:tool", { id: string; name: string; arguments: unknown }>
    | Envelope<"cognet:action:result", { for: string; ok: boolean; content: string; error?: ToolError }>

// ---- Tools ----

interface ToolDefinition<Input = any> {
    /** At most 64 letters, digits, _ and -. */
    name: string
    description?: string
    /** A JSON Schema of an object, or a schema of zod's. */
    input?: StandardSchema<Input> | { type?: "object"; "~standard"?: undefined; [keyword: string]: unknown }
    /** Makes each call wait for a person, who is shown its arguments. */
    ask?: boolean
    /** In milliseconds, without that wait: five minutes unless it says otherwise. */
    timeout?: number
    /** The model is shown what it returns or throws. The signal is aborted with the wake, and with the reason "timeout". */
    run(input: Input, context: { signal: AbortSignal }): unknown
}

/** Declares a tool while the brain loads, as a rule from a file in tools/. */
declare var defineTool: {
    <Input = any>(tool: ToolDefinition<Input>): ToolDefinition<Input>
    /** A built-in one, which changes a file of the workspace or runs a command there. Each asks. */
    (name: "edit" | "write" | "shell"): unknown
}

/** An engine:tool event is one, and so is each of a response's calls. */
interface ToolCall { id?: string; name?: string; arguments?: unknown; content?: string }

/** invalid is an unknown tool or bad arguments. */
interface ToolError { kind: "exception" | "invalid" | "denied" | "timeout" | "interrupt"; message: string }

interface ToolResult { ok: boolean; value?: any; error?: ToolError }

// ---- The kernel ----

interface Call {
    id: string
    /** The code to run. It is empty if the request had tools. */
    content: string
    /** Set if the request had tools. The arguments are an object, or the model's text if that is malformed. */
    name?: string
    arguments?: unknown
    kept?: string
}

interface Message {
    role: "system" | "user" | "assistant" | "tool"
    content: string
    /** An assistant's requests to run code or to call tools. */
    calls?: Call[]
    /** The id of the call that a tool's message answers. */
    for?: string
    /** Opaque: what the server attached to an assistant's message, and may want back. air.render sees to it. */
    kept?: string
}

/** A schema of zod's, or of another library that can give a JSON Schema in this way. */
interface StandardSchema<Output = unknown> {
    "~standard": {
        jsonSchema?: { input(options: { target: "draft-2020-12" }): object }
        validate?(value: unknown): SchemaVerdict | Promise<SchemaVerdict>
        types?: { output: Output }
    }
}

interface SchemaVerdict { value?: unknown; issues?: readonly SchemaIssue[] }

interface SchemaIssue { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }

/** A JSON Schema, or a library's. */
type Schema = Record<string, unknown> | StandardSchema

/** What a model is told of something that it may call. */
interface ToolDescription { name: string; description?: string; input?: Schema }

interface EngineRequest {
    messages: Message[]
    signal?: AbortSignal
    maxTokens?: number
    temperature?: number
    /** Takes the place of --model for this call. */
    model?: string
    /** Offered in place of run; [] offers none. Each call is then an engine:tool. */
    tools?: ToolDescription[]
    /** Asks for JSON of this shape, which is checked and given as the response's value. */
    schema?: Schema
    /** Merged into the body that is sent. A null removes a field. */
    extra?: Record<string, unknown>
}

interface EngineResponse {
    text: string
    reasoning?: string
    calls?: Call[]
    /** The JSON that fits the request's schema. */
    value?: any
    /** "stop", "length", "tool_calls", or another word of the server's. */
    stopReason?: string
    refused?: boolean
    /** For the message that repeats this reply, if you make your own. */
    kept?: string
    /** cached is a part of input, and reasoning a part of output. */
    tokens?: { input: number; output: number; cached?: number; reasoning?: number }
    /** Set if the server names a price. */
    costUsd?: number
}

type EngineEvent =
    | { type: "engine:reasoning:delta"; content: string }
    | { type: "engine:text:delta"; content: string }
    | { type: "engine:text"; content: string }
    | { type: "engine:typescript"; id: string; content: string }
    | { type: "engine:tool"; id: string; name: string; arguments: any }
    | { type: "engine:stop" }
    | { type: "engine:done"; response: EngineResponse }

interface RunError { kind: "exception" | "timeout" | "interrupt"; message: string }

interface RunResult { ok: boolean; value?: unknown; stdout: string; error?: RunError }

interface KnowledgeItem { name: string; description: string; size: number }

declare var kernel: {
    /** Records telemetry, such as cognet:log:info with {value}. It throws for a type that is the kernel's. */
    emit(type: `cognet:${string}`, data?: unknown): void
    /** Commits an entry of the conversation. */
    output<Type extends `cognet:output:${string}`>(type: Type, data: Type extends "cognet:output:text" ? TextOutput : unknown): Promise<void>
    store: {
        /** This session's entries, after a seq or from the start. */
        session: { get(options?: { after?: number }): Entry[] }
        /** JSON values that last across sessions. An absent key gives null. */
        get<T = any>(key: string): Promise<T | null>
        set(key: string, value: unknown): Promise<void>
    }
    /** The text of base.md, or of --base; else "". */
    base(): Promise<string>
    /** Text files that last across sessions. */
    knowledge: {
        list(options?: { match?: string; limit?: number }): Promise<KnowledgeItem[]>
        read(name: string): Promise<string>
        write(name: string, content: string): Promise<void>
        remove(name: string): Promise<void>
    }
    /** One model call. The wake's abort ends it without being asked. */
    stream(request: EngineRequest): AsyncGenerator<EngineEvent>
    /** Runs TypeScript in the capsule. It does not throw for the code's own fault. */
    run(code: string, options?: { signal?: AbortSignal }): Promise<RunResult>
    run(code: string[], options?: { signal?: AbortSignal }): Promise<RunResult[]>
    /** The declared tools, those of MCP servers, and run. The first call starts the servers, and waits for them. */
    tools(): ToolDescription[]
    /** Checks a call's arguments, runs its tool, and commits both as entries. It does not throw for the tool's or the model's fault. */
    call(call: ToolCall, options?: { signal?: AbortSignal }): Promise<ToolResult>
    /** Several at once. */
    call(calls: ToolCall[], options?: { signal?: AbortSignal }): Promise<ToolResult[]>
    /** Declarations of what capsule code may call. */
    scope(): string
}

declare var air: {
    /** Builds the messages for kernel.stream, with about budget bytes of the history: that of --budget, or 48,000, unless it says otherwise. */
    render(context?: { base?: string; scope?: string; state?: unknown; history?: Entry[]; budget?: number }): Message[]
}

/** An entity-component store. Each write is an event. */
declare var world: {
    add(entity: string): void
    /** Removes one component, or else the entity with all of them. */
    remove(entity: string, component?: string): void
    has(entity: string, component?: string): boolean
    /** Adds the entity if it is new. */
    set(entity: string, component: string, value: unknown): void
    get<T = unknown>(entity: string, component: string): T | undefined
    /** The entities that match, oldest first. */
    query(filter?: { with?: string[]; without?: string[] }): string[]
    /** Calls watcher after each write, with undefined for a removal, until the function that it returns is called. */
    watch<T = unknown>(component: string, watcher: (entity: string, value: T | undefined) => void): () => void
}

// ---- The platform ----

type AbortListener = (event: { type: "abort"; target: AbortSignal }) => void

interface AbortSignal {
    readonly aborted: boolean
    readonly reason: any
    onabort: AbortListener | null
    throwIfAborted(): void
    addEventListener(type: "abort", listener: AbortListener, options?: { once?: boolean; signal?: AbortSignal }): void
    removeEventListener(type: "abort", listener: AbortListener): void
}

interface AbortController {
    readonly signal: AbortSignal
    abort(reason?: unknown): void
}

declare var AbortSignal: {
    prototype: AbortSignal
    [Symbol.hasInstance](value: unknown): boolean
    abort(reason?: unknown): AbortSignal
    timeout(ms: number): AbortSignal
    any(signals: Iterable<AbortSignal>): AbortSignal
}
declare var AbortController: new () => AbortController

/** Each call is a cognet:log:… event. */
declare var console: Record<"log" | "info" | "debug" | "trace" | "dir" | "table" | "warn" | "error" | "assert", (...values: unknown[]) => void>

declare var setTimeout: (callback: (...args: any[]) => unknown, ms?: number, ...args: unknown[]) => number
declare var setInterval: typeof setTimeout
declare var clearTimeout: (id: number | undefined) => void
declare var clearInterval: typeof clearTimeout
declare var queueMicrotask: (callback: () => void) => void
declare var structuredClone: <T>(value: T) => T
declare var process: { readonly env: Readonly<Record<string, string | undefined>> }
declare var performance: { now(): number }
declare var crypto: Crypto
declare var TextEncoder: new () => { readonly encoding: string; encode(text?: string): Uint8Array }
declare var TextDecoder: new (label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean }) => {
    readonly encoding: string
    decode(input?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string
}
