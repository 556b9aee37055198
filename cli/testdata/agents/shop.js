// What the agents here share. None of them knows of brainflame.
// Each is run as: node AGENT.js PROTOCOL streamed|whole

export const protocol = process.argv[2]
export const isStreamed = process.argv[3] === "streamed"

export const model = "shop-model"
export const maxTokens = 24
export const instructions = "You look after a shop's orders."
export const questions = ["Where are orders 17 and 18?", "Thank you."]

export const toolName = "find_order"
export const toolDescription = "Says where an order is"
export const toolInput = {
    type: /** @type {const} */ ("object"),
    properties: { order: { type: "string" } },
    required: ["order"],
}

/** @param {{order: string}} input */
export function findOrder({ order }) {
    console.log(`(looking for order ${order})`)
    return `Order ${order} is on its way.`
}

/** @param {string} text */
export function print(text) {
    process.stdout.write(text)
}
