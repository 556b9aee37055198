import { ChatAnthropic } from "@langchain/anthropic"
import { ChatOpenAI } from "@langchain/openai"
import { createAgent, HumanMessage, tool } from "langchain"
import { z } from "zod"
import * as shop from "./shop.js"

const settings = { model: shop.model, maxTokens: shop.maxTokens }
const model =
    shop.protocol === "anthropic"
        ? new ChatAnthropic(settings)
        : new ChatOpenAI({ ...settings, useResponsesApi: shop.protocol === "responses" })

const schema = z.object({ order: z.string() })
const findOrder = tool(shop.findOrder, { name: shop.toolName, description: shop.toolDescription, schema })
const agent = createAgent({ model, tools: [findOrder], systemPrompt: shop.instructions })

/** @type {import("langchain").BaseMessage[]} */
let messages = []

for (const question of shop.questions) {
    const input = { messages: [...messages, new HumanMessage(question)] }
    if (shop.isStreamed) {
        for await (const [mode, update] of await agent.stream(input, { streamMode: ["messages", "values"] })) {
            if (mode === "values") {
                messages = update.messages
            } else if (update[0].type === "ai") {
                shop.print(update[0].text)
            }
        }
    } else {
        messages = (await agent.invoke(input)).messages
        shop.print(messages.at(-1)?.text ?? "")
    }
    shop.print("\n")
}
