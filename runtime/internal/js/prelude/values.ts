// Values and schemas on their way to Go.
import { Failure } from "./errors"
import { text } from "./inspect"

function nameNumber(_key: string, value: unknown): unknown {
    return typeof value === "number" && !Number.isFinite(value) ? String(value) : value
}

/** JSON.stringify, but NaN and Infinity stand as their names and not as null. */
export function recordable(value: unknown): string | undefined {
    const encoded: string | undefined = JSON.stringify(value)
    // A replacer is slow, and most values have no null.
    return encoded?.includes("null") ? JSON.stringify(value, nameNumber) : encoded
}

export function json(what: string, value: unknown, encode: (value: unknown) => string | undefined = JSON.stringify): string {
    try {
        return encode(value) ?? "null"
    } catch (cause) {
        throw new Failure("NOT_JSON", `${what} has no JSON form: ${text(cause)}`, { cause })
    }
}

/** A schema of zod's, or of another library that follows Standard JSON Schema, gives its own. */
export function jsonSchemaOf(schema: Schema | undefined, code: string = "ENGINE_BAD_REQUEST"): unknown {
    const standard = (schema as StandardSchema | undefined)?.["~standard"]
    if (!standard) return schema
    if (!standard.jsonSchema) throw new Failure(code, "the schema's library gives no JSON Schema: use zod 4.2 or later, or pass a JSON Schema")
    return standard.jsonSchema.input({ target: "draft-2020-12" })
}
