package launch_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
)

const chat = `
	await kernel.store.get("a")
	await kernel.store.get("a")
	await use("slow", { ms: 1 })
	for await (const event of ask(await kernel.base() + " <é> " + text)) if (event.type === "engine:text:delta") await say(event.content)`

func saved(t *testing.T, name, text string) string {
	return filepath.Join(Files(t, map[string]string{name: text}), name)
}

func recordChat(t *testing.T, options runtime.Options) (brain string, record Record) {
	server := model.Serve(model.Says("Hello there", 0))
	defer server.Close()
	options.Model, options.BaseURL = "m", server.URL+"/v1"
	brain = scriptOf(t, chat)
	return brain, newStudio(t).record(brain, options, "a", "b")
}

func TestAFileIsRerunHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	brain, record := recordChat(t, plain)
	text := record.JSONLines()
	var respelt, zipped bytes.Buffer
	for line := range strings.Lines(text) { // which sorts the fields, and escapes the <
		var value any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		Check(t, decoder.Decode(&value))
		Check(t, json.NewEncoder(&respelt).Encode(value))
	}
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(text))
	Check(t, zipper.Close())
	for name, content := range map[string]string{
		"case.jsonl": text, "windows.txt": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n\r\n"), "bare": strings.TrimSpace(text),
		"respelt.json": respelt.String(), "case.jsonl.gz": zipped.String(),
	} {
		again := newStudio(t).rerun(saved(t, name, content), brain)
		Check(t, again.Err)
		Equal(t, again.Lines("output"), record.Lines("output"))
	}
}

func TestARecordThatIsNotEnoughIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	brain, record := recordChat(t, plain)
	text := record.JSONLines()
	lines := slices.Collect(strings.Lines(text))
	wakeEnd := int(record.Find("run:complete")[0].Seq)
	edited := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	for want, content := range map[string]string{
		"no load of a brain":                    "",
		"is cut short: the file must":           text[:len(text)-20],
		"it ends before the brain is unloaded":  strings.Join(lines[:wakeEnd+1], ""),
		"it lacks 1 event before event 6":       strings.Join(slices.Delete(slices.Clone(lines), 5, 6), ""),
		"it lacks 3 events before event 3":      strings.Join(lines[3:], ""),
		"repeated or out of order":              text + text,
		"line 1 is no event":                    "# my case\n" + text,
		"earlier release":                       edited(`"seed"`, `"sown"`),
		"ends no span that is open":             edited(`kernel:tool:complete`, `kernel:fetch:complete`),
		"(cognet:stimulus:text) has no text":    edited(`"content":"a"`, `"content":1`),
		"does not have the result of a model":   edited(`"text":"Hello there"`, `"text":["Hello"]`),
		"does not have the result of a tool":    edited(`"ok":true`, `"ok":false`),
		`has no text for its "model"`:           edited(`{"model":"m","messages"`, `{"messages"`),
		"repeats a read that is not there":      edited(`"result":null`, `"same":true`),
		"too large to be recorded whole":        edited(`"result":1`, `"result":"1","cut":true`),
		"could not keep up, and shed 12 events": edited(`{"type":"cognet:tick:start"`, `{"type":"kernel:log:gap"`),
	} {
		s := newStudio(t)
		if strings.Contains(want, "shed") {
			content = strings.Replace(content, `{"tick":1}`, `{"events":12}`, 1)
		}
		_, err := s.prepareRerun(saved(t, "case.jsonl", content), brain, plain, false)
		Holds(t, err, "cannot rerun case.jsonl: ", want)
		if _, err := os.Stat(filepath.Join(s.dir, "sessions")); err == nil {
			t.Errorf("the refusal %q has left a session", want)
		}
	}
}

func TestALineIsCutShortWhereverItIsCut(t *testing.T) {
	t.Parallel()
	const line = `{"type":"cognet:log:info","time":{"seq":0,"ms":1.5},"data":{"a":[-1e+2,true,null],"b":"\u00e9\n"}}`
	s := newStudio(t)
	for length := 1; length < len(line); length++ {
		_, err := s.prepareRerun(saved(t, "case.jsonl", line[:length]), "brain.ts", plain, false)
		Holds(t, err, "line 1 is cut short")
	}
}

func TestAFileChoosesNoCodePathOrServer(t *testing.T) {
	t.Parallel()
	secret := saved(t, "secret.md", "Top secret")
	brain, record := recordChat(t, runtime.Options{Base: secret, Workspace: t.TempDir(), Knowledge: t.TempDir(), Budget: 9000})
	file := saved(t, "case.jsonl", record.JSONLines())
	s := newStudio(t)
	for _, path := range []string{file, Store(t, s.dir, record.All)} {
		_, err := s.prepareRerun(path, "", plain, false)
		Holds(t, err, launch.ErrNoBrain.Error())

		again := s.rerun(path, brain)
		Holds(t, again.Err, "- Top secret <é> a\n+  <é> a")
		here, err := os.Getwd()
		Check(t, err)
		Equal(t, payload.LoadOf(again.Find("load:start")[0]).Options, payload.Options{Model: "m", Budget: 9000, Workspace: here})
	}
	Check(t, s.rerun(record.Path, "").Err)
}
