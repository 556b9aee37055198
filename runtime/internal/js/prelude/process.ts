// process.env, which reads the environment and cannot change it.

function refuse(): never {
    throw new TypeError("process.env is read-only")
}

function read(name: string | symbol): string | undefined {
    return typeof name === "string" ? host.variable(name) : undefined
}

const env: Record<string, string | undefined> = new Proxy({}, {
    get: (target, name) => read(name) ?? Reflect.get(target, name),
    has: (_, name) => read(name) !== undefined,
    ownKeys: () => Array.from(host.variables()),
    getOwnPropertyDescriptor: (_, name) => {
        const value = read(name)
        return value === undefined ? undefined : { value, enumerable: true, configurable: true }
    },
    set: refuse,
    defineProperty: refuse,
    deleteProperty: refuse,
})

// A package that finds a process looks for versions.node, to learn whether this is Node.
export const process: typeof globalThis.process & { versions: object } = { env, versions: {} }
