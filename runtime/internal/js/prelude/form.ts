// FormData, and its form as a body.
import { Blob, File, bytesOf, join } from "./blob"

type Field = [name: string, value: string | File]

function fieldOf(name: string, value: unknown, filename: string | undefined): Field {
    if (!(value instanceof Blob)) {
        if (filename !== undefined) throw new TypeError("only a Blob can be given a file name")
        return [String(name), String(value)]
    }
    if (value instanceof File && filename === undefined) return [String(name), value]
    return [String(name), new File([value], filename ?? "blob", value)]
}

export class FormData implements globalThis.FormData {
    #fields: Field[] = []

    get [Symbol.toStringTag](): string {
        return "FormData"
    }

    append(name: string, value: string | globalThis.Blob, filename?: string): void {
        this.#fields.push(fieldOf(name, value, filename))
    }

    set(name: string, value: string | globalThis.Blob, filename?: string): void {
        const field = fieldOf(name, value, filename)
        const first = this.#fields.findIndex(([other]) => other === field[0])
        this.delete(name)
        this.#fields.splice(first < 0 ? this.#fields.length : first, 0, field)
    }

    delete(name: string): void {
        this.#fields = this.#fields.filter(([other]) => other !== String(name))
    }

    get(name: string): string | File | null {
        return this.getAll(name)[0] ?? null
    }

    getAll(name: string): (string | File)[] {
        return this.#fields.filter(([other]) => other === String(name)).map(([, value]) => value)
    }

    has(name: string): boolean {
        return this.get(name) !== null
    }

    forEach(visit: (value: string | File, name: string, form: FormData) => void, self?: unknown): void {
        for (const [name, value] of this) visit.call(self, value, name, this)
    }

    entries(): IterableIterator<Field> {
        return this.#fields.map((field): Field => [...field]).values()
    }

    keys(): IterableIterator<string> {
        return this.#fields.map(([name]) => name).values()
    }

    values(): IterableIterator<string | File> {
        return this.#fields.map(([, value]) => value).values()
    }

    [Symbol.iterator](): IterableIterator<Field> {
        return this.entries()
    }
}

function withCRLF(text: string): string {
    return text.replace(/\r\n?|\n/g, "\r\n")
}

function quoted(name: string): string {
    return `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`
}

export function multipart(form: FormData): { bytes: Uint8Array; type: string } {
    const boundary = `----formdata-${crypto.randomUUID()}`
    const parts: (string | File)[] = []
    for (const [name, value] of form) {
        parts.push(`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCRLF(name))}`)
        if (typeof value === "string") {
            parts.push(`\r\n\r\n${withCRLF(value)}\r\n`)
        } else {
            parts.push(`; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`, value, "\r\n")
        }
    }
    parts.push(`--${boundary}--\r\n`)
    return { bytes: join(parts.map(bytesOf)), type: `multipart/form-data; boundary=${boundary}` }
}
