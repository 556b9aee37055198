// ---- fetch ----

/**
 * Makes an HTTP request, in a span of its own. The wake's abort ends it without being asked.
 * A network failure is a TypeError with a cause. A body may have up to 64 MiB.
 */
declare function fetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response>

type RequestInfo = Request | string
type RequestRedirect = "follow" | "manual" | "error"
type ResponseType = "basic" | "default" | "error"
type HeadersInit = Iterable<readonly string[]> | Record<string, string>
type BlobPart = string | ArrayBuffer | ArrayBufferView | Blob
type BodyInit = BlobPart | URLSearchParams | FormData | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>

interface RequestInit {
    method?: string
    headers?: HeadersInit
    /** A stream is read to its end before the request is sent, and needs duplex. */
    body?: BodyInit | null
    duplex?: "half"
    redirect?: RequestRedirect
    signal?: AbortSignal | null
    /** These are for browsers, and are ignored. */
    cache?: string
    credentials?: string
    keepalive?: boolean
    mode?: string
}

interface ResponseInit { status?: number; statusText?: string; headers?: HeadersInit }

declare class Headers {
    constructor(init?: HeadersInit)
    append(name: string, value: string): void
    set(name: string, value: string): void
    delete(name: string): void
    get(name: string): string | null
    getSetCookie(): string[]
    has(name: string): boolean
    forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void
    entries(): IterableIterator<[string, string]>
    keys(): IterableIterator<string>
    values(): IterableIterator<string>
    [Symbol.iterator](): IterableIterator<[string, string]>
}

/** A body can be read once. */
interface Body {
    readonly headers: Headers
    readonly body: ReadableStream<Uint8Array> | null
    readonly bodyUsed: boolean
    text(): Promise<string>
    json(): Promise<any>
    bytes(): Promise<Uint8Array>
    arrayBuffer(): Promise<ArrayBuffer>
    blob(): Promise<Blob>
}

interface Request extends Body {}
declare class Request {
    constructor(input: RequestInfo | URL, init?: RequestInit)
    readonly url: string
    readonly method: string
    readonly redirect: RequestRedirect
    readonly signal: AbortSignal
    clone(): Request
}

interface Response extends Body {}
declare class Response {
    constructor(body?: BodyInit | null, init?: ResponseInit)
    static json(value: unknown, init?: ResponseInit): Response
    static error(): Response
    static redirect(url: string | URL, status?: number): Response
    readonly ok: boolean
    readonly status: number
    readonly statusText: string
    readonly type: ResponseType
    readonly url: string
    readonly redirected: boolean
    clone(): Response
}

declare class Blob {
    constructor(parts?: Iterable<BlobPart>, options?: { type?: string })
    readonly size: number
    readonly type: string
    slice(start?: number, end?: number, type?: string): Blob
    stream(): ReadableStream<Uint8Array>
    text(): Promise<string>
    bytes(): Promise<Uint8Array>
    arrayBuffer(): Promise<ArrayBuffer>
}

declare class File extends Blob {
    constructor(parts: Iterable<BlobPart>, name: string, options?: { type?: string; lastModified?: number })
    readonly name: string
    readonly lastModified: number
}

declare class FormData {
    append(name: string, value: string | Blob, filename?: string): void
    set(name: string, value: string | Blob, filename?: string): void
    delete(name: string): void
    get(name: string): string | File | null
    getAll(name: string): (string | File)[]
    has(name: string): boolean
    forEach(visit: (value: string | File, name: string, form: FormData) => void, self?: unknown): void
    entries(): IterableIterator<[string, string | File]>
    keys(): IterableIterator<string>
    values(): IterableIterator<string | File>
    [Symbol.iterator](): IterableIterator<[string, string | File]>
}

// ---- Streams ----

interface QueuingStrategy<T = any> { highWaterMark?: number; size?(chunk: T): number }
interface StreamPipeOptions { preventClose?: boolean; preventAbort?: boolean; preventCancel?: boolean; signal?: AbortSignal }
interface ReadableWritablePair<R = any, W = any> { readable: ReadableStream<R>; writable: WritableStream<W> }
type ReadableStreamReadResult<T> = { done: false; value: T } | { done: true; value: undefined }

interface ReadableStreamDefaultController<T = any> {
    readonly desiredSize: number | null
    enqueue(chunk: T): void
    close(): void
    error(reason?: unknown): void
}

interface UnderlyingSource<T = any> {
    type?: "bytes"
    start?(controller: ReadableStreamDefaultController<T>): unknown
    pull?(controller: ReadableStreamDefaultController<T>): unknown
    cancel?(reason: any): unknown
}

declare class ReadableStream<T = any> {
    constructor(source?: UnderlyingSource<T>, strategy?: QueuingStrategy<T>)
    static from<T>(items: Iterable<T | PromiseLike<T>> | AsyncIterable<T>): ReadableStream<T>
    readonly locked: boolean
    getReader(): ReadableStreamDefaultReader<T>
    cancel(reason?: unknown): Promise<void>
    tee(): [ReadableStream<T>, ReadableStream<T>]
    pipeTo(destination: WritableStream<T>, options?: StreamPipeOptions): Promise<void>
    pipeThrough<U>(pair: ReadableWritablePair<U, T>, options?: StreamPipeOptions): ReadableStream<U>
    values(options?: { preventCancel?: boolean }): AsyncIterableIterator<T>
    [Symbol.asyncIterator](): AsyncIterableIterator<T>
}

declare class ReadableStreamDefaultReader<T = any> {
    constructor(stream: ReadableStream<T>)
    readonly closed: Promise<void>
    read(): Promise<ReadableStreamReadResult<T>>
    cancel(reason?: unknown): Promise<void>
    releaseLock(): void
}

interface WritableStreamDefaultController { readonly signal: AbortSignal; error(reason?: unknown): void }

interface UnderlyingSink<T = any> {
    start?(controller: WritableStreamDefaultController): unknown
    write?(chunk: T, controller: WritableStreamDefaultController): unknown
    close?(): unknown
    abort?(reason: any): unknown
}

declare class WritableStream<T = any> {
    constructor(sink?: UnderlyingSink<T>, strategy?: QueuingStrategy<T>)
    readonly locked: boolean
    getWriter(): WritableStreamDefaultWriter<T>
    close(): Promise<void>
    abort(reason?: unknown): Promise<void>
}

declare class WritableStreamDefaultWriter<T = any> {
    constructor(stream: WritableStream<T>)
    readonly closed: Promise<void>
    readonly ready: Promise<void>
    readonly desiredSize: number | null
    write(chunk: T): Promise<void>
    close(): Promise<void>
    abort(reason?: unknown): Promise<void>
    releaseLock(): void
}

interface TransformStreamDefaultController<T = any> {
    readonly desiredSize: number | null
    enqueue(chunk: T): void
    error(reason?: unknown): void
    terminate(): void
}

interface Transformer<I = any, O = any> {
    start?(controller: TransformStreamDefaultController<O>): unknown
    transform?(chunk: I, controller: TransformStreamDefaultController<O>): unknown
    flush?(controller: TransformStreamDefaultController<O>): unknown
}

declare class TransformStream<I = any, O = any> {
    constructor(transformer?: Transformer<I, O>, writableStrategy?: QueuingStrategy<I>, readableStrategy?: QueuingStrategy<O>)
    readonly readable: ReadableStream<O>
    readonly writable: WritableStream<I>
}

declare class TextDecoderStream extends TransformStream<ArrayBuffer | ArrayBufferView, string> {
    constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean })
    readonly encoding: string
}

declare class TextEncoderStream extends TransformStream<string, Uint8Array> {
    constructor()
    readonly encoding: string
}
