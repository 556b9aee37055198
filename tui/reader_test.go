package tui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// toTurnNine is three keys and a digit.
const toTurnNine = ":9\rm"

func TestThreeKeysShowWhatWasSentInATurnAndOneMoreWhatItsToolGave(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	testkit.Holds(t, d.words(toTurnNine),
		"model call 17 of 20 · wake 9 · small ✓ 310ms · first token 310ms", "2,200 in · 40 out · $0.00236",
		"Sent: 22 messages, 2 new, 1 changed, 4 left out", "- Be brief.\n+ Be quick.", "4 messages left out since call 16",
		"▸ 19 earlier messages", "+ ▾ user What is the refund window?")
	testkit.Holds(t, d.words("m"), `+ ▾ assistant read {"path":"policy-old.md"}`, "+ ▸ tool Refunds are accepted for 90 days.", "within 90 days.")
}

func TestEnterOpensACallAndEscapeLeavesItSelected(t *testing.T) {
	d := driveTenTurns(t, 100, 30)
	testkit.Holds(t, d.words("jjj"), "enter read the call")
	testkit.Holds(t, d.words("\r"), "model call 19 of 20")
	testkit.Holds(t, d.words("mm"), "model call 20 of 20", "This is the last model call.")
	testkit.Holds(t, d.words("MM\x1b"), "Timeline", "· wake 9 · tick 1")
	testkit.Equal(t, d.session().focus, inView)
	testkit.Holds(t, d.words(":1\rM"), "model call 1 of 20", "Sent: 2 messages, 2 new")
	testkit.Holds(t, driveEvents(t, testkit.ManyWakes(2), 100, 30).words("m"), "This session has no model calls.")
}

func TestRowsFoldAndAreCopiedWhole(t *testing.T) {
	d := driveTenTurns(t, 100, 50)
	lacks(t, d.words(toTurnNine+"mj"), "Ask the desk.", "A-7005")
	testkit.Equal(t, strings.HasSuffix(d.copied(t), "replaced.\nAsk the desk."), true)
	testkit.Holds(t, d.words("\r"), "Ask the desk.")
	lacks(t, d.words("\r"), "replaced.\nThis")
	testkit.Holds(t, d.words("kk\r"), "▾ 21 earlier messages", "▸ user Where is order A-7005?")
	testkit.Holds(t, d.words("g\r"), "read: Reads a file.", `{"type":"object"}`)
}

func TestChangesOnlyHidesWhatWasSentBefore(t *testing.T) {
	d := driveTenTurns(t, 100, 30)
	changes := d.words(toTurnNine + "d")
	testkit.Holds(t, changes, "+ Be quick.", "messages left out", "What is the refund window?", "d everything")
	lacks(t, changes, "earlier messages", "tools")
	testkit.Holds(t, d.words("gj\r"), "- ▸ user Where is order A-7003?")
	lacks(t, d.words("m"), "system")
}

func TestTheReaderOpensOnWhatIsNewBelowALongChange(t *testing.T) {
	d := driveTenTurns(t, 80, 10)
	shown := d.words(toTurnNine)
	testkit.Holds(t, shown, "↑ more", "What is the refund window?")
	lacks(t, shown, "earlier messages")
}

func TestAChangeInALongLineIsShownWithLittleAroundIt(t *testing.T) {
	long := strings.Repeat("é", 1<<20)
	var c section
	c.addChanges(themeFor(termenv.Ascii), long+" on Monday "+long, long+" on Friday "+long)
	testkit.Equal(t, len(c.parts), 2)
	for i, day := range []string{"Monday", "Friday"} {
		testkit.Holds(t, c.parts[i].text, "…é", "é on "+day+" é", "é…")
		testkit.Equal(t, len(c.parts[i].text) < 500, true)
	}
}

func TestACallSaysHowItEnded(t *testing.T) {
	for ending, want := range map[string]string{"failed": "✗ it broke", "interrupted": "■ interrupted"} {
		events := changed(thinker(7), func(e *event.Event) {
			if e.Type == "kernel:engine:complete" {
				e.Type = "kernel:engine:" + ending
				e.Extra = []byte(`{"text":"So far","error":{"code":"UNKNOWN","message":"it broke"}}`)
			}
		})
		shown := driveEvents(t, events, 80, 24).words("m")
		testkit.Holds(t, shown, "So far\n"+want)
		lacks(t, shown, "UNKNOWN")
		testkit.Equal(t, strings.Contains(shown, "✗"), ending == "failed")
	}
}

func TestACallThatWasCutOffHasWhatHadCome(t *testing.T) {
	cut := func(yield func(event.Event, error) bool) {
		for e, err := range tenTurns.Events {
			if strings.Contains(string(e.Extra), `"content":"shipped`) || !yield(e, err) {
				return
			}
		}
	}
	testkit.Holds(t, driveEvents(t, cut, 80, 24).words("mm"), "Order A-7001 has\n░ Its end was never written")
	testkit.Holds(t, driveEvents(t, thinker(4), 80, 24).words("m"), "▸ thinking Let me see.")
}

func TestAPromptOfAnotherShapeIsShownAsItIs(t *testing.T) {
	events := changed(thinker(7), func(e *event.Event) {
		if e.Type == "kernel:engine:start" {
			e.Extra = []byte(`{"temperature":0.2,"messages":[{"role":"user","content":[{"text":"Hi\u001b[2J"}]},{"odd":1},7]}`)
		}
	})
	shown := driveEvents(t, events, 80, 24).words("m")
	testkit.Holds(t, shown, "options temperature 0.2", `user [{"text":"Hi`, `message {"odd":1}`, "message 7")
}

func TestTheEndOfAFourMegabytePromptCanBeReached(t *testing.T) {
	const size = 4 << 20
	d := driveEvents(t, testkit.Support{Turns: 2, Wrong: 2, Preamble: size}.Events, 80, 24)
	testkit.Holds(t, d.words(":2\rm"), "4.5 MB changed")
	testkit.Holds(t, d.words("gj\r"), "+ Be quick.")
	testkit.Equal(t, strings.Count(d.copied(t), "Mind the rules."), size/16)
	testkit.Holds(t, d.words("\rG"), fmt.Sprint("Mind the rules.\n", "▸ 3 earlier messages"))
}
