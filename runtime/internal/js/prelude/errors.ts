// Errors on their way between the brain and the log.
import { text } from "./inspect"

export class Failure extends Error implements AxonError {
    override name = "AxonError" as const

    constructor(readonly code: string, message: string, options?: ErrorOptions) {
        super(message, options)
    }
}

/** A throw is wrapped once, however many spans it passes through. */
export function wrap(thrown: unknown): Failure {
    if (thrown instanceof Failure) return thrown
    const failure = new Failure("UNKNOWN", text(thrown instanceof Error ? thrown.message : thrown), { cause: thrown })
    if (thrown instanceof Error) failure.stack = thrown.stack
    return failure
}

function link(error: unknown, depth: number): HostFailure {
    if (!(error instanceof Error)) return { code: "UNKNOWN", message: text(error), stack: "" }
    return {
        code: error instanceof Failure ? text(error.code) : "UNKNOWN",
        message: text(error.message),
        stack: depth === 0 ? text(error.stack) : "",
        cause: error.cause !== undefined && depth < 8 ? link(error.cause, depth + 1) : undefined,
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
    const stack = thrown instanceof Error ? host.trace(text(thrown.stack)) : ""
    host.emit(`cognet:log:${level}`, JSON.stringify({ value: `${where}: ${text(thrown)}\n${stack}`.trimEnd() }))
}
