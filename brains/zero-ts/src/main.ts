// The agent zero, in TypeScript. Needs --model
import { state, sync } from "./state"

loop(async ({ stimuli, signal, stop }) => {
    await phase("sense", () => sync(stimuli))

    const messages = await phase("render", async () => {
        const knowledge = await system("catalogue", () => kernel.knowledge.list({ limit: 100 }))
        const known = knowledge.length > 0 ? { knowledge } : undefined
        return air.render({ base: await kernel.base(), scope: kernel.scope(), state: known, history: state.entries })
    })

    const code = await phase("invoke", async () => {
        const of = crypto.randomUUID()
        const asked: string[] = []
        for await (const event of kernel.stream({ messages })) {
            if (event.type === "engine:text:delta") await kernel.output("cognet:output:text", { content: event.content, chunk: { of } })
            if (event.type === "engine:text") await kernel.output("cognet:output:text", { content: "", chunk: { of, final: true } })
            if (event.type === "engine:typescript") asked.push(event.content)
        }
        return asked
    })

    await phase("act", async () => {
        if (code.length === 0) return stop() // only now has the model seen every result
        await kernel.run(code) // the results are entries, which the next tick folds in
        signal.throwIfAborted()
    })
})
