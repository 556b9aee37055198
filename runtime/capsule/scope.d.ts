// URL, URLSearchParams, atob and btoa are there too.
// There is nothing else: no imports, timers, network, environment or writing.
// The value of the last expression is the result. A run has 30 seconds.

/** Prints to the result. */
declare const console: { log(...values: unknown[]): void; error(...values: unknown[]): void }

/** The user's workspace, read-only and without dotfiles. Paths are relative to it. */
declare const files: {
    /** The names in a folder. Those of folders end in "/". */
    list(folder?: string): string[]
    /** A text file of at most 4 MiB. */
    read(path: string): string
    /** The first 200 lines under a folder that hold the text, in any case, or match the expression. */
    search(query: string | RegExp, folder?: string): { path: string; line: number; text: string }[]
}
