// fetch, and the globals that come with it. They are one module, since they share classes.
import { raisedAt, readAll, takePayload } from "./body"
import { dataResponse } from "./dataurl"
import { Deferred, ignore } from "./queue"
import { ReadableStream, inflow } from "./readable"
import { Request } from "./request"
import { Response, assemble } from "./response"

export { Blob, File } from "./blob"
export { FormData } from "./form"
export { Headers } from "./headers"
export { ReadableStream, ReadableStreamDefaultReader } from "./readable"
export { Request } from "./request"
export { Response } from "./response"
export { TextDecoderStream, TextEncoderStream, TransformStream } from "./transform"
export { WritableStream, WritableStreamDefaultWriter } from "./writable"

export async function fetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
    const origin = new Error()
    const request = new Request(input, init)
    if (request.signal.aborted) throw request.signal.reason
    if (request.url.startsWith("data:")) return dataResponse(request.url)
    const content = takePayload(request)
    // Nothing else is awaited before the request is sent, so that fetches are recorded in the order of their calls.
    const body = content ? (content.bytes ?? (await gather(content.stream, request.signal, origin))) : undefined
    return send(request, body, origin)
}

/** Reads a request's stream to its end, since a request is recorded whole. */
async function gather(stream: ReadableStream<Uint8Array>, signal: AbortSignal, origin: Error): Promise<Uint8Array> {
    const reader = stream.getReader()
    const gathered = new Deferred<Uint8Array>()
    const stop = (reason: unknown): void => {
        gathered.reject(reason)
        reader.cancel(reason).catch(ignore)
    }
    const abort = (): void => stop(signal.reason)
    signal.addEventListener("abort", abort)
    const unwatch = host.watchWake(problem => stop(problem.abort ?? new Error(problem.message)))
    readAll(reader).then(gathered.resolve, cause => stop(raisedAt(origin, new TypeError(`fetch failed: ${cause?.message ?? cause}`, { cause }))))
    try {
        const bytes = await gathered.promise
        if (signal.aborted) throw signal.reason
        return bytes
    } finally {
        signal.removeEventListener("abort", abort)
        unwatch()
    }
}

function send(request: Request, body: Uint8Array | undefined, origin: Error): Promise<Response> {
    const { url, method, redirect, signal } = request
    const answer = new Deferred<Response>()
    let stream: ReadableStream<Uint8Array> | undefined

    const reasonFor = (what: string, problem: HostProblem): unknown => {
        if (signal.aborted) return signal.reason
        if (problem.abort) return problem.abort
        const cause = raisedAt(origin, Object.assign(new Error(problem.message), { code: problem.code }))
        return raisedAt(origin, new TypeError(`${what}: ${problem.message}`, { cause }))
    }
    const abort = (): void => {
        // Libraries abort with no reason of their own when they have read enough, which is no failure.
        const hasReadEnough = stream !== undefined && signal.reason?.name === "AbortError"
        transfer.cancel(hasReadEnough ? undefined : String(signal.reason))
        answer.reject(signal.reason)
        stream?.[inflow].fail(signal.reason)
    }
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
        const read = new Deferred<Parameters<HostReadListener>>()
        transfer.read((...news) => read.resolve(news))
        const [chunk, problem] = await read.promise
        if (problem) throw reasonFor("terminated", problem)
        if (signal.aborted) throw signal.reason
        if (chunk) controller.enqueue(new Uint8Array(chunk))
        else controller.close()
    }
    const answered = (head: string | null, problem?: HostProblem): void => {
        if (!head) return answer.reject(reasonFor("fetch failed", problem!))
        const { headers, hasBody, ...facts }: HostHead = JSON.parse(head)
        if (hasBody) stream = new ReadableStream({ pull, cancel: () => transfer.cancel() }, { highWaterMark: 0 })
        answer.resolve(Response[assemble]({ ...facts, type: "basic", frozen: true }, headers, stream ? { stream } : null))
    }

    const ended = (): void => signal.removeEventListener("abort", abort)
    const asked = JSON.stringify({ url, method, redirect, headers: [...request.headers] })
    const transfer = host.fetch(asked, body, answered, ended)
    signal.addEventListener("abort", abort)
    return answer.promise
}
