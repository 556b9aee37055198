// Work that Go does on a goroutine of its own.
import { text } from "./inspect"
import { Queue } from "./queue"

interface Reader<T> {
    resolve(result: IteratorResult<T>): void
    reject(error: unknown): void
}

/**
 * Starts work in Go at once, under the current span, and yields what it sends.
 * It is written out, since the engine has no async generators and esbuild's cost more than all else that a word of a reply does.
 */
export function operate<T>(start: (listener: HostListener) => HostCancel, signal: AbortSignal | undefined): AsyncGenerator<T> {
    const origin = new Error()
    const arrived = new Queue<Parameters<HostListener>>()
    const readers = new Queue<Reader<T>>()
    let isOver = false

    const cancel = start((...news) => {
        arrived.push(news)
        if (readers.length > 0) answer(readers.take()!)
    })
    const abort = (): void => cancel(text(signal?.reason))
    if (signal?.aborted) abort()
    signal?.addEventListener("abort", abort)

    function answer(reader: Reader<T>): void {
        if (isOver) return reader.resolve({ value: undefined, done: true })
        if (arrived.length === 0) return readers.push(reader)
        const [piece, error] = arrived.take()!
        if (piece !== undefined) return reader.resolve({ value: JSON.parse(piece), done: false })
        if (error) reader.reject(Object.assign(error, { stack: origin.stack }))
        else reader.resolve({ value: undefined, done: true })
        finish()
    }

    function finish(): void {
        if (isOver) return
        isOver = true
        signal?.removeEventListener("abort", abort)
        cancel()
        for (const reader of readers.takeAll()) answer(reader)
    }

    const iterator: AsyncGenerator<T> = {
        next: () => new Promise((resolve, reject) => answer({ resolve, reject })),
        async return(value) {
            finish()
            return { value: await value, done: true }
        },
        async throw(error) {
            finish()
            throw error
        },
        [Symbol.asyncIterator]: () => iterator,
    }
    return iterator
}
