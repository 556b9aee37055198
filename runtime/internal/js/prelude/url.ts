// URL and URLSearchParams. The host parses.

type Pair = [name: string, value: string]

/** Converts as the web's functions do: half of a surrogate pair becomes U+FFFD. */
function wellFormed(value: unknown): string {
    return (`${value}` as string & { toWellFormed(): string }).toWellFormed()
}

function need(given: number, wanted: number, what: string): void {
    if (given < wanted) throw Object.assign(new TypeError(`${what} must be given`), { code: "ERR_MISSING_ARGS" })
}

function encodeForm(text: string): string {
    return encodeURIComponent(text).replace(/[!'()~]|%20/g, found => (found === "%20" ? "+" : "%" + found.charCodeAt(0).toString(16).toUpperCase()))
}

function parseQuery(query: string): Pair[] {
    const fields = query.replace(/^\?/, "").split("&")
    return fields.filter(Boolean).map(field => {
        const [name = "", ...value] = field.split("=")
        return [host.decodeForm(name), host.decodeForm(value.join("="))]
    })
}

function isIterable(value: unknown): value is Iterable<unknown> {
    return typeof value === "object" && value !== null && Symbol.iterator in value
}

function toPair(item: unknown): Pair {
    const pair = isIterable(item) ? Array.from(item, wellFormed) : []
    if (pair.length !== 2) throw Object.assign(new TypeError("Each query pair must be an iterable [name, value] tuple"), { code: "ERR_INVALID_TUPLE" })
    return pair as Pair
}

/** Gives parameters the query of their URL, and a way to change that. */
let attach: (params: URLSearchParams, query: string, changed: (query: string) => void) => void

export class URLSearchParams {
    #pairs: Pair[]
    #changed?: (query: string) => void

    static {
        attach = (params, query, changed) => {
            params.#pairs = parseQuery(query)
            params.#changed = changed
        }
    }

    constructor(init: unknown = "") {
        if (isIterable(init)) this.#pairs = Array.from(init, toPair)
        else if (typeof init === "object") this.#pairs = Object.entries(init ?? {}).map(toPair)
        else this.#pairs = parseQuery(wellFormed(init))
    }

    #update(pairs: Pair[]): void {
        this.#pairs = pairs
        this.#changed?.(this.toString())
    }

    /** Without a value, it goes by the name alone. */
    #matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
        const wantedName = wellFormed(name)
        const wantedValue = value === undefined ? undefined : wellFormed(value)
        return pair => pair[0] === wantedName && (wantedValue === undefined || pair[1] === wantedValue)
    }

    get size(): number {
        return this.#pairs.length
    }

    append(name: unknown, value: unknown): void {
        need(arguments.length, 2, "a name and a value")
        this.#pairs.push(toPair([name, value]))
        this.#update(this.#pairs)
    }

    set(name: unknown, value: unknown): void {
        need(arguments.length, 2, "a name and a value")
        const matches = this.#matcher(name)
        const first = this.#pairs.findIndex(matches)
        const others = this.#pairs.filter(pair => !matches(pair))
        this.#update(others.toSpliced(first < 0 ? others.length : first, 0, toPair([name, value])))
    }

    delete(name: unknown, value?: unknown): void {
        need(arguments.length, 1, "a name")
        const matches = this.#matcher(name, value)
        this.#update(this.#pairs.filter(pair => !matches(pair)))
    }

    sort(): void {
        this.#update(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)))
    }

    get(name: unknown): string | null {
        need(arguments.length, 1, "a name")
        return this.#pairs.find(this.#matcher(name))?.[1] ?? null
    }

    getAll(name: unknown): string[] {
        need(arguments.length, 1, "a name")
        return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value)
    }

    has(name: unknown, value?: unknown): boolean {
        need(arguments.length, 1, "a name")
        return this.#pairs.some(this.#matcher(name, value))
    }

    /** Goes by index, so that it sees the changes that are made meanwhile. */
    *entries(): Generator<Pair> {
        for (let index = 0; index < this.#pairs.length; index++) yield [...this.#pairs[index]!]
    }

    *keys(): Generator<string> {
        for (const [name] of this.entries()) yield name
    }

    *values(): Generator<string> {
        for (const [, value] of this.entries()) yield value
    }

    [Symbol.iterator](): Generator<Pair> {
        return this.entries()
    }

    forEach(callback: (value: string, name: string, params: this) => void, self?: unknown): void {
        for (const [name, value] of this.entries()) callback.call(self, value, name, this)
    }

    toString(): string {
        return this.#pairs.map(pair => pair.map(encodeForm).join("=")).join("&")
    }

    get [Symbol.toStringTag](): string {
        return "URLSearchParams"
    }
}

function parse(input: unknown, base: unknown): URLParts | null {
    return base === undefined ? host.parseURL(`${input}`) : host.parseURL(`${input}`, `${base}`)
}

function mustParse(input: unknown, base?: unknown): URLParts {
    const parts = parse(input, base)
    if (!parts) throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: `${input}` })
    return parts
}

export class URL {
    #parts: URLParts
    #params?: URLSearchParams

    static {
        for (const part of ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"] as const) {
            Object.defineProperty(this.prototype, part, {
                get(this: URL): string {
                    return this.#parts[part]
                },
                set(this: URL, value: unknown): void {
                    this.#change(part, `${value}`)
                    if (part === "search") this.#shareQuery()
                },
                enumerable: true,
                configurable: true,
            })
        }
    }

    constructor(input: unknown, base?: unknown) {
        need(arguments.length, 1, "a URL")
        this.#parts = mustParse(input, base)
    }

    static canParse(input: unknown, base?: unknown): boolean {
        need(arguments.length, 1, "a URL")
        return parse(input, base) !== null
    }

    static parse(input: unknown, base?: unknown): URL | null {
        need(arguments.length, 1, "a URL")
        return parse(input, base) && new URL(input, base)
    }

    #change(part: URLPart, value: string): void {
        this.#parts = host.changeURL(this.#parts.href, part, value) ?? this.#parts
    }

    #shareQuery(): void {
        if (this.#params) attach(this.#params, this.#parts.search, query => this.#change("search", query))
    }

    get href(): string {
        return this.#parts.href
    }

    set href(input: unknown) {
        this.#parts = mustParse(input)
        this.#shareQuery()
    }

    get origin(): string {
        const parts = this.#parts.protocol === "blob:" ? host.parseURL(this.#parts.pathname) : this.#parts
        return parts && /^(https?|wss?|ftp):$/.test(parts.protocol) ? `${parts.protocol}//${parts.host}` : "null"
    }

    get searchParams(): URLSearchParams {
        if (!this.#params) {
            this.#params = new URLSearchParams()
            this.#shareQuery()
        }
        return this.#params
    }

    toString(): string {
        return this.#parts.href
    }

    toJSON(): string {
        return this.#parts.href
    }

    get [Symbol.toStringTag](): string {
        return "URL"
    }
}
