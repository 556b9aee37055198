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
    const lanesInDepth = 16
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
    const units = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"]]
    const [size, unit] = units.find(([size]) => nanoseconds >= size) ?? [1, "ns"]
    return Number((nanoseconds / size).toPrecision(3)) + unit
}

/** @param {Bar} bar */
function isCalm(bar) {
    return bar.state === "complete" && !bar.shares
}

/** One layout of the spans, with its own view and selection. */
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
        if (!this.isTimeline) return width === this.whole ? "All spans, merged by name" : `${Number(((100 * width) / this.whole).toPrecision(2))}% of the time`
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

/** @param {Bar} bar */
function detailsOf(bar) {
    const states = bar.shares?.map(share => element("span", `state ${share.state}`, `${glyphs[share.state]} ${share.count} ${share.state}`))
    const head = element("p", "head", element("bdi", "name", bar.title))
    head.append(...(states ?? [element("span", `state ${bar.state}`, `${glyphs[bar.state]} ${bar.state}`)]))
    /** @type {Bar | undefined} */
    let anchored = bar
    while (anchored && !anchored.anchor) anchored = anchored.above
    if (anchored) {
        const link = element("a", "", "Go to it in the conversation")
        link.href = `#${anchored.anchor}`
        head.append(link)
    }
    return [head, element("p", "muted", bar.facts), ...(bar.lines ?? []).map(line => element("pre", "", line))]
}

/** @type {Record<string, (graph: Graph) => void>} */
const graphKeys = {
    ArrowLeft: graph => graph.move("previous"),
    ArrowRight: graph => graph.move("next"),
    ArrowUp: graph => graph.move("above"),
    ArrowDown: graph => graph.move("firstChild"),
    Enter: graph => graph.zoomToPicked(),
    Backspace: graph => graph.back(),
    Escape: graph => graph.back(),
    "+": graph => graph.zoom(2),
    "=": graph => graph.zoom(2),
    "-": graph => graph.zoom(1 / 2),
    0: graph => graph.showAll(),
    H: graph => graph.pan(-1 / 4),
    L: graph => graph.pan(1 / 4),
}

/** The section: it joins the keys, the pointer and the buttons to whichever graph is shown. */
class GraphSection {
    canvas = byId("graph")

    constructor() {
        /** @type {{timeline?: StoredBar[], merged?: StoredBar[]}} */
        const stored = JSON.parse(byId("graphs").textContent ?? "")
        this.merged = new Graph(stored.merged ?? [], false)
        this.timeline = stored.timeline && new Graph(stored.timeline, true)
        this.graph = this.timeline ?? this.merged
        /** @type {Bar | undefined | null} What the details are of. Null is before the first drawing. */
        this.described = null
    }

    start() {
        byId("show-timeline").toggleAttribute("disabled", !this.timeline)
        this.onClick("show-timeline", () => this.choose(this.timeline ?? this.merged))
        this.onClick("show-merged", () => this.choose(this.merged))
        this.onClick("zoom-in", () => this.graph.zoom(2))
        this.onClick("zoom-out", () => this.graph.zoom(1 / 2))
        this.onClick("zoom-all", () => this.graph.showAll())
        this.canvas.addEventListener("keydown", event => this.onKey(event))
        this.canvas.addEventListener("wheel", event => this.onWheel(event), { passive: false })
        this.canvas.addEventListener("pointerdown", event => this.onPress(event))
        this.draw()
        new ResizeObserver(() => this.draw()).observe(this.canvas)
    }

    /** @param {Graph} graph */
    choose(graph) {
        this.graph = graph
    }

    /**
     * @param {string} id
     * @param {() => void} act
     */
    onClick(id, act) {
        byId(id).addEventListener("click", () => {
            act()
            this.draw()
        })
    }

    /** @param {KeyboardEvent} event */
    onKey(event) {
        const act = graphKeys[event.key]
        if (!act || hasModifier(event)) return
        event.preventDefault()
        act(this.graph)
        this.draw()
        this.canvas.querySelector(".picked")?.scrollIntoView({ block: "nearest" })
    }

    /**
     * A plain wheel scrolls the page. With Ctrl, which is also how a pinch arrives, it zooms.
     * @param {WheelEvent} event
     */
    onWheel(event) {
        const { left, width } = this.canvas.getBoundingClientRect()
        if (event.ctrlKey) this.graph.zoom(2 ** (-event.deltaY / 120), (event.clientX - left) / width)
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.graph.pan(event.deltaX / width)
        else return
        event.preventDefault()
        this.draw()
    }

    /**
     * A drag pans, and a click zooms to its bar.
     * @param {PointerEvent} press
     */
    onPress(press) {
        if (press.button !== 0) return
        const slackPixels = 4
        const box = press.target instanceof Element ? press.target.closest(".bar") : null
        const bar = box ? this.graph.barOfElement.get(box) : undefined
        const released = new AbortController()
        let x = press.clientX
        let hasMoved = false
        /** @param {PointerEvent} event */
        const move = event => {
            hasMoved ||= Math.abs(event.clientX - x) > slackPixels
            if (!hasMoved) return
            this.graph.pan((x - event.clientX) / this.canvas.clientWidth)
            x = event.clientX
            this.draw()
        }
        const release = () => {
            released.abort()
            if (hasMoved || !bar) return
            this.graph.picked = bar
            this.graph.zoomToPicked()
            this.draw()
        }
        this.canvas.setPointerCapture(press.pointerId)
        this.canvas.addEventListener("pointermove", move, { signal: released.signal })
        this.canvas.addEventListener("pointerup", release, { signal: released.signal })
        this.canvas.addEventListener("pointercancel", () => released.abort(), { signal: released.signal })
    }

    draw() {
        const { graph } = this
        graph.draw(this.canvas)
        byId("extent").textContent = graph.extentText()
        byId("window").style.cssText = `left:${(100 * graph.view.left) / graph.whole}%;width:${(100 * graph.view.width) / graph.whole}%`
        byId("show-timeline").ariaPressed = String(graph.isTimeline)
        byId("show-merged").ariaPressed = String(!graph.isTimeline)
        if (graph.picked === this.described) return // or a screen reader would say it again
        this.described = graph.picked
        const hint = element("p", "muted", "Click a bar to zoom to it, or press g and use the arrows and Enter.")
        byId("picked").replaceChildren(...(graph.picked ? detailsOf(graph.picked) : [hint]))
    }
}

new GraphSection().start()
