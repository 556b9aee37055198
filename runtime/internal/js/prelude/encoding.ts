// TextEncoder and TextDecoder.

export class TextEncoder {
    readonly encoding = "utf-8"

    encode(text: string = ""): Uint8Array {
        return new Uint8Array(host.encode(String(text)))
    }
}

export class TextDecoder {
    readonly encoding = "utf-8"
    readonly #decode: ReturnType<Host["decoder"]>

    constructor(label: string = "utf-8", options: { fatal?: boolean; ignoreBOM?: boolean } = {}) {
        if (!/^utf-?8$/i.test(label)) throw new RangeError(`TextDecoder knows only utf-8, not ${label}`)
        this.#decode = host.decoder(Boolean(options.fatal), Boolean(options.ignoreBOM))
    }

    decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), options: { stream?: boolean } = {}): string {
        const bytes = ArrayBuffer.isView(input) ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input)
        return this.#decode(bytes, Boolean(options.stream))
    }
}
