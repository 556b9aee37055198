/** The code of the well-formed calls of run that the calls begin with. */
function leadingCode(calls: ToolCall[]): string[] {
    const code: string[] = []
    for (const call of calls) {
        const given = (call.arguments as { code?: unknown } | undefined)?.code
        if (call.name !== "run" || typeof given !== "string") break
        code.push(given)
    }
    return code
}

/**
 * Keeps the calls' order, since a command may test the edit before it. Code only reads, so
 * neighbouring pieces run at once. The results are entries, which the next tick folds in.
 */
export async function act(calls: ToolCall[], signal: AbortSignal): Promise<void> {
    while (calls.length > 0) {
        signal.throwIfAborted()
        const code = leadingCode(calls)
        if (code.length > 0) await kernel.run(code)
        else await kernel.call(calls[0]!)
        calls = calls.slice(Math.max(code.length, 1))
    }
    signal.throwIfAborted()
}
