/** What the brain keeps between wakes. plugins/setup.ts fills it again after a reload. */
export const memory: { words: number; latest: number } = { words: 0, latest: -1 }

/** Counts a message once, though one that waits through a reload is in the log before its wake. */
export function remember(message: Stimulus): void {
    if (message.time.seq <= memory.latest) return
    memory.latest = message.time.seq
    memory.words += message.data.content.match(/\S+/g)?.length ?? 0
}
