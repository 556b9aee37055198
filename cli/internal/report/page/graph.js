// The flame graph. Only the bars that the view has pixels for are elements.

/**
 * @typedef {"running" | "complete" | "failed" | "interrupted" | "unfinished" | "denied"} State
 * @typedef {{state: State, count: number, part: number}} Share
 *
 * @typedef {object} StoredBar As graph.go writes it.
 * @property {number} parent
 * @property {number} depth
 * @property {number} [lane]
 * @property {number} left
 * @property {number} width
 * @property {string} title
 * @property {State} state
 * @property {number} [hue]
 * @property {string} facts
 * @property {string[]} [lines]
 * @property {string} [anchor]
 * @property {Share[]} [shares]
 *
 * @typedef {StoredBar & {row: number, above?: Bar, firstChild?: Bar, previous?: Bar, next?: Bar}} Bar
 * @typedef {{left: number, width: number}} View
 */

const glyphs = { running: "▶", complete: "✓", failed: "✗", interrupted: "■", unfinished: "░", denied: "⊘" }
const rowPixels = 26
const narrowestPixels = 3
const narrowestLabelPixels = 22

/**
 * Gives each bar a row, one for each depth and lane in use, and its neighbours.
 * @param {StoredBar[]} stored
 */
function linked(stored) {
    const lanesInDepth = 16 // as many as package flame gives out
    /** @param {StoredBar} bar */
    const levelOf = bar => bar.depth * lanesInDepth + (bar.lane ?? 0)
    const levels = [...new Set(stored.map(levelOf))].sort((a, b) => a - b)
    const rows = new Map(levels.map((level, row) => [level, row]))
    /** @type {Bar[]} */
    const bars = stored.map(bar => ({ ...bar, row: rows.get(levelOf(bar)) ?? 0 }))
    /** @type {Map<number, Bar>} */
    const latestAtDepth = new Map()
    for (const bar of bars) {
        bar.above = bars[bar.parent]
        if (bar.above) bar.above.firstChild ??= bar
        bar.previous = latestAtDepth.get(bar.depth)
        if (bar.previous) bar.previous.next = bar
        latestAtDepth.set(bar.depth, bar)
    }
    return { bars, rows: levels.length }
}

/** @param {number} nanoseconds */
function durationText(nanoseconds) {
    /** @type {[number, string][]} */
    const units = [
        [3600e9, "h"],
        [60e9, "min"],
        [1e9, "s"],
        [1e6, "ms"],
        [1e3, "µs"],
    ]
    const [size, unit] = units.find(([size]) => nanoseconds >= size) ?? [1, "ns"]
    return Number((nanoseconds / size).toPrecision(3)) + unit
}

/** @param {Bar} bar */
function isCalm(bar) {
    return bar.state === "complete" && !bar.shares
}

/** One layout of the spans, with its own view and selection. */
// biome-ignore lint/correctness/noUnusedVariables: controls.js uses it
class Graph {
    /**
     * @param {StoredBar[]} stored
     * @param {boolean} isTimeline
     */
    constructor(stored, isTimeline) {
        const { bars, rows } = linked(stored)
        this.bars = bars
        this.rows = rows
        this.isTimeline = isTimeline
        this.whole = bars.reduce((right, bar) => Math.max(right, bar.left + bar.width), 1)
        /** @type {View} */
        this.view = { left: 0, width: this.whole }
        /** @type {View[]} The views that zooming to a bar has left. */
        this.earlier = []
        /** @type {Bar | undefined} */
        this.picked = undefined
        /** @type {WeakMap<Element, Bar>} */
        this.barOfElement = new WeakMap()
    }

    /**
     * @param {number} left
     * @param {number} width
     */
    show(left, width) {
        this.view = { left: Math.min(Math.max(left, 0), this.whole - width), width }
    }

    /**
     * Keeps one point still: the given share of the view, or else the selection's middle.
     * @param {number} factor
     * @param {number} [share]
     */
    zoom(factor, share = this.shareOfPicked()) {
        const { left, width } = this.view
        const next = Math.min(Math.max(width / factor, 1), this.whole)
        this.show(left + share * (width - next), next)
    }

    shareOfPicked() {
        if (!this.picked) return 0.5
        const share = (this.picked.left + this.picked.width / 2 - this.view.left) / this.view.width
        return share >= 0 && share <= 1 ? share : 0.5
    }

    /** @param {number} share */
    pan(share) {
        this.show(this.view.left + share * this.view.width, this.view.width)
    }

    zoomToPicked() {
        const bar = this.picked
        if (!bar || (bar.left === this.view.left && bar.width === this.view.width)) return
        this.earlier.push(this.view)
        this.show(bar.left, bar.width)
    }

    back() {
        this.view = this.earlier.pop() ?? { left: 0, width: this.whole }
    }

    showAll() {
        this.earlier = []
        this.back()
    }

    /**
     * Moves the selection, and the view if that has left it. The first move picks the first wake.
     * @param {"above" | "firstChild" | "previous" | "next"} way
     */
    move(way) {
        const bar = this.picked ? this.picked[way] : this.firstInView()
        if (!bar) return
        this.picked = bar
        const { left, width } = this.view
        if (bar.left >= left + width || bar.left + bar.width <= left) this.show(bar.left, width)
    }

    firstInView() {
        const inView = this.bars.filter(bar => bar.left + bar.width > this.view.left)
        return inView.find(bar => bar.firstChild) ?? inView[0]
    }

    /** @param {HTMLElement} canvas */
    draw(canvas) {
        const pixels = canvas.clientWidth
        const scale = pixels / this.view.width
        /** @type {Map<string, number>} How far the narrow bars of each row and state have got. */
        const filled = new Map()
        const drawn = document.createDocumentFragment()
        for (const bar of this.bars) {
            const from = (bar.left - this.view.left) * scale
            const to = from + bar.width * scale
            if (to <= 0 || from >= pixels) continue
            const left = Math.min(Math.max(from, 0), pixels - narrowestPixels)
            const width = Math.max(Math.min(to, pixels) - left, narrowestPixels)
            const isNarrow = width === narrowestPixels
            if (isNarrow && bar !== this.picked) {
                const key = `${bar.row} ${bar.state} ${isCalm(bar)}`
                if (left < (filled.get(key) ?? 0)) continue
                filled.set(key, left + narrowestPixels - 1)
            }
            const box = this.boxOf(bar, width)
            box.classList.toggle("narrow", isNarrow)
            box.style.cssText = `left:${left}px;width:${width}px;top:${bar.row * rowPixels}px`
            drawn.append(box)
        }
        canvas.style.height = `${this.rows * rowPixels}px`
        canvas.replaceChildren(drawn)
    }

    /**
     * @param {Bar} bar
     * @param {number} width
     */
    boxOf(bar, width) {
        const box = element("div", `bar ${bar.state} hue-${bar.hue ?? 0}`)
        box.classList.toggle("picked", bar === this.picked)
        box.title = `${bar.title}: ${stateText(bar)} · ${bar.facts}`
        const marks = (bar.shares ?? []).map(share => `${glyphs[share.state]}${share.count} `).join("")
        const glyph = bar.state === "complete" ? "" : `${glyphs[bar.state]} `
        if (width >= narrowestLabelPixels) box.append(element("span", "", glyph + marks, element("bdi", "", bar.title)))
        if (bar.shares) box.append(element("div", "shares", ...bar.shares.map(stripeOf)))
        this.barOfElement.set(box, bar)
        return box
    }

    extentText() {
        const { width } = this.view
        if (!this.isTimeline)
            return width === this.whole
                ? "All spans, merged by name"
                : `${Number(((100 * width) / this.whole).toPrecision(2))}% of the time`
        return width === this.whole ? `${durationText(width)} in all` : `${durationText(width)} of ${durationText(this.whole)}`
    }
}

/** @param {Share} share */
function stripeOf(share) {
    const stripe = element("div", share.state)
    stripe.style.width = `${100 * share.part}%`
    return stripe
}

/** @param {Bar} bar */
function stateText(bar) {
    return bar.shares?.map(share => `${share.count} ${share.state}`).join(", ") ?? bar.state
}
