package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime/event"
)

type usageJSON struct {
	Calls, Input, Output, Cached, Reasoning int64
	CostUSD                                 *float64
	Unpriced                                int64
}

const pricesText = `{"small": {"input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6, "cache_read_input_token_cost": 1e-7}}`

// storeCalls makes a session of one tick, with a call for each pair of a start's and an end's payload.
func (u *user) storeCalls(calls ...[2]string) string {
	var events []event.Event
	add := func(eventType string, ref int64, payload string) int64 {
		seq := int64(len(events))
		events = append(events, event.Event{Label: event.Label{Type: eventType}, Seq: seq, Ns: seq, Ref: ref, Extra: []byte(payload)})
		return seq
	}
	tick := add("cognet:tick:start", event.None, "")
	for _, call := range calls {
		add("kernel:engine:complete", add("kernel:engine:start", tick, call[0]), call[1])
	}
	add("cognet:tick:complete", tick, "")
	return Store(u.t, u.data(), func(yield func(event.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
	})
}

var (
	pricedCall    = [2]string{`{"model":"small"}`, `{"tokens":{"input":2000,"output":100,"cached":1000,"reasoning":20}}`}
	billedCall    = [2]string{`{"model":"small"}`, `{"tokens":{"input":500,"output":50},"costUsd":0.25}`}
	unpricedCall  = [2]string{`{"model":"odd\u001b[2J\nname"}`, `{"tokens":{"input":7,"output":1}}`}
	uncountedCall = [2]string{`{"provider":"mock"}`, `{"text":""}`}
)

func TestUsageIsTheSameInEveryCommand(t *testing.T) {
	u := newUser(t)
	u.write("prices.json", pricesText)
	none := u.storeCalls()
	mixed := u.storeCalls(pricedCall, billedCall, unpricedCall, uncountedCall)
	want := usageJSON{Calls: 4, Input: 2507, Output: 151, Cached: 1000, Reasoning: 20, CostUSD: new(0.2515), Unpriced: 2}

	var stats struct{ Usage usageJSON }
	u.decode(&stats, "--prices", "prices.json", "stats", mixed, "--json")
	Equal(t, stats.Usage, want)
	var diff struct {
		Usage struct{ Before, After usageJSON }
	}
	u.decode(&diff, "diff", none, mixed, "--json", "--prices", "prices.json")
	Equal(t, []usageJSON{diff.Usage.Before, diff.Usage.After}, []usageJSON{{}, want})
	Equal(t, u.listedUsage("--prices=prices.json"), map[string]usageJSON{none: {}, mixed: want})

	want.CostUSD, want.Unpriced = new(0.25), 3
	Equal(t, u.listedUsage(), map[string]usageJSON{none: {}, mixed: want})
}

// listedUsage gives that of each session by its path.
func (u *user) listedUsage(flags ...string) map[string]usageJSON {
	var sessions []struct {
		Path  string
		Usage usageJSON
	}
	u.decode(&sessions, append([]string{"sessions", "--json"}, flags...)...)
	byPath := map[string]usageJSON{}
	for _, session := range sessions {
		byPath[session.Path] = session.Usage
	}
	return byPath
}

func TestUsageAsText(t *testing.T) {
	u := newUser(t)
	u.write("prices.json", pricesText)
	u.env = append(u.env, "BRAINFLAME_PRICES=prices.json")
	none := u.storeCalls()
	for _, text := range []string{u.out("stats", none), u.out("diff", none, none), u.out("sessions")} {
		if strings.Contains(strings.ToLower(text), "cost") {
			t.Errorf("with no model calls there is a cost in:\n%s", text)
		}
	}

	mixed := u.storeCalls(pricedCall, billedCall, unpricedCall, uncountedCall)
	Holds(t, u.out("stats", mixed), `
MODEL         CALLS   INPUT  CACHED  OUTPUT  REASONING     COST  UNPRICED
(unknown)         1       ?       -       ?          -        ?         1
odd�[2J↵name      1       7       -       1          -        ?         1
small             2   2,500   1,000     150         20   $0.252         0
total             4  2,507+  1,000+    151+        20+  $0.252+         2
No price for 1 call: `, "No token counts for 1 call.")
	Holds(t, u.out("sessions"), "TOKENS     COST", "2,658+  $0.252+")

	one := u.storeCalls(pricedCall)
	Holds(t, u.out("diff", one, u.storeCalls(pricedCall, pricedCall)), `
USAGE, IN ALL    BEFORE     AFTER   CHANGE
model calls           1         2  +100.0%
  unpriced            0         0
input tokens      2,000     4,000  +100.0%
  cached          1,000     2,000
output tokens       100       200  +100.0%
  reasoning          20        40
cost           $0.00150  $0.00300  +100.0%
`)
	Holds(t, u.out("diff", one, mixed), "2,507+\n", "$0.252+\n")
}

func TestBadPricesFailOnlyWhatShowsACost(t *testing.T) {
	u := newUser(t)
	u.write("bad.json", "{\n  oops}")
	u.write("prices.json", pricesText)
	u.env = append(u.env, "BRAINFLAME_PRICES=bad.json")
	u.out("run", "planner", "-m", "5")
	u.out("show", "last")
	u.out("stats", "last", "--prices", "prices.json")
	for _, args := range [][]string{{"stats", "last"}, {"sessions"}, {"diff", "last", "last"}} {
		stdout, stderr := u.run(1, args...)
		Equal(t, stdout, "")
		Holds(t, stderr, "$BRAINFLAME_PRICES", "bad.json:2:3")
	}
}

const askingBrain = `loop(async () => {
	for (let i = 0; i < 100; i++) await phase("idle", async () => {})
	for await (const _ of kernel.stream({ messages: [{ role: "user", content: "well?" }] })) {}
})`

func TestUsageIsExactUnderTheGateAfterAKill(t *testing.T) {
	const answered = 120
	u := newUser(t)
	u.write("prices.json", pricesText)
	u.env = append(u.env, "BRAINFLAME_PRICES=prices.json")
	var asked atomic.Int64
	u.serve(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1)%(answered+1) == 0 {
			model.Hangs("so", func() {})(w, r)
			return
		}
		model.Send(w, `{"choices":[{"delta":{"content":"yes"},"finish_reason":"stop"}],"usage":{"prompt_tokens":100,"completion_tokens":25}}`)
		model.Send(w, "[DONE]")
	})
	u.env = append(u.env, "BRAINFLAME_MODEL=small")
	brain := Files(t, map[string]string{"src/main.ts": askingBrain})

	args := []string{"run", brain, "--keep", "2", "-m", "go"}
	for runs := int64(1); runs <= 2; runs++ {
		p := u.start("", args...)
		Eventually(t, fmt.Sprint("the last call of run ", runs), func() bool { return asked.Load() == runs*(answered+1) })
		Check(t, p.Process.Kill())
		p.status()

		n := runs * answered
		want := usageJSON{Calls: n + runs, Input: 100 * n, Output: 25 * n, CostUSD: new(float64(200*n) / 1e6), Unpriced: runs}
		for _, listed := range u.listedUsage() {
			Equal(t, listed, want)
		}
		var stats struct{ Usage usageJSON }
		u.decode(&stats, "stats", "last", "--json")
		Equal(t, stats.Usage, want)
		args = []string{"run", "--resume", "last", "--keep", "2", "-m", "go"}
	}
}
