package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// threeTicks senses and acts three times. Its system throws on the message "throw".
var threeTicks = testkit.Brain(func(ctx context.Context, tick *runtime.Tick) error {
	if tick.Number == 3 {
		tick.Stop()
	}
	look := func(ctx context.Context) error {
		if tick.Text() == "throw" {
			return errors.New("blind")
		}
		return runtime.Say(ctx, fmt.Sprint("looked ", tick.Number))
	}
	err := runtime.RunPhase(ctx, "sense", func(ctx context.Context) error { return runtime.RunSystem(ctx, "look", look) })
	if err != nil {
		return err
	}
	return runtime.RunPhase(ctx, "act", func(context.Context) error { return nil })
})

func driveWithBreakpoints(t *testing.T, breakpoints ...string) (driver, *testkit.Rig) {
	rig := testkit.Start(t, threeTicks, testkit.Attended(runtime.Options{}))
	d := startDriver(t, Config{Running: rigBrain{rig}}, termenv.Ascii, 100, 30)
	d.await("ready")
	for _, what := range breakpoints {
		testkit.Check(t, rig.Do(steer.Break{What: what, On: true}))
	}
	return d, rig
}

// awaitHold waits for the header to say so, and then for as long as a person takes to see it.
func (d driver) awaitHold(where string) {
	d.await("‖ held " + where)
	d.session().borrowed.takenAt = time.Time{}
}

func TestAHeldBrainStepsBySpanAndTickAndIsLetGo(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "tick=1")
	d.press("go\r")
	d.awaitHold("before tick 1 · breakpoint")
	testkit.Holds(t, d.text("1"), ". step · > next tick · p let go", "● tick=1")
	d.press(".")
	d.awaitHold("before sense · step")
	d.press(".")
	d.awaitHold("before look · step")
	testkit.Equal(t, d.session().selected.Name, "sense")
	lacks(t, d.View(), "looked 1")
	d.press(">")
	d.awaitHold("before tick 2 · step")
	testkit.Holds(t, d.View(), "looked 1")
	d.press("p")
	d.await("wake 1 ✓ complete")
	testkit.Holds(t, d.text("next"), "❯ next")
}

func TestEachOfARushOfStepsCounts(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "tick=1")
	d.press("go\r")
	d.awaitHold("before tick 1")
	d.typeAhead("........")
	d.awaitHold("before tick 3 · step")
}

func TestStepsPastTheWakesEndAreNotTyped(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "tick=3")
	d.press("go\r")
	d.awaitHold("before tick 3")
	d.press(">")
	d.await("wake 1 ✓ complete")
	d.session().borrowed.lastUsed = time.Now().Add(time.Hour)
	testkit.Holds(t, d.text("..a."), "❯ a.", "‖ will hold")
}

func TestPHoldsBeforeTheNextSpanUnlessItIsPressedAgain(t *testing.T) {
	d, _ := driveWithBreakpoints(t)
	testkit.Holds(t, d.text("\t."), "The brain is not held")
	d.press("p")
	d.await("ready  ‖ will hold")
	d.press("p")
	for strings.Contains(d.View(), "will hold") {
		d.Update(<-d.results)
	}
	d.press("p")
	d.await("p do not hold")
	d.session().focus = inInput
	d.press("go\r")
	d.awaitHold("before tick 1 · paused")
}

func TestBSetsAndClearsABreakpointOnTheSelectedName(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "look")
	d.press("go\r")
	d.awaitHold("before look")
	testkit.Holds(t, d.text("b"), "It will be held before each sense.")
	d.await("● look, sense")
	testkit.Holds(t, d.words(""), "sense ●", "● breakpoint sense")
	d.press("p")
	d.awaitHold("before sense · breakpoint")

	// The table's cursor is its own.
	testkit.Holds(t, d.text("3"), "p99")
	for d.session().view().(*table).current().Name != "look" {
		d.press("j")
	}
	testkit.Holds(t, d.text("b1"), "Timeline")
	d.await("● sense ─")
}

func TestAFailureIsSelectedAndBClearsItsBreakpoint(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "failure")
	d.press("throw\r")
	d.awaitHold("after look · failure")
	testkit.Holds(t, d.words(""), "look · system", "error blind")
	testkit.Holds(t, d.text("b"), "Cleared the breakpoint on failure.")
	d.press("p")
	d.await("wake 1 ✗ failed")
}

func TestAHoldTakesNothingThatIsBeingTyped(t *testing.T) {
	d, rig := driveWithBreakpoints(t, "sense")
	d.press("stop")
	testkit.Check(t, rig.Do(steer.Send{Text: "go"}))
	d.awaitHold("before sense")
	testkit.Holds(t, d.text(". p"), "❯ stop. p", "held before sense · breakpoint", "tab to step")
}

func TestAMessageThatBeginsJustAfterAHoldGoesToTheInput(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "sense")
	d.press("go\r")
	d.awaitHold("before sense")
	d.session().borrowed.takenAt = time.Now().Add(time.Hour)
	testkit.Holds(t, d.text("quip."), "❯ quip.", "held before sense · breakpoint")
}

func TestEscapeInterruptsAHeldWakeAndGivesTheFocusBack(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "act")
	d.press("go\r")
	d.awaitHold("before act")
	d.press("\x1b")
	d.await("wake 1 ■ interrupted")
	testkit.Holds(t, d.text("again"), "❯ again")
}

func TestAPastSessionSaysWhyItCannotBeHeld(t *testing.T) {
	d := driveTenTurns(t, 100, 30)
	for _, key := range []string{"p", "b", ".", ">"} {
		testkit.Holds(t, d.text(key), "This session has ended.")
	}
}

func TestTheEventsOfHoldingAreWorded(t *testing.T) {
	d, _ := driveWithBreakpoints(t, "act", "slow")
	d.press("go\r")
	d.awaitHold("before act")
	testkit.Holds(t, d.words("4"), "kernel:hold before act · breakpoint", "kernel:breakpoints act, slow")
}

// The snapshot of a paused replay stands in for that of a held wake, whose times would vary.
func TestAHeldBrainLooksAsItDid(t *testing.T) {
	d := drive(t, storeAs(t, t.TempDir(), "a9e27001", 0, testkit.Agent), termenv.TrueColor, 80, 24)
	s := d.session()
	s.runsHere = true
	d.press("hhhr " + strings.Repeat(",", 24) + "......")
	s.replay = replay{}
	s.info.Status = sessionlog.Live
	s.logged.Live = true
	s.hold = hold{Hold: payload.Hold{Why: payload.AtBreakpoint, Kind: "system", Name: "ask-carrier"}}
	s.breakpoints.On = []string{"ask-carrier", "small"}
	s.body = s.drawBody()
	matchGolden(t, "held", d.View())
}
