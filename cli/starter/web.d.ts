// The web's globals that a brain has.

interface URLSearchParams extends Iterable<[string, string]> {
    readonly size: number
    append(name: string, value: string): void
    set(name: string, value: string): void
    delete(name: string, value?: string): void
    get(name: string): string | null
    getAll(name: string): string[]
    has(name: string, value?: string): boolean
    sort(): void
    entries(): IterableIterator<[string, string]>
    keys(): IterableIterator<string>
    values(): IterableIterator<string>
    forEach(callback: (value: string, name: string, params: URLSearchParams) => void, self?: unknown): void
    toString(): string
}

interface URL {
    href: string
    readonly origin: string
    protocol: string
    username: string
    password: string
    host: string
    hostname: string
    port: string
    pathname: string
    search: string
    /** A change to it changes the URL, and the other way round. */
    readonly searchParams: URLSearchParams
    hash: string
    toString(): string
    toJSON(): string
}

declare var URLSearchParams: {
    prototype: URLSearchParams
    new (init?: string | Record<string, string> | Iterable<readonly string[]>): URLSearchParams
}

declare var URL: {
    prototype: URL
    new (url: string | URL, base?: string | URL): URL
    canParse(url: string | URL, base?: string | URL): boolean
    parse(url: string | URL, base?: string | URL): URL | null
}

/** Decodes base64 into a text with a character for each byte. */
declare var atob: (base64: string) => string
/** Encodes a text with a character for each byte. It throws for a character over U+00FF. */
declare var btoa: (binary: string) => string

type IntegerArray = Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array | BigInt64Array | BigUint64Array

interface Crypto {
    randomUUID(): string
    /** Fills an array of at most 65,536 bytes, and returns it. */
    getRandomValues<T extends IntegerArray>(array: T): T
}
