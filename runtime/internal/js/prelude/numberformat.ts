// Formats numbers as Intl.NumberFormat does. It rounds a number's shortest decimal form, so 1.005 goes up.
import { type Options, choice, count, lookUp, refuseOthers, requestedLocale, unsupported } from "./locale"

/** In a pattern, # stands for the digits. */
interface NumberLocale {
    group: string
    decimal: string
    /** Whether four digits go without a separator. */
    groupsFromFive?: boolean
    /** Whether the groups before the last have two digits. */
    lakhs?: boolean
    percent: string
    /** Patterns by currency. */
    currencies: Record<string, string>
}

const english = { group: ",", decimal: ".", percent: "#%" }
const continental = { group: ".", decimal: ",", percent: "#\u00a0%", currencies: { EUR: "#\u00a0€" } }
const inEnglish = {
    USD: "$#", EUR: "€#", GBP: "£#", JPY: "¥#", INR: "₹#", CNY: "CN¥#", KRW: "₩#", BRL: "R$#",
    CAD: "CA$#", AUD: "A$#", NZD: "NZ$#", HKD: "HK$#", MXN: "MX$#", CHF: "CHF\u00a0#", SEK: "SEK\u00a0#",
}
const wholeCurrencies = ["JPY", "KRW"]

const numberLocales: Record<string, NumberLocale> = {
    "en en-US": { ...english, currencies: inEnglish },
    "en-GB": { ...english, currencies: { ...inEnglish, USD: "US$#", JPY: "JP¥#" } },
    "en-CA": { ...english, currencies: { CAD: "$#" } },
    "en-AU": { ...english, currencies: { AUD: "$#" } },
    "en-IN": { ...english, lakhs: true, currencies: { INR: "₹#" } },
    "ja ja-JP": { ...english, currencies: { JPY: "￥#" } },
    "zh zh-CN": { ...english, currencies: { CNY: "¥#" } },
    "de de-DE": continental,
    "es es-ES": { ...continental, groupsFromFive: true },
    "fr fr-FR": { ...continental, group: "\u202f" },
    "it it-IT": { ...continental, groupsFromFive: true, percent: "#%" },
    "nl nl-NL": { ...continental, percent: "#%", currencies: {} },
    "pt pt-BR": { ...continental, percent: "#%", currencies: { BRL: "R$\u00a0#" } },
}

/** A magnitude. The point stands after so many digits, which may be more than there are, or under 0. */
interface Decimal { digits: string; point: number }

const zero: Decimal = { digits: "", point: 1 }

function toDecimal(value: number | bigint): Decimal {
    if (Number(value) === 0) return zero
    if (typeof value === "bigint") {
        const digits = String(value).replace("-", "")
        return { digits, point: digits.length }
    }
    const [mantissa, exponent] = Math.abs(value).toExponential().split("e")
    return { digits: mantissa!.replace(".", ""), point: Number(exponent) + 1 }
}

/** Multiplies by a power of ten. */
function shift(value: Decimal, places: number): Decimal {
    return value === zero ? zero : { digits: value.digits, point: value.point + places }
}

/** Keeps so many digits, and rounds a half away from zero. */
function round(value: Decimal, kept: number): Decimal {
    if (kept >= value.digits.length) return value
    if (kept < 0) return zero
    const rounded = BigInt(value.digits.slice(0, kept)) + (value.digits[kept]! >= "5" ? 1n : 0n)
    return shift(toDecimal(rounded), value.point - kept)
}

const compactSuffixes = { short: ["", "K", "M", "B", "T"], long: ["", " thousand", " million", " billion", " trillion"] }

export class NumberFormatter {
    readonly #data: NumberLocale
    readonly #pattern: string
    readonly #isPercent: boolean
    readonly #signDisplay: string
    readonly #grouped: boolean
    readonly #leastWhole: number
    /** Only for the compact notation. */
    readonly #suffixes?: string[]
    /** The least and the most digits. The first that is set applies, and neither is for the compact notation's own rounding. */
    readonly #significant?: [number, number]
    readonly #fraction?: [number, number]

    constructor(locales: unknown, options: Options) {
        const locale = requestedLocale(locales)
        this.#data = lookUp(numberLocales, locale, "numbers")
        refuseOthers(options, {
            numberingSystem: "latn", currencyDisplay: "symbol", currencySign: "standard",
            roundingMode: "halfExpand", roundingPriority: "auto", roundingIncrement: 1, trailingZeroDisplay: "auto",
        })
        const style = choice(options, "style", ["decimal", "percent", "currency"])
        this.#isPercent = style === "percent"
        this.#pattern = this.#isPercent ? this.#data.percent : "#"
        let usualFraction: [number, number] = this.#isPercent ? [0, 0] : [0, 3]
        if (style === "currency") {
            if (options.currency === undefined) throw new TypeError("Currency code is required with currency style.")
            const currency = String(options.currency).toUpperCase()
            this.#pattern = this.#data.currencies[currency] ?? unsupported(`the currency ${currency} in ${locale}`)
            usualFraction = wholeCurrencies.includes(currency) ? [0, 0] : [2, 2]
        }
        if (choice(options, "notation", ["standard", "compact"]) === "compact") {
            if (!/^en(-US)?$/.test(locale) || this.#isPercent) unsupported(`the compact notation in ${locale}, with ${JSON.stringify(options)},`)
            this.#suffixes = compactSuffixes[choice(options, "compactDisplay", style === "currency" ? ["short"] : ["short", "long"]) ?? "short"]
        }
        this.#signDisplay = choice(options, "signDisplay", ["auto", "always", "exceptZero", "negative", "never"]) ?? "auto"
        this.#grouped = choice(options, "useGrouping", this.#data.groupsFromFive || this.#suffixes ? ["auto", "false"] : ["auto", "true", "always", "false"]) !== "false"
        this.#leastWhole = count(options, "minimumIntegerDigits", 1, 21) ?? 1
        this.#significant = digitRange(options, "SignificantDigits", [1, 21], [1, 21])
        if (this.#significant) return
        this.#fraction = digitRange(options, "FractionDigits", [0, 20], usualFraction) ?? (this.#suffixes ? undefined : usualFraction)
    }

    format(input: unknown): string {
        const value = typeof input === "bigint" ? input : Number(input)
        const isNegative = value < 0 || Object.is(value, -0)
        if (Number.isNaN(value)) return this.#finish("NaN", false, true)
        if (value === Infinity || value === -Infinity) return this.#finish("∞", isNegative, false)
        const exact = shift(toDecimal(value), this.#isPercent ? 2 : 0)
        const [rounded, suffix] = this.#suffixes ? this.#compact(exact, this.#suffixes) : [this.#round(exact), ""]
        return this.#finish(this.#write(rounded) + suffix, isNegative, rounded === zero)
    }

    #round(value: Decimal): Decimal {
        if (this.#significant) return round(value, this.#significant[1])
        if (this.#fraction) return round(value, value.point + this.#fraction[1])
        return round(value, Math.max(value.point, 2))
    }

    #compact(value: Decimal, suffixes: string[]): [Decimal, string] {
        for (let step = 0; ; step++) {
            const rounded = this.#round(shift(value, -3 * step))
            if (rounded.point <= 3 || step === suffixes.length - 1) return [rounded, suffixes[step]!]
        }
    }

    #write({ digits, point }: Decimal): string {
        const whole = digits.slice(0, Math.max(point, 0)).padEnd(point, "0").padStart(this.#leastWhole, "0")
        const leastFraction = this.#significant ? this.#significant[0] - point : (this.#fraction?.[0] ?? 0)
        const allFraction = point < 0 ? "0".repeat(-point) + digits : digits.slice(point)
        const fraction = allFraction.replace(/0+$/, "").padEnd(leastFraction, "0")
        return this.#group(whole) + (fraction && this.#data.decimal + fraction)
    }

    #group(whole: string): string {
        const { group, groupsFromFive, lakhs } = this.#data
        if (!this.#grouped || (whole.length < 5 && (groupsFromFive || this.#suffixes))) return whole
        return whole.replace(lakhs ? /\B(?=(?:\d\d)*\d{3}$)/g : /\B(?=(?:\d{3})+$)/g, group)
    }

    #finish(digits: string, isNegative: boolean, isZero: boolean): string {
        // A currency's code is set off only from digits.
        const pattern = /^\d/.test(digits) ? this.#pattern : this.#pattern.replace(/(?<=[A-Z])\u00a0/, "")
        return this.#sign(isNegative, isZero) + pattern.replace("#", digits)
    }

    #sign(isNegative: boolean, isZero: boolean): string {
        const display = this.#signDisplay
        if (display === "never" || (isZero && (display === "exceptZero" || display === "negative"))) return ""
        if (isNegative) return "-"
        return display === "always" || display === "exceptZero" ? "+" : ""
    }
}

/** Reads a pair of options such as minimumFractionDigits and maximumFractionDigits, if either is given. */
function digitRange(options: Options, name: string, allowed: [number, number], usual: [number, number]): [number, number] | undefined {
    const least = count(options, `minimum${name}`, ...allowed)
    const most = count(options, `maximum${name}`, least ?? allowed[0], allowed[1])
    if (most !== undefined) return [least ?? Math.min(usual[0], most), most]
    return least === undefined ? undefined : [least, Math.max(usual[1], least)]
}
