// The flame graph's section: its keys, the pointer, its buttons, and the details of the selected bar.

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

/** Joins the keys, the pointer and the buttons to whichever graph is shown. */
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
