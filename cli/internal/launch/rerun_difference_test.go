package launch_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
)

// clerk does one of each thing. Only its second wake is changed, by replacing a part of that.
const clerk = `
	await say("Looking")
	await say("Still looking")
	await phase("look", async () => {
		await kernel.store.get("policy")
		await use("slow", { ms: 1 })
		await kernel.run("1 + 1")
		await (await fetch(url + "/json", { method: "POST", body: "a" })).text()
	})
	const tools = [{ name: "find", description: "Finds" }, { name: "pay", description: "Pays" }]
	const messages = [{ role: "system", content: "One\nTwo\nThree\nFour\nFive" }, { role: "user", content: "Hi" }]
	await phase("think", async () => { for await (const event of kernel.stream({ messages, tools })) {} })
	await fetch(url + "/never", { signal: AbortSignal.timeout(20) }).catch(() => {})
	await say("Done")`

func TestADifferenceIsToldInWordsThatPointAtItsCause(t *testing.T) {
	t.Parallel()
	server := model.Serve(model.Says("Hello", 0))
	site := serveSite()
	brainWith := func(t *testing.T, old, replacement string) string {
		second := strings.Replace(clerk, old, replacement, 1)
		return scriptOf(t, `if (text === "a") {`+clerk+`} else {`+second+`}`, `const url = "`+site.URL+`"`)
	}
	recorded := newStudio(t).record(brainWith(t, "", ""), withModel(server), "a", "b")
	Check(t, recorded.Err)
	server.Close()
	site.Close()

	const modelCall = "wake 2 › tick 1 › think › engine: the model call differs from the record: "
	for _, c := range []struct{ old, replacement, want string }{
		{`Three`, `3`, modelCall + "its system message has changed\n@ message 1 of 2, system\n  Two\n- Three\n+ 3\n  Four\nThe system message holds base.md"},
		{`"Hi"`, `"Hi "`, modelCall + "a message of the user's has changed\n@ message 2 of 2, user\n- \"Hi\"\n+ \"Hi \""},
		{`"Hi" }`, `"Hi" }, { role: "assistant", content: "Ho" }, { role: "user", content: "So" }`, modelCall + "it has 4 messages where the record has 2\n@ from message 3\n+ assistant: Ho\n+ user: So"},
		{`"Pays"`, `"Refunds"`, modelCall + "the tool pay has changed\n@ tool pay\n  {\n-   \"description\": \"Pays\",\n+   \"description\": \"Refunds\","},
		{`"find"`, `"seek"`, modelCall + "the tool find is no longer offered, and the tool seek is new"},
		{`tools }`, `tools: tools.reverse() }`, modelCall + "its tools are in another order\n- find, pay\n+ pay, find"},
		{`tools }`, `tools, model: "big" }`, modelCall + "it names another model"},
		{`tools }`, `tools, temperature: 1 }`, modelCall + "its options have changed"},
		{`ms: 1`, `ms: 2`, "wake 2 › tick 1 › look › slow: the tool call differs from the record\n- slow {\"ms\":1}\n+ slow {\"ms\":2}"},
		{`1 + 1`, `1 + 2`, "wake 2 › tick 1 › look › capsule: the capsule run differs from the record\n- 1 + 1\n+ 1 + 2"},
		{`body: "a"`, `body: "b"`, "wake 2 › tick 1 › look › POST 127.0.0.1: the fetch differs from the record: its body has changed"},
		{`"policy"`, `"rules"`, "wake 2 › tick 1 › look: the read of the store differs from the record\n- store policy\n+ store rules"},
		{`"Done"`, `"Finished"`, "wake 2 › tick 1: the output differs from the record\n- Done\n+ Finished"},
		{`await say("Done")`, ``, "wake 2 › tick 1: the record's output is missing\n- Done"},
		{`await say("Looking")`, ``, "wake 2 › tick 1: the record's output is missing\n- Looking"},
		{`await use("slow", { ms: 1 })`, ``, "wake 2 › tick 1 › look › slow: the record's tool call is missing"},
		{`await say("Done")`, `await say("Done"); await say("Done")`, "wake 2 › tick 1: this output is extra\n+ Done"},
		{`await kernel.store.get`, `await kernel.knowledge.list(); await kernel.store.get`, "wake 2 › tick 1 › look: the read of the knowledge differs"},
		{`await say("Looking")`, `await use("slow", { ms: 9 })`, "wake 2 › tick 1 › slow: this tool call is extra: the record goes on with its output\n- Looking\n+ slow"},
		{`, { signal: AbortSignal.timeout(20) }`, ``, "the brain waits for this fetch, which in the record it gave up"},
		{`await say("Done")`, `await say("Done"); throw new Error("a slip")`, "wake 2 has failed, and in the record it did not\n+ a slip"},
		// These change no request and no output.
		{`await say("Done")`, `await phase("new", () => sleep(5)); console.log(Date.now()); await say("Done")`, ""},
		{`await use("slow", { ms: 1 })
		await kernel.run("1 + 1")`, `await kernel.run("1 + 1"); await use("slow", { ms: 1 })`, ""},
	} {
		t.Run(c.replacement, func(t *testing.T) {
			t.Parallel()
			again := newStudio(t).rerun(recorded.Path, brainWith(t, c.old, c.replacement))
			if c.want == "" {
				Check(t, again.Err)
				return
			}
			Holds(t, again.Err, c.want)
			Equal(t, differenceIn(t, again).Text(), again.Err.Error())
			if !strings.Contains(c.want, "failed") {
				Equal(t, again.Lines("run:i", "run:f", "engine:f", "tool:f"), []string{"run:interrupted"})
			}
		})
	}
}

func TestAFailureThatHasGoneIsADifference(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	recorded := s.record(scriptOf(t, `throw new Error("a slip")`), plain, "a")
	s.same(recorded, "")
	Holds(t, s.rerun(recorded.Path, scriptOf(t, ``)).Err, "wake 1 failed in the record, and now it does not\n- a slip")
}

func TestChangesAroundAnAbortAreDifferences(t *testing.T) {
	t.Parallel()
	const body = `await say("Before"); await use("slow", { ms: 60000 }); await say("After")`
	s := newStudio(t)
	running := s.prepare(scriptOf(t, body), "", plain, "a")
	running.Start()
	s.await(running, "tool:start", 1)
	Check(t, running.Do(escape))
	<-running.Done()
	recorded := s.stop(running)
	s.same(recorded, "")
	Holds(t, s.rerun(recorded.Path, scriptOf(t, strings.Replace(body, "After", "Later", 1))).Err, "- After\n+ Later")
	Holds(t, s.rerun(recorded.Path, scriptOf(t, strings.Replace(body, "await use", `await say("More"); await use`, 1))).Err, "this output is extra", "+ More")
}

func TestALiveRerunPaysOnlyFromTheDifferenceOn(t *testing.T) {
	t.Parallel()
	agent := func(word string) string {
		return scriptOf(t, `
			const messages = air.render({ base: text === "one" ? "Old" : "`+word+`", history: kernel.store.session.get() })
			for await (const event of kernel.stream({ messages })) if (event.type === "engine:text") await say(event.content)
			await kernel.store.set(text, true)`)
	}
	s := newStudio(t)
	before := model.Serve(model.Says("Recorded", 0))
	recorded := s.record(agent("Old"), withModel(before), "one", "two", "three")
	before.Close()

	after := model.Serve(model.Says("Live", 0))
	defer after.Close()
	s = newStudio(t)
	changed := agent("New")
	running, err := s.prepareRerun(recorded.Path, changed, runtime.Options{BaseURL: after.URL + "/v1", Feed: feedOf([]string{"four"}), Unattended: true}, true)
	Check(t, err)
	live := s.finish(running)
	Check(t, live.Err)
	Equal(t, live.Lines("output"), []string{"output:text Recorded", "output:text Live", "output:text Live", "output:text Live"})
	Holds(t, differenceIn(t, live).Text(), "wake 2 ", "from here on it is live")
	var shown []string
	for _, message := range after.Requests()[1].Messages {
		shown = append(shown, message.Content)
	}
	Equal(t, shown, []string{"New", "one", "Recorded", "two", "Live", "three"})
	stored := s.record(Files(t, map[string]string{
		"cognet.config.ts": `export default defineCognet({ name: "` + filepath.Base(changed) + `" })`,
		"src/main.ts":      `loop(async ({ stop }) => { stop(); await kernel.output("cognet:output:text", { content: [await kernel.store.get("one"), await kernel.store.get("two")].map(String).join() }) })`,
	}), plain, "look")
	Equal(t, stored.Lines("output"), []string{"output:text null,true"})
	after.Close()
	Check(t, s.rerun(live.Path, changed).Err)
}
