// kernel, air and world: each call is handed to the Go package that does the work.
import { Failure } from "./errors"
import { text } from "./inspect"
import { json, jsonSchemaOf, recordable } from "./values"
import { operate } from "./operate"

async function run(code: string | string[], options: { signal?: AbortSignal } = {}): Promise<RunResult | RunResult[] | undefined> {
    const pieces = (Array.isArray(code) ? code : [code]).map(String)
    for await (const results of operate<RunResult[]>(listener => host.run(JSON.stringify(pieces), listener), options.signal)) {
        return Array.isArray(code) ? results : results[0]
    }
    return undefined
}

async function callOne(request: ToolCall, signal: AbortSignal | undefined): Promise<ToolResult | undefined> {
    const { id, name, content, arguments: given } = request
    const encoded = json("the call", { id: text(id ?? ""), name: text(name ?? ""), content: name ? undefined : content, arguments: given })
    for await (const result of operate<ToolResult>(listener => host.callTool(encoded, listener), signal)) return result
    return undefined
}

function call(request: ToolCall | ToolCall[], options: { signal?: AbortSignal } = {}): Promise<unknown> {
    if (Array.isArray(request)) return Promise.all(request.map(one => callOne(one, options.signal)))
    return callOne(request, options.signal)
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
            encoded = recordable(data)
        } catch (error) {
            return host.emit(String(type), undefined, text(error))
        }
        host.emit(String(type), encoded)
    },
    output: async (type: string, data: unknown) => host.output(String(type), json(type, data, recordable)),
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
    tools: () => JSON.parse(host.tools()),
    call: call as typeof kernel.call,
}

globalThis.annotate = attributes => host.annotate(json("an attribute", attributes, recordable))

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
