// The globals that authors expect of any JavaScript runtime, and that the engine lacks.
import { Controller, Signal } from "./abort"
import { report } from "./errors"
import { makeConsole } from "./inspect"

let lastTimer: number = 0

function timer(repeats: boolean): typeof setTimeout {
    return (callback, ms = 0, ...args) => {
        if (typeof callback !== "function") throw new TypeError("a timer needs a function")
        const id = ++lastTimer
        const run = (): void => {
            if (repeats) host.setTimer(id, Math.max(Number(ms) || 0, 1), run) // first, so that the callback can clear it
            try {
                callback(...args)
            } catch (error) {
                report("A timer threw", error)
            }
        }
        host.setTimer(id, Number(ms) || 0, run)
        return id
    }
}

function clone(value: unknown, seen: Map<unknown, unknown>): unknown {
    if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
        throw Object.assign(new Error(`${String(value)} could not be cloned`), { name: "DataCloneError" })
    }
    if (typeof value !== "object" || value === null) return value
    if (seen.has(value)) return seen.get(value)
    const keep = <T>(copy: T): T => (seen.set(value, copy), copy)
    if (value instanceof Date) return keep(new Date(value.getTime()))
    if (value instanceof RegExp) return keep(new RegExp(value))
    if (value instanceof ArrayBuffer) return keep(value.slice(0))
    if (ArrayBuffer.isView(value)) {
        const length = value instanceof DataView ? value.byteLength : (value as Uint8Array).length
        return keep(Reflect.construct(value.constructor, [clone(value.buffer, seen), value.byteOffset, length]))
    }
    if (value instanceof Error) return keep(Object.assign(new Error(value.message), { name: value.name, stack: value.stack }))
    if (value instanceof Map) {
        const copy = keep(new Map<unknown, unknown>())
        value.forEach((item, key) => copy.set(clone(key, seen), clone(item, seen)))
        return copy
    }
    if (value instanceof Set) {
        const copy = keep(new Set<unknown>())
        value.forEach(item => copy.add(clone(item, seen)))
        return copy
    }
    const copy = keep(Array.isArray(value) ? new Array<unknown>(value.length) : {})
    for (const [key, item] of Object.entries(value)) {
        Object.defineProperty(copy, key, { value: clone(item, seen), writable: true, enumerable: true, configurable: true })
    }
    return copy
}

globalThis.setTimeout = timer(false)
globalThis.setInterval = timer(true)
globalThis.clearTimeout = globalThis.clearInterval = id => host.clearTimer(Number(id) || 0)
globalThis.queueMicrotask = callback => void Promise.resolve().then(callback)
globalThis.structuredClone = <T>(value: T): T => clone(value, new Map()) as T
globalThis.console = makeConsole((level, value) => host.emit(`cognet:log:${level}`, JSON.stringify({ value })))
globalThis.performance = { now: host.now }
globalThis.crypto = { randomUUID: host.uuid }
globalThis.AbortController = Controller
globalThis.AbortSignal = Signal

globalThis.TextEncoder = class TextEncoder {
    readonly encoding = "utf-8"

    encode(text: string = ""): Uint8Array {
        return new Uint8Array(host.encode(String(text)))
    }
}

globalThis.TextDecoder = class TextDecoder {
    readonly encoding = "utf-8"
    readonly #decode: ReturnType<Host["decoder"]>

    constructor(label: string = "utf-8", options: { fatal?: boolean; ignoreBOM?: boolean } = {}) {
        if (!/^utf-?8$/i.test(label)) throw new RangeError(`TextDecoder knows only utf-8, not ${label}`)
        this.#decode = host.decoder(Boolean(options.fatal), Boolean(options.ignoreBOM))
    }

    decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), options: { stream?: boolean } = {}): string {
        const bytes = ArrayBuffer.isView(input) ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input)
        return this.#decode(bytes, Boolean(options.stream))
    }
}

// These are the names that esbuild's forms of `using` and `for await` fall back on.
for (const name of ["dispose", "asyncDispose", "asyncIterator"]) {
    if (!(name in Symbol)) Object.defineProperty(Symbol, name, { value: Symbol.for(`Symbol.${name}`) })
}
