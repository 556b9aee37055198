// Mends the engine's built-ins where they differ from Node's, for a brain and for the capsule.
// Every start compiles this file, so whatever is long lies in a module that is loaded on first use.
import { type Method, define, lazyFunction, lazyGlobals } from "./lazy"

lazyGlobals("base64", ["atob", "btoa"])
lazyGlobals("intl", ["Intl"])
lazyGlobals("url", ["URL", "URLSearchParams"])
lazyGlobals("weak", ["WeakRef", "FinalizationRegistry"])

for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) define(Date.prototype, name, lazyFunction("intl", name))
for (const name of ["toString", "toTimeString"]) define(Date.prototype, name, lazyFunction("zones", name))
for (const name of ["toLocaleUpperCase", "toLocaleLowerCase"]) define(String.prototype, name, lazyFunction("intl", name))
for (const type of [Number, BigInt]) define(type.prototype, "toLocaleString", lazyFunction("intl", "numberToLocaleString"))
for (const type of [Array, Object.getPrototypeOf(Int8Array)]) define(type.prototype, "toLocaleString", lazyFunction("intl", "listToLocaleString"))

const plainCompare = String.prototype.localeCompare
const localeCompare = lazyFunction("intl", "localeCompare")
define(String.prototype, "localeCompare", function (this: string, other: string, locales?: unknown, options?: unknown): unknown {
    return locales === undefined && options === undefined ? plainCompare.call(this, other) : localeCompare.call(this, other, locales, options)
})

/** Puts a constructor in the place of a built-in one, whose prototype and static members it takes. */
function replace(native: Function, mended: Method): void {
    Object.setPrototypeOf(mended, native)
    Object.defineProperties(mended, { name: { value: native.name }, length: { value: native.length }, prototype: { value: native.prototype } })
    define(native.prototype, "constructor", mended)
    define(globalThis, native.name, mended)
}

// Local times go through the host, since the engine is an hour out where the clocks change.
const NativeDate = Date
replace(NativeDate, function (...args) {
    if (!new.target) return String(new NativeDate())
    if (args.length > 1) args = [host.fromWall(NativeDate.UTC(...(args as [number])))]
    if (typeof args[0] === "string") args = [host.parseDate(args[0])]
    return Reflect.construct(NativeDate, args, new.target)
})
define(Date, "parse", (text: unknown): number => host.parseDate(String(text)))

const { getTime, setTime } = Date.prototype
for (const unit of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"] as const) {
    define(Date.prototype, `set${unit}`, function (this: Date, ...args: [number]): number {
        const wall = new NativeDate(host.toWall(getTime.call(this)))
        return setTime.call(this, host.fromWall(wall[`setUTC${unit}`](...args)))
    })
}

// The prototype keeps its exec, and the species stays the engine's, or every search would leave the fast path.
const NativeRegExp = RegExp
const mendedRegExp = lazyFunction("regexp", "construct")
replace(NativeRegExp, function (pattern: unknown = "", flags?: unknown) {
    if (pattern instanceof NativeRegExp) {
        if (!new.target && flags === undefined) return pattern
        flags ??= pattern.flags
        pattern = pattern.source
    }
    const args = [String(pattern), flags === undefined ? "" : String(flags)] as const
    if (/[dv]/.test(args[1]) || host.needsMending(args[0])) return mendedRegExp(NativeRegExp, ...args, new.target ?? NativeRegExp)
    return Reflect.construct(NativeRegExp, args, new.target ?? NativeRegExp)
})
const MendedRegExp = RegExp
Object.defineProperty(RegExp, Symbol.species, {
    get(): unknown {
        return this === MendedRegExp ? NativeRegExp : this
    },
})
const refuseLastMatch = lazyFunction("regexp", "refuseLastMatch")
for (const name of "$1 $2 $3 $4 $5 $6 $7 $8 $9 $& lastMatch lastParen leftContext rightContext".split(" ")) {
    Object.defineProperty(RegExp, name, { get: refuseLastMatch })
}

const nativeSource = Object.getOwnPropertyDescriptor(RegExp.prototype, "source")!.get!
const restoreSlashes = lazyFunction("regexp", "restoreSlashes")
Object.defineProperty(RegExp.prototype, "source", {
    get(): unknown {
        const source: string = nativeSource.call(this)
        return source.includes("\\u002f") ? restoreSlashes(source) : source
    },
})
define(RegExp.prototype, "hasIndices", false)
define(RegExp.prototype, "toString", function (this: RegExp): string {
    return `/${this.source}/${this.flags}`
})

const nativeParse = JSON.parse
const parseSurrogates = lazyFunction("json", "parse")
define(JSON, "parse", (json: unknown, reviver?: Method): unknown => {
    const text = `${json}`
    const value = reviver === undefined ? host.parseJSON(text) : undefined
    if (value !== undefined) return value
    if (host.nestsTooDeeply(text)) throw new RangeError("JSON nests at most 100,000 deep")
    return host.mayHoldSurrogate(text) ? parseSurrogates(nativeParse, text, reviver) : nativeParse(text, reviver)
})

// The engine's is a little under the exponent for some powers of ten.
const { log10, round } = Math
define(Math, "log10", (x: number): number => {
    const power = log10(x)
    return Number(`1e${round(power)}`) === Number(x) ? round(power) : power
})

// The engine's rounds at each digit, which shows past the nineteenth.
const nativeParseInt = parseInt
function mendedParseInt(text: string, radix?: number): number {
    const value = nativeParseInt(text, radix)
    if (!(Math.abs(value) > Number.MAX_SAFE_INTEGER) || Number(radix || 10) !== 10 || /^\s*[+-]?0x/i.test(text)) return value
    return Number(/[+-]?\d+/.exec(text)![0])
}
for (const owner of [globalThis, Number]) define(owner, "parseInt", mendedParseInt)

// V8's own, which many packages call without asking. An Error has its stack already.
define(Error, "captureStackTrace", (target: { stack?: string }): void => {
    if (!(target instanceof Error)) define(target, "stack", new Error().stack)
})

// These are the names that esbuild's forms of `using` and `for await` fall back on.
for (const name of ["dispose", "asyncDispose", "asyncIterator"]) {
    if (!(name in Symbol)) Object.defineProperty(Symbol, name, { value: Symbol.for(`Symbol.${name}`) })
}
