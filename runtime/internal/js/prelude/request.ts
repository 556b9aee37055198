// Request.
import { Body, type Payload, payload, payloadOf, splitPayload, takePayload } from "./body"
import { Headers, token } from "./headers"

const usualMethods = ["DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT"]
const forbiddenMethods = ["CONNECT", "TRACE", "TRACK"]
const redirects = ["follow", "manual", "error"]

/** Its error does not quote the text, any part of which may be a secret. */
export function parseURL(text: unknown): URL {
    try {
        return new URL(String(text))
    } catch {
        const cause = Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL" })
        throw new TypeError("Failed to parse URL: give a whole one, that starts with http:// or https://", { cause })
    }
}

function urlOf(input: unknown): string {
    const url = parseURL(input)
    if (url.username || url.password) throw new TypeError("a request's URL cannot include credentials: send them in an Authorization header")
    return url.href
}

function methodOf(given: string): string {
    const method = String(given)
    const upper = method.toUpperCase()
    if (method === "" || token.exec(method)![0] !== method) throw new TypeError("a request's method must be one word, such as POST")
    if (forbiddenMethods.includes(upper)) throw new TypeError(`the method ${upper} is not supported`)
    return usualMethods.includes(upper) ? upper : method
}

function contentOf(method: string, init: RequestInit, original: Request | undefined): Payload | null {
    if (init.body == null && !original?.body) return null
    if (method === "GET" || method === "HEAD") throw new TypeError(`a ${method} request cannot have a body: set another method`)
    if (init.body == null) return takePayload(original!)
    const content = payloadOf(init.body)
    if (!content.bytes && init.duplex !== "half") throw new TypeError(`a request whose body is a stream needs the option duplex: "half"`)
    return content
}

export class Request extends Body implements globalThis.Request {
    readonly #url: string
    readonly #method: string
    readonly #redirect: RequestRedirect
    readonly #signal: AbortSignal

    constructor(input: RequestInfo | URL, options?: RequestInit | null) {
        const init = options ?? {}
        const original = input instanceof Request ? input : undefined
        const url = original?.url ?? urlOf(input)
        const method = methodOf(init.method ?? original?.method ?? "GET")
        const redirect = init.redirect ?? original?.redirect ?? "follow"
        if (!redirects.includes(redirect)) throw new TypeError(`a request's redirect must be one of ${redirects.join(", ")}`)
        const signal = init.signal === undefined ? original?.signal : init.signal
        if (signal != null && typeof signal.addEventListener !== "function") throw new TypeError("a request's signal must be an AbortSignal")

        super(new Headers(init.headers ?? original?.headers), contentOf(method, init, original))
        this.#url = url
        this.#method = method
        this.#redirect = redirect
        // One that follows it would stay among a long wake's listeners for each request.
        this.#signal = signal ?? new AbortController().signal
    }

    get [Symbol.toStringTag](): string {
        return "Request"
    }

    get url(): string {
        return this.#url
    }

    get method(): string {
        return this.#method
    }

    get redirect(): RequestRedirect {
        return this.#redirect
    }

    get signal(): AbortSignal {
        return this.#signal
    }

    get duplex(): "half" {
        return "half"
    }

    clone(): Request {
        const copy = new Request(this.url, { method: this.method, headers: this.headers, redirect: this.redirect, signal: this.signal })
        copy[payload] = splitPayload(this)
        return copy
    }
}
