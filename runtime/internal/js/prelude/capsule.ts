// The globals of capsule code. runtime/capsule/scope.d.ts tells the model about them.
import "./language"
import { inspect, makeConsole } from "./inspect"
import { recordable } from "./values"

interface Match { path: string; line: number; text: string }

declare const host: {
    print(text: string): void
    list(folder: string): string[]
    read(path: string): string
    searchText(text: string, folder: string): Match[]
    search(wanted: (line: string) => boolean, folder: string): Match[]
    finish(json: string, shown: string): void
    fail(message: string, stack: string): void
}

/** Go's values and errors are copied, so that the code never holds one. */
function copied<T>(call: () => T): T {
    try {
        return call()
    } catch (error) {
        throw new Error(String((error as Error).message))
    }
}

function search(query: string | RegExp, folder: string): Match[] {
    if (!(query instanceof RegExp)) return host.searchText(String(query), folder)
    // A copy, since the g and y flags make an expression remember where it stopped.
    const expression = new RegExp(query)
    return host.search(line => {
        expression.lastIndex = 0
        return expression.test(line)
    }, folder)
}

// Taken now, before the code can replace them with something that would be handed Go's values.
const { parse, stringify } = JSON

Object.assign(globalThis, {
    console: makeConsole((_, line) => host.print(line + "\n")),
    files: {
        list: (folder: string = "."): string[] => copied(() => parse(stringify(host.list(String(folder)))).sort()),
        read: (path: string): string => copied(() => host.read(String(path))),
        search: (query: string | RegExp, folder: string = "."): Match[] =>
            copied(() => parse(stringify(search(query, String(folder)), ["path", "line", "text"]))),
    },
})

function json(value: unknown): string {
    try {
        return recordable(value) ?? ""
    } catch {
        return stringify(inspect(value))
    }
}

export async function run(main: () => Promise<unknown>): Promise<void> {
    try {
        const value = await main()
        host.finish(json(value), value === undefined ? "" : inspect(value))
    } catch (error) {
        // A plain Error comes from the code itself or from files, and says enough without its line.
        const needsLine = error instanceof Error && error.name !== "Error"
        host.fail(inspect(error), needsLine ? String(error.stack) : "")
    }
}
