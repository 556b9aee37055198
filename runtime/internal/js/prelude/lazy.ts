// Globals that cost nothing until they are first used.
//
// Each such module is compiled apart, with its own copy of whatever it imports. So it
// reaches a class that others share, such as AbortSignal, through the globals.

/** Declares globals whose values are the exports, by the same names, of prelude/MODULE.ts. */
export function lazyGlobals(module: string, names: string[]): void {
    for (const name of names) {
        const set = (value: unknown): void => define(globalThis, name, value)
        const get = (): unknown => {
            const value = host.load(module)[name]
            set(value)
            return value
        }
        Object.defineProperty(globalThis, name, { get, set, configurable: true })
    }
}

export type Method = (this: any, ...args: any[]) => unknown

/** Sets a property as the language's own are set: it is not enumerable. */
export function define(owner: object, name: PropertyKey, value: unknown): void {
    Object.defineProperty(owner, name, { value, writable: true, configurable: true })
}

/** Returns a function that calls one of the exports of prelude/MODULE.ts. */
export function lazyFunction(module: string, name: string): Method {
    let loaded: Method | undefined
    return function (...args) {
        loaded ??= host.load(module)[name] as Method
        return loaded.apply(this, args)
    }
}
