// defineTool. Go checks a JSON Schema, asks and records; this runs a library's check, and the tool.
import { Failure, settle } from "./errors"
import { text } from "./inspect"
import { json, jsonSchemaOf, recordable } from "./values"

const badTool = "TOOL_BAD_DEFINITION"
const fields = ["name", "description", "input", "ask", "timeout", "run"]

function describeIssue({ message, path = [] }: SchemaIssue): string {
    const place = path.map(step => text(typeof step === "object" ? step.key : step)).join(".")
    return place ? `${place}: ${message}` : message
}

/** Spells out what JSON would show as empty, or refuse. */
function spellOut(_key: string, value: unknown): unknown {
    if (value instanceof Map || value instanceof Set) return Array.from(value as Iterable<unknown>)
    return typeof value === "bigint" || value instanceof RegExp ? String(value) : value
}

function checker(standard: StandardSchema["~standard"]): HostToolCheck {
    return (call, deliver, encoded) => void settle(call, async () => {
        const { value, issues } = await standard.validate!(JSON.parse(encoded))
        if (issues) return deliver(issues.map(describeIssue).join("; ") || "they were refused", "", undefined)
        deliver("", JSON.stringify(value, spellOut) ?? encoded, value)
    })
}

function runner(tool: ToolDefinition, isChecked: boolean): HostToolRun {
    return (call, deliver, given, signal) => void settle(call, async () => {
        let value: unknown
        try {
            value = await tool.run(isChecked ? given : JSON.parse(given as string), { signal })
        } catch (error) {
            if (!(error instanceof Error) || error.name !== "TimeoutError") throw error
            throw new Failure("TOOL_TIMEOUT", error.message)
        }
        if (value !== undefined) deliver(json("the tool has run, but its result", value, recordable))
    })
}

function define(tool: ToolDefinition): void {
    const name = text(tool?.name ?? "")
    if (typeof tool?.run !== "function") throw new Failure(badTool, `the tool "${name}" needs a run function`)
    const unknown = Object.keys(tool).find(field => !fields.includes(field))
    // A misspelt ask would let the tool act unasked.
    if (unknown) throw new Failure(badTool, `the tool "${name}" has a field "${unknown}": a tool takes ${fields.join(", ")}`)
    const standard = (tool.input as StandardSchema | undefined)?.["~standard"]
    const check = standard?.validate ? checker(standard) : undefined
    const input = jsonSchemaOf(tool.input ?? undefined, badTool)
    const described = { name, description: tool.description, input, ask: Boolean(tool.ask), timeoutMs: tool.timeout }
    host.defineTool(json(`the tool "${name}"`, described), check, runner(tool, check !== undefined))
}

globalThis.defineTool = <T extends ToolDefinition | string>(tool: T): T => {
    if (typeof tool === "string") host.defineBuiltIn(tool)
    else define(tool)
    return tool
}
