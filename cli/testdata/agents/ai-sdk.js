import { anthropic } from "@ai-sdk/anthropic"
import { openai } from "@ai-sdk/openai"
import { generateText, stepCountIs, streamText, tool } from "ai"
import { z } from "zod"
import * as shop from "./shop.js"

/** @type {Record<string, import("ai").LanguageModel>} */
const models = { chat: openai.chat(shop.model), responses: openai(shop.model), anthropic: anthropic(shop.model) }
const inputSchema = z.object({ order: z.string() })

/** @type {import("ai").ModelMessage[]} */
const messages = []

for (const question of shop.questions) {
    messages.push({ role: "user", content: question })
    const request = {
        model: models[shop.protocol],
        system: shop.instructions,
        messages,
        maxOutputTokens: shop.maxTokens,
        tools: { [shop.toolName]: tool({ description: shop.toolDescription, inputSchema, execute: shop.findOrder }) },
        stopWhen: stepCountIs(5),
    }
    if (shop.isStreamed) {
        const result = streamText(request)
        for await (const text of result.textStream) {
            shop.print(text)
        }
        messages.push(...(await result.response).messages)
    } else {
        const result = await generateText(request)
        shop.print(result.text)
        messages.push(...result.response.messages)
    }
    shop.print("\n")
}
