// What readable and writable streams both wait with.

/** A first-in, first-out list. The engine's shift moves every item that is left. */
export class Queue<T> {
    #items: (T | undefined)[] = []
    #first: number = 0

    get length(): number {
        return this.#items.length - this.#first
    }

    push(item: T): void {
        this.#items.push(item)
    }

    take(): T | undefined {
        if (this.length === 0) return undefined
        const item = this.#items[this.#first]
        this.#items[this.#first++] = undefined
        if (this.#first >= this.length) {
            this.#items = this.#items.slice(this.#first)
            this.#first = 0
        }
        return item
    }

    takeAll(): T[] {
        const items = this.#items.slice(this.#first) as T[]
        this.#items = []
        this.#first = 0
        return items
    }
}

/** A promise, with the means to settle it. */
export class Deferred<T = void> {
    resolve!: (value: T | PromiseLike<T>) => void
    reject!: (reason: unknown) => void
    readonly promise: Promise<T> = new Promise((resolve, reject) => {
        this.resolve = resolve
        this.reject = reject
    })
}

export function ignore(): void {}

/** Makes a promise that nobody has to look at: its rejection is not logged. */
export function optional(): Deferred {
    const deferred = new Deferred()
    deferred.promise.catch(ignore)
    return deferred
}

export function highWaterMarkOf(strategy: QueuingStrategy<never>, otherwise: number): number {
    const mark = Number(strategy.highWaterMark ?? otherwise)
    if (!(mark >= 0)) throw new RangeError("a stream's highWaterMark must be a number, and not below 0")
    return mark
}
