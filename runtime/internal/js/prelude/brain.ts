// The globals of a brain. Spans are classified and hooks ordered in Go; this only
// turns promises into calls and back.
import "./platform"
import "./kernel"
import "./tools"
import { Signal } from "./abort"
import { Failure, describe, settle, wrap } from "./errors"
import { lazyGlobals } from "./lazy"

export { fire } from "./abort"
export { report } from "./errors"
export { recordable as stringify } from "./values"

lazyGlobals("process", ["process"])

const { enter, leave } = host
const promised = Promise.resolve.bind(Promise)

/** A call of an async function costs as much as all the rest, so a span whose work is done by the time that it returns makes none. */
function bracket(isPhase: boolean): typeof phase {
    return <T>(name: string, fn: () => T | Promise<T>): Promise<T> => {
        let span: number | undefined
        let result: Promise<T>
        try {
            span = enter(isPhase, typeof name === "string" ? name : String(name))
            result = promised(fn())
        } catch (cause) {
            if (span === undefined) return rejected(cause)
            leave()
            return rejected(fail(span, cause))
        }
        return leave(result) ? result : finish(span, result)
    }
}

async function rejected(reason: unknown): Promise<never> {
    throw reason
}

async function finish<T>(span: number, result: Promise<T>): Promise<T> {
    let value: T
    try {
        value = await result
    } catch (cause) {
        throw fail(span, cause)
    }
    host.end(span)
    return value
}

/** Ends a span whose work has thrown, and returns what to throw on. */
function fail(span: number, cause: unknown): unknown {
    const failure = wrap(cause)
    return host.end(span, describe(failure)) ? cause : failure
}

type Handler = (argument: never) => unknown

let loaded: boolean = false
const setups: unknown[] = []
/** The loop and the hooks, in the order that they were declared. */
const handlers: { name: string; handler: Handler }[] = []

function declare(name: string, handler: Handler): void {
    if (loaded) throw new Failure("COGNET_ALREADY_LOADED", `declare the ${name} function at top level, while the brain loads`)
    if (typeof handler !== "function") throw new TypeError(`${name} needs a function`)
    handlers.push({ name, handler })
}

lazyGlobals("fetch", [
    "fetch", "Headers", "Request", "Response", "Blob", "File", "FormData", "ReadableStream", "ReadableStreamDefaultReader",
    "WritableStream", "WritableStreamDefaultWriter", "TransformStream", "TextDecoderStream", "TextEncoderStream",
])

globalThis.phase = bracket(true)
globalThis.system = bracket(false)
globalThis.breakpoint = async () => host.breakpoint()
globalThis.defineCognet = config => config

globalThis.loop = body => {
    if (handlers.some(({ name }) => name === "loop")) throw new Failure("COGNET_LOOP_ALREADY_DECLARED", "a brain has one loop, and this is a second")
    declare("loop", body)
}

globalThis.definePlugin = setup => {
    const on = (name: string, handler: Handler): void => {
        if (!["boot", "wake", "tick", "shutdown"].includes(name)) throw new TypeError(`there is no hook "${name}": use boot, wake, tick or shutdown`)
        declare(name, handler)
    }
    setups.push(setup({ hooks: { on } }))
    return setup
}

export function load(call: number, main: () => Promise<void>): void {
    void settle(call, async () => {
        await main()
        await Promise.all(setups)
        loaded = true
        host.declared(handlers.map(({ name }) => name))
    })
}

export function invoke(call: number, index: number, tick: number, stimuli: string, signal: Signal, stop: () => void): void {
    const { name, handler } = handlers[index]!
    const argument = name === "tick" ? { tick } : stimuli ? { stimuli: JSON.parse(stimuli), signal, stop } : undefined
    void settle(call, () => handler(argument as never))
}

export function makeSignal(probe: () => string): Signal {
    return new Signal(probe)
}

export function makeError(code: string, message: string): Failure {
    return new Failure(code, message)
}
