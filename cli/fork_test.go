package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime/event"
)

type listedOrigin struct {
	ID, Path, Status, Label string
	Wakes                   int
	ForkedFrom              *payload.Lineage
	RerunOf                 *string
}

func (u *user) origins() (sessions []listedOrigin) {
	u.t.Helper()
	u.decode(&sessions, "sessions", "--json")
	return sessions
}

func bytesOf(t testing.TB, path string) []byte {
	content, err := os.ReadFile(path)
	Check(t, err)
	return content
}

func TestAForkShowsTheModelTheHistoryOnceAndTheNewInstructions(t *testing.T) {
	for _, language := range []string{"Go", "TypeScript"} {
		t.Run(language, func(t *testing.T) {
			u := newUser(t)
			server := u.serve(model.Says("First answer.", 0), model.Says("Wrong answer.", 0), model.Says("Last answer.", 0), model.Says("Right answer.", 0))
			base := filepath.Join(u.dir, "base.md")
			brain := []string{"zero", "--base", base}
			if language == "TypeScript" {
				brain = []string{filepath.Join(u.dir, "agent")}
				base = filepath.Join(brain[0], "base.md")
				Check(t, os.CopyFS(brain[0], os.DirFS("../brains/zero-ts")))
			}
			Check(t, os.WriteFile(base, []byte("Old instructions."), 0o644))
			u.out(append([]string{"run", "-m", "one", "-m", "two", "-m", "three"}, brain...)...)
			old := u.last()
			before := bytesOf(t, old.Path)

			Check(t, os.WriteFile(base, []byte("New instructions."), 0o644))
			stdout, stderr := u.run(0, "fork", "last", "--wake", "2")
			Equal(t, stdout, "Right answer.\n")
			Holds(t, stderr, "✓ wake 2 complete")
			Equal(t, shown(server), []string{"user0 one", "assistant0 First answer.", "user0 two"})
			Holds(t, server.Last().Body, "New instructions.")

			fork := u.last()
			Check(t, event.Validate(fork.Events))
			message := old.Find("stimulus:text two")[0].Seq
			Equal(t, fork.Events[:message], old.Events[:message])
			Equal(t, fork.Events[message].Type, payload.ForkType)
			if !bytes.Equal(bytesOf(t, old.Path), before) {
				t.Error("the old session's file has changed")
			}

			u.out("rm", old.Path)
			u.out("run", "--resume", "last", "-m", "on")
			Equal(t, shown(server), []string{"user0 one", "assistant0 First answer.", "user0 two", "assistant0 Right answer.", "user0 on"})
		})
	}
}

// echoing says what each wake is given, and reads its store if it is told to.
const echoing = `
loop(async ({ stimuli, stop, signal }) => {
	stop()
	const texts = stimuli.map((stimulus) => stimulus.data.content)
	if (texts[0] === "hang") await new Promise((resolve) => signal.addEventListener("abort", resolve))
	else if (texts[0] === "remember") await kernel.store.get("key")
	else await kernel.output("cognet:output:text", { content: "heard " + texts.join("+") })
})`

func (u *user) echoingBrain() string {
	return filepath.Join(Files(u.t, map[string]string{"echo.ts": echoing}), "echo.ts")
}

func TestAForkSendsTheGivenMessagesAndReadsNoStdin(t *testing.T) {
	u := newUser(t)
	u.out("run", u.echoingBrain(), "-m", "one", "-m", "two")
	Equal(t, u.out("fork", "last", "--wake", "2", "-m", "a", "-m", "b"), "heard a\nheard b\n")
	p := u.start("from stdin\n", "fork", "last", "--wake", "3")
	Equal(t, p.status(), 0)
	Equal(t, p.stdout.String(), "heard b\n")
}

func TestMessagesThatCameTogetherAreSentTogether(t *testing.T) {
	u := newUser(t)
	s := u.show("run", u.echoingBrain(), "-m", "hang")
	u.await("tick:start", 1)
	s.Type("one\r")
	u.await("stimulus:text one", 1)
	u.out("interrupt", "last")
	u.await("run:interrupted", 1)
	s.Type("two\r")
	u.await("run:complete", 1)

	// The session is live in another process.
	Equal(t, u.out("fork", "last", "--wake", "2"), "heard one+two\n")
	Equal(t, u.last().Lines("stimulus"), []string{"stimulus:text hang", "stimulus:text one", "stimulus:text two"})
}

func TestAForkSaysWhereItCameFrom(t *testing.T) {
	u := newUser(t)
	u.out("run", "planner", "-m", "5", "-m", "6")
	u.out("label", "last", "good")
	u.out("run", "faulty", "-m", "newer")
	first := u.origins()[1]
	u.out("fork", first.ID, "--wake", "2")
	second := u.origins()[0]
	Equal(t, second.ForkedFrom, &payload.Lineage{Session: first.ID, Wake: 2})
	Equal(t, second.Label, "")
	Equal(t, first.ForkedFrom, nil)

	u.out("fork", "last", "--wake", "2")
	Equal(t, u.origins()[0].ForkedFrom, &payload.Lineage{Session: second.ID, Wake: 2})
	origin := "fork of " + second.ID + " at wake 2"
	Holds(t, u.out("sessions"), origin)
	Holds(t, u.out("export", "last", "--format", "markdown", "--wake", "2"), origin)
	Holds(t, u.out("export", "last", "--format", "html", "--wake", "2"), origin)
	tree := u.out("show", "last")
	Holds(t, tree, origin)
	if strings.Contains(tree, "unfinished") {
		t.Errorf("a fork has left something unfinished:\n%s", tree)
	}
	Equal(t, u.origins()[0].Status, "closed")
}

func TestARerunSaysWhatItWasOf(t *testing.T) {
	u := newUser(t)
	Store(t, u.data(), func(yield func(event.Event, error) bool) {
		yield(event.Event{Label: event.Label{Type: payload.RerunType}, Ref: event.None, Extra: []byte(`{"session":"case.jsonl"}`)}, nil)
	})
	Equal(t, u.origins()[0].RerunOf, new("case.jsonl"))
	Holds(t, u.out("sessions"), "rerun of case.jsonl")
	Holds(t, u.out("show", "last"), "rerun of case.jsonl")
}

func TestAForkWarnsOfTheStoreOnlyIfItWasUsed(t *testing.T) {
	u := newUser(t)
	u.out("run", u.echoingBrain(), "-m", "one")
	_, stderr := u.run(0, "fork", "last", "--wake", "1")
	if strings.Contains(stderr, "warning") {
		t.Errorf("a brain that has no use for its store got a warning:\n%s", stderr)
	}
	u.out("run", "--resume", "last", "-m", "remember")
	_, stderr = u.run(0, "fork", "last", "--wake", "2")
	const warning = "store and knowledge are as they are now, not as they were at wake 2"
	Holds(t, stderr, warning)
	Holds(t, u.out("show", "last"), warning)
}

func TestAForkThatIsRefusedLeavesNoSession(t *testing.T) {
	u := newUser(t)
	brain := u.echoingBrain()
	u.out("run", brain, "-m", "one", "-m", "two")
	refused := func(status int, reason string, flags ...string) {
		t.Helper()
		_, stderr := u.run(status, append([]string{"fork", "last"}, flags...)...)
		Holds(t, stderr, reason)
		files, err := os.ReadDir(filepath.Join(u.data(), "sessions"))
		Check(t, err)
		Equal(t, len(files), 1)
	}
	refused(2, "fork needs --wake")
	refused(2, "numbered from 1", "--wake", "0")
	refused(2, "--api", "--wake", "1", "--api", "smoke")
	refused(1, "only wakes 1 to 2", "--wake", "3")
	refused(1, "the OTLP address", "--wake", "1", "--otlp", "nowhere")
	Check(t, os.Remove(brain))
	refused(1, "echo.ts", "--wake", "1")
}

func TestASessionThatDiedIsForkedAtItsLastWake(t *testing.T) {
	u := newUser(t)
	u.start("", "run", "faulty", "-m", "caught", "-m", "die").status()
	_, stderr := u.run(0, "fork", "last", "--wake", "2", "-m", "caught")
	Holds(t, stderr, "✓ wake 2 complete")
	sessions := u.origins()
	Equal(t, []string{sessions[0].Status, sessions[1].Status}, []string{"closed", "died"})
}

func TestAReleasedSessionIsForkedAndNotUpgraded(t *testing.T) {
	u := newUser(t)
	firstRelease.unpack(u)
	path := filepath.Join(u.data(), "sessions", "74266785.db")
	before := bytesOf(t, path)
	_, stderr := u.run(0, "fork", "74266785", "--wake", "2", "-m", "8")
	Holds(t, stderr, "✓ wake 2 complete")
	if !bytes.Equal(bytesOf(t, path), before) {
		t.Error("the file of format 1 has changed")
	}
	old, fork := Read(t, path), u.last()
	Check(t, event.Validate(fork.Events))
	message := old.Find("stimulus")[1].Seq
	Equal(t, fork.Events[:message], old.Events[:message])

	_, stderr = u.run(1, "fork", "882c43ba", "--wake", "1")
	Holds(t, stderr, "imported")
}

func TestOpenShowsASessionInSpiteOfABadModelSetting(t *testing.T) {
	u := newUser(t)
	u.out("run", u.echoingBrain(), "-m", "one")
	u.env = append(u.env, "BRAINFLAME_API=smoke")
	s := u.show("open", "last")
	s.press("", "heard one")
	s.Type("q")
	s.ends(0)
}
