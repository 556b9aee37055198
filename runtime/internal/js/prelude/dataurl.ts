// What fetch gives for a data: URL. That reaches nothing outside, and so is no span.
import { payloadOf } from "./body"
import { Response, assemble } from "./response"

export function dataResponse(address: string): Response {
    const url = address.split("#")[0]!
    const comma = url.indexOf(",")
    if (comma < 0) throw new TypeError("fetch failed: a data: URL needs a comma before its data")
    const label = url.slice("data:".length, comma).trim()
    const type = label.replace(/; *base64$/i, "")
    const data = url.slice(comma + 1).replace(/%[\da-f]{2}/gi, code => String.fromCharCode(parseInt(code.slice(1), 16)))
    const bytes = Uint8Array.from(type === label ? data : atob(data), byte => byte.charCodeAt(0))
    const headers = { "content-type": type || "text/plain;charset=US-ASCII" }
    return Response[assemble]({ type: "basic", statusText: "OK", url, frozen: true }, headers, payloadOf(bytes))
}
