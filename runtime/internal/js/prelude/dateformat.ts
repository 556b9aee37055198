// Formats dates as Intl.DateTimeFormat does, by the patterns in datepatterns.ts.
import { type DateLocale, dateLocales, months, weekdays } from "./datepatterns"
import { type Options, choice, count, lookUp, refuseOthers, requestedLocale, unsupported } from "./locale"
import { longName, longOffset, twoDigits } from "./zones"

/** Which fields a caller shows when none is asked for. Intl.DateTimeFormat takes any, and shows the date. */
export type Shown = "date" | "time" | "both" | "any"

export interface Part { type: string; value: string }

const widths = { numeric: 1, "2-digit": 2, short: 3, long: 4 }
const digits = ["numeric", "2-digit"] as const
const names = ["short", "long"] as const
const styles = ["full", "long", "medium", "short"] as const
const types: Record<string, string> = {
    y: "year", M: "month", d: "day", E: "weekday", h: "hour", m: "minute", s: "second", S: "fractionalSecond", a: "dayPeriod", z: "timeZoneName",
}
/** Node has other names for these zones than their abbreviations suggest, and for all before this time. */
const oddZones = /Adak|Dawson$|Guernsey|Hermosillo|Isle_of_Man|Jersey|Mazatlan|Troll|Whitehorse|GMT$/i
const firstNamedTime = Date.UTC(1970, 0, 1)

function field(options: Options, letter: string, allowed: readonly (keyof typeof widths)[]): string {
    const value = choice(options, types[letter]!, allowed)
    return value ? letter.repeat(widths[value]) : ""
}

export class DateFormatter {
    readonly locale: string
    readonly #data: DateLocale
    readonly #rule: ZoneRule
    readonly #cycle: string
    readonly #pattern: string
    #zoneStyle: string | undefined

    constructor(locales: unknown, readonly options: Options, shown: Shown) {
        this.locale = requestedLocale(locales)
        this.#data = lookUp(dateLocales, this.locale, "dates")
        refuseOthers(options, { calendar: "gregory", numberingSystem: "latn", era: undefined, dayPeriod: undefined })
        const rule = options.timeZone === "" ? null : host.zone(String(options.timeZone === undefined ? "" : options.timeZone))
        if (!rule) throw new RangeError(`Invalid time zone specified: ${options.timeZone}`)
        this.#rule = rule
        this.#cycle = this.#hourCycle()
        this.#zoneStyle = choice(options, "timeZoneName", ["short", "long", "shortOffset", "longOffset"])
        const styled = options.dateStyle !== undefined || options.timeStyle !== undefined
        this.#pattern = styled ? this.#styledPattern(shown) : this.#fieldsPattern(shown)
    }

    #refuse(what: string): never {
        unsupported(`${what} in ${this.locale}, with ${JSON.stringify(this.options)},`)
    }

    /** As in Node 20, hour12 keeps the locale's own way of counting: from 1 in en-US, and from 0 in en-GB. */
    #hourCycle(): string {
        const fromOne = this.#data.hours === 12
        if (this.options.hour12 === undefined) return choice(this.options, "hourCycle", ["h11", "h12", "h23", "h24"]) ?? (fromOne ? "h12" : "h23")
        if (this.options.hour12) return fromOne ? "h12" : "h11"
        return fromOne ? "h24" : "h23"
    }

    get #hasHalves(): boolean {
        return this.#cycle === "h11" || this.#cycle === "h12"
    }

    #styledPattern(shown: Shown): string {
        const dateStyle = choice(this.options, "dateStyle", styles)
        const timeStyle = choice(this.options, "timeStyle", styles)
        if ([...Object.values(types), "fractionalSecondDigits"].some(name => this.options[name] !== undefined)) {
            throw new TypeError("dateStyle and timeStyle cannot be used with the options for single fields")
        }
        if (shown === "date" && timeStyle) throw new TypeError("toLocaleDateString takes no timeStyle")
        if (shown === "time" && dateStyle) throw new TypeError("toLocaleTimeString takes no dateStyle")
        if (timeStyle === "full") this.#zoneStyle = "long"
        if (timeStyle === "long") this.#zoneStyle = "short"
        const date = dateStyle ? (this.#data.styles[dateStyle] ?? this.#refuse("this form of a date")) : ""
        // A locale with the 24-hour clock keeps its two digits on the other.
        const hour = this.#data.hours === 24 ? "hh" : "h"
        const time = timeStyle ? this.#timePattern(hour, "m", timeStyle === "short" ? "" : "s") : ""
        return this.#join(date, time)
    }

    #fieldsPattern(shown: Shown): string {
        const { options } = this
        let date = [field(options, "y", digits), field(options, "M", [...digits, ...names]), field(options, "d", digits), field(options, "E", names)]
        let time: [string, string, string] = [field(options, "h", digits), field(options, "m", digits), field(options, "s", digits)]
        const hasDate = date.some(Boolean)
        const hasTime = time.some(Boolean) || options.fractionalSecondDigits !== undefined
        const hasNeither = !hasDate && !hasTime
        if (shown === "date" ? !hasDate : shown !== "time" && hasNeither) date = ["y", "M", "d", ""]
        if (shown === "time" ? !hasTime : shown === "both" && hasNeither) time = ["h", "m", "s"]
        return this.#join(this.#datePattern(date), this.#timePattern(...time))
    }

    #datePattern(fields: string[]): string {
        const skeleton = fields.join("")
        if (skeleton === "") return ""
        const shape = skeleton.replace(/M{3,}/, "N").replace(/(.)\1+/g, "$1")
        const widen = (_: string, letter: string): string => `{${fields.find(asked => asked[0] === letter)}}`
        const pattern = this.#data.exact[skeleton] ?? this.#data.shapes[shape]?.replace(/\{(.)\}/g, widen)
        return pattern ?? this.#refuse("this form of a date")
    }

    #timePattern(hour: string, minute: string, second: string): string {
        const fractionDigits = count(this.options, "fractionalSecondDigits", 1, 3) ?? 0
        const isEnglish = this.locale.startsWith("en")
        if (fractionDigits && (!second || !isEnglish)) this.#refuse("this form of a time")
        const fraction = fractionDigits ? `.{${"S".repeat(fractionDigits)}}` : ""
        if (!hour) {
            if (!minute && !second) return ""
            if (!minute || !second || this.#zoneStyle) this.#refuse("this form of a time")
            return `{mm}:{ss}${fraction}`
        }
        if (!minute && (second || !isEnglish)) this.#refuse("this form of a time")
        if (this.#hasHalves ? !this.#data.halves : !minute && this.#zoneStyle) this.#refuse("this form of a time")
        let pattern = `{${this.#hasHalves ? hour : this.#hourOf24(hour, minute, second)}}`
        if (minute) pattern += ":{mm}"
        if (second) pattern += `:{ss}${fraction}`
        if (this.#hasHalves) pattern += "\u202f{a}"
        return this.#zoneStyle ? `${pattern} {z}` : pattern
    }

    /** The hour is padded whatever was asked for, but for a few cases in the locales whose own clock this is. */
    #hourOf24(hour: string, minute: string, second: string): string {
        if (this.#data.hours !== 24) return "hh"
        if (!this.#zoneStyle) return minute === "mm" && second !== "s" ? hour : "hh"
        if (!second) return "hh"
        if (this.#zoneStyle === "longOffset") return minute === "mm" && second === "ss" ? hour : "hh"
        return this.#zoneStyle === "shortOffset" && minute === "m" && second === "s" ? "hh" : hour
    }

    #join(date: string, time: string): string {
        if (this.#zoneStyle && !this.#data.abbreviated) this.#refuse("a zone's name")
        if (!time && this.#zoneStyle) time = "{z}"
        if (!date || !time) return date + time
        if (date.includes("MMMM")) return `${date} at ${time}`
        if (/^\{E+\}$/.test(date) && !this.#zoneStyle) {
            if (!/^\{h+\}:/.test(time) || time.includes("{S")) this.#refuse("this form of a time, after a weekday,")
            return `${date} ${time}`
        }
        return date + this.#data.joiner + time
    }

    parts(time: number): Part[] {
        if (Number.isNaN(new Date(time).getTime())) throw new RangeError("Invalid time value")
        const [, offset] = this.#rule(time)
        const wall = new Date(time + offset * 1000)
        if (!(wall.getUTCFullYear() > 0)) unsupported("a date before the year 1, or at the end of time,")
        return this.#pattern.split(/(\{\w+\})/).filter(Boolean).map(piece => {
            if (piece[0] !== "{") return { type: "literal", value: piece }
            const letter = piece[1]!
            return { type: types[letter]!, value: letter === "z" ? this.#zoneName(time) : this.#value(wall, letter, piece.length - 2) }
        })
    }

    /** Node has a narrow space before AM and PM in the parts alone. */
    format(time: number): string {
        return this.parts(time).map(part => part.value).join("").replace("\u202f", " ")
    }

    #value(wall: Date, letter: string, width: number): string {
        const number = (value: number): string => (width === 2 ? twoDigits(value % 100) : String(value))
        const name = (long: string): string => (width === 4 ? long : long.slice(0, 3))
        switch (letter) {
            case "y":
                return number(wall.getUTCFullYear())
            case "M":
                if (width <= 2) return number(wall.getUTCMonth() + 1)
                if (width === 3 && wall.getUTCMonth() === 8) return this.#data.shortSeptember ?? "Sep"
                return name(months[wall.getUTCMonth()]!)
            case "d":
                return number(wall.getUTCDate())
            case "E":
                return name(weekdays[wall.getUTCDay()]!)
            case "h":
                return number(this.#hour(wall.getUTCHours()))
            case "m":
                return number(wall.getUTCMinutes())
            case "s":
                return number(wall.getUTCSeconds())
            case "S":
                return String(wall.getUTCMilliseconds()).padStart(3, "0").slice(0, width)
            default:
                return this.#data.halves![wall.getUTCHours() < 12 ? 0 : 1]
        }
    }

    #hour(hourOfDay: number): number {
        const length = this.#hasHalves ? 12 : 24
        const hour = hourOfDay % length
        return hour === 0 && this.#cycle === `h${length}` ? length : hour
    }

    #zoneName(time: number): string {
        const [abbreviation, offset] = this.#rule(time)
        if (time < firstNamedTime && abbreviation !== "UTC") unsupported("the name of a zone before 1970")
        const zone = String(this.options.timeZone ?? host.localZone())
        if (oddZones.test(zone) || this.#data.oddZones?.test(zone)) unsupported(`the name of the zone ${zone}`)
        const long = longName(abbreviation, offset)
        if (this.#zoneStyle === "long") return long ?? unsupported(`the long name of the zone ${zone || abbreviation}`)
        if (this.#zoneStyle === "longOffset") return longOffset(offset)
        if (this.#zoneStyle === "short" && long && this.#data.abbreviated!.test(abbreviation)) return abbreviation
        return longOffset(offset).replace(/([+-])0/, "$1").replace(":00", "")
    }
}
