// The English names of time zones, and the forms of a date that hold one.

/** By abbreviation and hours from UTC, since some abbreviations stand for several zones. */
const longNames: Record<string, string> = {
    "UTC 0": "Coordinated Universal Time", "GMT 0": "Greenwich Mean Time", "BST 1": "British Summer Time",
    "WET 0": "Western European Standard Time", "WEST 1": "Western European Summer Time",
    "CET 1": "Central European Standard Time", "CEST 2": "Central European Summer Time",
    "EET 2": "Eastern European Standard Time", "EEST 3": "Eastern European Summer Time",
    "MSK 3": "Moscow Standard Time", "IST 5.5": "India Standard Time", "HKT 8": "Hong Kong Standard Time",
    "JST 9": "Japan Standard Time", "KST 9": "Korean Standard Time",
    "AEST 10": "Australian Eastern Standard Time", "AEDT 11": "Australian Eastern Daylight Time",
    "NZST 12": "New Zealand Standard Time", "NZDT 13": "New Zealand Daylight Time",
    "AST -4": "Atlantic Standard Time", "ADT -3": "Atlantic Daylight Time",
    "EST -5": "Eastern Standard Time", "EDT -4": "Eastern Daylight Time",
    "CST -6": "Central Standard Time", "CDT -5": "Central Daylight Time",
    "MST -7": "Mountain Standard Time", "MDT -6": "Mountain Daylight Time",
    "PST -8": "Pacific Standard Time", "PDT -7": "Pacific Daylight Time",
    "AKST -9": "Alaska Standard Time", "AKDT -8": "Alaska Daylight Time", "HST -10": "Hawaii-Aleutian Standard Time",
}

export function longName(abbreviation: string, offsetSeconds: number): string | undefined {
    return longNames[`${abbreviation} ${offsetSeconds / 3600}`]
}

export function twoDigits(value: number): string {
    return String(value).padStart(2, "0")
}

/** Gives an offset as GMT+05:30. */
export function longOffset(seconds: number): string {
    const minutes = Math.floor(Math.abs(seconds) / 60)
    return `GMT${seconds < 0 ? "-" : "+"}${twoDigits(Math.floor(minutes / 60))}:${twoDigits(minutes % 60)}`
}

const local: ZoneRule = host.zone("")!

export function toTimeString(this: Date): string {
    const time = Date.prototype.getTime.call(this)
    if (Number.isNaN(time)) return "Invalid Date"
    const [abbreviation, offset] = local(time)
    const clock = [this.getHours(), this.getMinutes(), this.getSeconds()].map(twoDigits).join(":")
    return `${clock} ${longOffset(offset).replace(":", "")} (${longName(abbreviation, offset) ?? longOffset(offset)})`
}

export function toString(this: Date): string {
    const time = toTimeString.call(this)
    return time === "Invalid Date" ? time : `${this.toDateString()} ${time}`
}
