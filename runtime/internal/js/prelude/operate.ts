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
    const arrived = new Queue<{ piece?: string; error?: Error }>()
    const readers: Reader<T>[] = []
    let isOver = false

    const cancel = start((piece, error) => {
        const reader = readers.shift()
        if (reader) give(reader, piece, error)
        else arrived.push({ piece, error })
    })
    const abort = (): void => cancel(text(signal?.reason))
    if (signal?.aborted) abort()
    signal?.addEventListener("abort", abort)

    function read(resolve: Reader<T>["resolve"], reject: Reader<T>["reject"]): void {
        if (isOver) return resolve({ value: undefined, done: true })
        const news = arrived.take()
        if (news) give({ resolve, reject }, news.piece, news.error)
        else readers.push({ resolve, reject })
    }

    function give(reader: Reader<T>, piece: string | undefined, error: Error | undefined): void {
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
        for (const reader of readers.splice(0)) give(reader, undefined, undefined)
    }

    const iterator: AsyncGenerator<T> = {
        next: () => new Promise(read),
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
