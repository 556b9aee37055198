// ReadableStream and its reader.
import { Inflow } from "./inflow"
import { pipe } from "./pipe"
import { Deferred, ignore, optional } from "./queue"

/** The key of a stream's state, for the bodies and transforms that are built on it. */
export const inflow: unique symbol = Symbol("inflow")

function checkUnlocked(stream: { locked: boolean }): void {
    if (stream.locked) throw new TypeError("the stream is locked: release its reader or writer first")
}

export class ReadableStreamDefaultReader<T> implements globalThis.ReadableStreamDefaultReader<T> {
    /** Undefined once the lock is released. */
    #flow: Inflow<T> | undefined
    #closed: Deferred = optional()

    constructor(stream: ReadableStream<T>) {
        checkUnlocked(stream)
        this.#flow = stream[inflow]
        this.#flow.locked = true
        this.#flow.ended.promise.then(this.#closed.resolve, this.#closed.reject)
    }

    get closed(): Promise<void> {
        return this.#closed.promise
    }

    read(): Promise<ReadableStreamReadResult<T>> {
        return this.#flow?.read() ?? Promise.reject(released())
    }

    cancel(reason?: unknown): Promise<void> {
        return this.#flow?.cancel(reason) ?? Promise.reject(released())
    }

    releaseLock(): void {
        if (!this.#flow) return
        const failure = released()
        this.#flow.rejectReads(failure)
        this.#flow.locked = false
        this.#flow = undefined
        this.#closed.reject(failure)
        this.#closed = optional()
        this.#closed.reject(failure)
    }
}

function released(): TypeError {
    return new TypeError("the reader has been released")
}

export class ReadableStream<T> implements globalThis.ReadableStream<T> {
    readonly [inflow]: Inflow<T>

    constructor(source: UnderlyingSource<T> = {}, strategy: QueuingStrategy<T> = {}) {
        this[inflow] = new Inflow(source, strategy)
    }

    static from<T>(items: Iterable<T | PromiseLike<T>> | AsyncIterable<T>): ReadableStream<T> {
        const iterator = Symbol.asyncIterator in Object(items) ? (items as AsyncIterable<T>)[Symbol.asyncIterator]() : (items as Iterable<T>)[Symbol.iterator]()
        const source: UnderlyingSource<T> = {
            async pull(controller) {
                const next = await iterator.next()
                if (next.done) controller.close()
                else controller.enqueue(await next.value)
            },
            cancel: reason => iterator.return?.(reason),
        }
        return new ReadableStream(source, { highWaterMark: 0 })
    }

    get [Symbol.toStringTag](): string {
        return "ReadableStream"
    }

    get locked(): boolean {
        return this[inflow].locked
    }

    getReader(options: { mode?: string } = {}): ReadableStreamDefaultReader<T> {
        if (options.mode !== undefined) throw new TypeError("a stream has only the default reader: call getReader with no mode")
        return new ReadableStreamDefaultReader(this)
    }

    async cancel(reason?: unknown): Promise<void> {
        checkUnlocked(this)
        await this[inflow].cancel(reason)
    }

    async pipeTo(destination: WritableStream<T>, options: StreamPipeOptions = {}): Promise<void> {
        checkUnlocked(this)
        checkUnlocked(destination)
        await pipe(this.getReader(), destination.getWriter(), options)
    }

    pipeThrough<U>(pair: ReadableWritablePair<U, T>, options: StreamPipeOptions = {}): globalThis.ReadableStream<U> {
        checkUnlocked(this)
        checkUnlocked(pair.writable)
        this.pipeTo(pair.writable, options).catch(ignore) // the readable side fails with it
        return pair.readable
    }

    tee(): [ReadableStream<T>, ReadableStream<T>] {
        const reader = this.getReader()
        const reasons: unknown[] = []
        const cancelled = new Deferred()
        let cancels = 0
        let reading: Promise<void> | undefined

        const share = ({ value, done }: ReadableStreamReadResult<T>): void => {
            reading = undefined
            for (const branch of branches.filter(branch => branch[inflow].open)) {
                if (done) branch[inflow].close()
                else branch[inflow].enqueue(value)
            }
        }
        const branch = (index: number): ReadableStream<T> =>
            new ReadableStream({
                pull: () => (reading ??= reader.read().then(share)),
                cancel(reason) {
                    reasons[index] = reason
                    cancels++
                    if (cancels === 2) cancelled.resolve(reader.cancel(reasons))
                    return cancelled.promise
                },
            })
        const branches: [ReadableStream<T>, ReadableStream<T>] = [branch(0), branch(1)]

        const fail = (reason: unknown): void => branches.forEach(branch => branch[inflow].fail(reason))
        void reader.closed.catch(fail).then(() => cancelled.resolve())
        return branches
    }

    values({ preventCancel = false }: { preventCancel?: boolean } = {}): AsyncIterableIterator<T> {
        const reader = this.getReader()
        let finished = false
        const finish = (): void => {
            finished = true
            reader.releaseLock()
        }
        return {
            async next(): Promise<IteratorResult<T>> {
                if (finished) return { value: undefined, done: true }
                try {
                    const result = await reader.read()
                    if (result.done) finish()
                    return result
                } catch (reason) {
                    finish()
                    throw reason
                }
            },
            async return(value?: unknown): Promise<IteratorResult<T>> {
                const cancelled = finished || preventCancel ? undefined : reader.cancel(value)
                finish()
                await cancelled
                return { value, done: true }
            },
            [Symbol.asyncIterator](): AsyncIterableIterator<T> {
                return this
            },
        }
    }

    [Symbol.asyncIterator](): AsyncIterableIterator<T> {
        return this.values()
    }
}
