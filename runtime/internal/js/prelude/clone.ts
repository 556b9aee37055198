// structuredClone.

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

export function structuredClone<T>(value: T): T {
    return clone(value, new Map()) as T
}
