import OpenAI from "openai"
import * as shop from "./shop.js"

const client = new OpenAI()
const declared = { name: shop.toolName, description: shop.toolDescription, parameters: shop.toolInput }

/** @type {OpenAI.ChatCompletionMessageParam[]} */
const messages = [{ role: "system", content: shop.instructions }]

async function chatOnce() {
    /** @type {OpenAI.ChatCompletionTool[]} */
    const tools = [{ type: "function", function: declared }]
    const request = { model: shop.model, max_tokens: shop.maxTokens, temperature: 0, messages, tools }
    if (shop.isStreamed) {
        return client.chat.completions.stream(request).on("content", shop.print).finalMessage()
    }
    const { message } = (await client.chat.completions.create(request)).choices[0]
    shop.print(message.content ?? "")
    return message
}

/** @param {string} question */
async function chat(question) {
    messages.push({ role: "user", content: question })
    do {
        const message = await chatOnce()
        messages.push(message)
        for (const call of message.tool_calls ?? []) {
            if (call.type === "function") {
                const content = shop.findOrder(JSON.parse(call.function.arguments))
                messages.push({ role: "tool", tool_call_id: call.id, content })
            }
        }
    } while (messages.at(-1)?.role === "tool")
}

/** @type {string | undefined} */
let previous

/** @param {OpenAI.Responses.ResponseInput} input */
async function respondOnce(input) {
    /** @type {OpenAI.Responses.Tool[]} */
    const tools = [{ type: "function", strict: false, ...declared }]
    const request = { model: shop.model, instructions: shop.instructions, previous_response_id: previous, input, tools }
    if (shop.isStreamed) {
        const stream = client.responses.stream(request)
        return stream.on("response.output_text.delta", (event) => shop.print(event.delta)).finalResponse()
    }
    const response = await client.responses.create(request)
    shop.print(response.output_text)
    return response
}

/** @param {string} question */
async function respond(question) {
    /** @type {OpenAI.Responses.ResponseInput} */
    let input = [{ role: "user", content: question }]
    while (input.length > 0) {
        const response = await respondOnce(input)
        previous = response.id
        input = []
        for (const item of response.output) {
            if (item.type === "function_call") {
                const output = shop.findOrder(JSON.parse(item.arguments))
                input.push({ type: "function_call_output", call_id: item.call_id, output })
            }
        }
    }
}

for (const question of shop.questions) {
    await (shop.protocol === "chat" ? chat(question) : respond(question))
    shop.print("\n")
}
