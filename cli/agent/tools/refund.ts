import { findOrder, saveOrder } from "../src/orders"

defineTool<{ order: string; reason: string }>({
    name: "refund",
    description: "Pays back all of an order",
    input: { type: "object", properties: { order: { type: "string" }, reason: { type: "string" } }, required: ["order", "reason"] },
    // A person has to say yes first, unless the brain is run with --allow refund.
    ask: true,
    run: async ({ order }) => {
        const found = await findOrder(order)
        if (found.status !== "delivered") throw new Error(`order ${order} is ${found.status}, and cannot be refunded`)
        await saveOrder(order, { ...found, status: "refunded" })
        return { refunded: found.total }
    },
})
