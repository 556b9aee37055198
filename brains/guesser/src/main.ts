// Guesses your number from 1 to 1,000. Try: go

interface Range { low: number; high: number }

const middle = ({ low, high }: Range): number => Math.floor((low + high) / 2)

/** The game so far is worked out from the conversation, so it survives a reload or a resume. */
function replay(said: string[]): Range {
    let range: Range = { low: 1, high: 1000 }
    for (const word of said) {
        if (word.startsWith("higher")) range = { ...range, low: middle(range) + 1 }
        else if (word.startsWith("lower")) range = { ...range, high: middle(range) - 1 }
        else range = { low: 1, high: 1000 }
    }
    return range
}

loop(async ({ stop }) => {
    const said = await phase("sense", () =>
        kernel.store.session.get().flatMap(entry => (entry.type === "cognet:stimulus:text" ? [entry.data.content.trim().toLowerCase()] : [])),
    )

    const content = await phase("think", async () => {
        if (said.at(-1)?.startsWith("yes")) {
            const wins = await system("keep-score", async () => {
                const total = ((await kernel.store.get<number>("wins")) ?? 0) + 1
                await kernel.store.set("wins", total)
                return total
            })
            return `That makes ${wins} for me. Say go for another.`
        }
        const range = await system("narrow", () => replay(said))
        console.log("between", range.low, "and", range.high)
        return range.low > range.high ? "No number fits all that. Say go to start again." : `Is it ${middle(range)}? Say yes, higher or lower.`
    })

    await phase("act", () => kernel.output("cognet:output:text", { content }))
    stop()
})
