package script_test

import "testing"

var streamCases = []webCase{
	{"pulls only to the mark", `let n = 0; const s = new ReadableStream({ pull: c => c.enqueue(n++) }, { highWaterMark: 3 })
		await nap(1); const before = n, { value } = await s.getReader().read(); await nap(1)
		return [before, value, n]`, `[3,0,4]`},
	{"a pull that gives nothing is not repeated", `let n = 0; new ReadableStream({ pull() { n++ } }); await nap(1); return n`, `1`},
	{"locks", `const s = new ReadableStream(), reader = s.getReader(), read = failure(() => reader.read())
		const refused = [await failure(() => s.getReader()), await failure(() => s.cancel())]; reader.releaseLock()
		return [s.locked, [...refused, await read, await failure(() => reader.closed)].map(e => e.name)]`,
		`[false,["TypeError","TypeError","TypeError","TypeError"]]`},
	{"closing keeps what is queued", `const seen = []
		for await (const n of new ReadableStream({ start(c) { c.enqueue(1); c.enqueue(2); seen.push(c.desiredSize); c.close() } })) seen.push(n)
		return seen`, `[-1,1,2]`},
	{"leaving a loop cancels", `const seen = [], s = new ReadableStream({ pull: c => c.enqueue(1), cancel() { seen.push("cancel") } })
		for await (const n of s.values({ preventCancel: true })) break
		seen.push(s.locked)
		for await (const n of s) break
		return seen`, `[false,"cancel"]`},
	{"a source that throws", `return failure(() => new ReadableStream({ pull() { throw "bad" } }).getReader().read())`, `"bad"`},
	{"tee", `const all = async s => { const seen = []; for await (const n of s) seen.push(n); return seen }
		const [a, b] = ReadableStream.from([1, 2, 3]).tee(); let reasons
		const [c, d] = new ReadableStream({ cancel(r) { reasons = r } }).tee(); await Promise.all([d.cancel("d"), c.cancel("c")])
		const broken = new ReadableStream({ pull: c => c.error("bad") }).tee()
		return [await all(a), await all(b), reasons, await Promise.all(broken.map(s => failure(() => all(s))))]`,
		`[[1,2,3],[1,2,3],["c","d"],["bad","bad"]]`},
	{"a pipe", `const seen = [], twice = new TransformStream({ start: c => c.enqueue(0), transform(n, c) { c.enqueue(n); c.enqueue(n) }, flush: c => c.enqueue(9) })
		await ReadableStream.from([1, 2]).pipeThrough(twice).pipeThrough(new TransformStream())
			.pipeTo(new WritableStream({ async write(n) { await nap(1); seen.push(n) }, close() { seen.push("close") } }))
		return seen`, `[0,1,1,2,2,9,"close"]`},
	{"a pipe waits for its reader", `let n = 0; new ReadableStream({ pull: c => c.enqueue(n++) }).pipeThrough(new TransformStream()); await nap(5); return n`, `2`},
	{"a pipe passes failures both ways", `const seen = [], source = () => new ReadableStream({ pull: c => c.enqueue(1), cancel: r => seen.push("cancel " + r) })
		const sink = () => new WritableStream({ abort: r => seen.push("abort " + r) })
		seen.push(await failure(() => source().pipeTo(new WritableStream({ write() { throw "sink" } }))))
		seen.push(await failure(() => new ReadableStream({ pull: c => c.error("source") }).pipeTo(sink())))
		seen.push(await failure(() => source().pipeTo(sink(), { signal: AbortSignal.abort("signal"), preventAbort: true })))
		return seen`, `["cancel sink","sink","abort source","source","cancel signal","signal"]`},
	{"a transform ends its source", `const seen = [], source = () => new ReadableStream({ pull: c => c.enqueue(1), cancel: r => seen.push(r.name ?? r) })
		await source().pipeThrough(new TransformStream()).cancel("enough"); await nap(1)
		const thrown = await failure(() => source().pipeThrough(new TransformStream({ transform() { throw "bad" } })).getReader().read()); await nap(1)
		const { done } = await source().pipeThrough(new TransformStream({ transform: (_, c) => c.terminate() })).getReader().read(); await nap(1)
		return [seen, thrown, done]`, `[["enough","bad","TypeError"],"bad",true]`},
	{"a writer", `const seen = [], writer = new WritableStream({ write: n => seen.push(n) }, { highWaterMark: 2 }).getWriter()
		writer.write("a"); writer.write("b"); seen.push(writer.desiredSize); await writer.ready; await writer.close()
		return [seen, await failure(() => writer.write("c")) instanceof Error]`, `[[0,"a","b"],true]`},
	{"text that is split inside a character", `let text = ""
		const bytewise = new TransformStream({ transform: (bytes, c) => bytes.forEach(b => c.enqueue(Uint8Array.of(b))) })
		for await (const piece of ReadableStream.from(["é\ud83d", "\ude00"]).pipeThrough(new TextEncoderStream()).pipeThrough(bytewise).pipeThrough(new TextDecoderStream())) text += piece + "|"
		return text`, `"é|😀|"`},
}

func TestStreamsBehaveAsInNode(t *testing.T) { runWebCases(t, streamCases) }
