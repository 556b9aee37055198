// Blob and File, and the handling of bytes that bodies share with them.
import { ReadableStream } from "./readable"

/** The key of a Blob's bytes, which nothing may change. */
export const content: unique symbol = Symbol("content")

export function join(parts: Uint8Array[]): Uint8Array {
    const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0))
    let offset = 0
    for (const part of parts) {
        whole.set(part, offset)
        offset += part.length
    }
    return whole
}

/** Gives bytes as they are, without a copy, and anything else as the UTF-8 of its text. */
export function bytesOf(part: unknown): Uint8Array {
    if (part instanceof Blob) return part[content]
    if (part instanceof ArrayBuffer) return new Uint8Array(part)
    if (ArrayBuffer.isView(part)) return new Uint8Array(part.buffer, part.byteOffset, part.byteLength)
    return new TextEncoder().encode(String(part))
}

export function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
    const pull = (controller: ReadableStreamDefaultController<Uint8Array>): void => {
        if (bytes.length > 0) controller.enqueue(join([bytes]))
        controller.close()
    }
    return new ReadableStream({ pull }, { highWaterMark: 0 })
}

export class Blob implements globalThis.Blob {
    readonly [content]: Uint8Array
    readonly type: string

    constructor(parts: Iterable<BlobPart> = [], options: { type?: string } = {}) {
        if (typeof parts !== "object") throw new TypeError("a Blob is made of an array of parts")
        this[content] = join(Array.from(parts, bytesOf))
        const type = String(options?.type ?? "")
        this.type = /^[ -~]*$/.test(type) ? type.toLowerCase() : ""
    }

    get [Symbol.toStringTag](): string {
        return "Blob"
    }

    get size(): number {
        return this[content].length
    }

    slice(start?: number, end?: number, type?: string): Blob {
        return new Blob([this[content].subarray(start, end)], { type })
    }

    stream(): ReadableStream<Uint8Array> {
        return streamOf(this[content])
    }

    async text(): Promise<string> {
        return new TextDecoder().decode(this[content])
    }

    async bytes(): Promise<Uint8Array> {
        return join([this[content]])
    }

    async arrayBuffer(): Promise<ArrayBuffer> {
        return join([this[content]]).buffer as ArrayBuffer
    }
}

export class File extends Blob implements globalThis.File {
    readonly name: string
    readonly lastModified: number

    constructor(parts: Iterable<BlobPart>, name: string, options: { type?: string; lastModified?: number } = {}) {
        super(parts, options)
        this.name = String(name)
        this.lastModified = options?.lastModified ?? Date.now()
    }

    override get [Symbol.toStringTag](): string {
        return "File"
    }
}
