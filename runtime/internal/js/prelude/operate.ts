// Work that Go does on a goroutine of its own.
import { text } from "./inspect"

/** Starts work in Go at once, under the current span, and yields what it sends. */
export function operate<T>(start: (listener: HostListener) => HostCancel, signal: AbortSignal | undefined): AsyncGenerator<T> {
    const origin = new Error()
    let arrived: Parameters<HostListener>[] = []
    let wake: (() => void) | undefined
    const cancel = start((...news) => {
        arrived.push(news)
        wake?.()
    })
    const abort = (): void => cancel(text(signal?.reason))
    if (signal?.aborted) abort()
    signal?.addEventListener("abort", abort)
    return (async function* (): AsyncGenerator<T> {
        try {
            for (;;) {
                if (arrived.length === 0) await new Promise<void>(resolve => (wake = resolve))
                // All are taken at once, since the engine's shift moves every item that is left.
                const taken = arrived
                arrived = []
                for (const [piece, error] of taken) {
                    if (error) throw Object.assign(error, { stack: origin.stack })
                    if (piece === undefined) return
                    yield JSON.parse(piece)
                }
            }
        } finally {
            signal?.removeEventListener("abort", abort)
            cancel()
        }
    })()
}
