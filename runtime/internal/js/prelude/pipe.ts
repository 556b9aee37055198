// Copying from one stream to another, and passing on how either ends.
import { Deferred, ignore } from "./queue"

/** Why a pipe stops, and which of its streams has yet to hear of it. */
type Ending = { failed: false } | { failed: true; reason: unknown; tellSource: boolean; tellDestination: boolean }

export async function pipe<T>(reader: ReadableStreamDefaultReader<T>, writer: WritableStreamDefaultWriter<T>, options: StreamPipeOptions): Promise<void> {
    const { signal } = options
    const ending = new Deferred<Ending>()
    let stopped = false
    let lastWrite: Promise<void> | undefined
    const stop = (why: Ending): void => {
        stopped = true
        ending.resolve(why)
    }
    const sourceFailed = (reason: unknown): void => stop({ failed: true, reason, tellSource: false, tellDestination: true })
    const destinationFailed = (reason: unknown): void => stop({ failed: true, reason, tellSource: true, tellDestination: false })
    const abort = (): void => stop({ failed: true, reason: signal?.reason, tellSource: true, tellDestination: true })

    const copy = async (): Promise<void> => {
        for (;;) {
            await writer.ready
            if (stopped) return
            const { value, done } = await reader.read()
            if (done) return stop({ failed: false })
            lastWrite = writer.write(value).catch(destinationFailed)
        }
    }

    if (signal?.aborted) abort()
    signal?.addEventListener("abort", abort)
    reader.closed.catch(sourceFailed)
    writer.closed.then(() => destinationFailed(new TypeError("the stream that was piped to is closed")), destinationFailed)
    copy().catch(ignore) // one of the closed promises has the same reason

    try {
        const why = await ending.promise
        await lastWrite
        if (!why.failed) return await (options.preventClose ? undefined : writer.close())
        const told: Promise<void>[] = []
        if (why.tellDestination && !options.preventAbort) told.push(writer.abort(why.reason))
        if (why.tellSource && !options.preventCancel) told.push(reader.cancel(why.reason))
        await Promise.all(told)
        throw why.reason
    } finally {
        signal?.removeEventListener("abort", abort)
        reader.releaseLock()
        writer.releaseLock()
    }
}
