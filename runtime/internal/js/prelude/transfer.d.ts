// What runtime/script/fetch.go gives fetch.ts.

/** A response, up to its body. */
interface HostHead { status: number; statusText: string; url: string; redirected: boolean; headers: [string, string][]; hasBody: boolean }

/** Why a fetch went wrong. If it has abort, the wake was aborted with that reason. */
interface HostProblem { code: string; message: string; abort?: string }

/** Gets the next bytes of a body, nothing at its end, or what went wrong. */
type HostReadListener = (chunk?: ArrayBuffer | null, problem?: HostProblem) => void

interface HostTransfer {
    /** Only one read may be under way. */
    read(listener: HostReadListener): void
    cancel: HostCancel
}

interface Host {
    /** Calls answered once, with the JSON of a HostHead or a problem, and then ended when there is nothing left to cancel. */
    fetch(json: string, body: Uint8Array | undefined, answered: (head: string | null, problem?: HostProblem) => void, ended: () => void): HostTransfer
    /** Calls listener if the current wake is aborted, until the function that it returns is called. */
    watchWake(listener: (problem: HostProblem) => void): () => void
}
