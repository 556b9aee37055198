// The shop. A real one would be behind fetch, with its key in process.env.

export interface Order { item: string; total: number; status: "on its way" | "delivered" | "refunded" }

const samples: Map<string, Order> = new Map([
    ["1042", { item: "a kettle", total: 39, status: "delivered" }],
    ["1043", { item: "two mugs", total: 18, status: "on its way" }],
])

/** What a tool throws is shown to the model, so it says what to do next. */
export async function findOrder(number: string): Promise<Order> {
    const order = (await kernel.store.get<Order>(`order ${number}`)) ?? samples.get(number)
    if (!order) throw new Error(`there is no order ${number}: ask the customer to check its number`)
    return order
}

export function saveOrder(number: string, order: Order): Promise<void> {
    return kernel.store.set(`order ${number}`, order)
}
