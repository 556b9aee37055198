import Anthropic from "@anthropic-ai/sdk"
import * as shop from "./shop.js"

const client = new Anthropic()
const tools = [{ name: shop.toolName, description: shop.toolDescription, input_schema: shop.toolInput }]

/** @type {Anthropic.MessageParam[]} */
const messages = []

async function askOnce() {
    const request = { model: shop.model, max_tokens: shop.maxTokens, system: shop.instructions, messages, tools }
    if (shop.isStreamed) {
        return client.messages.stream(request).on("text", shop.print).finalMessage()
    }
    const message = await client.messages.create(request)
    shop.print(message.content.map((block) => (block.type === "text" ? block.text : "")).join(""))
    return message
}

for (const question of shop.questions) {
    /** @type {Anthropic.ContentBlockParam[]} */
    let content = [{ type: "text", text: question }]
    while (content.length > 0) {
        messages.push({ role: "user", content })
        const reply = await askOnce()
        messages.push({ role: "assistant", content: reply.content })
        content = []
        for (const block of reply.content) {
            if (block.type === "tool_use") {
                const result = shop.findOrder(/** @type {{order: string}} */ (block.input))
                content.push({ type: "tool_result", tool_use_id: block.id, content: result })
            }
        }
    }
    shop.print("\n")
}
