// Counts the words of each message
import { memory, remember } from "./memory"

// The loop runs once per tick, until it calls stop. The names that it gives to
// phase and system are the bars of the flame graph.
loop(async ({ stimuli, stop }) => {
    const words = await phase("sense", () => stimuli.flatMap(stimulus => stimulus.data.content.match(/\S+/g) ?? []))

    const longest = await phase("think", async () => {
        await system("count", () => stimuli.forEach(remember))
        return system("find-longest", () => words.reduce((best, word) => (word.length > best.length ? word : best), ""))
    })

    await phase("act", () =>
        kernel.output("cognet:output:text", { content: `Words: ${words.length}, and ${memory.words} so far. The longest is "${longest}".` }),
    )
    stop()
})
