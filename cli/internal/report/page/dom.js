// The page's scripts are joined into one, so what this file declares is in scope for the others.
// They put a session's texts into the page only as text nodes.
// biome-ignore-all lint/correctness/noUnusedVariables: the other files use these

/** @param {string} id */
function byId(id) {
    const found = document.getElementById(id)
    if (!found) throw new Error(`the page has no #${id}`)
    return found
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
    const made = document.createElement(tag)
    made.className = className
    made.append(...children)
    return made
}

/**
 * @param {number} n
 * @param {string} noun
 */
function counted(n, noun) {
    return `${n.toLocaleString("en-GB")} ${noun}${n === 1 ? "" : "s"}`
}

/**
 * Keys with these belong to the browser.
 * @param {KeyboardEvent} event
 */
function hasModifier(event) {
    return event.ctrlKey || event.metaKey || event.altKey
}
