package launch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/air"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/fetch"
	"github.com/brainflame/brainflame/runtime/tool"
)

// A node is part of a random program. Each takes what the one before it gave, and puts that in its request.
type node struct {
	Op       string `json:"op"`
	ID       int    `json:"id"`
	Children []node `json:"children"`
}

type generator struct {
	*rand.Rand
	lastID int
}

func (g *generator) node(depth int) node {
	leaves := []string{"model", "model", "tool", "tool", "ask", "fetch", "store", "say", "sleep", "throw"}
	branches := []string{"all", "all", "each", "catch"}
	g.lastID++
	n := node{Op: leaves[g.IntN(len(leaves))], ID: g.lastID}
	if depth == 0 || depth < 3 && g.IntN(2) == 0 {
		n.Op = branches[g.IntN(len(branches))]
		for range 2 + g.IntN(3) {
			n.Children = append(n.Children, g.node(depth+1))
		}
	}
	return n
}

// A plan has a program for each wake. The request of the node Changed is not the recorded one.
type plan struct {
	Wakes   []node `json:"wakes"`
	URL     string `json:"url"`
	Changed int    `json:"changed"`
}

func pause() { time.Sleep(time.Duration(rand.IntN(3000)) * time.Microsecond) }

// chaos answers with what no seed decides, so that only the record can give it again.
func chaos(interrupt func()) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		pause()
		roll := rand.IntN(20)
		isModel := strings.HasPrefix(r.URL.Path, "/v1")
		switch {
		case roll == 0:
			model.Delta(w, "cut ")
			pause()
			interrupt()
			<-r.Context().Done()
		case roll == 1:
			model.Delta(w, "broken ")
			panic(http.ErrAbortHandler)
		case roll == 2:
			model.Refuses(http.StatusUnauthorized, "no")(w, r)
		case roll == 3:
			w.Header().Set("Retry-After-Ms", "1")
			model.Refuses(http.StatusTooManyRequests, "wait")(w, r)
		case isModel:
			model.Says(fmt.Sprint("the ", rand.IntN(100), " the ", rand.IntN(100)), time.Duration(rand.IntN(2))*time.Millisecond)(w, r)
		default:
			_, _ = fmt.Fprint(w, rand.IntN(1000))
		}
	}))
}

func (p plan) goBrain(*testing.T) string { return "random" }

func (p plan) brain() runtime.Brain {
	brain := Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		wake, _ := strconv.Atoi(tick.Text())
		history, err := runtime.Entries(ctx, event.None)
		if err != nil {
			return err
		}
		messages, err := air.RenderFor(ctx, air.Context{History: history})
		if err != nil {
			return err
		}
		_, _ = ask(ctx, messages)
		given, err := p.run(ctx, p.Wakes[wake], "")
		if err != nil {
			return err
		}
		return runtime.Say(ctx, given)
	}, runtime.Plugin{Boot: func(ctx context.Context) error {
		work := func(ctx context.Context, _ struct{ Text string }) (any, error) {
			return runtime.System(ctx, "inside", func(ctx context.Context) (int, error) {
				pause()
				if rand.IntN(5) == 0 {
					return 0, errors.New("the tool broke")
				}
				return rand.IntN(1000), runtime.StoreSet(ctx, "shared", rand.IntN(1000))
			})
		}
		return errors.Join(
			tool.Define(ctx, tool.Tool[struct{ Text string }]{Name: "tool", Run: work}),
			tool.Define(ctx, tool.Tool[struct{ Text string }]{Name: "ask", Run: work, Ask: true}),
		)
	}})
	brain.Name = "random"
	return brain
}

func ask(ctx context.Context, messages []engine.Message) (text string, err error) {
	chunk := map[string]any{"of": fmt.Sprint(rand.Int())}
	for e, err := range engine.Stream(ctx, engine.Request{Messages: messages}) {
		if err != nil {
			return "", err
		}
		if e.Type == engine.TextDelta {
			text += e.Content
			_ = runtime.Output(ctx, event.Output, map[string]any{"content": e.Content, "chunk": chunk})
		}
	}
	chunk["final"] = true
	return text, runtime.Output(ctx, event.Output, map[string]any{"content": "", "chunk": chunk})
}

func (p plan) run(ctx context.Context, n node, given string) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return runtime.System(ctx, fmt.Sprint("n", n.ID), func(ctx context.Context) (string, error) {
		text := fmt.Sprint("n", n.ID, "x", len(given), "y", strings.Join(strings.Fields(given), ""))
		if n.ID == p.Changed {
			text += "changed"
		}
		switch n.Op {
		case "model":
			return ask(ctx, []engine.Message{{Role: "user", Content: text}})
		case "tool", "ask":
			results, err := tool.Call(ctx, engine.Call{Name: n.Op, Arguments: engine.Arguments(fmt.Sprintf(`{"Text":%q}`, text))})
			encoded, _ := json.Marshal(results)
			return fmt.Sprint(len(encoded), string(results[0].Value)), err
		case "fetch":
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+"/page", strings.NewReader(text))
			response, err := fetch.Do(request)
			if err != nil {
				return "", err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return fmt.Sprint(response.StatusCode, len(body)), err
		case "store":
			var value int
			_, err := runtime.StoreGet(ctx, text, &value)
			return fmt.Sprint(value), errors.Join(err, runtime.StoreSet(ctx, text, value+1))
		case "say":
			return given, runtime.Say(ctx, text)
		case "sleep":
			pause()
			return given, nil
		case "throw":
			return "", errors.New(text)
		default:
			return p.branch(ctx, n, given)
		}
	})
}

func (p plan) branch(ctx context.Context, n node, given string) (string, error) {
	results := make([]string, len(n.Children))
	errs := make([]error, len(n.Children))
	var all sync.WaitGroup
	for i, child := range n.Children {
		if n.Op == "all" {
			all.Go(func() { results[i], errs[i] = p.run(ctx, child, given) })
			continue
		}
		results[i], errs[i] = p.run(ctx, child, given)
		if errs[i] != nil && n.Op == "each" {
			break
		}
		given = results[i]
	}
	all.Wait()
	if n.Op == "catch" {
		return given, nil
	}
	return strings.Join(results, "."), errors.Join(errs...)
}

// The script also draws numbers, reads the clock, and leaves branches running after a throw.
const randomScript = `
	import plan from "./plan.json"
	const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))
	const run = () => system("inside", async () => {
		await sleep(Math.random() * 3)
		if (Math.random() < 0.2) throw new Error("the tool broke")
		return Date.now() + await kernel.store.get("shared")
	})
	defineTool({ name: "tool", run })
	defineTool({ name: "ask", ask: true, run })

	async function ask(messages) {
		const of = crypto.randomUUID()
		let text = ""
		for await (const event of kernel.stream({ messages })) {
			if (event.type !== "engine:text:delta") continue
			text += event.content
			await kernel.output("cognet:output:text", { content: event.content, chunk: { of } })
		}
		await kernel.output("cognet:output:text", { content: "", chunk: { of, final: true } })
		return text
	}

	async function node(n, given, signal, luck) {
		signal.throwIfAborted()
		return system("n" + n.id, async () => {
			const text = "n" + n.id + "x" + luck + "y" + given.replaceAll(" ", "") + (n.id === plan.changed ? "changed" : "")
			switch (n.op) {
			case "model": return ask([{ role: "user", content: text }])
			case "tool": case "ask": return JSON.stringify(await kernel.call({ name: n.op, arguments: { text } }))
			case "fetch": {
				const response = await fetch(plan.url + "/page", { method: "POST", body: text })
				return response.status + await response.text()
			}
			case "store": {
				const value = await kernel.store.get(text)
				await kernel.store.set(text, value + 1)
				return String(value)
			}
			case "say": await kernel.output("cognet:output:text", { content: text }); return given
			case "sleep": await sleep(n.id % 4); return given
			case "throw": throw new Error(text)
			case "all": {
				const running = n.children.map(child => node(child, given, signal, luck))
				await Promise.allSettled(running)
				return (await Promise.all(running)).join(".")
			}
			}
			for (const child of n.children) {
				try {
					given = await node(child, given, signal, luck)
				} catch (error) {
					if (n.op === "each") throw error
					given = String(error)
				}
			}
			return given
		})
	}

	loop(async ({ stimuli, signal, stop }) => {
		stop()
		await ask(air.render({ history: kernel.store.session.get() })).catch(() => {})
		const luck = Math.random() + "at" + Date.now() + "since" + stimuli[0].time.ms
		const content = await node(plan.wakes[Number(stimuli[0].data.content)], "", signal, luck)
		await kernel.output("cognet:output:text", { content })
	})`

func (p plan) script(t *testing.T) string {
	encoded, err := json.Marshal(p)
	Check(t, err)
	return Files(t, map[string]string{"src/main.ts": randomScript, "src/plan.json": string(encoded)})
}

// requestsOf lists the starts and the reads of the brain's own nodes, that no abort came before in their wake.
func requestsOf(record Record) (requests []event.Event) {
	abortedWake := 0
	for _, e := range record.Events {
		kind, outcome := e.Span()
		isRequest := e.Type == event.Read || outcome == event.Running && (kind == event.Engine || kind == event.Tool || kind == event.Fetch)
		switch {
		case e.Type == event.Interrupt:
			abortedWake = e.Wake
		case isRequest && e.Wake != abortedWake && strings.HasPrefix(e.System, "n"):
			requests = append(requests, e)
		}
	}
	return requests
}

func TestRandomBrainsRerunAsRecordedAndAChangedRequestIsCaught(t *testing.T) {
	seeds := 12
	if os.Getenv("BRAINFLAME_TEST_RERUNS") != "" {
		seeds, _ = strconv.Atoi(os.Getenv("BRAINFLAME_TEST_RERUNS"))
	}
	for seed := range seeds {
		for language, refOf := range map[string]func(plan, *testing.T) string{"Go": plan.goBrain, "TypeScript": plan.script} {
			t.Run(fmt.Sprint(language, seed), func(t *testing.T) {
				t.Parallel()
				g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 16))}
				var interrupt atomic.Pointer[func()]
				server := chaos(func() { (*interrupt.Load())() })
				defer server.Close()
				p := plan{Wakes: []node{g.node(0), g.node(0), g.node(0), g.node(0)}, URL: server.URL}
				options := runtime.Options{Model: "m", BaseURL: server.URL + "/v1"}
				if seed%3 == 0 { // which lands anywhere
					options.InterruptAfter = time.Duration(2000+g.IntN(12000)) * time.Microsecond
				}
				s := newStudio(t, p.brain())
				running := s.prepare(refOf(p, t), "", options, "0", "1", "2", "3")
				interrupt.Store(new(func() { _ = running.Do(escape) }))
				recorded := s.finish(running)
				server.Close()

				again := s.rerun(recorded.Path, refOf(p, t))
				if again.Err != nil {
					t.Fatalf("%v\n%s\nThe rerun:\n%s", again.Err, wakeOf(recorded, again), wakeOf(again, again))
				}
				Equal(t, again.Lines("run:"), recorded.Lines("run:"))

				requests := requestsOf(recorded)
				if len(requests) == 0 {
					return
				}
				changed := requests[g.IntN(len(requests))]
				p.Changed, _ = strconv.Atoi(changed.System[1:])
				s.brains = []runtime.Brain{p.brain()}
				again = s.rerun(recorded.Path, refOf(p, t))
				Holds(t, again.Err, fmt.Sprintf("wake %d › tick 1 › %s", changed.Wake, changed.System), "differs from the record")
				notice := differenceIn(t, again)
				Equal(t, notice.System, changed.System)
				if changed.Type != event.Read {
					Equal(t, again.Events[notice.Ref].Type, changed.Type)
				}
			})
		}
	}
}

// wakeOf lists the events of the wake in which a rerun has stopped.
func wakeOf(record, stopped Record) string {
	wakes := stopped.Find("run:start")
	var lines strings.Builder
	for _, e := range record.Events {
		if e.Wake == len(wakes) {
			fmt.Fprintf(&lines, "%d %.3f %s in %s %.100s\n", e.Seq, float64(e.Ns)/1e6, e.Type, e.System, e.Extra)
		}
	}
	return lines.String()
}

func differenceIn(t *testing.T, record Record) event.Event {
	t.Helper()
	for _, e := range record.Events {
		if payload.IsDifference(e) {
			return e
		}
	}
	t.Fatal("the session has no notice of a difference")
	return event.Event{}
}
