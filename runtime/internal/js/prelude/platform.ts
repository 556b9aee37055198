// The globals that authors expect of any JavaScript runtime, and that the engine lacks.
import "./language"
import { Controller, Signal } from "./abort"
import { report } from "./errors"
import { makeConsole } from "./inspect"
import { lazyGlobals } from "./lazy"

let lastTimer: number = 0

function timer(repeats: boolean): typeof setTimeout {
    return (callback, ms = 0, ...args) => {
        if (typeof callback !== "function") throw new TypeError("a timer needs a function")
        const id = ++lastTimer
        const run = (): void => {
            if (repeats) host.setTimer(id, Math.max(Number(ms) || 0, 1), run) // first, so that the callback can clear it
            try {
                callback(...args)
            } catch (error) {
                report("A timer threw", error)
            }
        }
        host.setTimer(id, Number(ms) || 0, run)
        return id
    }
}

globalThis.setTimeout = timer(false)
globalThis.setInterval = timer(true)
globalThis.clearTimeout = globalThis.clearInterval = id => host.clearTimer(Number(id) || 0)
globalThis.queueMicrotask = callback => void Promise.resolve().then(callback)
globalThis.console = makeConsole((level, value) => host.emit(`cognet:log:${level}`, JSON.stringify({ value })))
globalThis.performance = { now: host.now }
globalThis.AbortController = Controller
globalThis.AbortSignal = Signal

lazyGlobals("clone", ["structuredClone"])
lazyGlobals("crypto", ["crypto"])
lazyGlobals("encoding", ["TextEncoder", "TextDecoder"])
