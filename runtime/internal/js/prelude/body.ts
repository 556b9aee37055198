// What a Request and a Response share: headers, and a body that can be read once.
import { Blob, bytesOf, join, streamOf } from "./blob"
import { FormData, multipart } from "./form"
import { Headers } from "./headers"
import { ReadableStream, inflow } from "./readable"

export interface Payload {
    stream: ReadableStream<Uint8Array>
    /** All that the stream will give, if that is known. */
    bytes?: Uint8Array
    type?: string
}

export const payload: unique symbol = Symbol("payload")

export function payloadOf(body: BodyInit): Payload {
    const whole = (bytes: Uint8Array, type?: string): Payload => ({ stream: streamOf(bytes), bytes, type })
    if (body instanceof ReadableStream) {
        if (body.locked || body[inflow].disturbed) throw new TypeError("a stream that is locked or has been read cannot be a body")
        return { stream: body }
    }
    if (body instanceof Blob) return whole(bytesOf(body), body.type)
    if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return whole(join([bytesOf(body)]))
    if (body instanceof FormData) {
        const { bytes, type } = multipart(body)
        return whole(bytes, type)
    }
    if (typeof body === "object" && body instanceof URLSearchParams) return whole(bytesOf(body), "application/x-www-form-urlencoded;charset=UTF-8")
    if (typeof body === "object" && Symbol.asyncIterator in body) return { stream: ReadableStream.from(encoded(body)) }
    return whole(bytesOf(body), "text/plain;charset=UTF-8")
}

async function* encoded(chunks: AsyncIterable<unknown>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) yield bytesOf(chunk)
}

export async function readAll(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<Uint8Array> {
    const chunks: Uint8Array[] = []
    for (;;) {
        const { value, done } = await reader.read()
        if (done) return join(chunks)
        if (!(value instanceof Uint8Array)) throw new TypeError("a body's stream must give Uint8Arrays")
        chunks.push(value)
    }
}

/** Gives an error the stack of origin, since one that is made after an await has none of the brain's. */
export function raisedAt<T extends Error>(origin: Error, error: T): T {
    error.stack = origin.stack?.replace(/^.*/, () => String(error))
    return error
}

export function checkUnused(body: Body): void {
    if (body.bodyUsed || body.body?.locked) throw new TypeError("the body has been read already: clone it first, to read it twice")
}

/** Splits a body's stream, keeps one half, and returns the other. */
export function splitPayload(body: Body): Payload | null {
    checkUnused(body)
    const own = body[payload]
    if (!own) return null
    if (own.bytes) return { stream: streamOf(own.bytes), bytes: own.bytes }
    const [kept, given] = own.stream.tee()
    own.stream = kept
    return { stream: given }
}

/** Uses a body up, and returns what it held. */
export function takePayload(body: Body): Payload | null {
    checkUnused(body)
    const own = body[payload]
    if (!own) return null
    own.stream[inflow].disturbed = true
    const chunks = own.stream.values()
    return { stream: own.bytes ? streamOf(own.bytes) : ReadableStream.from(chunks), bytes: own.bytes }
}

export abstract class Body implements globalThis.Body {
    [payload]: Payload | null
    readonly #headers: Headers

    constructor(headers: Headers, content: Payload | null) {
        this.#headers = headers
        this[payload] = content
        if (content?.type && !headers.has("content-type")) headers.set("content-type", content.type)
    }

    get headers(): Headers {
        return this.#headers
    }

    get body(): ReadableStream<Uint8Array> | null {
        return this[payload]?.stream ?? null
    }

    get bodyUsed(): boolean {
        return this.body?.[inflow].disturbed ?? false
    }

    async bytes(): Promise<Uint8Array> {
        checkUnused(this)
        return this.body ? readAll(this.body.getReader()) : new Uint8Array(0)
    }

    async arrayBuffer(): Promise<ArrayBuffer> {
        return (await this.bytes()).buffer as ArrayBuffer
    }

    async blob(): Promise<Blob> {
        const type = this.headers.get("content-type")?.replace(/\s*;\s*/g, ";")
        return new Blob([await this.bytes()], { type })
    }

    async text(): Promise<string> {
        return new TextDecoder().decode(await this.bytes())
    }

    async json(): Promise<any> {
        const origin = new Error()
        const text = new TextDecoder().decode(await this.bytes())
        try {
            return JSON.parse(text)
        } catch (error) {
            throw raisedAt(origin, new SyntaxError(`the body is not JSON: ${(error as Error).message}`))
        }
    }
}
