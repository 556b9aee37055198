// WritableStream and its writer.
import { Deferred, highWaterMarkOf, ignore, optional } from "./queue"

/** The state of a WritableStream, which its controller and its writer share. */
class Outflow<T> {
    state: "writable" | "closing" | "closed" | "errored" = "writable"
    locked: boolean = false
    /** The high-water mark, less the sizes of the chunks that the sink has not finished with. */
    room: number
    /** Pending while there is no room. */
    ready: Deferred = optional()
    readonly ended: Deferred = optional()

    readonly #sink: UnderlyingSink<T>
    readonly #strategy: QueuingStrategy<T>
    readonly #aborter: AbortController = new AbortController()
    readonly #controller: WritableStreamDefaultController
    /** Resolves when the sink has done all that it has been given. */
    #idle: Promise<unknown>
    #failure: unknown

    constructor(sink: UnderlyingSink<T>, strategy: QueuingStrategy<T>) {
        this.#sink = sink
        this.#strategy = strategy
        this.room = highWaterMarkOf(strategy, 1)
        if (this.room > 0) this.ready.resolve()
        this.#controller = { signal: this.#aborter.signal, error: reason => this.fail(reason) }
        this.#idle = Promise.resolve(sink.start?.(this.#controller)).catch(reason => this.fail(reason))
    }

    async write(chunk: T): Promise<void> {
        this.#checkWritable()
        const size = this.#strategy.size?.(chunk) ?? 1
        if (this.room > 0 && this.room <= size) this.ready = optional()
        this.room -= size
        await this.#inTurn(async () => {
            await this.#sink.write?.(chunk, this.#controller)
            this.room += size
            if (this.room > 0) this.ready.resolve()
        })
    }

    async close(): Promise<void> {
        this.#checkWritable()
        this.state = "closing"
        this.ready.resolve()
        await this.#inTurn(async () => {
            await this.#sink.close?.()
            this.state = "closed"
            this.ended.resolve()
        })
    }

    async abort(reason: unknown): Promise<void> {
        if (this.state === "closed" || this.state === "errored") return
        this.#aborter.abort(reason)
        this.fail(reason)
        await this.#idle
        await this.#sink.abort?.(reason)
    }

    fail(reason: unknown): void {
        if (this.state === "closed" || this.state === "errored") return
        this.state = "errored"
        this.#failure = reason
        this.ready.reject(reason)
        this.ready = optional()
        this.ready.reject(reason)
        this.ended.reject(reason)
    }

    #checkWritable(): void {
        if (this.state === "errored") throw this.#failure
        if (this.state !== "writable") throw new TypeError("the stream is closed")
    }

    /** Gives the sink one thing to do at a time, and nothing after a failure. */
    #inTurn(work: () => Promise<void>): Promise<void> {
        const done = this.#idle.then(() => (this.state === "errored" ? Promise.reject(this.#failure) : work()))
        this.#idle = done.then(ignore, reason => this.fail(reason))
        return done
    }
}

export const outflow: unique symbol = Symbol("outflow")

export class WritableStreamDefaultWriter<T> implements globalThis.WritableStreamDefaultWriter<T> {
    /** Undefined once the lock is released. */
    #flow: Outflow<T> | undefined
    readonly #closed: Deferred = optional()

    constructor(stream: WritableStream<T>) {
        if (stream.locked) throw locked()
        this.#flow = stream[outflow]
        this.#flow.locked = true
        this.#flow.ended.promise.then(this.#closed.resolve, this.#closed.reject)
    }

    get closed(): Promise<void> {
        return this.#closed.promise
    }

    get ready(): Promise<void> {
        return this.#flow?.ready.promise ?? Promise.reject(released())
    }

    get desiredSize(): number | null {
        if (!this.#flow) throw released()
        if (this.#flow.state === "errored") return null
        return this.#flow.state === "closed" ? 0 : this.#flow.room
    }

    write(chunk: T): Promise<void> {
        return this.#flow?.write(chunk) ?? Promise.reject(released())
    }

    close(): Promise<void> {
        return this.#flow?.close() ?? Promise.reject(released())
    }

    abort(reason?: unknown): Promise<void> {
        return this.#flow?.abort(reason) ?? Promise.reject(released())
    }

    releaseLock(): void {
        if (!this.#flow) return
        this.#flow.locked = false
        this.#flow = undefined
        this.#closed.reject(released())
    }
}

function released(): TypeError {
    return new TypeError("the writer has been released")
}

function locked(): TypeError {
    return new TypeError("the stream is locked: release its writer first")
}

export class WritableStream<T> implements globalThis.WritableStream<T> {
    readonly [outflow]: Outflow<T>

    constructor(sink: UnderlyingSink<T> = {}, strategy: QueuingStrategy<T> = {}) {
        this[outflow] = new Outflow(sink, strategy)
    }

    get [Symbol.toStringTag](): string {
        return "WritableStream"
    }

    get locked(): boolean {
        return this[outflow].locked
    }

    getWriter(): WritableStreamDefaultWriter<T> {
        return new WritableStreamDefaultWriter(this)
    }

    close(): Promise<void> {
        return this.locked ? Promise.reject(locked()) : this[outflow].close()
    }

    abort(reason?: unknown): Promise<void> {
        return this.locked ? Promise.reject(locked()) : this[outflow].abort(reason)
    }
}
