package script_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/script"
)

var plain runtime.Options

func compile(t testing.TB, files map[string]string) runtime.Brain {
	t.Helper()
	brain, err := script.Compile(Files(t, files))
	Check(t, err)
	return brain
}

func source(t testing.TB, main string) runtime.Brain {
	t.Helper()
	return compile(t, map[string]string{"src/main.ts": main})
}

// body is a brain whose wakes are one tick of the code.
func body(t testing.TB, code string) runtime.Brain {
	t.Helper()
	return source(t, "const nap = (ms: number) => new Promise(done => setTimeout(done, ms))\n"+
		"loop(async ({ stimuli, signal, stop }) => { stop()\n"+code+"\n})")
}

func logs(record Record) (lines []string) {
	for _, e := range record.Find("log") {
		lines = append(lines, e.Text())
	}
	return lines
}

func TestGlobals(t *testing.T) {
	for code, want := range map[string]string{
		`const order = []; setTimeout(() => order.push("b"), 0); setTimeout(x => order.push(x), 0, "c"); queueMicrotask(() => order.push("a"))
		 clearTimeout(setTimeout(() => order.push("never"), 0)); await nap(5); console.log(order.join(""))`: "abc",
		`let n = 0; await new Promise(done => { const id = setInterval(() => { if (++n === 3) { clearInterval(id); done() } }, 1) }); await nap(9); console.log(n)`: "3",
		`const a: any = { d: new Date(5), m: new Map([[1, [2]]]), u: new Uint8Array([7]) }; a.self = a
		 const b = structuredClone(a); console.log(b !== a, b.self === b, b.m !== a.m, b)`: `true true true {d: 1970-01-01T00:00:00.005Z, m: Map {1 => [2]}, u: [7], self: [Circular]}`,
		`const bytes = new TextEncoder().encode("é😀"), d = new TextDecoder()
		 console.log(bytes.length, d.decode(bytes.subarray(0, 4), { stream: true }) + "|" + d.decode(bytes.subarray(4)), d.decode(new Uint8Array([255])))`: "6 é|😀 \uFFFD",
		`try { new TextDecoder("utf-8", { fatal: true }).decode(new Uint8Array([255])) } catch (e) { console.log(e.name) }`:                                                           "TypeError",
		`const c = new AbortController(), s = AbortSignal.any([c.signal, signal]); s.onabort = () => console.log(s.reason.name, signal.aborted, s instanceof AbortSignal); c.abort()`: "AbortError false true",
		`const t = performance.now(); await nap(3); console.log(performance.now() - t >= 3, /^[0-9a-f-]{36}$/.test(crypto.randomUUID()))`:                                             "true true",
		`console.log("%s has %d", "list", 2, [1n], typeof host, typeof Buffer, typeof document)`:                                                                                      "list has 2 [1n] undefined undefined undefined",
		`const headers = { a: "b" }; console.log(new Response("", { status: 201, headers }), new Request("http://a/"), new Headers(headers))`:                                         `Response {status: 201} Request {method: "GET"} Headers {a}`,
		`console.log((await kernel.run("[0 / 0, 1 / 0]")).value)`:                                                                                                                     `["NaN", "Infinity"]`,
		`{ using thing = { [Symbol.dispose]: () => console.log("disposed") } }`:                                                                                                       "disposed",
		`await kernel.store.set("k", { a: [1] }); console.log(await kernel.store.get("k"), await kernel.store.get("absent"))`:                                                         "{a: [1]} null",
		`await kernel.output("cognet:output:text", { content: "x" }); console.log(kernel.store.session.get({ after: stimuli[0].time.seq }).map(e => e.data))`:                         `[{content: "x"}]`,
		`const loop: any = {}; loop.loop = loop; await kernel.output("cognet:output:text", loop).catch(e => console.log(e.name, e.code))`:                                             "AxonError NOT_JSON",
		`await kernel.knowledge.write("a/b.md", "# Title"); console.log(await kernel.knowledge.list(), await kernel.base() === "")`:                                                   `[{name: "a/b.md", description: "Title", size: 7}] true`,
		`console.log(await kernel.run("1 + 1"), (await kernel.run(["throw 1", "2"])).map(r => r.ok))`:                                                                                 `{ok: true, value: 2, stdout: ""} [false, true]`,
		`const seen = []; const off = world.watch("hp", (e, v) => seen.push([e, v])); const hp = { n: 1 }
		 world.set("cat", "hp", hp); world.add("dog"); const same = world.get("cat", "hp") === hp; const q = world.query({ without: ["hp"] })
		 world.remove("cat", "hp"); off(); world.set("cat", "hp", 2); console.log(same, q, seen, world.has("dog", "hp"))`: `true ["dog"] [["cat", {n: 1}], ["cat", undefined]] false`,
	} {
		record := Run(t, body(t, code), runtime.Options{Values: true})
		Check(t, record.Err)
		Equal(t, logs(record), []string{want})
	}
}

func TestWhatNobodyCatchesIsLogged(t *testing.T) {
	record := Run(t, body(t, `
		Promise.reject(new Error("floating")); Promise.reject(new Error("handled")).catch(() => {})
		setTimeout(() => { throw new Error("ticking") }); await nap(5)
		const cycle: any = {}; cycle.cycle = cycle; kernel.emit("cognet:log:warning", cycle)`), plain)
	Check(t, record.Err)
	Equal(t, len(record.Find("log:error")), 2)
	Holds(t, logs(record), "Unhandled rejection: Error: floating", "A timer threw: Error: ticking", "main.ts:5", "no JSON form")
}

func TestRejectionsThatStayUnhandledAreLoggedInOrder(t *testing.T) {
	record := Run(t, body(t, `
		const rejected = [0, 1, 2, 3, 4, 5].map(n => Promise.reject(n))
		await 0
		for (const n of [3, 0, 5]) rejected[n].catch(() => {})
		await nap(1)
		rejected[1].catch(() => {})`), plain)
	Equal(t, logs(record), []string{"Unhandled rejection: 1", "Unhandled rejection: 2", "Unhandled rejection: 4"})
}

func TestASpansParentIsWhereItWasCalled(t *testing.T) {
	record := Run(t, body(t, `
		async function* steps() { yield await system("generated", () => nap(1)) }
		await Promise.all([
			phase("a", async () => { await nap(5); await system("awaited", () => 0); for await (const _ of steps()) {} }),
			phase("b", () => new Promise(done => setTimeout(() => done(system("timed", () => 0)), 1))),
		])`), plain)
	parents := map[string]string{}
	for _, e := range record.Find("system:start") {
		parents[e.System] = record.Events[e.Ref].Phase
	}
	Equal(t, parents, map[string]string{"awaited": "a", "generated": "a", "timed": "b"})
}

func TestEscapeAlwaysWorks(t *testing.T) {
	for _, stuck := range []string{
		"while (true) {}", "while (true) await 0", "await new Promise(() => {})", "for (;;) try { while (true) {} } catch {}",
		"setInterval(() => { while (true) {} }, 1); await nap(1e9)", "while (!signal.aborted) {}; throw 1",
		`await new Promise((_, no) => signal.addEventListener("abort", no))`,
	} {
		t.Run(stuck, func(t *testing.T) {
			t.Parallel()
			rig := Start(t, body(t, `globalThis.wakes = (globalThis.wakes ?? 0) + 1
				await phase("p", () => system("s", async () => { if (wakes === 1) { `+stuck+` } await nap(5); console.log(wakes) }))`), plain, "a", "b")
			rig.Await("system:start", 1)
			rig.Interrupt()
			Equal(t, rig.Wait().Lines("system:i", "phase:i", "tick:i", "run:i", "log", "run:c"),
				[]string{"system:interrupted s", "phase:interrupted p", "tick:interrupted", "run:interrupted", "log:info 2", "run:complete"})
		})
	}
}

func TestALoopCannotHangLoadingOrQuitting(t *testing.T) {
	t.Parallel()
	hook := func(name string) string {
		return `definePlugin(({ hooks }) => hooks.on("` + name + `", async () => { console.log(); while (true) await 0 })); loop(() => {})`
	}
	for _, code := range []string{"console.log(); while (true) {}", hook("boot")} {
		rig := Start(t, source(t, code), plain)
		rig.Await("log", 1)
		Equal(t, rig.Stop().Lines("load"), []string{"load:start", "load:interrupted"})
	}
	never := Start(t, source(t, "await new Promise(() => {})"), plain, "go")
	rig := Start(t, source(t, hook("shutdown")), plain)
	rig.Await("load:complete", 1)
	Equal(t, rig.Stop().Lines("unload:f"), []string{"unload:failed COGNET_TIMEOUT"})
	Equal(t, never.Wait().Lines("load:f"), []string{"load:failed COGNET_TIMEOUT"})
}

func TestEndlessRecursionFailsTheSpan(t *testing.T) {
	record := Run(t, body(t, `const dive = (): number => dive() + 1
		await phase("p", async () => { await 0; await system("s", () => stimuli[0].data.content === "dive" && dive()) })`), plain, "dive", "swim")
	Equal(t, record.Lines("system:f", "phase:f", "run:f", "run:c"), []string{
		"system:failed s COGNET_STACK_OVERFLOW", "phase:failed p COGNET_STACK_OVERFLOW", "run:failed COGNET_STACK_OVERFLOW", "run:complete",
	})
	Holds(t, record.Find("system:f")[0].Failure().Stack, "main.ts:3")
}

func TestRecursionInsideABuiltInIsARangeError(t *testing.T) {
	for code, want := range map[string]string{
		`const a: any = [1]; a.push([a, a]); return a.flat(Infinity)`:                  "RangeError",
		`const a: any = [1]; a.push(a); return a.flat(2).length`:                       "4",
		`const twice = [2, [3]]; return [1, twice, , [twice]].flat(Infinity).join("")`: "12323",
		`return [].flat.name + [].flat.length + Object.keys(Array.prototype)`:          "flat0",
		`const e: any = new Error(); e.message = e; return String(e)`:                  "RangeError",
		`const e: any = new Error(); e.name = e; try { String(e) } catch {}
		 return String(new TypeError("the next"))`: "TypeError: the next",
		`return JSON.parse("[".repeat(100_001))`:                                                 "RangeError",
		`return JSON.parse('{"a":'.repeat(100_001), (_, value) => value)`:                        "RangeError",
		`return JSON.parse("[".repeat(100_000) + "]".repeat(100_000)).length`:                    "1",
		`return JSON.parse("[" + "[],".repeat(100_001) + "0]", (_, value) => value).length`:      "100002",
		`return JSON.parse(JSON.stringify('"' + "[".repeat(100_001)), (_, text) => text.length)`: "100002",
	} {
		brain := body(t, "try { console.log((() => {"+code+"})()) } catch (error: any) { console.log(error.name) }")
		Equal(t, logs(Run(t, brain, plain, "go")), []string{want})
	}
}

func TestAnErrorThatCannotBeReadStillFailsItsSpan(t *testing.T) {
	for _, spoil := range []string{
		`e.name = e`,
		`Object.defineProperty(e, "message", { get() { throw e } })`,
		`Object.defineProperty(e, "cause", { get() { throw e } })`,
	} {
		record := Run(t, body(t, `const e: any = new Error("odd"); `+spoil+`; await phase("p", () => { throw e })`), plain, "go")
		Equal(t, record.Lines("phase:f", "run:f"), []string{"phase:failed p UNKNOWN", "run:failed UNKNOWN"})
	}
}

func TestACrashEndsTheOpenSpansOfItsOwnWakeNewestFirst(t *testing.T) {
	record := Run(t, body(t, `const dive = (): number => dive() + 1
		if (stimuli[0].data.content === "leave") return void system("earlier", () => nap(1e9))
		await Promise.race(["a", "b", "c", "d", "e"].map(name => system(name, () => "be".includes(name) || nap(1e9))))
		await nap(1)
		dive()`), plain, "leave", "dive")
	Equal(t, record.Lines("system:c", "system:f", "system:i"), []string{
		"system:complete b", "system:complete e",
		"system:failed d COGNET_STACK_OVERFLOW", "system:failed c COGNET_STACK_OVERFLOW", "system:failed a COGNET_STACK_OVERFLOW",
		"system:interrupted earlier",
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dir := Files(t, map[string]string{
		"mon cerveau é #1 100%/package.json":                `{"sideEffects": false}`,
		"mon cerveau é #1 100%/cognet.config.ts":            "\uFEFFexport default defineCognet({ name: 'named', maxTicksPerWake: 0 })\r\n",
		"mon cerveau é #1 100%/node_modules/twice/index.js": "module.exports = n => 2 * n",
		"mon cerveau é #1 100%/plugins/.#lock.ts":           "an editor's leaving",
		"mon cerveau é #1 100%/plugins/LOUD.TS":             "const typed: number = 1",
		"mon cerveau é #1 100%/src/data.json":               "\uFEFF{\"n\": 21}",
		"mon cerveau é #1 100%/src/l'aide à 100%.ts":        "\uFEFF// one\r\nexport function fail(n: number): never {\r\n  throw new Error(`got ${n}`)\r\n}\r\n",
		"mon cerveau é #1 100%/src/main.ts": `import twice from "twice"; import data from "./data.json"; import { fail } from "./l'aide à 100%"
			const n = await Promise.resolve(twice(data.n))
			loop(() => phase("p", () => fail(n)))`,
	})
	brain, err := script.Compile(filepath.Join(dir, "mon cerveau é #1 100%"))
	Check(t, err)
	Equal(t, []any{brain.Name, brain.MaxTicksPerWake}, []any{"named", -1})
	failure := Run(t, brain, plain).Find("phase:failed")[0].Failure()
	Equal(t, failure.Message, "got 42")
	Holds(t, failure.Stack, "at fail ("+dir+"/mon cerveau é #1 100%/src/l'aide à 100%.ts:3:", ">   3 │   throw new Error(`got ${n}`)\n    4 │ }", "main.ts:3:")
}

func TestWhatDoesNotLoadSaysWhy(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"main.ts", "loop(() => {})\nconst é = (", "COGNET_BUILD_FAILED: main.ts:2:12: Unexpected end of file"},
		{"main.ts", `import fs from "node:fs"; fs`, "through `kernel`"},
		{"main.ts", `import { join } from "path"; join`, "through `kernel`"},
		{"main.ts", `loop(() => {}); loop(() => {})`, "COGNET_LOOP_ALREADY_DECLARED"},
		{"plugins/a.ts", `definePlugin(({ hooks }) => hooks.on("start", () => {}))`, `no hook "start"`},
		{"cognet.config.ts", `export default { mode: { kind: "eager" } }`, `mode.kind is "eager"`},
		{"cognet.config.ts", `export default { mode: { hz: "fast" } }`, "mode.hz cannot be a string"},
		{"cognet.config.ts", `throw new Error("no"); export default {}`, "cognet.config.ts: Error: no"},
	} {
		brain, _ := script.Compile(Files(t, map[string]string{"main.ts": "loop(() => {})", c.file: c.text}))
		failure := Run(t, brain, plain).Find("load:failed")[0].Failure()
		Holds(t, failure.Code+": "+failure.Message, c.want)
	}
}

func TestLeavingAStreamClosesItAndIsNoFailure(t *testing.T) {
	closed := make(chan struct{}, 2)
	server := model.Serve(model.Hangs("one", func() { closed <- struct{}{} }))
	defer server.Close()
	record := Run(t, body(t, `
		await phase("leave", async () => { for await (const e of kernel.stream({ messages: [] })) break })
		const mine = new AbortController()
		await phase("cancel", async () => { for await (const e of kernel.stream({ messages: [], signal: mine.signal })) mine.abort() })`),
		runtime.Options{Model: "m", BaseURL: server.URL + "/v1"})
	<-closed
	<-closed
	Equal(t, record.Lines("engine:c", "engine:f", "phase:c", "phase:f"),
		[]string{"engine:complete", "phase:complete leave", "engine:failed UNKNOWN", "phase:failed cancel UNKNOWN"})
}

func TestASlowReaderGetsAStreamInOrder(t *testing.T) {
	server := model.Serve(model.Says("one two three four", time.Millisecond))
	defer server.Close()
	record := Run(t, body(t, `let text = ""
		for await (const e of kernel.stream({ messages: [] })) { text += e.content ?? "."; await nap(3) }
		console.log(text)`), runtime.Options{Model: "m", BaseURL: server.URL + "/v1"})
	Equal(t, logs(record), []string{"one two three fourone two three four.."})
}

func TestTheExamples(t *testing.T) {
	example := func(name string) runtime.Brain {
		brain, err := script.Compile("../../brains/" + name)
		Check(t, err)
		return brain
	}
	Holds(t, Run(t, example("guesser"), plain, "go", "higher", "yes").Lines("output"), "Is it 500?", "Is it 750?", "That makes 1")

	rig := Start(t, example("orbits"), plain, "one more")
	rig.Await("component:update moon-4 position", 2)
	Check(t, rig.Stop().Err)

	server := model.Serve(model.Runs("6 * 7"), model.Says("It is 42.", 0))
	defer server.Close()
	record := Run(t, example("zero-ts"), runtime.Options{Model: "m", BaseURL: server.URL + "/v1"}, "six sevens?")
	Check(t, record.Err)
	var roles []string
	for _, message := range server.Requests()[1].Messages[1:] {
		roles = append(roles, message.Role+" "+message.Content)
	}
	Equal(t, strings.Join(roles, ", "), "user six sevens?, assistant , tool 42")
}

func TestRenderDoesNotEncodeWhatIsFarTooOldToShow(t *testing.T) {
	record := Run(t, body(t, `
		const history: any[] = Array.from({ length: 100 }, (_, i) => ({
			type: i % 2 ? "cognet:output:text" : "cognet:stimulus:text", time: { seq: i, ms: 0 }, data: { content: "says " + i },
		}))
		history[0].toJSON = () => { throw new Error("it was encoded") }
		console.log(air.render({ history, budget: 30 }).map(m => m.content).join("|"))`), runtime.Options{}, "go")
	Equal(t, logs(record), []string{
		"history is left out, to fit a budget of 30 bytes: the oldest 48 of 50 exchanges",
		"[earlier messages are left out]\n\nsays 96|says 97|says 98|says 99",
	})
}

func TestASpanEndsWhenItsWorkIsDoneAndAlwaysGivesAPromise(t *testing.T) {
	record := Run(t, body(t, `
		class Lazy extends Promise<string> { // as some SDKs' are: fulfilled from the start, with the work in then
			constructor() { super(done => done("too soon")) }
			then(done: any): any { return nap(1).then(() => done("lazy")) }
		}
		const all = [
			system("waits", async () => { await 0; return "later" }),
			system("plain", () => "value"),
			system("async", async () => "promise"),
			system("throws", () => { throw "thrown" }),
			system("lazy", () => new Lazy()),
			system({ toString() { throw "unnamed" } } as any, () => {}),
		]
		console.log(all.every(one => one instanceof Promise))
		console.log((await Promise.allSettled(all)).map((one: any) => one.value ?? one.reason.message ?? one.reason).join(" "))`), plain, "go")
	Equal(t, record.Lines("system", "log"), []string{
		"system:start waits",
		"system:start plain", "system:complete plain",
		"system:start async", "system:complete async",
		"system:start throws", "system:failed throws UNKNOWN",
		"system:start lazy",
		"log:info true",
		"system:complete waits", "system:complete lazy",
		"log:info later value promise thrown lazy unnamed",
	})
	for _, start := range record.Find("system:start") {
		Equal(t, start.Ref, record.Find("tick:start")[0].Seq)
	}
}
