package script_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// fetchPreamble serves on loopback, and gives a line of code that declares the server's
// address as base, and failure, which gives what a function throws.
func fetchPreamble(t testing.TB) string {
	routes := http.NewServeMux()
	routes.HandleFunc("/text", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.Header()["X-List"] = []string{"x", "caf\xe9"}
		_, _ = io.WriteString(w, "\uFEFFhé")
	})
	routes.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s|%s|%x|%s", r.Method, r.Header.Get("Content-Type"), r.Header.Get("X-Mine"), sent)
	})
	routes.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		content, _ := io.ReadAll(file)
		_, _ = fmt.Fprintf(w, "%q %s %s %s", r.FormValue("note"), header.Filename, header.Header.Get("Content-Type"), content)
	})
	routes.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		w.Header().Set("Location", "/echo")
		w.WriteHeader(code)
	})
	routes.HandleFunc("/zipped", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipper := gzip.NewWriter(w)
		_, _ = io.WriteString(zipper, `{"a":1}`)
		_ = zipper.Close()
	})
	routes.HandleFunc("/mebibytes/{count}", func(w http.ResponseWriter, r *http.Request) {
		count, _ := strconv.Atoi(r.PathValue("count"))
		for range count {
			_, _ = io.WriteString(w, strings.Repeat("x", 1<<20))
		}
	})
	routes.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	routes.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	routes.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "short")
	})
	routes.HandleFunc("/dropped", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	return fmt.Sprintf(`const base = %q, failure = async f => { try { await f() } catch (e) { return e } };`, server.URL)
}

// A webCase is the body of an async function, and the JSON of what it returns under Node 20.
type webCase struct{ name, code, want string }

func runWebCases(t *testing.T, cases []webCase) {
	preamble := fetchPreamble(t)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			record := Run(t, body(t, preamble+"console.log(JSON.stringify(await (async () => {"+c.code+"})()))"), plain)
			Check(t, record.Err)
			Equal(t, logs(record), []string{c.want})
		})
	}
}

var fetchCases = []webCase{
	{"a response", `const r = await fetch(new URL("/text#part", base))
		return [r.ok, r.status, r.statusText, r.type, r.url === base + "/text", r.redirected, r.bodyUsed, await r.text(), r.bodyUsed, (await failure(() => r.text())).name]`,
		`[true,200,"OK","basic",true,false,false,"hé",true,"TypeError"]`},
	{"its headers", `const { headers } = await fetch(base + "/text")
		return [headers.getSetCookie(), headers.get("X-LIST"), headers.get("none"), (await failure(() => headers.set("a", "b"))).name]`,
		`[["a=1","b=2"],"x, café",null,"TypeError"]`},
	{"clones", `const r = await fetch(base + "/text"), a = r.clone(), b = r.clone()
		return [[...await a.bytes()], (await b.arrayBuffer()).byteLength, (await r.blob()).type, a.url === r.url, (await failure(() => r.clone())).name]`,
		`[[239,187,191,104,195,169],6,"text/plain;charset=utf-8",true,"TypeError"]`},
	{"no body", `const [a, b, c] = await Promise.all([fetch(base + "/status/204"), fetch(base + "/text", { method: "head" }), fetch(base + "/status/404")])
		return [a.body, b.body, await b.text(), b.bodyUsed, c.ok, c.statusText, await c.text()]`,
		`[null,null,"",false,false,"Not Found",""]`},
	{"gzip", `return (await fetch(base + "/zipped", { headers: { "accept-encoding": "gzip, br" } })).json()`, `{"a":1}`},
	{"bodies", `const bytes = new TextEncoder().encode("abcd"), sent = []
		for (const body of ["é", new URLSearchParams({ a: "b c" }), bytes.buffer, new DataView(bytes.buffer, 1, 2), new Blob(["a", bytes], { type: "X/y" }), ReadableStream.from([bytes, bytes])])
			sent.push(await (await fetch(base + "/echo", { method: "put", body, duplex: "half" })).text())
		return sent`,
		`["PUT|text/plain;charset=UTF-8||é","PUT|application/x-www-form-urlencoded;charset=UTF-8||a=b+c","PUT|||abcd","PUT|||bc","PUT|x/y||aabcd","PUT|||abcdabcd"]`},
	{"a form", `const body = new FormData(); body.append("note", "x"); body.append("file", new Blob(["hi"]), 'a"b.txt'); body.set("note", "1\n2")
		return [[...body.keys()], await (await fetch(base + "/form", { method: "POST", body })).text()]`,
		`[["note","file"],"\"1\\r\\n2\" a%22b.txt application/octet-stream hi"]`},
	{"a Request", `const request = new Request(base + "/echo", { method: "POST", body: "b", headers: [["X-Mine", " é "]] }), copy = request.clone()
		return [await (await fetch(request)).text(), request.bodyUsed, (await failure(() => fetch(request))).name, await new Request(copy, { method: "PUT" }).text(), copy.bodyUsed]`,
		`["POST|text/plain;charset=UTF-8|e9|b",true,"TypeError","b",true]`},
	{"redirects", `const go = (code, redirect) => fetch(base + "/status/" + code, { method: "POST", body: new Blob(["b"]), redirect })
		const followed = await go(307), manual = await go(302, "manual")
		return [followed.redirected, followed.url === base + "/echo", await followed.text(), await (await go(303)).text(), manual.status, manual.headers.get("location"), (await failure(() => go(302, "error"))).name]`,
		`[true,true,"POST|||b","GET|||",302,"/echo","TypeError"]`},
	{"data URLs", `const a = await fetch("data:,h%C3%A9#x"), b = await fetch("data:text/html;base64,aGk")
		return [await a.text(), a.headers.get("content-type"), await b.text(), b.headers.get("content-type"), (await failure(() => fetch("data:x"))).name]`,
		`["hé","text/plain;charset=US-ASCII","hi","text/html","TypeError"]`},
	{"network failures", `const errors = [await failure(() => fetch(base + "/dropped")), await failure(async () => (await fetch(base + "/cut")).text())]
		return errors.map(e => [e instanceof TypeError, e.message.split(":")[0], e.cause instanceof Error])`,
		`[[true,"fetch failed",true],[true,"terminated",true]]`},
	{"aborts", `const c = new AbortController(), r = await fetch(base + "/endless", c), whole = await fetch(base + "/text", c), reader = r.body.getReader()
		await reader.read()
		const pending = [reader.read(), fetch(base + "/silent", c)].map(p => failure(() => p))
		c.abort("why")
		return [...await Promise.all(pending), await failure(() => fetch(base + "/text", c)), !!await failure(() => whole.text()), (await failure(() => fetch(base + "/silent", { signal: AbortSignal.timeout(1) }))).name]`,
		`["why","why","why",true,"TimeoutError"]`},
	{"a streamed body", `const r = await fetch(base + "/endless")
		for await (const text of r.body.pipeThrough(new TextDecoderStream())) return [text, r.bodyUsed]`, `["first",true]`},
	{"bad requests", `const bad = [["nowhere"], [base, { body: "b" }], [base, { method: "a b" }], [base, { method: "trace" }], [base, { redirect: "x" }],
			[base, { signal: 1 }], [base, { method: "POST", body: new ReadableStream() }], [base, { headers: [["a"]] }], [base, { headers: { a: "€" } }]]
		return (await Promise.all(bad.map(args => failure(() => new Request(...args))))).map(e => e instanceof TypeError).join("")`,
		`"truetruetruetruetruetruetruetruetrue"`},
	{"Headers", `const h = new Headers({ B: 1, "set-cookie": "x", cookie: "c" }); h.append("b", "2"); h.append("Set-Cookie", "y"); h.append("cookie", "d"); h.set("a", ""); h.delete("none")
		return [[...new Headers(h)], h.has("A")]`,
		`[[["a",""],["b","1, 2"],["cookie","c; d"],["set-cookie","x"],["set-cookie","y"]],true]`},
	{"made responses", `const j = Response.json({ a: 1 }, { status: 201 }), e = Response.error(), r = Response.redirect("http://a.invalid", 301)
		return [j.status, j.headers.get("content-type"), await j.json(), e.type, e.status, r.status, r.headers.get("location"),
			(await failure(() => new Response("", { status: 99 }))).name, (await failure(() => new Response("", { status: 204 }))).name, (await failure(() => new Response("{").json())).name]`,
		`[201,"application/json",{"a":1},"error",0,301,"http://a.invalid/","RangeError","TypeError","SyntaxError"]`},
	{"blobs", `const file = new File(["ab", new Blob(["cd"])], "f", { lastModified: 5 })
		return [file.size, file.name, file.lastModified, await file.slice(1, -1).text(), await new Response(file.stream()).text()]`, `[4,"f",5,"bc","abcd"]`},
}

func TestFetchBehavesAsInNode(t *testing.T) { runWebCases(t, fetchCases) }

func TestFetchesAreSpansInTheOrderOfTheirCalls(t *testing.T) {
	record := Run(t, body(t, fetchPreamble(t)+`
		await phase("p", async () => {
			const responses = await Promise.all([fetch(base + "/echo", { method: "POST", body: "b" }), fetch(base + "/text")])
			await Promise.all(responses.map(response => response.text()))
			await system("after", () => fetch(base + "/status/204"))
		})`), plain)
	starts := record.Find("fetch:start")
	Equal(t, len(starts), 3)
	for i, path := range []string{"/echo", "/text", "/status/204"} {
		Holds(t, string(starts[i].Data()), path)
	}
	Equal(t, record.Events[starts[1].Ref].Phase, "p")
	Equal(t, record.Events[starts[2].Ref].System, "after")
	Equal(t, record.Events[record.Find("system:start")[0].Ref].Phase, "p")
}

func TestAFetchThatTheBrainEndsFailsOnlyForAReason(t *testing.T) {
	record := Run(t, body(t, fetchPreamble(t)+`
		await system("cancelled", async () => (await fetch(base + "/endless")).body.cancel())
		await system("enough", async () => { const c = new AbortController(); await fetch(base + "/endless", c); c.abort() })
		await system("late", () => failure(() => fetch(base + "/silent", { signal: AbortSignal.timeout(1) })))`), plain)
	Equal(t, record.Lines("fetch:c", "fetch:f", "fetch:i", "system:c"), []string{
		"fetch:complete", "system:complete cancelled", "fetch:complete", "system:complete enough", "fetch:failed FETCH_FAILED", "system:complete late",
	})
}

func TestAWakesAbortRejectsWhatIsPending(t *testing.T) {
	for _, pending := range []string{
		`fetch(base + "/silent")`,
		`fetch(base + "/silent", { signal: AbortSignal.any([signal]) })`,
		`(await fetch(base + "/endless")).text()`,
		`early.text()`,
		`fetch(base + "/echo", { method: "POST", body: new ReadableStream(), duplex: "half" })`,
	} {
		t.Run(pending, func(t *testing.T) {
			rig := Start(t, source(t, fetchPreamble(t)+`const early = await fetch(base + "/endless")
				loop(async ({ signal }) => { const pending = `+pending+`; console.log("waiting"); console.log(await failure(() => pending)) })`), plain, "go")
			rig.Await("log", 1)
			rig.Interrupt()
			record := rig.Wait()
			Equal(t, logs(record), []string{"waiting", "user"})
			Equal(t, record.Lines("fetch:f", "run:i"), []string{"run:interrupted"})
		})
	}
}

func TestAFetchAtTopLevelExtendsTheLoad(t *testing.T) {
	t.Parallel()
	record := Run(t, source(t, fetchPreamble(t)+`await failure(() => fetch(base + "/silent", { signal: AbortSignal.timeout(10_500) }))
		loop(({ stop }) => stop())`), plain)
	Equal(t, record.Lines("load"), []string{"load:start", "load:complete"})
}

func TestFetchErrorsNameTheLineAndNoSecret(t *testing.T) {
	preamble := fetchPreamble(t)
	for code, want := range map[string]string{
		`fetch(base + "/dropped?token=hunter2")`:                                  "fetch failed: cannot fetch",
		`fetch(base.replace("//", "//me:hunter2@"))`:                              "cannot include credentials",
		`fetch("/relative?token=hunter2")`:                                        "Failed to parse URL",
		`fetch(base + "/%zz?token=hunter2")`:                                      "invalid URL escape",
		`fetch(base, { headers: { a: "hunter2\nx" } })`:                           "header a has a line break",
		`fetch(base, { headers: { a: "hunter2\x01" } })`:                          "invalid header field value",
		`fetch(base, { headers: { "Key: hunter2": "" } })`:                        `after "Key"`,
		`(await fetch(base + "/cut?token=hunter2")).text()`:                       "terminated: cannot fetch",
		`(await fetch(base + "/text")).json()`:                                    "not JSON",
		`(await fetch(base + "/mebibytes/65")).body.pipeTo(new WritableStream())`: "over the limit of 64 MiB",
	} {
		t.Run(want, func(t *testing.T) {
			record := Run(t, body(t, preamble+"\nawait "+code), plain)
			Equal(t, record.Lines("run:f"), []string{"run:failed UNKNOWN"})
			failure := record.Find("run:f")[0].Failure()
			Holds(t, failure.Message, want)
			Holds(t, failure.Stack, "main.ts:4")
			for err := error(failure); err != nil; err = errors.Unwrap(err) {
				if strings.Contains(err.Error(), "hunter2") {
					t.Errorf("the secret is in %q", err)
				}
			}
		})
	}
}

func TestALargeBodyArrivesWhole(t *testing.T) {
	record := Run(t, body(t, fetchPreamble(t)+`console.log((await (await fetch(base + "/mebibytes/60")).text()).length / 2 ** 20)`), plain)
	Equal(t, logs(record), []string{"60"})
}
