// The conversation so far. The log has it all, so a brain that is reloaded or resumed carries on where it was.

const history: Entry[] = kernel.store.session.get()
const known: Set<number> = new Set(history.map(entry => entry.time.seq))
let cursor: number = history.at(-1)?.time.seq ?? -1

/** Takes a message only once a wake is given it, so that one which is sent during a reply stands after that reply. */
export function catchUp(stimuli: Stimulus[]): Entry[] {
    const logged = kernel.store.session.get({ after: cursor })
    cursor = logged.at(-1)?.time.seq ?? cursor
    const replies = logged.filter(entry => entry.type !== "cognet:stimulus:text")
    for (const entry of [...replies, ...stimuli]) {
        if (!known.has(entry.time.seq)) history.push(entry)
        known.add(entry.time.seq)
    }
    return history
}
