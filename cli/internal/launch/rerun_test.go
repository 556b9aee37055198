package launch_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brainflame/brainflame/brains"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/fetch"
	"github.com/brainflame/brainflame/runtime/knowledge"
	"github.com/brainflame/brainflame/runtime/script"
	"github.com/brainflame/brainflame/runtime/tool"
)

func TestMain(m *testing.M) {
	mcpserver.Main()
	os.Exit(m.Run())
}

var plain runtime.Options

func TestAnAgentsRetriesDenialsCodeAndInterruptsRecur(t *testing.T) {
	t.Parallel()
	zeroTS, err := filepath.Abs("../../../brains/zero-ts")
	Check(t, err)
	for _, ref := range []string{"zero", zeroTS} {
		unnamed := payload.ModelReply{Calls: []payload.Call{{Name: "run", Arguments: `{"code":"Math.random()"}`}}}
		server := model.Serve(
			model.Refuses(http.StatusServiceUnavailable, "busy"),
			model.Runs("console.log(Date.now()); 6 * 7", "throw new Error('no')"),
			model.Answers(unnamed),
			model.Uses("write", `{"path":"a.txt","content":"a"}`, "nonesuch", `{}`),
			model.Answers(payload.ModelReply{Reasoning: "Let me see", Text: "It is 42", StopReason: "length"}),
			model.Hangs("Once upon", func() {}),
			model.Refuses(http.StatusUnauthorized, "who?"),
			model.Says("Good bye now", 0),
		)
		s := newStudio(t, brains.All()...)
		options := withModel(server)
		options.Workspace = t.TempDir()
		running := s.prepare(ref, "", options, "Work it out", "Tell a tale", "Fail", "Bye")
		running.Start()
		s.await(running, "output:text Once upon", 1)
		Check(t, running.Do(escape))
		<-running.Done()
		recorded := s.stop(running)
		server.Close()
		Equal(t, recorded.Lines("run:c", "run:i", "run:f", "engine:retry", "approval:c"),
			[]string{"engine:retry", "approval:complete", "run:complete", "run:interrupted", "run:failed ENGINE_AUTH", "run:complete"})

		again := s.same(recorded, "")
		s.same(again, "")
	}
}

func TestARerunChangesNothingOutsideItsSession(t *testing.T) {
	t.Parallel()
	brain := scriptOf(t, `
		const count = (await kernel.store.get("count") ?? 0) + 1
		await kernel.store.set("count", count)
		await kernel.knowledge.remove("old.md")
		await kernel.knowledge.write("new.md", "written")
		const absent = await kernel.knowledge.read("absent.md").catch(error => error.code)
		const wrote = await use("write", { path: "a.txt", content: "a" })
		await say([count, await kernel.store.get("count"), await kernel.knowledge.read("new.md"), absent, wrote.ok])`, `defineTool("write")`)
	s := newStudio(t)
	workspace := t.TempDir()
	recorded := s.record(brain, runtime.Options{Workspace: workspace, Allow: "write"}, "a", "b")
	Equal(t, recorded.Lines("output")[1], "output:text 2,2,written,KNOWLEDGE_NOT_FOUND,true")

	written := []string{filepath.Join(s.dir, "stores.db"), filepath.Join(brain, "knowledge", "new.md"), filepath.Join(workspace, "a.txt")}
	for _, path := range written {
		Check(t, os.Remove(path))
	}
	old := filepath.Join(brain, "knowledge", "old.md")
	Check(t, os.WriteFile(old, []byte("kept"), 0o600))
	again := s.rerun(recorded.Path, "")
	Check(t, again.Err)
	Equal(t, again.Lines("output"), recorded.Lines("output"))
	for _, path := range written {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("the rerun wrote %s", path)
		}
	}
	_, err := os.Stat(old)
	Check(t, err)
}

func TestAnMCPServerIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	config := mcpserver.JSON(mcpserver.Stdio(t, "test", mcpserver.Normal))
	file := filepath.Join(Files(t, map[string]string{"mcp.json": config}), "mcp.json")
	s := newStudio(t)
	recorded := s.record(scriptOf(t, `await say([kernel.tools().length > 2, (await use("test_echo", { text: "hi" })).ok])`), runtime.Options{MCP: file, Allow: "*"}, "go")
	Equal(t, recorded.Lines("output"), []string{"output:text true,true"})
	Equal(t, s.same(recorded, "").Lines("log:info"), nil)
}

func TestScriptsComeOutTheSame(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"chance and dates": `
			await use("draw")
			const began = Date.now()
			let spins = 0
			while (Date.now() < began + 5) spins++
			await say([Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint8Array(4)), new Date().toISOString(), Date(), spins])
			await say(JSON.stringify([stimuli[0].time, kernel.store.session.get().map(entry => entry.time)]))`,
		"the order of results": `
			const order = []
			await Promise.all([90, 30, 60, 0, 0].map((ms, i) => use("slow", { ms }).then(() => order.push(i))))
			await say(order)`,
		"a timer that wins a race": `
			const call = use("slow", { ms: 100 })
			const first = await Promise.race([call.then(() => "tool"), sleep(20).then(() => "timer")])
			await call
			await say(first)`,
		"polling": `
			let done = false, polls = 0
			use("slow", { ms: 60 }).then(() => done = true)
			for (; !done; polls++) await sleep(5)
			await say(polls)`,
		"a fetch that times out":   `await say(await fetch(url + "/never", { signal: AbortSignal.timeout(30) }).catch(error => error.name))`,
		"a tool that is cancelled": `await say(JSON.stringify(await use("slow", { ms: 5000 }, { signal: AbortSignal.timeout(30) })))`,
		"a fetch that is refused":  `await say(await fetch(url + "/broken").catch(error => error.message + error.cause.code))`,
		"a body in pieces":         `for await (const piece of (await fetch(url + "/pieces")).body) await say(piece.length)`,
		"a body left unread":       `const reader = (await fetch(url + "/pieces")).body.getReader(); await say((await reader.read()).value); await reader.cancel()`,
		"bytes and JSON": `
			const answer = await fetch(url + "/json")
			await say([answer.status, answer.headers.get("content-type"), (await answer.json()).a, new Uint8Array(await (await fetch(url + "/bytes")).arrayBuffer())])`,
		"equal requests": `
			const answer = async () => { for await (const event of ask("same")) if (event.type === "engine:done") return event.response.text }
			await say(await Promise.all([answer(), answer(), answer(), answer()]))`,
		"a reply left unread": `for await (const event of ask("go on")) { await say(event.content); break }`,
		"a history read in mid-stream": `
			const streaming = (async () => {
				for await (const { type, content } of ask("slowly")) if (type === "engine:text:delta") await kernel.output("cognet:output:text", { content, chunk: { of: "a" } })
			})()
			await use("slow", { ms: 150 })
			await say(kernel.store.session.get().length)
			await streaming`,
		"work that outlives its wake": `
			const work = use("slow", { ms: 30 }).then(result => say(result.value))
			if (text === "a") globalThis.earlier = work
			else await Promise.all([globalThis.earlier, work])`,
		"a result and a timer that both wait for the script": `
			const both = [sleep(1).then(() => "timer"), use("nonesuch").then(() => "tool")]
			for (const began = performance.now(); performance.now() < began + 30;);
			await say(await Promise.race(both))
			await Promise.all(both)`,
		"a fetch and a timer that both wait for the script": `
			const both = [sleep(1).then(() => "timer"), fetch(url + "/broken").catch(() => "fetch")]
			for (const began = performance.now(); performance.now() < began + 30;);
			await say(await Promise.race(both))
			await Promise.all(both)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			talker := model.Serve(func(w http.ResponseWriter, r *http.Request) {
				pause := time.Millisecond
				if strings.Contains(model.RequestOf(r).Body, "slowly") {
					pause = 100 * time.Millisecond
				}
				model.Says(fmt.Sprint("one two ", time.Now().UnixNano()), pause)(w, r)
			})
			site := serveSite()
			s := newStudio(t)
			brain := scriptOf(t, body, `const url = "`+site.URL+`"`, `defineTool({ name: "draw", run: () => [Math.random(), crypto.randomUUID(), Date.now()] })`)
			recorded := s.record(brain, withModel(talker), "a", "b")
			talker.Close()
			site.Close()
			Check(t, recorded.Err)
			if len(recorded.Find("output")) == 0 {
				t.Fatal("the brain said nothing")
			}
			again := s.same(recorded, "")
			if !strings.Contains(body, "session.get") { // which shows a brain the first record's times
				s.same(again, "")
			}
		})
	}
}

func TestALateReaderGetsTheRecordedPieces(t *testing.T) {
	t.Parallel()
	site := serveSite()
	defer site.Close()
	readerAfter := func(ms int) string {
		return scriptOf(t, fmt.Sprintf(`
			const { body } = await fetch(%q)
			for (const began = performance.now(); performance.now() < began + %d;);
			for await (const piece of body) await say(piece.length)`, site.URL+"/pieces", ms))
	}
	s := newStudio(t)
	s.same(s.record(readerAfter(0), plain, "go"), readerAfter(100))
}

func serveSite() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/never":
			<-r.Context().Done()
		case "/broken":
			panic(http.ErrAbortHandler)
		case "/pieces":
			for size := range 3 {
				_, _ = w.Write(make([]byte, size+1))
				_ = http.NewResponseController(w).Flush()
				time.Sleep(100 * time.Millisecond)
			}
		case "/json":
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusTeapot)
			_, _ = fmt.Fprint(w, `{"a":1}`)
		default:
			_, _ = w.Write([]byte{0, 255, 1})
		}
	}))
}

func TestChanceDiffersFromRunToRunAndFromTickToTick(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	brain := scriptOf(t, `await say(Math.random()); await say(crypto.randomUUID())`)
	seen := map[string]bool{}
	for range 2 {
		for _, line := range s.record(brain, plain, "a", "b").Lines("output") {
			seen[line] = true
		}
	}
	Equal(t, len(seen), 8)
}

func TestAGoBrainGetsItsErrorsAndItsResultsInOrder(t *testing.T) {
	t.Parallel()
	site := serveSite()
	server := model.Serve(model.Says("one two three", time.Millisecond), model.Answers(payload.ModelReply{Text: `{"n":1}`}))
	brain := Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		var told []any
		for e, err := range engine.Stream(ctx, engine.Request{}) {
			Check(t, err)
			told = append(told, e.Content)
			break
		}
		for e, err := range engine.Stream(ctx, engine.Request{Schema: []byte(`{"type":"object"}`)}) {
			Check(t, err)
			if e.Type == engine.Done {
				told = append(told, string(e.Response.Value))
			}
		}
		_, err := knowledge.Read(ctx, "absent.md")
		told = append(told, errors.Is(err, fs.ErrNotExist))

		limited, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		request, _ := http.NewRequestWithContext(limited, http.MethodGet, site.URL+"/never", nil)
		_, err = fetch.Do(request) //nolint:bodyclose // it has none
		told = append(told, errors.Is(err, context.DeadlineExceeded), err)

		var all sync.WaitGroup
		var mu sync.Mutex
		for _, ms := range []int{400, 0, 200} {
			all.Go(func() {
				_, _ = tool.Call(ctx, engine.Call{Name: "slow", Arguments: engine.Arguments(fmt.Sprintf(`{"Ms":%d}`, ms))})
				mu.Lock()
				defer mu.Unlock()
				told = append(told, ms)
			})
		}
		all.Wait()
		return runtime.Say(ctx, fmt.Sprintln(told...))
	}, runtime.Plugin{Boot: func(ctx context.Context) error {
		return tool.Define(ctx, tool.Tool[struct{ Ms int }]{Name: "slow", Run: func(_ context.Context, in struct{ Ms int }) (any, error) {
			time.Sleep(time.Duration(in.Ms) * time.Millisecond)
			return nil, nil
		}})
	}})
	s := newStudio(t, brain)
	recorded := s.record("test", withModel(server), "go")
	server.Close()
	site.Close()
	Equal(t, recorded.Lines("output"), []string{`output:text one {"n":1} true true context deadline exceeded 0 200 400`})
	s.same(recorded, "")
}

func TestABudgetThatAServerHasLoweredIsLoweredAgain(t *testing.T) {
	t.Parallel()
	server := model.Serve(func(w http.ResponseWriter, r *http.Request) {
		if len(model.RequestOf(r).Body) > 9000 {
			model.Refuses(http.StatusBadRequest, "This model's maximum context length is exceeded")(w, r)
			return
		}
		model.Says("Fine", 0)(w, r)
	})
	s := newStudio(t, brains.All()...)
	long := strings.Repeat("word ", 400)
	recorded := s.record("zero", withModel(server), long, long, long, long, long, long)
	server.Close()
	Holds(t, recorded.JSONLines(), `"budget":`)
	s.same(recorded, "")
}

func TestReloadsResumesAndWaitingMessagesRecur(t *testing.T) {
	t.Parallel()
	brain := scriptOf(t, `
		if (text === "wait") await new Promise(resolve => signal.addEventListener("abort", resolve))
		await say([text, ++count, known])`,
		`let count = 0`, `const known = kernel.store.session.get().length`,
		`definePlugin(({ hooks }) => hooks.on("shutdown", () => say("bye " + count)))`)
	main := filepath.Join(brain, "src", "main.ts")
	code, err := os.ReadFile(main)
	Check(t, err)
	s := newStudio(t)
	running := s.prepare(brain, "", Attended(runtime.Options{}))
	running.Start()
	send := func(texts ...string) {
		for _, text := range texts {
			Check(t, running.Do(steer.Send{Text: text}))
		}
	}
	send("wait")
	s.await(running, "run:start", 1)
	send("a", "b")
	Check(t, os.WriteFile(main, append(code, "\nthrow new Error('a slip')"...), 0o600))
	s.await(running, "load:failed", 1)
	Check(t, os.WriteFile(main, code, 0o600))
	s.await(running, "run:complete", 1)
	send("wait")
	s.await(running, "run:start", 3)
	send("never heard")
	first := s.stop(running)
	recorded := s.finish(s.prepare("", first.Path, plain, "c"))
	Equal(t, recorded.Lines("output"), []string{
		"output:text wait,1,0", "output:text bye 1", "output:text a+b,1,5", "output:text wait,2,5", "output:text bye 2", "output:text c,1,10", "output:text bye 1",
	})

	again := s.rerun(recorded.Path, "")
	Check(t, again.Err)
	Equal(t, again.Lines("output", "run", "stimulus", "unload"), recorded.Lines("output", "run", "stimulus", "unload"))
	Check(t, s.rerun(again.Path, "").Err)
}

const ticker = `
	let tick = 0, late = 0
	defineTool({ name: "slow", run: () => new Promise(resolve => setTimeout(resolve, 25)) })
	setInterval(() => late++, 7)
	loop(async ({ stimuli }) => {
		tick++
		for (const { data } of stimuli) {
			await kernel.output("cognet:output:text", { content: [data.content, tick, late, Math.random()].join(" ") })
			await kernel.call({ name: "slow", arguments: {} })
			await kernel.output("cognet:output:text", { content: "done at " + tick })
		}
	})`

func continuous(t *testing.T, code string) string {
	return Files(t, map[string]string{"src/main.ts": code, "cognet.config.ts": `export default defineCognet({ mode: { kind: "continuous", hz: 200 } })`})
}

func TestAContinuousBrainGetsItsMessagesOnTheSameTicks(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	running := s.prepare(continuous(t, ticker), "", plain)
	running.Start()
	s.await(running, "tick:complete", 5)
	Check(t, running.Do(steer.Send{Text: "a"}))
	s.await(running, "output:text done", 1)
	Check(t, running.Do(escape))
	s.await(running, "run:interrupted", 1)
	Check(t, running.Do(steer.Send{Text: "b"}))
	s.await(running, "output:text done", 2)
	recorded := s.stop(running)

	again := s.rerun(recorded.Path, "")
	Check(t, again.Err)
	Equal(t, again.Lines("output", "run", "tick:start"), recorded.Lines("output", "run", "tick:start"))
	Holds(t, s.rerun(recorded.Path, continuous(t, `loop(({ stop }) => stop())`)).Err, "wake 1 has ended early: in the record it goes on to tick")
	Holds(t, s.rerun(recorded.Path, continuous(t, `loop(() => {})`)).Err, "wake 1 › tick ", "the record's output is missing\n- a ")
	Holds(t, s.rerun(recorded.Path, scriptOf(t, ``)).Err, "the load has failed", "continuous mode")

	brief := s.record(continuous(t, `let n = 0; loop(({ stop }) => { if (++n === 3) stop(); if (n === 4) throw new Error("end") })`), plain, "a")
	Holds(t, s.rerun(brief.Path, continuous(t, `loop(() => {})`)).Err, "wake 1 › tick 4: this tick is extra")
}

// callsBesideTicks has each call begin the next, so that their ends fall all around the beats.
const callsBesideTicks = `
	let tick = 0
	defineTool({ name: "slow", run: () => new Promise(resolve => setTimeout(resolve, 1)) })
	async function work() {
		for (let i = 0; i < 100; i++) {
			await kernel.call({ name: "slow", arguments: {} })
			await kernel.output("cognet:output:text", { content: "done at " + tick })
		}
		await kernel.output("cognet:output:text", { content: "all done" })
	}
	loop(() => { if (++tick === 1) work() })`

func (s *studio) rerunCallsBesideTicks(ref string) {
	s.t.Helper()
	running := s.prepare(ref, "", plain)
	running.Start()
	s.await(running, "output:text all done", 1)
	recorded := s.stop(running)

	again := s.rerun(recorded.Path, "")
	Check(s.t, again.Err)
	Equal(s.t, again.Lines("output"), recorded.Lines("output"))
}

func TestResultsThatNoTickWaitsForComeAfterTheSameTicks(t *testing.T) {
	t.Parallel()
	newStudio(t).rerunCallsBesideTicks(continuous(t, callsBesideTicks))
}

func TestAResultComesBeforeATickThatHadStartedButNotReachedTheScript(t *testing.T) {
	t.Parallel()
	prompt, err := script.Compile(continuous(t, callsBesideTicks))
	Check(t, err)
	late := prompt
	late.Name = "test"
	late.New = func(ctx context.Context) (runtime.Program, error) {
		program, err := prompt.New(ctx)
		loop := program.Loop
		program.Loop = func(ctx context.Context, tick *runtime.Tick) error {
			time.Sleep(10 * time.Millisecond) // as on a busy machine
			return loop(ctx, tick)
		}
		return program, err
	}
	newStudio(t, late).rerunCallsBesideTicks("test")
}

func TestAnAbortRecursInTheSpanThatItStopped(t *testing.T) {
	t.Parallel()
	brain := Once(func(ctx context.Context) error {
		_ = runtime.RunPhase(ctx, "nap", func(context.Context) error {
			time.Sleep(20 * time.Millisecond)
			return nil
		})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := runtime.RunPhase(ctx, "wait", func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		return errors.Join(err, runtime.Say(ctx, "stopped"))
	})
	s := newStudio(t, brain)
	running := s.prepare("test", "", plain, "go")
	running.Start()
	s.await(running, "phase:start wait", 1)
	Check(t, running.Do(escape))
	<-running.Done()
	Holds(t, s.same(s.stop(running), "").Lines("phase"), "phase:interrupted wait")
}

func TestASessionThatStopsInMidStreamIsRerunAsFarAsItGoes(t *testing.T) {
	t.Parallel()
	server := model.Serve(model.Says("Hello", 0), model.Hangs("Once upon", func() {}))
	s := newStudio(t, brains.All()...)
	running := s.prepare("zero", "", withModel(server), "Hi", "Tell a tale")
	running.Start()
	died := s.await(running, "output:text Once upon", 1)
	s.stop(running)
	server.Close()

	again := s.rerun(Store(t, s.dir, died.All), "zero")
	Check(t, again.Err)
	Equal(t, again.Lines("output", "run:c", "run:i"), append(died.Lines("output", "run:c"), "run:interrupted"))
}

func TestEscapeStopsARerunWithNoVerdict(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	recorded := s.record(scriptOf(t, `await breakpoint(); await use("slow", { ms: 1 })`), plain, "a", "b")
	running, err := s.prepareRerun(recorded.Path, "", Attended(runtime.Options{}), false)
	Check(t, err)
	running.Start()
	s.await(running, "hold", 1)
	Holds(t, running.Do(steer.Send{Text: "c"}), "only the messages of its record")
	Check(t, running.Do(escape))
	<-running.Done()
	again := s.stop(running)
	Holds(t, again.Err, "stopped before the end")
	Equal(t, again.Lines("run", "log:warning"), []string{"run:start", "run:interrupted"})
}
