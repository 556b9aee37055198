// Errors on their way between the brain and the log.
import { text } from "./inspect"

export class Failure extends Error implements AxonError {
    override name = "AxonError" as const

    constructor(readonly code: string, message: string, options?: ErrorOptions) {
        super(message, options)
    }
}

/** Reading a part of an error can throw too, and its span has to end all the same. */
function partOf<E extends Error, Name extends keyof E>(error: E, name: Name): E[Name] | undefined {
    try {
        return error[name]
    } catch {
        return undefined
    }
}

/** A throw is wrapped once, however many spans it passes through. */
export function wrap(thrown: unknown): Failure {
    if (thrown instanceof Failure) return thrown
    const failure = new Failure("UNKNOWN", text(thrown instanceof Error ? partOf(thrown, "message") : thrown), { cause: thrown })
    if (thrown instanceof Error) failure.stack = partOf(thrown, "stack") ?? failure.stack
    return failure
}

function link(error: unknown, depth: number): HostFailure {
    if (!(error instanceof Error)) return { code: "UNKNOWN", message: text(error), stack: "" }
    const cause = partOf(error, "cause")
    return {
        code: error instanceof Failure ? text(error.code) : "UNKNOWN",
        message: text(partOf(error, "message")),
        stack: depth === 0 ? text(partOf(error, "stack")) : "",
        cause: cause !== undefined && depth < 8 ? link(cause, depth + 1) : undefined,
    }
}

export function describe(failure: Failure): string {
    return JSON.stringify(link(failure, 0))
}

/** Does work, and ends the call that Go is waiting for. */
export async function settle(call: number, work: () => unknown): Promise<void> {
    try {
        await work()
    } catch (error) {
        return host.settle(call, describe(wrap(error)))
    }
    host.settle(call)
}

/** Logs a throw that nobody is there to catch. */
export function report(where: string, thrown: unknown, level: string = "error"): void {
    const stack = thrown instanceof Error ? host.trace(text(partOf(thrown, "stack"))) : ""
    host.emit(`cognet:log:${level}`, JSON.stringify({ value: `${where}: ${text(thrown)}\n${stack}`.trimEnd() }))
}
