// Values as console shows them.

const maxDepth = 6

/** String(value), even for a value that has no way to become one. */
export function text(value: unknown): string {
    try {
        return String(value)
    } catch {
        return Object.prototype.toString.call(value)
    }
}

function nested(value: unknown, outer: object[]): string {
    if (typeof value === "string") return JSON.stringify(value)
    if (typeof value === "bigint") return `${value}n`
    if (typeof value === "function") return `[Function ${value.name || "(anonymous)"}]`
    if (typeof value !== "object" || value === null || value instanceof Error || value instanceof RegExp) return text(value)
    if (value instanceof Date) return value.toJSON() ?? "Invalid Date"
    const tag = Object.prototype.toString.call(value)
    if (tag === "[object URL]" || tag === "[object URLSearchParams]") return text(value)
    // Headers are never recorded.
    if (tag === "[object Response]") return `Response {status: ${(value as Response).status}}`
    if (tag === "[object Request]") return `Request {method: "${(value as Request).method}"}`
    if (tag === "[object Headers]") return `Headers {${Array.from((value as Headers).keys()).join(", ")}}`
    if (outer.includes(value)) return "[Circular]"
    if (outer.length >= maxDepth) return "[…]"
    const inner = (item: unknown): string => nested(item, [...outer, value])
    if (value instanceof Map) return `Map {${Array.from(value, ([key, item]) => `${inner(key)} => ${inner(item)}`).join(", ")}}`
    if (value instanceof Set) return `Set {${Array.from(value, inner).join(", ")}}`
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value as unknown[], inner).join(", ")}]`
    return `{${Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`).join(", ")}}`
}

export function inspect(value: unknown): string {
    return typeof value === "string" ? value : nested(value, [])
}

function format(values: unknown[]): string {
    const [first, ...rest] = values
    if (typeof first !== "string" || rest.length === 0) return values.map(inspect).join(" ")
    const filled = first.replace(/%[sdifoOj]/g, mark => (rest.length > 0 ? inspect(rest.shift()) : mark))
    return [filled, ...rest.map(inspect)].join(" ")
}

export type Level = "info" | "warning" | "error"

export function makeConsole(print: (level: Level, line: string) => void): typeof console {
    const at = (level: Level) => (...values: unknown[]): void => print(level, format(values))
    const [info, error] = [at("info"), at("error")]
    return {
        log: info, info, debug: info, trace: info, dir: info, table: info, warn: at("warning"), error,
        assert: (condition: unknown, ...values: unknown[]): void => void (condition || error("Assertion failed", ...values)),
    }
}
