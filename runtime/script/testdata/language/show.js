// Gives a case's value, or the name of what it throws, as one line of text.
function show(value) {
    if (typeof value === "string") return JSON.stringify(value).replace(/[\u0080-\u00a0\u00ad\u0300-\u036f\u2000-\u200f\u2028-\u202f\ufeff]/g, escaped)
    if (typeof value === "bigint") return `${value}n`
    if (Object.is(value, -0)) return "-0"
    if (typeof value === "function") return "function"
    if (typeof value !== "object" || value === null || value instanceof RegExp) return String(value)
    if (value instanceof Error) return value.name
    if (value instanceof Date) return `Date ${value.toJSON()}`
    if (Symbol.iterator in value) return `[${Array.from(value, show).join(", ")}]`
    return `{${Object.entries(value).map(([key, item]) => `${key}: ${show(item)}`).join(", ")}}`
}

function escaped(character) {
    return "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0")
}

async function answer(run) {
    try {
        return show(await run())
    } catch (error) {
        return `throws ${error?.name}`
    }
}
