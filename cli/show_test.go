package cli_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime/event"
)

var asides = regexp.MustCompile(`(?m)^ *│.*\n`)

func TestShowKeepsTheReleasedLines(t *testing.T) {
	u := newUser(t)
	firstRelease.unpack(u)
	for _, session := range u.sessions() {
		spans := asides.ReplaceAllString(u.out("show", session.ID), "")
		digest := fmt.Sprintf("%x\n", sha256.Sum256([]byte(spans)))
		Equal(t, digest, firstRelease.printed(t, session.ID+".show.sha256"))
	}
}

func TestShowPutsWhatWasSaidInTheTree(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Support{Turns: 3, Broken: 3}.Events)
	Equal(t, u.out("show", path, "--wake", "2"), `✓ wake 2                                   934ms
  │ you: Where is order A-7002?
  ✓ tick 1                                 933ms
    ✓ answer                               932ms
      ✓ engine                             310ms
        │ small: 600 in · 40 out
      ✓ read                               150ms
        │ arguments: {"path":"orders/A-7002.md"}
        │ result: # Order A-7002
        │   Status: shipped
      ✓ engine                             470ms
        │ small: 800 in · 40 out
      │ made: Order **A-7002** has shipped:
      │
      │   - by *post*
      │   - as `+"`parcel-2`\n")

	tick := u.out("show", path, "--wake", "3", "--tick", "1")
	Holds(t, tick, "failed: no such file\n", `arguments: {"path":"orders/A-7003.md"}`)
	mustLack(t, tick, "UNKNOWN", "you:", "A-7002")
}

func TestShowTellsACallThatHasNoSpanOrNoEnd(t *testing.T) {
	u := newUser(t)
	Holds(t, u.out("show", Store(t, u.data(), Agent)),
		"│ ✓ run  complete\n      │ arguments: orders.find(1042)\n      │ result: { status: \"shipped\" }\n",
		"│ made: It was shipped on Monday, 荷物 and all.\n", "│ you: Are you there?\n")

	died := u.out("show", Store(t, u.data(), endingBefore(event.ActionResult, Support{Turns: 1}.Events)))
	Holds(t, died, "unfinished\n        │ arguments: {\"path\"")
	died = u.out("show", Store(t, u.data(), endingBefore(event.Engine.Type(event.Complete), Support{Turns: 1}.Events)))
	Holds(t, died, "│ small: ? in · ? out\n")
}

func TestAMessageBelongsToTheWakeThatTookIt(t *testing.T) {
	u := newUser(t)
	s := u.show("run", "faulty")
	s.press("", "Send a message")
	s.press("hang"+enter, "wait-for-ever")
	s.Type("caught" + enter)
	u.await("stimulus", 2)
	s.press(escape, "interrupted")
	s.Type(enter)
	u.await("run:complete", 1)
	s.Type(ctrlC)
	s.ends(0)
	mustLack(t, u.out("show", "last", "--wake", "1"), "caught")
	Holds(t, u.out("show", "last", "--wake", "2"), "│ you: caught\n")

	u.run(0, "run", "flock", "-m", "scatter", "-m", "gather", "--for", "500ms")
	Holds(t, u.out("show", "last", "--wake", "1"), "  │ you: scatter\n", "  │ you: gather\n")
}

func TestShowGivesCodeItsOwnResult(t *testing.T) {
	u := newUser(t)
	u.serve(model.Runs("6 * 7", "'a'.repeat(5000)"), model.Says("Done.", 0))
	u.run(0, "run", "zero", "-m", "count")
	shown := u.out("show", "last")
	if !regexp.MustCompile(`│ arguments: .*6 \* 7.*\n(.*✓ capsule.*\n)? *│ result: 42\n`).MatchString(shown) {
		t.Errorf("the first call does not stand with its result:\n%s", shown)
	}
	Holds(t, shown, "[… cut …]", "│ zero: Done.\n")
}

// endingBefore ends a session just before its first event of a type.
func endingBefore(typ string, events func(func(event.Event, error) bool)) func(func(event.Event, error) bool) {
	return func(yield func(event.Event, error) bool) {
		for e, err := range events {
			if e.Type == typ || !yield(e, err) {
				return
			}
		}
	}
}

func mustLack(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		at := strings.Index(text, part)
		if at >= 0 {
			t.Errorf("%q should not be in …%.200q", part, text[max(at-80, 0):])
		}
	}
}
