// What each model call was sent. A call's rows are made when it is first opened.

/**
 * @typedef {{role: string, text: string, size: string}} Message
 *
 * @typedef {object} Exchange As prompts.go writes it.
 * @property {number[]} sent
 * @property {number[]} [leftOut]
 * @property {[number, number][]} [new]
 * @property {Record<number, number>} [changed]
 * @property {number} options
 * @property {number} optionsBefore
 * @property {number} reply
 * @property {string} [remarks]
 */

/** @type {{messages: Message[], groups: number[][], calls: Exchange[] | null} | undefined} */
let parsedPrompts

/** They may take megabytes, so they are not parsed until a call is opened. */
function prompts() {
    parsedPrompts ??= JSON.parse(byId("prompts").textContent ?? "")
    if (!parsedPrompts) throw new Error("the page has no prompts")
    return parsedPrompts
}

/** @param {number} id */
function messageOf(id) {
    const message = prompts().messages[id]
    if (!message) throw new Error(`the page has no message ${id}`)
    return message
}

/**
 * @param {number[]} ids Those of messages, and below zero those of groups.
 * @returns {number[]}
 */
function ungrouped(ids) {
    return ids.flatMap(id => (id >= 0 ? id : ungrouped(prompts().groups[-1 - id] ?? [])))
}

/**
 * @param {string} className
 * @param {Node[]} summary
 * @param {() => Node[]} contents It is called when the fold first opens.
 * @param {boolean} isOpen
 */
function fold(className, summary, contents, isOpen = false) {
    const details = element("details", className, element("summary", "", ...summary))
    const fill = () => {
        for (const node of contents()) details.append(node)
    }
    if (isOpen) fill()
    else details.addEventListener("toggle", fill, { once: true })
    details.open = isOpen
    return details
}

/**
 * @param {string} mark
 * @param {Message} message
 */
function headOf(mark, message) {
    const previewCharacters = 160
    const head = [element("bdi", "label", message.role), element("bdi", "preview", message.text.slice(0, previewCharacters))]
    if (mark) head.push(element("span", "mark", mark))
    return [...head, element("span", "size", message.size)]
}

/**
 * A new message is open unless it is long, or so short that its row shows all of it.
 * @param {number} id
 * @param {string} mark
 */
function messageRow(id, mark = "") {
    const message = messageOf(id)
    const isShown = mark === "new" && message.text.length > 60 && message.text.length < 500
    return fold(`passage ${mark}`, headOf(mark, message), () => [element("pre", "", message.text)], isShown)
}

/**
 * @param {number} id
 * @param {number} idBefore
 */
function changedRow(id, idBefore) {
    const message = messageOf(id)
    const before = messageOf(idBefore)
    const contents = () => [difference(before.text, message.text), messageRowAs("now", message), messageRowAs("before", before)]
    return fold("passage changed", headOf("changed", message), contents, true)
}

/**
 * @param {string} label
 * @param {Message} message
 */
function messageRowAs(label, message) {
    return fold("passage", headOf("", { ...message, role: label }), () => [element("pre", "", message.text)])
}

/**
 * Lists the lines that only one of two texts has. That takes linear time, and misses a mere move.
 * @param {string} before
 * @param {string} now
 */
function difference(before, now) {
    const mostLines = 40
    const mostCharacters = 2000
    const box = element("pre", "difference")
    /**
     * @param {"del" | "ins"} tag
     * @param {string} sign
     * @param {string} text
     * @param {string} other
     */
    const list = (tag, sign, text, other) => {
        const shared = new Set(other.split("\n"))
        const lines = text.split("\n").filter(line => !shared.has(line))
        for (const line of lines.slice(0, mostLines)) {
            box.append(element(tag, "", `${sign} ${line.slice(0, mostCharacters)}${line.length > mostCharacters ? "…" : ""}`))
        }
        if (lines.length > mostLines) box.append(element(tag, "", `${sign} … and ${counted(lines.length - mostLines, "more line")}`))
    }
    list("del", "−", before, now)
    list("ins", "+", now, before)
    if (!box.hasChildNodes()) box.append("No line is new or gone. They differ in their order or their number.")
    return box
}

/**
 * @param {string} className
 * @param {string} title
 * @param {number[]} ids
 */
function manyRows(className, title, ids) {
    return fold(`passage many ${className}`, [element("span", "preview", title)], () => ids.map(id => messageRow(id)))
}

/**
 * Each run of messages that the call before had too is one fold.
 * @param {Exchange} exchange
 */
function sentRows(exchange) {
    const ids = ungrouped(exchange.sent)
    const isNew = new Uint8Array(ids.length)
    for (const [from, to] of exchange.new ?? []) isNew.fill(1, from, to)
    /** @type {HTMLElement[]} */
    const rows = []
    /** @type {number[]} */
    let kept = []
    const endRun = () => {
        if (kept.length > 2) rows.push(manyRows("", `${counted(kept.length, "earlier message")}, as before`, kept))
        else rows.push(...kept.map(id => messageRow(id)))
        kept = []
    }
    for (const [place, id] of ids.entries()) {
        const idBefore = exchange.changed?.[place]
        if (idBefore === undefined && !isNew[place]) {
            kept.push(id)
            continue
        }
        endRun()
        rows.push(idBefore === undefined ? messageRow(id, "new") : changedRow(id, idBefore))
    }
    endRun()
    return rows
}

/** @param {Exchange} exchange */
function readerOf(exchange) {
    const reader = element("div", "reader", element("h4", "", "Sent"))
    const { options, optionsBefore } = exchange
    reader.append(options === optionsBefore ? messageRow(options) : changedRow(options, optionsBefore))
    const leftOut = ungrouped(exchange.leftOut ?? [])
    if (leftOut.length > 0)
        reader.append(manyRows("left-out", `${counted(leftOut.length, "message")} left out since the call before`, leftOut))
    for (const row of sentRows(exchange)) reader.append(row)

    const reply = messageOf(exchange.reply).text
    reader.append(element("h4", "", "Reply"), reply ? element("pre", "answer", reply) : element("p", "muted", "No words came."))
    if (exchange.remarks) reader.append(element("p", "muted", exchange.remarks))
    return reader
}

/** @param {HTMLDetailsElement} call */
function fillCall(call) {
    if (call.querySelector(".reader")) return
    const exchange = prompts().calls?.[Number(call.dataset.place)]
    call.append(exchange ? readerOf(exchange) : element("p", "reader muted", "The page had no room for this call's prompt."))
}

// A toggle does not bubble, so it is caught on its way down.
document.addEventListener(
    "toggle",
    ({ target }) => {
        if (target instanceof HTMLDetailsElement && target.matches(".call")) fillCall(target)
    },
    { capture: true },
)
