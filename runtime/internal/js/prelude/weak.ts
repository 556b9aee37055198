// WeakRef and FinalizationRegistry. They keep their targets alive, which the language allows.

function checkTarget(target: unknown): void {
    const isUnique = typeof target === "symbol" && Symbol.keyFor(target) === undefined
    if (Object(target) !== target && !isUnique) throw new TypeError(`${String(target)} cannot be held weakly`)
}

export class WeakRef<T> {
    readonly #target: T

    constructor(target: T) {
        checkTarget(target)
        this.#target = target
    }

    deref(): T {
        return this.#target
    }

    get [Symbol.toStringTag](): string {
        return "WeakRef"
    }
}

export class FinalizationRegistry {
    readonly #tokens: WeakSet<object> = new WeakSet()

    constructor(cleanUp: unknown) {
        if (typeof cleanUp !== "function") throw new TypeError("FinalizationRegistry needs a function")
    }

    register(target: object, _held: unknown, token?: object): void {
        checkTarget(target)
        if (token !== undefined) this.#tokens.add(token)
    }

    unregister(token: object): boolean {
        checkTarget(token)
        return this.#tokens.delete(token)
    }

    get [Symbol.toStringTag](): string {
        return "FinalizationRegistry"
    }
}
