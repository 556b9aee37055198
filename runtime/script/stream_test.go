package script_test

import (
	"net/http"
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
)

// streaming runs code that has ask, which gives a call's events.
func streaming(t *testing.T, code string, replies ...http.HandlerFunc) (Record, *model.Server) {
	server := model.Serve(replies...)
	t.Cleanup(server.Close)
	record := Run(t, body(t, `
		const messages = [{ role: "user", content: "hello" }]
		const ask = async (request: any) => {
			const events = []
			for await (const e of kernel.stream({ messages, ...request })) events.push(e)
			return events
		}
		`+code), runtime.Options{Model: "m", BaseURL: server.URL + "/v1"})
	Check(t, record.Err)
	return record, server
}

func TestAScriptsOptionsReachTheServer(t *testing.T) {
	record, server := streaming(t, `
		const library = { "~standard": { jsonSchema: { input: () => ({ type: "object", required: ["n"] }) } } }
		const events = await ask({ model: "other", temperature: 0, schema: library, extra: { seed: 1, options: { z: 1, a: 2 } } })
		console.log(events.map(e => e.type).join(" "), events.at(-1).response.value.n)`,
		model.Answers(payload.ModelReply{Reasoning: "Hm.", Text: `{"n":4}`}))
	Equal(t, logs(record), []string{"engine:reasoning:delta engine:text:delta engine:text engine:stop engine:done 4"})
	Holds(t, server.Last().Body, `"model":"other"`, `"temperature":0`, `"seed":1`, `{"z":1,"a":2}`, `"required":["n"]`)
}

func TestAScriptMaySendAToolsCallBackAsItCame(t *testing.T) {
	call := payload.Call{ID: "a", Name: "refund", Arguments: `{"order":7}`, Kept: `{"chat":{"extra_content":"signed"}}`}
	record, server := streaming(t, `
		const tools = [{ name: "refund", input: { type: "object" } }]
		const [call, done] = await ask({ tools })
		console.log(call.type, call.id, call.name, call.arguments.order)
		const reply = { role: "assistant", content: "", calls: done.response.calls }
		await ask({ tools: [], messages: [...messages, reply, { role: "tool", for: call.id, content: "done" }] })`,
		model.Answers(payload.ModelReply{Calls: []payload.Call{call}}), model.Says("Refunded.", 0))
	Equal(t, logs(record), []string{"engine:tool a refund 7"})
	Equal(t, server.Last().Messages[1].Calls, []payload.Call{call})
	Equal(t, len(server.Last().Tools), 0)
}

func TestAnUnknownOptionIsWarnedOfOnce(t *testing.T) {
	record, _ := streaming(t, `await ask({ max_tokens: 5 }); await ask({ max_tokens: 5, maxTokens: 5 })`, model.Says("Hi.", 0))
	Equal(t, len(logs(record)), 1)
	Holds(t, record.Lines("log:warning"), `no option "max_tokens"`, "maxTokens")
}

func TestWhatStreamAndRenderCannotUseIsNamed(t *testing.T) {
	record, server := streaming(t, `
		for (const request of [{ messages: "hi" }, { messages: [{ role: "user", content: 5 }] }, { tools: [{}] }, { schema: { "~standard": {} } }]) {
			await ask(request).catch(error => console.log(error.message))
		}
		for (const history of ["hi", [null], [{ type: "cognet:stimulus:text", data: { content: 1n } }]]) {
			try { air.render({ history }) } catch (error) { console.log(error.message) }
		}`, model.Says("Hi.", 0))
	said := logs(record)
	Equal(t, len(said), 7)
	for i, want := range []string{"must be an array", "content", "has no name", "gives no JSON Schema", "must be an array", "entry 0", "no JSON form"} {
		Holds(t, said[i], want)
	}
	Equal(t, len(server.Requests()), 0)
}

func TestRenderSeesWhatAScriptHasChangedInItsHistory(t *testing.T) {
	record := Run(t, body(t, `
		const entry = (type: string, data: object) => ({ type: "cognet:" + type + ":text", time: { seq: 0, ms: 0 }, data })
		const chunks = ["a", "b", "c"].map(content => entry("output", { content, chunk: { of: "x" } }))
		const history: any[] = [entry("stimulus", { content: "?" }), ...chunks, entry("output", { content: "", chunk: { of: "x", final: true } })]
		const show = () => console.log(air.render({ history }).map(m => m.content).join(" "))
		show()
		history[2] = entry("output", { content: "B", chunk: { of: "x" } })
		show()
		for (const e of history) e.data.content = e.data.content.replace(/[a-z?]/, "-")
		show()`), plain)
	Equal(t, logs(record), []string{"? abc", "? aBc", "- -B-"})
}

func TestAStreamIsReadAsAGeneratorIs(t *testing.T) {
	record, _ := streaming(t, `
		const stream = kernel.stream({ messages })
		const [first, second] = await Promise.all([stream.next(), stream.next()])
		const thrown = await stream.throw(new Error("enough")).catch(error => error.message)
		const unread = kernel.stream({ messages })
		const waiting = unread.next()
		const results = [first.value.content, second.value.content, thrown, await stream.next(), await unread.return(1), await waiting]
		await kernel.output("cognet:output:text", { content: JSON.stringify(results) })`, model.Says("one two", 0), model.Hangs("", func() {}))
	Equal(t, record.Lines("output"), []string{`output:text ["one ","two","enough",{"done":true},{"value":1,"done":true},{"done":true}]`})
	Equal(t, len(record.Find("engine:complete")), 2)
}
