package tui

import (
	"fmt"
	"testing"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestASearchUnfoldsTheResultThatHoldsItsText(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	testkit.Holds(t, d.words("/ASK THE desk\r"), "Found in action:result")
	testkit.Holds(t, d.said(), "Ask the desk.")
	testkit.Holds(t, d.View(), string(d.theme.match)+"Ask the desk")
	testkit.Equal(t, d.session().selected.Kind, event.Tool)
	testkit.Equal(t, d.session().selected.Wake, 9)
}

func TestASearchFindsAReplyAsItIsRendered(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	testkit.Holds(t, d.words("/within 90 days\r"), "clerk You can ask for a refund within 90 days.")
	testkit.Equal(t, d.session().selected.Kind, event.Engine)
}

func TestASearchLandsOnAPromptOnlyWhereItsTextIsNew(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	testkit.Holds(t, d.words("/be quick\r"), "model call 17 of 20", "Be quick.")
	testkit.Holds(t, d.words("n"), "model call 17 of 20", "after going round")
}

func TestASearchInTheReaderLooksThroughItsCallFirst(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	testkit.Holds(t, d.words(toTurnNine+"/parcel-5\r"), "model call 17 of 20", "- as `parcel-5`")
	testkit.Holds(t, d.words("n"), "Timeline", "• as parcel-5")
	testkit.Equal(t, d.session().selected.Wake, 5)
}

func TestASearchFindsAWriteAsTheDetailsPrintIt(t *testing.T) {
	d := driveEvents(t, testkit.Bouncing(60, 37), 120, 30)
	testkit.Holds(t, d.words("/nan\r"), "collide · system · wake 1 · tick 37", `update ball7.vel = {"x":"NaN"`)
	testkit.Holds(t, d.words("5/ball7.vel\rn"), "after tick 38", "written in wake 1, tick 38, phase physics, system collide")
}

func TestEachNextThatIsTypedAheadIsAStep(t *testing.T) {
	d := driveEvents(t, testkit.Bouncing(60, 0), 120, 30)
	d.press(":t1\r/ball7.vel\r")
	release := stall(t, d.session().searches)
	for range 8 {
		d.pressWithoutSearch('n')
	}
	release()
	d.await("· tick 9")
	testkit.Equal(t, d.busy(), false)
}

func TestASessionOpensOnAnEvent(t *testing.T) {
	path := testkit.Store(t, t.TempDir(), tenTurns.Events)
	openAt := func(seq int64) driver { return startDriver(t, sessionAt(path, seq), termenv.Ascii, 80, 24) }
	firstInWake := map[string]int64{}
	for e, err := range tenTurns.Events {
		testkit.Check(t, err)
		if e.Wake == 3 && firstInWake[e.Type] == 0 {
			firstInWake[e.Type] = e.Seq
		}
	}
	testkit.Holds(t, openAt(firstInWake["kernel:engine:start"]).words(""), "model call 5 of 20")
	testkit.Holds(t, openAt(firstInWake[event.Output]+2).words(""), "▌clerk Order A-7003 has shipped")
	testkit.Holds(t, openAt(firstInWake["kernel:tool:complete"]).words(""), "read · tool · wake 3")
}

func TestEveryMatchInALineIsMarked(t *testing.T) {
	got := marked([]run{{"a", "xÖl"}, {"b", "y öL"}}, match.New("öl"), "!")
	testkit.Equal(t, fmt.Sprint(got), "[{a x} {! Öl} {b y } {! öL}]")
}
