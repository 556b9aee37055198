// The tests load this first. A library may fetch something of its own accord, as LangChain does a tokeniser.
const realFetch = globalThis.fetch

/**
 * @param {string | URL | Request} input
 * @param {RequestInit} [options]
 */
globalThis.fetch = (input, options) => {
    const { hostname } = new URL(input instanceof Request ? input.url : input)
    if (hostname !== "127.0.0.1") {
        console.error(`the program has tried to reach ${hostname}`)
        process.exit(1)
    }
    return realFetch(input, options)
}
