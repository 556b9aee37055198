// AbortController and AbortSignal.
import { report } from "./errors"

function named(name: string, message: string): Error {
    return Object.assign(new Error(message), { name })
}

const trigger: unique symbol = Symbol("trigger")

export class Signal implements AbortSignal {
    onabort: AbortListener | null = null
    #aborted: boolean = false
    #reason: unknown
    #listeners: Set<AbortListener> = new Set()
    /** Asks Go, so that a loop that never yields still sees its wake's abort. */
    readonly #probe?: () => string

    constructor(probe?: () => string) {
        this.#probe = probe
    }

    get aborted(): boolean {
        return this.#aborted || Boolean(this.#probe?.())
    }

    get reason(): unknown {
        return this.#aborted ? this.#reason : this.#probe?.() || undefined
    }

    throwIfAborted(): void {
        if (this.aborted) throw this.reason
    }

    addEventListener(type: "abort", listener: AbortListener, options?: { once?: boolean; signal?: AbortSignal }): void {
        if (type !== "abort" || options?.signal?.aborted) return
        this.#listeners.add(listener)
        options?.signal?.addEventListener("abort", () => this.#listeners.delete(listener))
    }

    removeEventListener(_type: "abort", listener: AbortListener): void {
        this.#listeners.delete(listener)
    }

    [trigger](reason: unknown = named("AbortError", "This operation was aborted")): this {
        if (this.#aborted) return this
        this.#aborted = true
        this.#reason = reason
        for (const listener of [this.onabort, ...this.#listeners]) {
            try {
                listener?.call(this, { type: "abort", target: this })
            } catch (error) {
                report("An abort listener threw", error)
            }
        }
        this.#listeners.clear()
        return this
    }

    static abort(reason?: unknown): Signal {
        return new Signal()[trigger](reason)
    }

    static timeout(ms: number): Signal {
        const signal = new Signal()
        setTimeout(() => signal[trigger](named("TimeoutError", "The operation timed out")), ms)
        return signal
    }

    static any(signals: Iterable<AbortSignal>): Signal {
        const signal = new Signal()
        for (const other of signals) {
            if (other.aborted) return signal[trigger](other.reason)
            other.addEventListener("abort", () => signal[trigger](other.reason))
        }
        return signal
    }
}

export class Controller implements AbortController {
    readonly signal: Signal = new Signal()

    abort(reason?: unknown): void {
        this.signal[trigger](reason)
    }
}

/** Tells the listeners of a wake's signal. */
export function fire(signal: Signal): void {
    signal[trigger](signal.reason)
}
