// kernel, air and world: each call is handed to the Go package that does the work.
import { Failure } from "./errors"
import { text } from "./inspect"

function json(what: string, value: unknown): string {
    try {
        return JSON.stringify(value) ?? "null"
    } catch (cause) {
        throw new Failure("NOT_JSON", `${what} has no JSON form: ${text(cause)}`, { cause })
    }
}

/** Starts work in Go at once, under the current span, and yields what it sends. */
function operate<T>(start: (listener: HostListener) => HostCancel, signal: AbortSignal | undefined): AsyncGenerator<T> {
    const origin = new Error()
    let arrived: Parameters<HostListener>[] = []
    let wake: (() => void) | undefined
    const cancel = start((...news) => {
        arrived.push(news)
        wake?.()
    })
    const abort = (): void => cancel(text(signal?.reason))
    if (signal?.aborted) abort()
    signal?.addEventListener("abort", abort)
    return (async function* (): AsyncGenerator<T> {
        try {
            for (;;) {
                if (arrived.length === 0) await new Promise<void>(resolve => (wake = resolve))
                // All are taken at once, since the engine's shift moves every item that is left.
                const taken = arrived
                arrived = []
                for (const [piece, error] of taken) {
                    if (error) throw Object.assign(error, { stack: origin.stack })
                    if (piece === undefined) return
                    yield JSON.parse(piece)
                }
            }
        } finally {
            signal?.removeEventListener("abort", abort)
            cancel()
        }
    })()
}

async function run(code: string | string[], options: { signal?: AbortSignal } = {}): Promise<RunResult | RunResult[] | undefined> {
    const pieces = (Array.isArray(code) ? code : [code]).map(String)
    for await (const results of operate<RunResult[]>(listener => host.run(JSON.stringify(pieces), listener), options.signal)) {
        return Array.isArray(code) ? results : results[0]
    }
    return undefined
}

const streamOptions = ["messages", "signal", "maxTokens", "temperature", "model", "tools", "schema", "extra"]

/** The options that have been warned of. */
const unknownOptions: Set<string> = new Set()

function warnOfUnknownOptions(request: object): void {
    for (const name of Object.keys(request)) {
        if (streamOptions.includes(name) || unknownOptions.has(name)) continue
        unknownOptions.add(name)
        host.notify("option", `kernel.stream has no option ${JSON.stringify(name)}. It takes ${streamOptions.join(", ")}; a server's own fields go in extra`)
    }
}

/** A schema of zod's, or of another library that follows Standard JSON Schema, gives its own. */
function jsonSchemaOf(schema: Schema | undefined): unknown {
    const standard = (schema as StandardSchema | undefined)?.["~standard"]
    if (!standard) return schema
    if (!standard.jsonSchema) throw new Failure("ENGINE_BAD_REQUEST", "the schema's library gives no JSON Schema: use zod 4.2 or later, or pass a JSON Schema")
    return standard.jsonSchema.input({ target: "draft-2020-12" })
}

function stream({ signal, messages, ...options }: EngineRequest): AsyncGenerator<EngineEvent> {
    if (messages != null && !Array.isArray(messages)) throw new Failure("ENGINE_BAD_REQUEST", "the messages for kernel.stream must be an array")
    warnOfUnknownOptions(options)
    const tools = Array.isArray(options.tools) ? options.tools.map(tool => ({ ...tool, input: jsonSchemaOf(tool?.input) })) : options.tools
    const request = { ...options, tools, schema: jsonSchemaOf(options.schema) }
    const toJSON = (value: unknown): string => json("the request", value)
    return operate(listener => host.stream(toJSON(request), messages ?? [], toJSON, listener), signal)
}

globalThis.kernel = {
    emit(type, data) {
        let encoded: string | undefined
        try {
            encoded = JSON.stringify(data)
        } catch (error) {
            return host.emit(String(type), undefined, text(error))
        }
        host.emit(String(type), encoded)
    },
    output: async (type: string, data: unknown) => host.output(String(type), json(type, data)),
    store: {
        session: { get: ({ after = -1 } = {}) => JSON.parse(host.entries(after ?? -1)) ?? [] },
        get: async key => JSON.parse(host.get(String(key))),
        set: async (key, value) => host.set(String(key), json(`the value for ${key}`, value)),
    },
    base: async () => host.base(),
    scope: () => host.scope(),
    knowledge: {
        list: async ({ match = "", limit = 0 } = {}) => JSON.parse(host.list(String(match), limit)),
        read: async name => host.read(String(name)),
        write: async (name, content) => host.write(String(name), String(content)),
        remove: async name => host.forget(String(name)),
    },
    stream,
    run: run as typeof kernel.run,
}

globalThis.air = {
    render(context) {
        const { history, ...rest } = context ?? {}
        if (history != null && !Array.isArray(history)) throw new TypeError("the history for air.render must be an array of entries")
        const toJSON = (value: unknown): string => json("what air.render was given", value)
        const messages = host.render(toJSON(rest), history ?? [], toJSON)
        return messages.map(message => (typeof message === "string" ? JSON.parse(message) : message))
    },
}

globalThis.world = {
    add: host.add,
    remove: (entity, component) => (component === undefined ? host.remove(entity) : host.drop(entity, component)),
    has: (entity, component) => (component === undefined ? host.has(entity) : host.holds(entity, component)),
    set: host.put,
    get: host.take as typeof world.get,
    query: (filter = {}) => Array.from(host.query(filter.with ?? [], filter.without ?? [])),
    watch: host.watch as typeof world.watch,
}
