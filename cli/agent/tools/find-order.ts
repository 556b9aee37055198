import { findOrder } from "../src/orders"

defineTool<{ order: string }>({
    name: "find_order",
    description: "Gives an order's item, total and status",
    // A schema of zod's will do too, and then types the arguments by itself.
    input: { type: "object", properties: { order: { type: "string", description: "its number" } }, required: ["order"] },
    run: ({ order }) => {
        annotate({ order })
        return findOrder(order)
    },
})
