// TransformStream, and the two that turn bytes into text and back.
import type { Inflow } from "./inflow"
import { Deferred } from "./queue"
import { ReadableStream, inflow } from "./readable"
import { WritableStream, outflow } from "./writable"

export class TransformStream<I, O> implements globalThis.TransformStream<I, O> {
    readonly readable: ReadableStream<O>
    readonly writable: WritableStream<I>

    constructor(transformer: Transformer<I, O> = {}, writableStrategy: QueuingStrategy<I> = {}, readableStrategy: QueuingStrategy<O> = {}) {
        const started = new Deferred<unknown>()
        /** Holds a write back until the readable side wants more, or has ended. */
        let demand: Deferred | undefined

        const failInput = (reason: unknown): void => {
            this.writable[outflow].fail(reason)
            demand?.resolve()
        }
        const fail = (reason: unknown): void => {
            output.fail(reason)
            failInput(reason)
        }
        const failAndThrow = (reason: unknown): never => {
            fail(reason)
            throw reason
        }
        const transform = async (chunk: I): Promise<void> => {
            if (output.open && !output.wantsMore) {
                demand = new Deferred()
                await demand.promise
            }
            if (!output.open) return this.writable[outflow].ended.promise
            if (transformer.transform) await transformer.transform(chunk, controller)
            else output.enqueue(chunk as unknown as O)
        }
        const flush = async (): Promise<void> => {
            await transformer.flush?.(controller)
            if (output.open) output.close()
        }

        const source: UnderlyingSource<O> = { start: () => started.promise, pull: () => demand?.resolve(), cancel: failInput }
        this.readable = new ReadableStream(source, { ...readableStrategy, highWaterMark: readableStrategy.highWaterMark ?? 0 })
        const output: Inflow<O> = this.readable[inflow]
        const sink: UnderlyingSink<I> = {
            start: () => started.promise,
            write: chunk => transform(chunk).catch(failAndThrow),
            close: () => flush().catch(failAndThrow),
            abort: fail,
        }
        this.writable = new WritableStream(sink, writableStrategy)

        const controller: TransformStreamDefaultController<O> = {
            get desiredSize(): number | null {
                return output.controller.desiredSize
            },
            enqueue: chunk => output.enqueue(chunk),
            error: fail,
            terminate(): void {
                if (output.open) output.close()
                failInput(new TypeError("the transform has been terminated"))
            },
        }
        started.resolve(transformer.start?.(controller))
    }
}

export class TextDecoderStream extends TransformStream<ArrayBuffer | ArrayBufferView, string> {
    readonly encoding: string

    constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean }) {
        const decoder = new TextDecoder(label, options)
        const pass = (text: string, controller: TransformStreamDefaultController<string>): void => {
            if (text !== "") controller.enqueue(text)
        }
        super({
            transform: (chunk, controller) => pass(decoder.decode(chunk, { stream: true }), controller),
            flush: controller => pass(decoder.decode(), controller),
        })
        this.encoding = decoder.encoding
    }
}

export class TextEncoderStream extends TransformStream<string, Uint8Array> {
    readonly encoding: string = "utf-8"

    constructor() {
        const encoder = new TextEncoder()
        /** The first half of a surrogate pair, whose second may start the next chunk. */
        let half = ""
        const pass = (text: string, controller: TransformStreamDefaultController<Uint8Array>): void => {
            if (text !== "") controller.enqueue(encoder.encode(text))
        }
        super({
            transform(chunk, controller) {
                const text = half + String(chunk)
                const last = text.charCodeAt(text.length - 1)
                half = last >= 0xd800 && last <= 0xdbff ? text.slice(-1) : ""
                pass(text.slice(0, text.length - half.length), controller)
            },
            flush: controller => pass(half, controller),
        })
    }
}
