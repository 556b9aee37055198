// Intl, and the methods of dates, numbers, strings and arrays that take a locale.
import { DateFormatter, type Part, type Shown } from "./dateformat"
import { type Options, choice, refuseOthers, requestedLocale, unsupported } from "./locale"
import { NumberFormatter } from "./numberformat"

function dateMethod(shown: Shown): (this: Date, locales?: unknown, options?: Options) => string {
    return function (locales, options = {}) {
        const time = Date.prototype.getTime.call(this)
        return Number.isNaN(time) ? "Invalid Date" : new DateFormatter(locales, options, shown).format(time)
    }
}

export const toLocaleString = dateMethod("both")
export const toLocaleDateString = dateMethod("date")
export const toLocaleTimeString = dateMethod("time")

export function numberToLocaleString(this: number | bigint, locales?: unknown, options: Options = {}): string {
    return new NumberFormatter(locales, options).format(this.valueOf())
}

export function listToLocaleString(this: ArrayLike<number | null>, locales?: string, options?: Options): string {
    return Array.from(this, item => item?.toLocaleString(locales, options)).join(",")
}

function caseMethod(upper: boolean): (this: string, locales?: unknown) => string {
    return function (locales) {
        const locale = requestedLocale(locales)
        const text = String(this)
        // No other language has rules of its own.
        if (/^(az|el|lt|tr)\b/.test(locale)) return host.changeCase(text, locale, upper)
        return upper ? text.toUpperCase() : text.toLowerCase()
    }
}

export const toLocaleUpperCase = caseMethod(true)
export const toLocaleLowerCase = caseMethod(false)

type Compare = (a: string, b: string) => number

/** A sort asks for the same one at each comparison. */
const collators: Map<string, Compare> = new Map()

function makeCollator(locales: unknown, options: Options): Compare {
    const locale = requestedLocale(locales)
    if (!/^(cs|de|en|es|fr|it|nl|pl|pt|sv)(-[A-Z]{2})?$/.test(locale) || locale === "fr-CA") unsupported(`the locale ${locale}, for sorting,`)
    refuseOthers(options, { usage: "sort", collation: "default", caseFirst: "false", ignorePunctuation: false })
    const sensitivity = choice(options, "sensitivity", ["base", "accent", "case", "variant"]) ?? "variant"
    return host.collator(locale, sensitivity, Boolean(options.numeric))
}

function collator(locales: unknown, options: Options): Compare {
    const key = [locales, options.sensitivity, options.numeric, options.usage, options.collation, options.caseFirst, options.ignorePunctuation].join("|")
    if (!collators.has(key)) collators.set(key, makeCollator(locales, options))
    return collators.get(key)!
}

export function localeCompare(this: string, other: unknown, locales?: unknown, options: Options = {}): number {
    return collator(locales, options)(String(this), String(other))
}

/** Makes a constructor that works without `new` too, and whose methods are bound, as Intl's are. */
function service(name: string, methods: (locales: unknown, options: Options) => object, missing: string[]): Function {
    function Service(locales?: unknown, options: Options = {}): object {
        return Object.assign(Object.create(Service.prototype), methods(locales, options))
    }
    for (const method of missing) Service.prototype[method] = (): never => unsupported(`${method} of Intl.${name}`)
    Service.supportedLocalesOf = (): never => unsupported("supportedLocalesOf")
    return Object.defineProperty(Service, "name", { value: name })
}

function dateTimeFormat(locales: unknown, options: Options): object {
    const formatter = new DateFormatter(locales, { ...options }, "any")
    return {
        format: (date: unknown = Date.now()): string => formatter.format(Number(date)),
        formatToParts: (date: unknown = Date.now()): Part[] => formatter.parts(Number(date)),
        resolvedOptions: (): Options => ({
            locale: formatter.locale, calendar: "gregory", numberingSystem: "latn",
            timeZone: formatter.options.timeZone ?? (host.localZone() || unsupported("the name of this system's time zone, without TZ,")),
        }),
    }
}

function numberFormat(locales: unknown, options: Options): object {
    const formatter = new NumberFormatter(locales, options)
    return { format: (value: unknown): string => formatter.format(value) }
}

function sorter(locales: unknown, options: Options): object {
    const compare = collator(locales, options)
    return { compare: (a: unknown, b: unknown): number => compare(String(a), String(b)) }
}

export const Intl: Record<string, Function> = {
    DateTimeFormat: service("DateTimeFormat", dateTimeFormat, ["formatRange", "formatRangeToParts"]),
    NumberFormat: service("NumberFormat", numberFormat, ["formatToParts", "formatRange", "formatRangeToParts", "resolvedOptions"]),
    Collator: service("Collator", sorter, ["resolvedOptions"]),
}

for (const name of ["DisplayNames", "ListFormat", "Locale", "PluralRules", "RelativeTimeFormat", "Segmenter", "getCanonicalLocales", "supportedValuesOf"]) {
    Intl[name] = service(name, () => unsupported(`Intl.${name}`), [])
}
