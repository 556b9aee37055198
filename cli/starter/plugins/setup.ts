import { memory, remember } from "../src/memory"

// Plugins are plumbing. This one rebuilds the memory from the session's log, so that
// nothing is forgotten when a file is saved or the session is resumed.
export default definePlugin(({ hooks }) => {
    hooks.on("boot", () => {
        for (const entry of kernel.store.session.get()) {
            if (entry.type === "cognet:stimulus:text") remember(entry)
        }
        console.log(`booted with ${memory.words} words`)
    })
})
