/** What the brain keeps between wakes. plugins/setup.ts fills it again after a reload. */
export const memory: { words: number } = { words: 0 }
