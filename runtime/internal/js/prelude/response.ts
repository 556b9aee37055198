// Response.
import { Body, type Payload, payload, payloadOf, splitPayload } from "./body"
import { Headers, freeze } from "./headers"
import { parseURL } from "./request"

const statusesWithoutBody = [204, 205, 304]
const redirectStatuses = [301, 302, 303, 307, 308]

/** What a response has besides headers and a body. */
interface Facts {
    type: ResponseType
    status: number
    statusText: string
    url: string
    redirected: boolean
    frozen: boolean
}

/** The key of the maker of responses that the constructor would refuse. */
export const assemble: unique symbol = Symbol("assemble")

export class Response extends Body implements globalThis.Response {
    #facts: Facts

    constructor(body?: BodyInit | null, options?: ResponseInit | null) {
        const status = Math.trunc(Number(options?.status ?? 200))
        const statusText = String(options?.statusText ?? "")
        if (!(status >= 200 && status <= 599)) throw new RangeError("a response's status must be from 200 to 599")
        if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError("a response's statusText must be one line of Latin-1")
        if (body != null && statusesWithoutBody.includes(status)) throw new TypeError(`a response with the status ${status} cannot have a body`)
        super(new Headers(options?.headers), body == null ? null : payloadOf(body))
        this.#facts = { type: "default", status, statusText, url: "", redirected: false, frozen: false }
    }

    static [assemble](facts: Partial<Facts>, headers: HeadersInit, content: Payload | null): Response {
        const response = new Response(null, { headers })
        response.#facts = { ...response.#facts, ...facts }
        response[payload] = content
        if (facts.frozen) response.headers[freeze]()
        return response
    }

    static json(value: unknown, options?: ResponseInit): Response {
        const text = JSON.stringify(value)
        if (text === undefined) throw new TypeError("the value has no JSON form")
        const headers = new Headers(options?.headers)
        if (!headers.has("content-type")) headers.set("content-type", "application/json")
        return new Response(text, { status: options?.status, statusText: options?.statusText, headers })
    }

    static error(): Response {
        return Response[assemble]({ type: "error", status: 0, frozen: true }, [], null)
    }

    static redirect(url: string | URL, status: number = 302): Response {
        const location = parseURL(url).href
        if (!redirectStatuses.includes(status)) throw new RangeError(`a redirect's status must be one of ${redirectStatuses.join(", ")}`)
        return Response[assemble]({ status, frozen: true }, { location }, null)
    }

    get [Symbol.toStringTag](): string {
        return "Response"
    }

    get type(): ResponseType {
        return this.#facts.type
    }

    get status(): number {
        return this.#facts.status
    }

    get statusText(): string {
        return this.#facts.statusText
    }

    get ok(): boolean {
        return this.status >= 200 && this.status <= 299
    }

    get url(): string {
        return this.#facts.url
    }

    get redirected(): boolean {
        return this.#facts.redirected
    }

    clone(): Response {
        return Response[assemble](this.#facts, this.headers, splitPayload(this))
    }
}
