// A support agent that looks orders up and refunds them. Needs --model
import { catchUp } from "./history"

/** Streams the model's words into the conversation, and returns the calls that it makes. */
async function think(messages: Message[]): Promise<ToolCall[]> {
    const of = crypto.randomUUID()
    const calls: ToolCall[] = []
    for await (const event of kernel.stream({ messages, tools: kernel.tools() })) {
        if (event.type === "engine:text:delta") await kernel.output("cognet:output:text", { content: event.content, chunk: { of } })
        if (event.type === "engine:text") await kernel.output("cognet:output:text", { content: "", chunk: { of, final: true } })
        if (event.type === "engine:tool") calls.push(event)
    }
    return calls
}

// Each tick is one model call. The results of its tools are entries, which the next tick shows it.
loop(async ({ stimuli, stop }) => {
    const messages = await phase("render", async () => air.render({ base: await kernel.base(), history: catchUp(stimuli) }))
    const calls = await phase("think", () => think(messages))
    if (calls.length === 0) return stop()
    await phase("act", () => kernel.call(calls))
})
