// atob and btoa.

function invalid(message: string): Error {
    return Object.assign(new Error(message), { name: "InvalidCharacterError", code: 5 })
}

export function btoa(data: unknown): string {
    if (arguments.length === 0) throw new TypeError("btoa needs a text")
    const binary = `${data}`
    if (/[^\0-\xff]/.test(binary)) throw invalid("Invalid character")
    return host.toBase64(binary)
}

export function atob(data: unknown): string {
    if (arguments.length === 0) throw new TypeError("atob needs a text")
    const packed = `${data}`.replace(/[\t\n\f\r ]/g, "")
    const unpadded = packed.length % 4 === 0 ? packed.replace(/==?$/, "") : packed
    if (/[^A-Za-z0-9+/]/.test(unpadded)) throw invalid("Invalid character")
    const binary = host.fromBase64(unpadded)
    if (binary === null) throw invalid("The string to be decoded is not correctly encoded.")
    return binary
}
