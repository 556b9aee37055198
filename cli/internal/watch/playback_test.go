package watch_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestARerunGivesTheRecordedBytes(t *testing.T) {
	strange := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"id":"own","choices":[{"message":{"content":"a"},"logprobs":[1],"finish_reason":"stop"},{"index":1,"message":{"content":"b"}}]}`)
	}
	r := start(t, model.Refuses(429, "busy"), model.Says("one two", 0), strange, says("again"))
	program := func(r *rig) []string {
		return []string{r.chat("user one"), r.chat("user one"), r.chat("user two"), r.chat("user two"), r.post("/embeddings", `{"a":1}`)}
	}
	came := program(r)
	record := r.exit()

	again := rerunOf(t, record)
	Equal(t, program(again), came)
	Equal(t, outline(again.exit()), outline(record))
	Check(t, again.err)
	Holds(t, again.State().Rerun.Summary, "No difference in 5 requests", "own tools ran for real")

	// The order of parallel requests, and the spelling of JSON, may change.
	again = rerunOf(t, record)
	Equal(t, again.post("/embeddings", `{ "a": 1.0 }`), came[4])
	Equal(t, again.chat("user two"), came[2])
	busy := again.open(t.Context(), "/chat/completions", chatOf("user one"))
	defer busy.Body.Close()
	Equal(t, fmt.Sprint(busy.Header["X-Should-Retry"], busy.Header["Retry-After-Ms"], busy.Header["Content-Type"]), "[true] [1] [application/json]")
}

func TestARerunStopsAtTheFirstDifference(t *testing.T) {
	const image = `{"model":"m","messages":[{"content":[{"type":"image_url","image_url":{"url":"data:one"}}]}]}`
	first := func(r *rig) { r.chat("system Be brief.", "user one") }
	second := func(r *rig) { r.chat("system Be brief.", "user one", "calls a", "tool a 90 days") }
	third := func(r *rig) { r.post("/chat/completions", image) }
	r := start(t, calls("a"), says("1"))
	first(r)
	second(r)
	third(r)
	record := r.exit()

	for name, c := range map[string]struct {
		steps []func(*rig)
		want  []string
	}{
		"instructions": {[]func(*rig){func(r *rig) { r.chat("system Be kind.", "user one") }},
			[]string{"wake 1 › engine: the model call differs from the record: its system message has changed", "- Be brief.", "+ Be kind."}},
		"a tool's result": {[]func(*rig){first, func(r *rig) { r.chat("system Be brief.", "user one", "calls a", "tool a 30 days") }},
			[]string{"- 90 days", "+ 30 days", "own tools run in a rerun"}},
		"an image": {[]func(*rig){first, second, func(r *rig) { r.post("/chat/completions", strings.Replace(image, "one", "two", 1)) }},
			[]string{"wake 2 › engine", "such as an image"}},
		"one more":  {[]func(*rig){first, second, third, third}, []string{"wake 3 › engine: this model call is extra"}},
		"a fetch":   {[]func(*rig){func(r *rig) { r.post("/embeddings", "") }}, []string{"POST /embeddings: this fetch is extra"}},
		"one fewer": {[]func(*rig){first, second}, []string{"wake 2 › engine: the record's model call is missing"}},
		"a crash":   {[]func(*rig){first, func(r *rig) { _, _ = fmt.Fprintln(r.orders, "exit 2") }}, []string{"the program has failed, and in the record it did not", "status 2"}},
	} {
		t.Run(name, func(t *testing.T) {
			again := rerunOf(t, record)
			for _, step := range c.steps {
				step(again)
			}
			rerecord := again.exit()
			Holds(t, again.err, c.want...)
			Equal(t, rerecord.Events[again.State().Rerun.At].Text(), again.err.Error())
			Equal(t, rerecord.Lines("engine:failed"), nil)
		})
	}

	t.Run("live", func(t *testing.T) {
		exchanges, err := rerun.ReadExchanges(record.All, wire.Named)
		Check(t, err)
		server := model.Serve(says("for real"))
		defer server.Close()
		again := startWith(t, server.URL, watch.Options{Record: exchanges, Live: true})
		first(again)
		Equal(t, len(server.Requests()), 0)
		Holds(t, again.chat("user new"), "for real")
		second(again)
		Equal(t, len(server.Requests()), 2)
		again.endWith("exit 4")
		Check(t, again.err)
		Equal(t, again.Status(), 4)
	})
}

func TestInterruptsHangUpsAndCrashesRecur(t *testing.T) {
	r := start(t, hangs("given up"), hangs("half"))
	r.hang("user one")()
	r.await("engine:interrupted", 1)
	defer r.hang("user two")()
	Check(t, r.Do(steer.Interrupt{}))
	record := r.wait()

	again := rerunOf(t, record)
	again.hang("user one")()
	again.await("engine:interrupted", 1)
	Holds(t, again.chat("user two"), "half", "(broken)")
	Equal(t, outline(again.wait()), []string{"one■: c1■", "two■: c2■"})
	Check(t, again.err)

	crashed := rerunOf(t, startWith(t, serve(t, nil), watch.Options{}).endWith("exit 3"))
	record = crashed.endWith("exit 3")
	Check(t, crashed.err)
	Equal(t, crashed.Status(), 0)
	mended := rerunOf(t, record)
	mended.exit()
	Holds(t, mended.err, "failed in the record, and now it does not")
}

func TestAnInterruptRecursOnlyAfterWhatCameBeforeIt(t *testing.T) {
	r := start(t, hangs("half"))
	defer r.hang("user one")()
	Check(t, r.Do(steer.Interrupt{}))
	exchanges, err := rerun.ReadExchanges(r.wait().All, wire.Named)
	Check(t, err)
	exchanges.Cues[0].Wait = 0

	for range 10 {
		again := startWith(t, serve(t, nil), watch.Options{Record: exchanges})
		Holds(t, again.chat("user one"), "half", "(broken)")
		again.wait()
		Check(t, again.err)
	}
}

func TestARecordThatIsNotEnoughIsRefused(t *testing.T) {
	r := start(t, says("1"))
	r.chat("user one")
	record := r.exit()
	changed := func(prefix, extra string) []event.Event {
		events := slices.Clone(record.Events)
		events[record.Find(prefix)[0].Seq].Extra = []byte(extra)
		return events
	}
	for want, events := range map[string][]event.Event{
		"it lacks 1 event":               slices.Delete(slices.Clone(record.Events), 3, 4),
		"not of a watched program":       changed("load:start", `{"mode":"invocation"}`),
		"not a request as watch":         changed("engine:start", `{"model":"m"}`),
		"not a response as watch":        changed("engine:complete", `{"status":7}`),
		"too large to be recorded whole": changed("engine:complete", `{"cut":true}`),
	} {
		_, err := rerun.ReadExchanges(Record{Events: events}.All, wire.Named)
		Holds(t, err, want)
	}
}
