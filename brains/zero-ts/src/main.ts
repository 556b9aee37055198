// The agent zero, in TypeScript. Needs --model
import { act } from "./act"
import { state, sync } from "./state"

loop(async ({ stimuli, signal, stop }) => {
    await phase("sense", () => sync(stimuli))

    const messages = await phase("render", async () => {
        const knowledge = await system("catalogue", () => kernel.knowledge.list({ limit: 100 }))
        const known = knowledge.length > 0 ? { knowledge } : undefined
        return air.render({ base: await kernel.base(), scope: kernel.scope(), state: known, history: state.entries })
    })

    const calls = await phase("invoke", async () => {
        const of = crypto.randomUUID()
        const asked: ToolCall[] = []
        for await (const event of kernel.stream({ messages, tools: kernel.tools() })) {
            if (event.type === "engine:text:delta") await kernel.output("cognet:output:text", { content: event.content, chunk: { of } })
            if (event.type === "engine:text") await kernel.output("cognet:output:text", { content: "", chunk: { of, final: true } })
            if (event.type === "engine:tool") asked.push(event)
        }
        return asked
    })

    await phase("act", async () => {
        if (calls.length === 0) return stop() // only now has the model seen every result
        await act(calls, signal)
    })
})
