package script_test

import (
	"testing"

	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
)

// withTool is a brain with a tool t, whose wakes are one tick of the code.
func withTool(t testing.TB, fields, code string) runtime.Brain {
	t.Helper()
	return source(t, "const nap = (ms: number) => new Promise(done => setTimeout(done, ms))\n"+
		`defineTool({ name: "t", `+fields+" })\nloop(async ({ signal, stop }) => { stop()\n"+code+"\n})")
}

const callIt = `console.log(await kernel.call({ name: "t", arguments: { n: 1 } }))`

// doubling stands for a library's schema, with a check and a transform that no JSON Schema has.
const doubling = `input: { "~standard": {
	jsonSchema: { input: () => ({ type: "object" }) },
	validate: async ({ n }) => n > 0 ? { value: { n: 2 * n, seen: new Set([n]) } } : { issues: [{ message: "too small", path: [{ key: "n" }] }] },
} }`

func TestToolsGiveResults(t *testing.T) {
	for _, c := range []struct{ fields, code, want string }{
		{`run: async ({ n }) => ({ n, ratio: n / 0, none: null })`, callIt, `{ok: true, value: {n: 1, ratio: "Infinity", none: null}}`},
		{`run() {}`, callIt, `{ok: true}`},
		{`run() { throw new Error("no") }`, callIt, `{ok: false, error: {kind: "exception", message: "no"}}`},
		{`run: function again() { return again() + 1 }`, callIt, `kind: "exception", message: "RangeError: Maximum call stack`},
		{`run: () => 1n`, callIt, `the tool has run, but its result has no JSON form`},
		{`input: { type: "object", properties: { n: { type: "string" } } }, run() {}`, callIt, `kind: "invalid", message: "the arguments do not fit the tool's input: n: type`},
		{`run: () => 1`, `console.log(await kernel.call({ name: "t", arguments: "{oops" }))`, `kind: "invalid"`},
		{doubling + `, run: ({ n, seen }) => [n, seen.size]`, callIt, `{ok: true, value: [2, 1]}`},
		{doubling + `, run() {}`, `console.log(await kernel.call({ name: "t", arguments: { n: 0 } }))`, `input: n: too small`},
		{`timeout: 500, run: (_, { signal }) => new Promise(() => signal.onabort = () => console.log(signal.reason))`, `await kernel.call({ name: "t" }); await nap(1)`, `timeout`},
		{`timeout: 5, run() { for (;;); }`, callIt, `kind: "timeout"`},
		{`run: async () => { const s = AbortSignal.timeout(1); await nap(9); s.throwIfAborted() }`, callIt, `kind: "timeout"`},
		{`run: () => nap(60_000)`, `console.log(await kernel.call({ name: "t" }, { signal: AbortSignal.timeout(1) }))`, `kind: "interrupt"`},
		{`run: ({ n }) => n`, `console.log((await kernel.call([1, 2].map(n => ({ name: "t", arguments: { n } })))).map(r => r.value))`, `[1, 2]`},
		{`run: (_, { signal }) => void nap(5).then(() => console.log("aborted", signal.aborted))`, `await kernel.call({ name: "t" }); await nap(50)`, `aborted false`},
		{`description: "d", run() {}`, `console.log(kernel.tools().map(t => [t.name, t.input.type]))`, `[["t", "object"], ["run", "object"]]`},
	} {
		record := Run(t, withTool(t, c.fields, c.code), plain)
		Check(t, record.Err)
		Holds(t, logs(record), c.want)
	}
}

func TestAToolsCodeRunsInsideItsSpanAndItsErrorNamesTheLine(t *testing.T) {
	record := Run(t, withTool(t, `async run() { await nap(1); annotate({ order: 7 }); await system("inner", () => null.x) }`, callIt), plain)
	Equal(t, record.Find("system:start")[0].Ref, record.Find("tool:start")[0].Seq)
	end := record.Find("tool:failed")[0]
	Holds(t, string(end.Extra), `"attributes":{"order":7}`, `"kind":"exception"`)
	Holds(t, end.Failure().Stack, "src/main.ts:2:")
}

func TestWhatIsShownIsWhatTheSchemaMadeOfTheArguments(t *testing.T) {
	rig := Start(t, withTool(t, doubling+`, ask: true, run() {}`, callIt), Attended(runtime.Options{}), "go")
	asked := rig.AwaitApproval(1)
	Equal(t, string(asked.Extra), `{"tool":"t","arguments":{"n":2,"seen":[1]}}`)
	Check(t, rig.Do(steer.Answer{Approval: asked.Seq, Verdict: steer.No}))
	Holds(t, logs(rig.Wait()), `kind: "denied"`)
}

func TestAnAbortEndsAToolWhateverItDoes(t *testing.T) {
	for _, waits := range []string{`await nap(60_000)`, `for (;;);`, `await new Promise((_, fail) => signal.onabort = () => fail(signal.reason))`} {
		brain := withTool(t, `async run({ n }, { signal }) { if (n > 1) return; console.log("begun"); `+waits+` }`,
			`globalThis.n = (globalThis.n ?? 0) + 1; await kernel.call({ name: "t", arguments: { n } })`)
		rig := Start(t, brain, plain, "one", "two")
		rig.Await("log:info begun", 1)
		rig.Interrupt()
		Equal(t, rig.Wait().Lines("tool:i", "tool:c", "tool:f", "run:i", "run:c", "run:f"),
			[]string{"tool:interrupted", "run:interrupted", "tool:complete", "run:complete"})
	}
}

func TestOnlyTheFilesInToolsThatDefineOneAreLoaded(t *testing.T) {
	record := Run(t, compile(t, map[string]string{
		"plugins/z.ts":     `console.log("plugin")`,
		"tools/b.ts":       "\uFEFFconsole.log(\"b\")\r\nexport default defineTool<{}>({ name: \"b\", run() {} })",
		"tools/a.js":       `console.log("a"); defineTool({ name: "a", run() {} })`,
		"tools/build.ts":   "import fs from \"node:fs\"\n// defineTool(…) is not for this\nconsole.log(\"defineTool()\", fs)",
		"tools/own.ts":     `function defineTool() { console.log("own") }; defineTool()`,
		"tools/broken.ts":  `this is not a script`,
		"tools/notes.md":   `defineTool()`,
		"tools/dir.ts/x.c": ``,
		"main.ts":          `console.log("main"); loop(({ stop }) => { stop(); console.log(kernel.tools().map(t => t.name).join()) })`,
	}), plain)
	Check(t, record.Err)
	Equal(t, logs(record), []string{"plugin", "a", "b", "main", "a,b,run"})
}

func TestBadToolsFailTheLoad(t *testing.T) {
	for fields, want := range map[string]string{
		`asks: true, run() {}`:                  `has a field "asks"`,
		`input: {}`:                             "needs a run function",
		`input: { type: "string" }, run() {}`:   "must be the schema of an object",
		`input: { required: 1 }, run() {}`:      "the input of the tool t cannot be used",
		`input: { "~standard": {} }, run() { }`: "gives no JSON Schema",
	} {
		record := Run(t, withTool(t, fields, ""), plain)
		Holds(t, record.Err, want)
		Holds(t, record.Find("load:failed TOOL_BAD_DEFINITION")[0].Failure().Stack, "src/main.ts:2:")
	}
}

func TestTheEnvironmentIsReadOnlyAndItsCredentialsStayOffTheRecord(t *testing.T) {
	t.Setenv("NODE_ENV", "staging")
	t.Setenv("SHOP_TOKEN", "token-of-the-shop")
	t.Setenv("SHOP_URL", "postgres://ada:her-password@db/shop")
	record := Run(t, body(t, `
		const { env } = process
		console.log(process.env.NODE_ENV, env.ABSENT, "SHOP_URL" in env, env.SHOP_TOKEN.length, { ...env }.SHOP_TOKEN, env.SHOP_URL)
		try { env.ABSENT = "x" } catch (error) { console.log(error) }
		console.log((await kernel.run("typeof process + typeof fetch")).value)`), plain)
	Equal(t, logs(record), []string{
		"staging undefined true 17 [secret] postgres://ada:[secret]@db/shop", "TypeError: process.env is read-only", "undefinedundefined",
	})
}

func TestNaNAndInfinityAreRecordedAsThemselves(t *testing.T) {
	record := Run(t, body(t, `
		const value = [NaN, -Infinity, null]
		world.set("ball", "x", value); kernel.emit("cognet:mine", { value }); await kernel.output("cognet:output:data", { value })`), runtime.Options{Values: true})
	const shown = ` ["NaN","-Infinity",null]`
	Equal(t, record.Lines("component", "mine", "output"), []string{"component:add ball x" + shown, "mine" + shown, "output:data" + shown})
}
