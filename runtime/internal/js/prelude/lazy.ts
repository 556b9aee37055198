// Globals that cost nothing until they are first used.
//
// Each such module is compiled apart, with its own copy of whatever it imports. So it
// reaches a class that others share, such as AbortSignal, through the globals.

/** Declares globals whose values are the exports, by the same names, of prelude/MODULE.ts. */
export function lazyGlobals(module: string, names: string[]): void {
    for (const name of names) {
        const set = (value: unknown): void => {
            Object.defineProperty(globalThis, name, { value, writable: true, configurable: true })
        }
        const get = (): unknown => {
            const value = host.load(module)[name]
            set(value)
            return value
        }
        Object.defineProperty(globalThis, name, { get, set, configurable: true })
    }
}
