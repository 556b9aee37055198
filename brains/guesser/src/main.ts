// Guesses your number from 1 to 1,000. Try: go

interface Range { low: number; high: number }

const middle = ({ low, high }: Range): number => Math.floor((low + high) / 2)

/** The game so far is worked out from the conversation, so it survives a reload or a resume. */
let range: Range = { low: 1, high: 1000 }
let lastWord: string = ""
/** The latest entry that has been read, and the messages up to it that range does not reflect yet. */
let cursor: number = -1
const unplayed: string[] = []

function listen(): void {
    for (const entry of kernel.store.session.get({ after: cursor })) {
        cursor = entry.time.seq
        if (entry.type !== "cognet:stimulus:text") continue
        lastWord = entry.data.content.trim().toLowerCase()
        unplayed.push(lastWord)
    }
}

function narrow(): void {
    for (const word of unplayed.splice(0)) {
        if (word.startsWith("higher")) range = { ...range, low: middle(range) + 1 }
        else if (word.startsWith("lower")) range = { ...range, high: middle(range) - 1 }
        else range = { low: 1, high: 1000 }
    }
}

loop(async ({ stop }) => {
    await phase("sense", listen)

    const content = await phase("think", async () => {
        if (lastWord.startsWith("yes")) {
            const wins = await system("keep-score", async () => {
                const total = ((await kernel.store.get<number>("wins")) ?? 0) + 1
                await kernel.store.set("wins", total)
                return total
            })
            return `That makes ${wins} for me. Say go for another.`
        }
        await system("narrow", narrow)
        console.log("between", range.low, "and", range.high)
        return range.low > range.high ? "No number fits all that. Say go to start again." : `Is it ${middle(range)}? Say yes, higher or lower.`
    })

    await phase("act", () => kernel.output("cognet:output:text", { content }))
    stop()
})
