/** It holds nothing that the log does not, so a reloaded or resumed brain carries on where it was. */
export const state: { entries: Entry[]; seq: number; booted: boolean } = { entries: [], seq: -1, booted: false }

/**
 * Folds in the new entries. Once booted it takes messages as its wakes are given them,
 * since one that is logged during a reply has to stand after that reply.
 */
export function sync(heard: Stimulus[] = []): void {
    for (const entry of kernel.store.session.get({ after: state.seq })) {
        state.seq = entry.time.seq
        if (entry.type !== "cognet:stimulus:text" || !state.booted) state.entries.push(entry)
    }
    state.entries.push(...heard.filter(stimulus => !state.entries.some(entry => entry.time.seq === stimulus.time.seq)))
    state.booted = true
}
