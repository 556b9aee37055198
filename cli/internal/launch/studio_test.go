package launch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
)

var escape = steer.Interrupt{Wake: steer.AnyWake}

// A studio records sessions and reruns them, in one data folder.
type studio struct {
	t      testing.TB
	dir    string
	brains []runtime.Brain
}

func newStudio(t testing.TB, brains ...runtime.Brain) *studio {
	return &studio{t: t, dir: t.TempDir(), brains: brains}
}

func feedOf(messages []string) chan string {
	feed := make(chan string, len(messages))
	for _, message := range messages {
		feed <- message
	}
	close(feed)
	return feed
}

// prepare makes a brain that is unloaded after its messages, if it has any.
func (s *studio) prepare(ref, resume string, options runtime.Options, messages ...string) *launch.Running {
	s.t.Helper()
	options.Feed = feedOf(messages)
	options.Unattended = len(messages) > 0
	running, err := (&launch.Launcher{Dir: s.dir, Brains: s.brains, Options: options, Reload: inside.Of(options).Attended}).Prepare(ref, resume)
	Check(s.t, err)
	s.t.Cleanup(func() { _ = running.Close() })
	return running
}

func (s *studio) finish(running *launch.Running) Record {
	s.t.Helper()
	running.Start()
	<-running.Done()
	return s.stop(running)
}

func (s *studio) stop(running *launch.Running) Record {
	s.t.Helper()
	err := running.Unload()
	Check(s.t, running.Close())
	record := Read(s.t, running.Path())
	record.Err = err
	Check(s.t, event.Validate(record.Events))
	return record
}

func (s *studio) record(ref string, options runtime.Options, messages ...string) Record {
	s.t.Helper()
	return s.finish(s.prepare(ref, "", options, messages...))
}

func (s *studio) prepareRerun(path, ref string, options runtime.Options, live bool) (*launch.Running, error) {
	return (&launch.Launcher{Dir: s.dir, Brains: s.brains, Options: options}).PrepareRerun(s.t.Context(), path, ref, live)
}

func (s *studio) rerun(path, ref string) Record {
	s.t.Helper()
	running, err := s.prepareRerun(path, ref, runtime.Options{}, false)
	Check(s.t, err)
	return s.finish(running)
}

// await waits until n events whose lines start with prefix are committed.
func (s *studio) await(running *launch.Running, prefix string, n int) Record {
	s.t.Helper()
	var record Record
	Eventually(s.t, prefix, func() bool {
		record = Read(s.t, running.Path())
		return len(record.Find(prefix)) >= n
	})
	return record
}

// same reruns a record, and wants all that a reader of the two sessions would compare to be alike.
func (s *studio) same(recorded Record, ref string) Record {
	s.t.Helper()
	again := s.rerun(recorded.Path, ref)
	Check(s.t, again.Err)
	Equal(s.t, storyOf(again), storyOf(recorded))
	return again
}

// storyOf is sorted, since a record does not fix the order of all that is concurrent.
func storyOf(record Record) []string {
	lines := record.Lines("load", "unload", "run", "tick", "phase", "system", "engine", "tool", "approval", "capsule", "fetch",
		"read", "stimulus", "output", "action", "interrupt", "knowledge", "log:warning")
	slices.Sort(lines)
	return lines
}

// scriptOf makes a brain of the body of a loop that runs once a wake, and of what comes before that.
func scriptOf(t testing.TB, body string, before ...string) string {
	return Files(t, map[string]string{"src/main.ts": `
		const say = content => kernel.output("cognet:output:text", { content: String(content) })
		const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))
		const use = (name, input = {}, options) => kernel.call({ name, arguments: input }, options)
		const ask = (content, options) => kernel.stream({ messages: [{ role: "user", content }], ...options })
		defineTool({ name: "slow", run: ({ ms }) => sleep(ms).then(() => ms) })
		` + strings.Join(before, "\n") + `
		loop(async ({ stimuli, signal, stop }) => {
			stop()
			const text = stimuli.map(stimulus => stimulus.data.content).join("+")
			` + body + `
		})`})
}

func withModel(server *model.Server) runtime.Options {
	return runtime.Options{Model: "m", BaseURL: server.URL + "/v1"}
}
