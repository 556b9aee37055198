// The TypeScript brain of BenchmarkGrowth. cli/growth_test.go lists the shapes, and calls grow from a main.ts.
import { sync } from "../../../brains/zero-ts/src/state"

/** A shape is what one tick does. */
type Shape = (n: number, context: LoopContext) => unknown

const nothing = (): void => {}
const never = (): Promise<never> => new Promise(nothing)
const nap = (ms: number): Promise<void> => new Promise(done => setTimeout(done, ms))
const say = (content: string): Promise<void> => kernel.output("cognet:output:text", { content })
const hour = 3_600_000

function times<T>(n: number, make: (i: number) => T): T[] {
    return Array.from({ length: n }, (_, i) => make(i))
}

async function inTurn(n: number, work: (i: number) => unknown): Promise<void> {
    for (let i = 0; i < n; i++) await work(i)
}

/** Gives each item once, far from the one before. The stride is a prime that divides no size. */
function scattered<T>(items: T[]): T[] {
    return times(items.length, i => items[(i * 7919) % items.length]!)
}

/** Opens n spans at once, which then do as finish does. */
function together(n: number, finish: () => void): Promise<unknown> {
    const gate = nap(0)
    return Promise.allSettled(times(n, () => system("one", () => gate.then(finish))))
}

function refuse(): never {
    throw new Error("refused")
}

function populate(n: number): string[] {
    const names = times(n, i => `entity-${i}`)
    for (const name of names) world.set(name, "common", 0)
    return names
}

function overflow(): number {
    return overflow() + 1
}

let cursor: number = -1

function readHistory(): void {
    for (const entry of kernel.store.session.get({ after: cursor })) cursor = entry.time.seq
}

let wakes: number = 0

const shapes: Record<string, Shape> = {
    "empty": nothing,
    "wakes": nothing,
    "wakes-typed-at-once": nothing,
    "wakes-leaving-a-span": () => void system("left", never),
    "wakes-reading-history": (_, { stimuli }) => {
        sync(stimuli)
        return say("heard")
    },
    "wakes-crashing": n => {
        if (++wakes === n) return
        times(100, () => system("left", never))
        if (wakes % 2 === 0) overflow()
    },
    "beats-reading-history": readHistory,
    "ticks": nothing,
    "hooks": nothing,

    "spans": n => inTurn(n, () => system("one", nothing)),
    "spans-named-apart": n => inTurn(n, i => system(`name-${i}`, nothing)),
    "spans-left-open": n => void times(n, () => system("left", never)),
    "spans-together": n => together(n, nothing),
    "spans-failing": n => together(n, refuse),
    "spans-aborted": async (n, { signal }) => {
        const aborted = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)))
        const all = Promise.all(times(n, () => system("one", () => aborted)))
        await say("finished")
        await all
    },

    "outputs": n => inTurn(n, i => say(`line ${i}`)),
    "chunks": n => inTurn(n, i => kernel.output("cognet:output:text", { content: "word ", chunk: { of: "reply", final: i === n - 1 } })),
    "chunks-from-a-model": async () => {
        for await (const _ of kernel.stream({ messages: [] })) await nap(0)
    },
    "logs": n => times(n, i => console.log("line", i)),

    "timers-fired": n => Promise.all(times(n, i => nap(i % 20))),
    "timers-cleared": n => scattered(times(n, i => setTimeout(nothing, hour + i))).forEach(clearTimeout),
    "intervals": n =>
        Promise.all(times(n, () => new Promise<void>(done => {
            let beats = 0
            const id = setInterval(() => {
                if (++beats < 3) return
                clearInterval(id)
                done()
            }, 1)
        }))),

    "promises-resolved": n => Promise.all(times(n, async i => await i)),
    "promises-handled-late": n => scattered(times(n, i => Promise.reject(i))).forEach(promise => promise.catch(nothing)),
    "promises-unhandled": n => void times(n, i => Promise.reject(i)),

    "listeners-told": n => {
        const controller = new AbortController()
        times(n, () => AbortSignal.any([controller.signal]))
        controller.abort()
    },
    "listeners-removed": (n, { signal }) => {
        const listeners = times(n, () => (): void => {})
        for (const listener of listeners) signal.addEventListener("abort", listener)
        for (const listener of scattered(listeners)) signal.removeEventListener("abort", listener)
    },

    "store-keys": async n => {
        await inTurn(n, i => kernel.store.set(`key-${i}`, i))
        await inTurn(n, i => kernel.store.get(`key-${i}`))
    },
    "knowledge-files": async n => {
        await inTurn(n, i => kernel.knowledge.write(`${i}.md`, "a fact"))
        for (const { name } of scattered(await kernel.knowledge.list())) {
            await kernel.knowledge.read(name)
            await kernel.knowledge.remove(name)
        }
    },

    "entities": n => {
        populate(n)
        for (const name of scattered(world.query({ with: ["common"] }))) world.remove(name)
    },
    "entities-queried": n => {
        for (const name of populate(n)) {
            world.set(name, "rare", 0)
            world.query({ with: ["common", "rare"] })
            world.remove(name, "rare")
        }
    },
    "entities-queried-once-gone": n => {
        for (const name of populate(n).slice(1)) world.remove(name)
        times(n, () => world.query())
    },
    "components": n => {
        times(n, i => world.set("entity", `component-${i}`, i))
        world.remove("entity")
    },
    "watchers": n => {
        const stops = times(n, () => world.watch("common", nothing))
        populate(1)
        for (const stop of scattered(stops)) stop()
    },
}

/** Declares a brain that says "finished" once it has had so many rounds: messages, or else ticks. */
export function grow(name: string, n: number, rounds: number): void {
    const shape = shapes[name]!
    if (name === "hooks") times(n, () => definePlugin(({ hooks }) => hooks.on("tick", nothing)))
    let done = 0
    loop(async context => {
        done += Math.max(context.stimuli.length, 1)
        if (name !== "ticks" || done === rounds) context.stop()
        if (done > rounds) return nap(hour)
        await shape(n, context)
        if (done === rounds) await say("finished")
    })
}
