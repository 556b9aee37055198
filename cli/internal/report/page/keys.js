// The keys that work anywhere in the page. Each moves the focus, so Tab and Enter go on from there.

/** @param {Element | null | undefined} target */
function goTo(target) {
    if (!(target instanceof HTMLElement)) return
    let focused = target
    if (target instanceof HTMLDetailsElement) {
        fillCall(target)
        target.open = true
        focused = target.querySelector("summary") ?? target
    } else if (!target.hasAttribute("tabindex")) {
        target.tabIndex = -1
    }
    focused.focus({ preventScroll: true })
    target.scrollIntoView({ block: "start" })
}

/** What the reader is at: the focus if it is in sight, and else the wake at the window's top. */
function whereWeAre() {
    /** @param {Element} candidate */
    const isInSight = candidate => {
        const { top, bottom } = candidate.getBoundingClientRect()
        return bottom > 0 && top < innerHeight
    }
    const focused = document.activeElement
    if (focused && focused !== document.body && !focused.closest("#wakes") && isInSight(focused)) return focused
    const turn = [...document.querySelectorAll(".turn")].find(isInSight)
    return turn && turn.getBoundingClientRect().top <= 0 ? turn : byId("flame")
}

/**
 * @param {string} selector
 * @param {boolean} isBack
 */
function goToNext(selector, isBack) {
    const here = whereWeAre()
    const from = here.closest(selector) ?? here
    const side = isBack ? Node.DOCUMENT_POSITION_PRECEDING : Node.DOCUMENT_POSITION_FOLLOWING
    const beyond = [...document.querySelectorAll(selector)].filter(other => from.compareDocumentPosition(other) & side)
    const target = beyond.at(isBack ? -1 : 0)
    if (target && from instanceof HTMLDetailsElement && from.matches(".call")) from.open = false
    goTo(target)
}

const failedSteps = ".turn > .failed"

/** @type {Record<string, () => void>} */
const pageKeys = {
    j: () => goToNext(".turn", false),
    k: () => goToNext(".turn", true),
    m: () => goToNext(".call", false),
    M: () => goToNext(".call", true),
    f: () => goToNext(failedSteps, false),
    F: () => goToNext(failedSteps, true),
    g: () => goTo(byId("graph")),
    "?": () => goTo(byId("keys")),
}

document.addEventListener("keydown", event => {
    const act = pageKeys[event.key]
    if (!act || hasModifier(event)) return
    event.preventDefault()
    act()
})

// A link to a model call opens it.
document.addEventListener("click", ({ target }) => {
    const link = target instanceof Element ? target.closest("a") : null
    if (link) goTo(document.getElementById(link.hash.slice(1)))
})
