// How each supported locale writes dates.
//
// A skeleton names the fields that were asked for, in the order y M d E or h m s. A letter is
// doubled for "2-digit", and there are three for a short name and four for a long one.
// A pattern is the text, with its fields in braces.

export interface DateLocale {
    /** Patterns by skeleton. Their fields have the widths that are written. */
    exact: Record<string, string>
    /** Patterns for other skeletons, with N for a month's name. A field of one letter has the width that was asked for. */
    shapes: Record<string, string>
    /** Patterns for dateStyle. */
    styles: Record<string, string>
    hours: 12 | 24
    /** What stands between a date and a time. */
    joiner: string
    /** The words for before and after noon, if the locale has the 12-hour clock here. */
    halves?: [string, string]
    shortSeptember?: string
    /** The zones that are written as their abbreviation. Zone names are refused without it. */
    abbreviated?: RegExp
    /** The zones for which the locale has an abbreviation that the zone itself lacks. */
    oddZones?: RegExp
}

const single = { y: "{y}", M: "{M}", N: "{M}", d: "{d}", E: "{E}" }
const american: DateLocale = {
    exact: {},
    shapes: {
        ...single, dE: "{d} {E}", yM: "{M}/{y}", yN: "{M} {y}",
        Md: "{M}/{d}", MdE: "{E}, {M}/{d}", yMd: "{M}/{d}/{y}", yMdE: "{E}, {M}/{d}/{y}",
        Nd: "{M} {d}", NdE: "{E}, {M} {d}", yNd: "{M} {d}, {y}", yNdE: "{E}, {M} {d}, {y}",
    },
    styles: { full: "{EEEE}, {MMMM} {d}, {y}", long: "{MMMM} {d}, {y}", medium: "{MMM} {d}, {y}", short: "{M}/{d}/{yy}" },
    hours: 12,
    joiner: ", ",
    halves: ["AM", "PM"],
    abbreviated: /^(UTC|GMT|([AECMP]|AK|H)[SD]T)$/,
}

const british: DateLocale = {
    exact: {
        Md: "{dd}/{MM}", yM: "{MM}/{y}", yyM: "{MM}/{yy}", yMd: "{dd}/{MM}/{y}", yyMd: "{dd}/{MM}/{yy}",
    },
    shapes: {
        ...single, dE: "{E} {d}", yM: "{M}/{y}", yN: "{M} {y}",
        Md: "{d}/{M}", MdE: "{E} {dd}/{MM}", yMd: "{d}/{M}/{y}", yMdE: "{E}, {dd}/{MM}/{y}",
        Nd: "{d} {M}", NdE: "{E} {d} {M}", yNd: "{d} {M} {y}", yNdE: "{E}, {d} {M} {y}",
    },
    styles: { full: "{EEEE}, {d} {MMMM} {y}", long: "{d} {MMMM} {y}", medium: "{d} {MMM} {y}", short: "{dd}/{MM}/{y}" },
    hours: 24,
    joiner: ", ",
    halves: ["am", "pm"],
    shortSeptember: "Sept",
    abbreviated: /^(UTC|GMT|BST|[WCE]ES?T)$/,
    oddZones: /Dubai|Muscat/i,
}

/** A locale of which only whole dates in digits are supported. */
function inDigits(plain: string, padded: string, joiner: string): DateLocale {
    return { exact: { yMd: plain, yMMdd: padded }, shapes: {}, styles: {}, hours: 24, joiner }
}

const iso = "{y}-{MM}-{dd}"

export const dateLocales: Record<string, DateLocale> = {
    "en en-US": american,
    "en-GB": british,
    "en-CA": { ...inDigits(iso, iso, ", "), hours: 12, halves: ["a.m.", "p.m."] },
    "de de-DE": inDigits("{d}.{M}.{y}", "{dd}.{MM}.{y}", ", "),
    "fr fr-FR": inDigits("{dd}/{MM}/{y}", "{dd}/{MM}/{y}", " "),
    "sv sv-SE": inDigits(iso, iso, " "),
}

export const months: string[] = "January February March April May June July August September October November December".split(" ")
export const weekdays: string[] = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ")
