// The regular expressions that the engine would get wrong. It lacks the d flag, drops groups
// after one in a lookaround, and without the u flag misses some matches of a surrogate pair.
import { define } from "./lazy"

/** An escape, a class, or the start of a group that is not a plain one. */
const tokens = /\\[^]|\[(?:\\[^]|[^\]\\])*\]|\(\?[^]?/g

export function refuseLastMatch(): never {
    throw new TypeError("RegExp.$1 and the like are not supported: use the result of exec or match")
}

/** The engine writes a slash as \u002f. */
export function restoreSlashes(source: string): string {
    return source.replace(/\\u002f|\\[^]|\[(?:\\[^]|[^\]\\])*\]/g, token => {
        if (token === "\\u002f") return "\\/"
        return token.replace(/\\u002f|\\[^]/g, escape => (escape === "\\u002f" ? "/" : escape))
    })
}

function check(source: string, flags: string): void {
    const refuse = (why: string): never => {
        throw new SyntaxError(`Invalid regular expression: /${source}/${flags}: ${why}`)
    }
    if (flags.includes("v")) refuse("the v flag is not supported; use u")
    for (const token of source.match(tokens) ?? []) {
        if (/^\(\?[^:=!<]/.test(token)) refuse(`JavaScript has no group that begins with ${token}`)
    }
}

/** Writes surrogates as the matcher wants them: as pairs with the u flag, and else one by one. */
function forMatcher(source: string, unicode: boolean): string {
    const escape = (unit: string): string => "\\u" + unit.charCodeAt(0).toString(16)
    if (!unicode) return keepApart(source.replace(/[\ud800-\udfff]/g, escape))
    const join = (_: string, high: string, low: string): string => String.fromCharCode(parseInt(high, 16), parseInt(low, 16))
    return source.replace(/[\ud800-\udfff]/gu, escape).replace(/\\u(d[89ab]\w\w)\\u(d[c-f]\w\w)/gi, join)
}

const surrogate = /[\ud800-\udfff]|\\u[dD][89a-fA-F]/
const neverMatches = "\\b\\B"

/**
 * The matcher keeps runs of characters, and classes, as UTF-8, in which all surrogates are alike. So each
 * surrogate becomes a choice, which ends a run, and each class gets noncharacters that tell it from the others.
 */
function keepApart(source: string): string {
    let classes = 0
    return source.replace(/\\u[\da-fA-F]{4}|\\[^]|\[(?:\\[^]|[^\]\\])*\]/g, token => {
        if (!surrogate.test(token)) return token
        if (token[0] !== "[") return `(?:${token}|${neverMatches})`
        const mark = noncharacters(++classes)
        return token.replace(/^(\[\^?)(-?)/, (_, opening: string, dash: string) => opening + mark + (dash && "\\-"))
    })
}

/** One for each bit of the number. */
function noncharacters(number: number): string {
    const bits = [...number.toString(2)].reverse()
    return bits.map((bit, place) => (bit === "1" ? String.fromCharCode(0xfdd0 + place) : "")).join("")
}

interface Compiled {
    source: string
    plain: RegExp
    findGroups: ReturnType<Host["groupFinder"]>
}

/** A literal comes here each time that it is evaluated. */
const recent: Map<string, Compiled> = new Map()
const mostRecent = 200

function compile(Native: RegExpConstructor, source: string, flags: string): Compiled {
    const key = `${flags}/${source}`
    const known = recent.get(key)
    if (known) return known
    check(source, flags)
    const written = new Native(source, flags.replace("d", ""))
    // A branch that never matches, and could be empty, stops the matcher from looking for a prefix, in which it loses surrogates.
    const safe = forMatcher(source, written.unicode) + (surrogate.test(source) ? `|${neverMatches}` : "")
    const compiled = { source: written.source, plain: new Native(safe, written.flags), findGroups: host.groupFinder(safe, flags) }
    if (recent.size === mostRecent) recent.clear()
    recent.set(key, compiled)
    return compiled
}

function byName<T>(groups: HostGroup[], values: T[]): Record<string, T> {
    const named = Object.create(null)
    groups.forEach(({ Name }, number) => {
        if (number > 0 && Name) named[Name] = values[number]
    })
    return named
}

function execWithGroups(Native: RegExpConstructor, findGroups: Compiled["findGroups"]): RegExp["exec"] {
    return function (this: RegExp, text) {
        const match = Native.prototype.exec.call(this, text)
        if (!match) return null
        const groups = findGroups(match.input, match.index)
        const places = groups.map(({ Start, End }) => (Start < 0 ? undefined : [Start, End]))
        Object.assign(match, places.map(place => place && match.input.slice(...place)))
        match.groups &&= byName(groups, match)
        if (this.hasIndices) Object.assign(match, { indices: Object.assign(places, { groups: match.groups && byName(groups, places) }) })
        return match
    }
}

export function construct(Native: RegExpConstructor, source: string, flags: string, target: Function): RegExp {
    const compiled = compile(Native, source, flags)
    const { plain, findGroups } = compiled
    const hasIndices = flags.includes("d")
    const mended: RegExp = Object.setPrototypeOf(new Native(plain), target.prototype)

    define(mended, "source", compiled.source)
    define(mended, "hasIndices", hasIndices)
    define(mended, "flags", (hasIndices ? "d" : "") + plain.flags)
    if (hasIndices || /\(\?<?=/.test(source)) define(mended, "exec", execWithGroups(Native, findGroups))
    // The engine's fast path has the right groups, and takes only an expression with no properties of its own.
    define(mended, Symbol.replace, (text: string, replacement: string): string => {
        const copy = new Native(plain)
        copy.lastIndex = mended.lastIndex
        const replaced = copy[Symbol.replace](text, replacement)
        mended.lastIndex = copy.lastIndex
        return replaced
    })
    // The engine's forms of these two copy the expression, and would lose the mending.
    define(mended, Symbol.split, (text: string, limit?: number): string[] => plain[Symbol.split](text, limit))
    define(mended, Symbol.matchAll, (text: string): Iterator<RegExpExecArray> => {
        const copy = construct(Native, source, flags, Native)
        copy.lastIndex = mended.lastIndex
        return matches(copy, String(text))
    })
    return mended
}

function* matches(expression: RegExp, text: string): Generator<RegExpExecArray> {
    for (let match = expression.exec(text); match; match = expression.exec(text)) {
        yield match
        if (!expression.global) return
        if (match[0] !== "") continue
        const atPair = expression.unicode && (text.codePointAt(expression.lastIndex) ?? 0) > 0xffff
        expression.lastIndex += atPair ? 2 : 1
    }
}
