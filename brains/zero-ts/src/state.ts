/** It holds nothing that the log does not, so a reloaded or resumed brain carries on where it was. */
export const state: { entries: Entry[]; seq: number; booted: boolean } = { entries: [], seq: -1, booted: false }

/** The seqs of state.entries. */
const held: Set<number> = new Set()

function hold(entry: Entry): void {
    if (held.has(entry.time.seq)) return
    held.add(entry.time.seq)
    state.entries.push(entry)
}

/**
 * Folds in the new entries. Once booted it takes messages as its wakes are given them,
 * since one that is logged during a reply has to stand after that reply.
 */
export function sync(heard: Stimulus[] = []): void {
    for (const entry of kernel.store.session.get({ after: state.seq })) {
        state.seq = entry.time.seq
        if (entry.type !== "cognet:stimulus:text" || !state.booted) hold(entry)
    }
    for (const stimulus of heard) hold(stimulus)
    state.booted = true
}
