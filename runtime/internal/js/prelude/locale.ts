// Reads the locales and options of Intl's constructors and of the toLocale methods.
// What cannot be done as Node does it is refused, and never ignored.

export type Options = Record<string, unknown>

export function unsupported(what: string): never {
    throw new RangeError(`${what} is not supported: brainflame has only a part of Intl`)
}

/** The first locale that is asked for, in its usual spelling. */
export function requestedLocale(locales: unknown): string {
    const first: unknown = Array.isArray(locales) ? locales[0] : locales
    if (first === undefined || first === "default") return "en-US"
    if (typeof first !== "string") throw new TypeError("a locale must be a string")
    if (!/^[a-z]{2,8}(-[a-z\d]{1,8})*$/i.test(first)) throw new RangeError(`Incorrect locale information provided: ${first}`)
    return first.toLowerCase().replace(/-[a-z]{2}$/, region => region.toUpperCase())
}

/** Finds a locale in a table whose keys each name one or more, with spaces between them. */
export function lookUp<T>(table: Record<string, T>, locale: string, purpose: string): T {
    const key = Object.keys(table).find(names => names.split(" ").includes(locale))
    if (key === undefined) unsupported(`the locale ${locale}, for ${purpose},`)
    return table[key]!
}

/** Refuses each of the named options that has another value than the one beside its name. */
export function refuseOthers(options: Options, defaults: Options): void {
    for (const [name, value] of Object.entries(defaults)) {
        if (options[name] !== undefined && options[name] !== value) unsupported(`the option ${name}: ${JSON.stringify(options[name])}`)
    }
}

export function choice<T extends string>(options: Options, name: string, allowed: readonly T[]): T | undefined {
    if (options[name] === undefined) return undefined
    const value = String(options[name]) as T
    if (!allowed.includes(value)) unsupported(`the option ${name}: "${value}"`)
    return value
}

export function count(options: Options, name: string, least: number, most: number): number | undefined {
    if (options[name] === undefined) return undefined
    const value = Number(options[name])
    if (!(value >= least && value <= most)) throw new RangeError(`${name} must be from ${least} to ${most}`)
    return Math.floor(value)
}
