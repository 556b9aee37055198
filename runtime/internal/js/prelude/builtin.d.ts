// What package js itself adds to the host, for a brain and for the capsule alike.

type URLPart = "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash"
type URLParts = Readonly<Record<URLPart | "href", string>>

/** Gives a zone's abbreviation, and its offset in seconds, at a time. */
type ZoneRule = (time: number) => [string, number]

/** Start is -1 if the group took no part in the match. */
interface HostGroup { Name: string; Start: number; End: number }

interface Host {
    /** Runs prelude/MODULE.ts, unless it has run already, and returns its exports. */
    load(module: string): Record<string, unknown>

    /** The one source of all that crypto gives. */
    random(size: number): ArrayBuffer
    toBase64(binary: string): string
    fromBase64(unpadded: string): string | null
    parseURL(input: string, ...base: string[]): URLParts | null
    changeURL(href: string, part: URLPart, value: string): URLParts | null
    decodeForm(encoded: string): string

    mayHoldSurrogate(json: string): boolean
    /** Gives undefined for a text that it leaves to the engine. */
    parseJSON(json: string): unknown
    nestsTooDeeply(json: string): boolean
    parseDate(text: string): number
    /** A wall time is what the local clock shows, counted as if that were UTC. */
    toWall(time: number): number
    fromWall(wall: number): number
    /** The local zone's name, or "" if it has none. */
    localZone(): string
    /** The name "" stands for the local zone. */
    zone(name: string): ZoneRule | null

    collator(locale: string, sensitivity: string, numeric: boolean): (a: string, b: string) => number
    changeCase(text: string, locale: string, upper: boolean): string

    /** Tells whether the engine may get a regular expression wrong. */
    needsMending(source: string): boolean
    groupFinder(source: string, flags: string): (input: string, index: number) => HostGroup[]
}
