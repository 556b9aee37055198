// JSON.parse for a text that may hold half of a surrogate pair, which the engine would
// turn into U+FFFD. Each half crosses the parser as a mark and four digits.
import type { Method } from "./lazy"

const mark = "\ufdd0"

/** Hides the mark too. A backslash is matched with what it escapes, so that `\\ud800` is left alone. */
function hide(json: string): string {
    return json.replace(/\\u(d[89a-f][0-9a-f]{2}|fdd0)|\\.|([\ud800-\udfff\ufdd0])/gi, (all: string, digits?: string, unit?: string) => {
        if (unit) return mark + unit.charCodeAt(0).toString(16)
        return digits ? mark + digits : all
    })
}

function restore(text: string): string {
    if (!text.includes(mark)) return text
    return text.replace(/\ufdd0(.{4})/g, (_, digits: string) => String.fromCharCode(parseInt(digits, 16)))
}

function restoreAll(value: unknown): unknown {
    if (typeof value === "string") return restore(value)
    if (typeof value !== "object" || value === null) return value
    if (Array.isArray(value)) return value.map(restoreAll)
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [restore(key), restoreAll(item)]))
}

function revive(holder: Record<string, unknown>, key: string, reviver: Method): unknown {
    const value = holder[key] as Record<string, unknown> | null
    if (typeof value === "object" && value !== null) {
        for (const name of Object.keys(value)) {
            const item = revive(value, name, reviver)
            if (item === undefined) delete value[name]
            else value[name] = item
        }
    }
    return reviver.call(holder, key, value)
}

export function parse(nativeParse: typeof JSON.parse, json: string, reviver?: Method): unknown {
    const value = restoreAll(nativeParse(hide(json)))
    return typeof reviver === "function" ? revive({ "": value }, "", reviver) : value
}
