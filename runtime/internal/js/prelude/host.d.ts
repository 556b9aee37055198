// What runtime/script gives the brain's prelude. Data crosses as JSON text, a conversation apart.

/** An error as the log records it. */
interface HostFailure { code: string; message: string; stack: string; cause?: HostFailure }

/** Gets each piece of an operation's result, then nothing or its error. */
type HostListener = (json?: string, error?: Error) => void

/** Cancels an operation, with a reason or as no longer wanted. */
type HostCancel = (reason?: string) => void

/** The functions of a tool. Each hands its result to deliver, and then settles the call. */
type HostToolCheck = (call: number, deliver: (problem: string, shownJSON: string, checked: unknown) => void, json: string) => void
type HostToolRun = (call: number, deliver: (json: string) => void, checkedOrJSON: unknown, signal: AbortSignal) => void

interface Host {
    /** Opens a span and makes it current, until leave. */
    enter(isPhase: boolean, name: string): number
    /** If the result is fulfilled already, this ends the span too, and tells so. */
    leave(result?: Promise<unknown>): boolean
    /** Ends a span, and tells whether it was interrupted. */
    end(span: number, failure?: string): boolean
    /** Ends the call that Go is waiting for. */
    settle(call: number, failure?: string): void
    breakpoint(): void
    declared(names: string[]): void

    setTimer(id: number, ms: number, callback: () => void): void
    clearTimer(id: number): void
    now(): number
    encode(text: string): ArrayBuffer
    decoder(fatal: boolean, keepMark: boolean): (bytes: Uint8Array, stream: boolean) => string
    /** Turns a failure's stack into lines of the brain's own files. */
    trace(stack: string): string

    /** With a problem, the data had no JSON form. */
    emit(type: string, json: string | undefined, problem?: string): void
    /** Logs a warning that stands in the conversation. */
    notify(code: string, text: string): void
    output(type: string, json: string): void
    entries(after: number): string
    get(key: string): string
    set(key: string, json: string): void
    base(): string
    scope(): string
    /** The history is read where it is, and each message comes as itself or as its JSON. */
    render(json: string, history: unknown[], toJSON: (entry: unknown) => string): (Message | string)[]
    list(match: string, limit: number): string
    read(name: string): string
    write(name: string, text: string): void
    forget(name: string): void
    stream(json: string, messages: unknown[], toJSON: (message: unknown) => string, listener: HostListener): HostCancel
    run(json: string, listener: HostListener): HostCancel
    annotate(json: string): void
    variable(name: string): string | undefined
    variables(): string[]

    defineTool(json: string, check: HostToolCheck | undefined, run: HostToolRun): void
    defineBuiltIn(name: string): void
    tools(): string
    callTool(json: string, listener: HostListener): HostCancel

    add(entity: string): void
    remove(entity: string): void
    has(entity: string): boolean
    put(entity: string, component: string, value: unknown): void
    take(entity: string, component: string): unknown
    holds(entity: string, component: string): boolean
    drop(entity: string, component: string): void
    query(wanted: string[], unwanted: string[]): string[]
    watch(component: string, watcher: (entity: string, value: unknown) => void): () => void
}

declare const host: Host
