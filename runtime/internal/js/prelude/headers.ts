// Headers. No error here quotes a value, which may well be a key.

/** Matches as much of a text's start as could be a header's name, or a method. */
export const token: RegExp = /^[\w!#$%&'*+.^`|~-]*/

/** The key of the method that stops all further changes. */
export const freeze: unique symbol = Symbol("freeze")

function nameOf(given: string): string {
    const name = String(given)
    if (name === "") throw new TypeError("a header's name cannot be empty")
    // Only the start is quoted, since the mistake may be a whole "Name: value".
    const start = token.exec(name)![0]
    if (start !== name) throw new TypeError(`a header's name has a character that is not allowed, after "${start}"`)
    return name.toLowerCase()
}

function valueOf(name: string, given: string): string {
    const value = String(given).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "")
    if (/[\0\r\n]/.test(value)) throw new TypeError(`the value of the header ${name} has a line break or a NUL`)
    if (/[^\0-\xff]/.test(value)) throw new TypeError(`the value of the header ${name} has a character beyond Latin-1: encode it`)
    return value
}

export class Headers implements globalThis.Headers {
    readonly #values: Map<string, string[]> = new Map()
    #frozen: boolean = false

    constructor(init: HeadersInit = []) {
        if (typeof init !== "object" || init === null) throw new TypeError("headers must be an object, or a list of pairs")
        const pairs = Symbol.iterator in init ? init : Object.entries(init)
        for (const pair of pairs) {
            const parts = typeof pair === "object" ? Array.from(pair) : []
            if (parts.length !== 2) throw new TypeError("each header in a list must be a pair of a name and a value")
            this.append(parts[0]!, parts[1]!)
        }
    }

    get [Symbol.toStringTag](): string {
        return "Headers"
    }

    [freeze](): void {
        this.#frozen = true
    }

    append(name: string, value: string): void {
        const key = this.#keyToChange(name)
        const values = this.#values.get(key) ?? []
        values.push(valueOf(key, value))
        this.#values.set(key, values)
    }

    set(name: string, value: string): void {
        const key = this.#keyToChange(name)
        this.#values.set(key, [valueOf(key, value)])
    }

    delete(name: string): void {
        this.#values.delete(this.#keyToChange(name))
    }

    get(name: string): string | null {
        const key = nameOf(name)
        return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null
    }

    getSetCookie(): string[] {
        return [...(this.#values.get("set-cookie") ?? [])]
    }

    has(name: string): boolean {
        return this.#values.has(nameOf(name))
    }

    forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
        for (const [name, value] of this) visit.call(self, value, name, this)
    }

    entries(): IterableIterator<[string, string]> {
        const pairs: [string, string][] = []
        for (const name of [...this.#values.keys()].sort()) {
            const values = name === "set-cookie" ? this.getSetCookie() : [this.get(name)!]
            for (const value of values) pairs.push([name, value])
        }
        return pairs.values()
    }

    keys(): IterableIterator<string> {
        return Array.from(this, ([name]) => name).values()
    }

    values(): IterableIterator<string> {
        return Array.from(this, ([, value]) => value).values()
    }

    [Symbol.iterator](): IterableIterator<[string, string]> {
        return this.entries()
    }

    #keyToChange(name: string): string {
        if (this.#frozen) throw new TypeError("these headers cannot be changed: copy them with new Headers")
        return nameOf(name)
    }
}
