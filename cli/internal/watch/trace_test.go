package watch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

func TestCallsAreGroupedAsAnAgentMeantThem(t *testing.T) {
	type step struct {
		reply    http.HandlerFunc
		messages string
	}
	busy, refused := model.Refuses(429, "slow down"), model.Refuses(400, "no")
	delegates := model.Answers(payload.ModelReply{Calls: []payload.Call{{ID: "a", Name: "tool_a", Arguments: `{"tasks":[{"prompt":"look it up"}]}`}}})
	for name, c := range map[string]struct {
		steps []step
		want  string
	}{
		"a loop of tools, and a second turn": {[]step{
			{calls("a", "b"), "user one"},
			{says("1"), "user one|calls a b|tool b B|tool a A"},
			{says("2"), "user one|calls a b|tool b B|tool a A|assistant 1|user two"},
		}, "one: c1 tool_a tool_b c1|two: c1"},
		"instructions that change, and a window that slides": {[]step{
			{says("1"), "system at nine|user one"},
			{says("2"), "system at ten|user one|assistant 1|user two"},
			{calls("a"), "system at noon|user two|assistant 2|user three"},
			{says("3"), "user three|calls a|tool a A"},
		}, "one: c1|two: c1|three: c1 tool_a c1"},
		"a reply that the program rewords, or begins": {[]step{
			{says("<think>hm</think>1"), "user one|assistant Sure,"},
			{says("2"), "user one|assistant 1|user two"},
		}, "one: c1|two: c1"},
		"the same question twice": {[]step{{says("1"), "user one"}, {says("1"), "user one"}}, "one: c1|one: c2"},
		"two conversations with the same replies": {[]step{
			{says("ok"), "user a"}, {says("ok"), "user b"},
			{says("ok"), "user a|assistant ok|user a2"}, {says("ok"), "user b|assistant ok|user b2"},
		}, "a: c1|b: c2|a2: c1|b2: c2"},
		"a sub-agent with tools and turns of its own": {[]step{
			{calls("a"), "system lead|user one"},
			{calls("a"), "system helper|user help"},
			{says("helped"), "system helper|user help|calls a|tool a A"},
			{says("sure"), "system helper|user help|calls a|tool a A|assistant helped|user sure?"},
			{says("1"), "system lead|user one|calls a|tool a helped"},
			{says("2"), "system other|user two"},
		}, "one: c1 tool_a c2 tool_a c2 c2 c1|two: c3"},
		"jobs whose tools are never answered": {[]step{
			{calls("a"), "system judge|user one"}, {calls("a"), "system judge|user two"},
		}, "one: c1 tool_a|two: c2 tool_a"},
		"a tool that calls a bare model": {[]step{
			{calls("a"), "user one"}, {says("short"), "user sum up"}, {says("1"), "user one|calls a|tool a short"},
		}, "one: c1 tool_a c2 c1"},
		"an agent that gives itself a task": {[]step{
			{delegates, "system lead|user one"}, {says("done"), "system lead|user look it up"}, {says("1"), "system lead|user one|calls a|tool a done"},
		}, "one: c1 tool_a c2 c1"},
		"a result that comes with the next message": {[]step{
			{calls("a"), "user one"}, {says("2"), "user one|calls a|tool a A|user two"},
		}, "one: c1 tool_a|two: c1"},
		"retries, in the middle of a turn too": {[]step{
			{busy, "user one"}, {busy, "user one"}, {calls("a"), "user one"},
			{busy, "user one|calls a|tool a A"}, {says("1"), "user one|calls a|tool a A"},
		}, "one: c1✗ c1✗ c1 tool_a c1✗ c1"},
		"a failure that the user gets over": {[]step{{busy, "user one"}, {says("2"), "user one|user two"}}, "one✗: c1✗|two: c1"},
		"a failure at the end":              {[]step{{says("1"), "user one"}, {refused, "user two"}}, "one: c1|two✗: c2✗"},
	} {
		t.Run(name, func(t *testing.T) {
			var replies []http.HandlerFunc
			for _, s := range c.steps {
				replies = append(replies, s.reply)
			}
			r := start(t, replies...)
			for _, s := range c.steps {
				r.chat(strings.Split(s.messages, "|")...)
			}
			record := r.exit()
			Equal(t, strings.Join(outline(record), "|"), c.want)
			for i, line := range record.Lines("run:") {
				Equal(t, line == "run:start", i%2 == 0) // each wake ends before the next
			}
			results := 0
			for _, s := range c.steps {
				results = max(results, strings.Count(s.messages, "|tool "))
			}
			Equal(t, len(record.Find("action:result")) >= results, true)
			Equal(t, len(record.Find("action:result")) <= len(record.Find("tool:start")), true)
		})
	}
}

func TestAToolRunsFromItsReplyToItsResult(t *testing.T) {
	r := start(t, calls("a", "b"), says("done"))
	r.post("/messages", `{"model":"m","messages":[{"role":"user","content":"go"}]}`)
	r.await("tool:start", 2)
	r.post("/messages", `{"model":"m","messages":[{"role":"user","content":"go"},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"tool_a","input":{}},{"type":"tool_use","id":"b","name":"tool_b","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"boom","is_error":true},{"type":"tool_result","tool_use_id":"a","content":"A"}]}]}`)
	record := r.exit()
	Equal(t, record.Lines("engine", "tool", "action", "output"), []string{
		"engine:start", "engine:complete", "action:tool", "tool:start", "action:tool", "tool:start",
		"action:result", "tool:failed TOOL_EXCEPTION", "action:result A", "tool:complete", "engine:start", "output:text done", "engine:complete",
	})
	Equal(t, field(record.Find("tool:start")[0], "inferred"), "true")
	Equal(t, field(record.Find("tool:failed")[0], "[name,error.message]"), `["tool_b","boom"]`)
	starts := record.Find("engine:start")
	Equal(t, field(starts[1], "follows"), fmt.Sprint(starts[0].Seq))
}

func TestAForcedToolStartsNoSubAgent(t *testing.T) {
	r := start(t, calls("a"), says("1"))
	r.post("/chat/completions", `{"model":"m","messages":[{"content":"classify"}],"tool_choice":{"function":{"name":"tool_a"}}}`)
	r.chat("system other", "user answer")
	record := r.exit()
	Equal(t, outline(record), []string{"classify: c1 tool_a", "answer: c2"})
	Equal(t, field(record.Find("tool:complete")[0], "unanswered"), "true")
}

func TestParallelCallsAreSiblings(t *testing.T) {
	r := start(t, says("1"), hangs("a title"), says("2"), says("b"))
	r.chat("user one")
	hangUp := r.hang("user make a title")
	r.chat("user one", "assistant 1", "user two")
	r.chat("user beside it")
	hangUp()
	record := r.exit()
	Equal(t, outline(record), []string{"one: c1", "make a title■: c2■ c3", "two: c1"})
	for _, start := range record.Find("engine:start") {
		Equal(t, record.Events[start.Ref].Type, "kernel:run:start")
	}
	Equal(t, payload.IsFromProgram(record.Find("stimulus:text beside it")[0]), true)
	Equal(t, record.Lines("run:failed", "engine:failed"), nil)
}

func TestARetrySaysWhatItIs(t *testing.T) {
	r := start(t, model.Refuses(503, "overloaded"), hangs("slow"), says("1"))
	r.chat("user one")
	r.hang("user one")()
	r.await("engine:interrupted", 1)
	r.chat("user one")
	record := r.exit()
	Equal(t, outline(record), []string{"one: c1✗ c1■ c1"})
	Equal(t, field(record.Find("engine:start")[2], "attempt"), "3")
	retries := record.Find("engine:retry")
	Holds(t, field(retries[0], "[attempt,reason]"), "[1,", "503 Service Unavailable: overloaded")
	Holds(t, field(retries[1], "[attempt,reason]"), "[2,", "hung up")
	Equal(t, len(record.Find("stimulus")), 1)
}

func TestAWakeEndsWhenNoRetryComes(t *testing.T) {
	r := start(t, model.Refuses(401, "bad key"))
	r.chat("user one")
	r.await("run:failed ENGINE_AUTH", 1)
}

func TestOtherCallsArePlainSpans(t *testing.T) {
	t.Parallel()
	r := startWith(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/chat/completions":
			_, _ = fmt.Fprint(w, `{"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"tool_a"}}]},"finish_reason":"tool_calls"}]}`)
		case "/v1/embeddings":
			_, _ = fmt.Fprint(w, `{"data":[0.5]}`)
		default:
			http.NotFound(w, r)
		}
	}), watch.Options{})
	r.post("/embeddings", `{"model":"e","input":"x"}`)
	r.chat("user one")
	r.post("/embeddings", `{"model":"e","input":"y"}`)
	r.post("/threads/thread_1/messages", `{"role":"user","content":"no model call"}`)
	record := r.exit()
	Equal(t, outline(record), []string{"one: c1 tool_a POST /embeddings POST /threads✗"})
	first := record.Find("fetch:complete")[0]
	Equal(t, fmt.Sprint(first.Wake, field(first, "[status,body]")), `0[200,"{\"data\":[0.5]}"]`)
}
