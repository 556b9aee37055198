// What package js itself adds to the host, for a brain and for the capsule alike.

interface Host {
    /** Runs prelude/MODULE.ts, unless it has run already, and returns its exports. */
    load(module: string): Record<string, unknown>
}
