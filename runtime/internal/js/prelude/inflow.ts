// The state of a ReadableStream, which its controller and its reader share.
import { Deferred, Queue, highWaterMarkOf, optional } from "./queue"

export class Inflow<T> {
    state: "readable" | "closed" | "errored" = "readable"
    locked: boolean = false
    /** Whether it has been read from or cancelled. */
    disturbed: boolean = false
    readonly ended: Deferred = optional()
    readonly controller: ReadableStreamDefaultController<T>

    readonly #source: UnderlyingSource<T>
    readonly #strategy: QueuingStrategy<T>
    /** The high-water mark, less the sizes of the chunks. */
    #room: number
    readonly #chunks: Queue<{ value: T; size: number }> = new Queue()
    readonly #reads: Queue<Deferred<ReadableStreamReadResult<T>>> = new Queue()
    #failure: unknown
    #closing: boolean = false
    /** Whether the source's start or pull is under way. */
    #busy: boolean = true
    #pullAgain: boolean = true

    constructor(source: UnderlyingSource<T>, strategy: QueuingStrategy<T>) {
        this.#source = source
        this.#strategy = strategy
        this.#room = highWaterMarkOf(strategy, source.type === "bytes" ? 0 : 1)
        const desiredSize = (): number | null => this.#desiredSize()
        this.controller = {
            get desiredSize(): number | null {
                return desiredSize()
            },
            enqueue: chunk => this.enqueue(chunk),
            close: () => this.close(),
            error: reason => this.fail(reason),
        }
        void this.#waitFor(source.start?.(this.controller))
    }

    /** Whether it still takes chunks. */
    get open(): boolean {
        return this.state === "readable" && !this.#closing
    }

    get wantsMore(): boolean {
        return this.open && (this.#reads.length > 0 || this.#room > 0)
    }

    enqueue(value: T): void {
        if (!this.open) throw new TypeError("the stream is closed, and takes no more chunks")
        const read = this.#reads.take()
        if (read) {
            read.resolve({ value, done: false })
        } else {
            const size = this.#strategy.size?.(value) ?? 1
            this.#chunks.push({ value, size })
            this.#room -= size
        }
        this.#pullIfWanted()
    }

    close(): void {
        if (!this.open) throw new TypeError("the stream is closed already")
        this.#closing = true
        if (this.#chunks.length === 0) this.#finish()
    }

    fail(reason: unknown): void {
        if (this.state !== "readable") return
        this.state = "errored"
        this.#failure = reason
        this.#chunks.takeAll()
        this.ended.reject(reason)
        this.rejectReads(reason)
    }

    read(): Promise<ReadableStreamReadResult<T>> {
        this.disturbed = true
        if (this.state === "errored") return Promise.reject(this.#failure)
        if (this.state === "closed") return Promise.resolve({ value: undefined, done: true })
        const read = new Deferred<ReadableStreamReadResult<T>>()
        const chunk = this.#chunks.take()
        if (chunk) {
            this.#room += chunk.size
            read.resolve({ value: chunk.value, done: false })
            if (this.#closing && this.#chunks.length === 0) this.#finish()
        } else {
            this.#reads.push(read)
        }
        this.#pullIfWanted()
        return read.promise
    }

    async cancel(reason: unknown): Promise<void> {
        this.disturbed = true
        if (this.state === "errored") throw this.#failure
        if (this.state === "closed") return
        this.#chunks.takeAll()
        this.#finish()
        await this.#source.cancel?.(reason)
    }

    rejectReads(reason: unknown): void {
        for (const read of this.#reads.takeAll()) read.reject(reason)
    }

    #desiredSize(): number | null {
        if (this.state === "errored") return null
        return this.state === "closed" ? 0 : this.#room
    }

    #finish(): void {
        this.state = "closed"
        this.ended.resolve()
        for (const read of this.#reads.takeAll()) read.resolve({ value: undefined, done: true })
    }

    #pullIfWanted(): void {
        if (!this.wantsMore || !this.#source.pull) return
        this.#pullAgain = this.#busy
        if (this.#busy) return
        this.#busy = true
        try {
            void this.#waitFor(this.#source.pull(this.controller))
        } catch (reason) {
            this.fail(reason)
        }
    }

    async #waitFor(work: unknown): Promise<void> {
        try {
            await work
        } catch (reason) {
            return this.fail(reason)
        }
        this.#busy = false
        if (this.#pullAgain) this.#pullIfWanted()
    }
}
