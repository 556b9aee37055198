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
function operate<T>(start: Host["stream"], request: string, signal: AbortSignal | undefined): AsyncGenerator<T> {
    const origin = new Error()
    let arrived: Parameters<HostListener>[] = []
    let wake: (() => void) | undefined
    const cancel = start(request, (...news) => {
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
    for await (const results of operate<RunResult[]>(host.run, JSON.stringify(pieces), options.signal)) {
        return Array.isArray(code) ? results : results[0]
    }
    return undefined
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
    stream: ({ signal, ...request }) => operate(host.stream, json("the request", request), signal),
    run: run as typeof kernel.run,
}

const spoken = new Set<unknown>(["cognet:stimulus:text", "cognet:output:text", "cognet:action:typescript"])

/** Saves encoding the exchanges that `recent` in package air would leave out. */
function recent(history: Entry[], budget: number): Entry[] {
    let older = 0
    let exchange = 0
    for (let i = history.length - 1; i >= 0; i--) {
        const entry = history[i] as { type?: string; data?: { content?: unknown } } | undefined
        const text = entry?.data?.content
        if (spoken.has(entry?.type) && typeof text === "string") exchange += text.length
        if (entry?.type !== "cognet:stimulus:text") continue
        older += Math.min(exchange, budget / 2)
        exchange = 0
        if (older > 2 * budget + 2) return history.slice(i)
    }
    return history
}

globalThis.air = {
    render(context = {}) {
        let shown = context
        if (Array.isArray(context?.history)) {
            const budget = Number(context.budget) > 0 ? Number(context.budget) : 48_000
            shown = { ...context, history: recent(context.history, budget) }
        }
        return JSON.parse(host.render(json("what air.render was given", shown))) ?? []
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
