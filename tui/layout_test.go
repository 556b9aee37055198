package tui

import (
	"strings"
	"testing"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestRoomFollowsContent(t *testing.T) {
	boxes := driveTenTurns(t, 200, 60).session().layout.boxes
	testkit.Equal(t, boxes[inView].height, 1+4) // the ruler, and four depths
	testkit.Equal(t, boxes[inConversation].height > 30, true)

	silent := driveEvents(t, testkit.Bouncing(3, 0), 200, 60)
	testkit.Equal(t, silent.session().layout.boxes[inConversation].height, 0)
	testkit.Holds(t, silent.words(""), "nothing has been said")
}

func TestZGivesTheFocusedPaneTheScreen(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	alone := d.words(toConversation + "z")
	testkit.Holds(t, alone, "What is the refund window?", "Where is order A-7010?")
	lacks(t, alone, "Tree", "Timeline")
	testkit.Holds(t, d.words("\x1b"), "Timeline", "Conversation")
	lacks(t, d.words("\t\t\tz"), "Details", "Conversation")
}

func TestWakesAreKnownByWhatWasAsked(t *testing.T) {
	shown := driveTenTurns(t, 140, 40).words(":6\r")
	testkit.Holds(t, shown, "[wake 6 ✗1 Where is order A-7006?", "✓ wake 9 What is the refund window?", "[small ", "read")
	lacks(t, shown, "UNKNOWN")
}

func TestGoToTakesWakesAndTicks(t *testing.T) {
	d := driveEvents(t, testkit.Ticks{Count: 2500, PerWake: 1200}.Events, 100, 30)
	for _, c := range []struct {
		typed      string
		wake, tick int
	}{{"2.7", 2, 7}, {"1,100", 2, 1100}, {"w1", 1, 0}, {"t3", 1, 3}, {"Wake 3 tick 9", 3, 9}} {
		d.press(":" + c.typed + "\r")
		testkit.Equal(t, []int{d.session().selected.Wake, d.session().selected.Tick}, []int{c.wake, c.tick})
	}
	testkit.Holds(t, d.words(":w4\r"), "There is no wake 4.")
	testkit.Holds(t, d.words(":101\r"), "There is no tick 101 in wake 3.")
	testkit.Holds(t, d.words(":x\r"), "“x” is no wake or tick.")
}

func TestASlowTickStaysOutOfItsNeighboursPanel(t *testing.T) {
	slow := testkit.Ticks{Count: 200, PerWake: 200, Slow: 120}
	shown := driveEvents(t, slow.Events, 160, 50).words("s")
	testkit.Holds(t, shown, "▏tick 119 at", "▏tick 120 at")
	testkit.Equal(t, strings.Count(shown, "[tick 120"), 1)
}

func TestTwoKeysShowWhichTurnCostMost(t *testing.T) {
	d := driveTenTurns(t, 100, 30)
	testkit.Holds(t, d.words("1"), "52,720 tokens · $0.109")
	testkit.Holds(t, d.words("uu"), "by cost", "wake 4 Where is order A-7004?", "cost $0.0750")
	testkit.Holds(t, d.words("\r"), "tokens 3,000 in · 18,000 out · $0.0750")
	testkit.Equal(t, d.session().selected.Wake, 4)
	testkit.Holds(t, d.words("2"), "by cost", "$0.109")
	lacks(t, d.words("u"), "by cost", "by tokens")
}

func TestPricesGiveACostWhereTheServerGaveNone(t *testing.T) {
	unbilled := changed(testkit.Support{Turns: 1}.Events, func(e *event.Event) {
		e.Extra = []byte(strings.ReplaceAll(string(e.Extra), "costUsd", "other"))
	})
	path := testkit.Store(t, t.TempDir(), unbilled)
	lacks(t, drive(t, path, termenv.Ascii, 100, 30).words("m"), "$")
	priced := startDriver(t, withSmallPrices(Config{Session: path}), termenv.Ascii, 100, 30)
	testkit.Holds(t, priced.words("1"), "680 tokens · $1.40")
	testkit.Holds(t, priced.words("m"), "200 in · 40 out · $0.600")
}

func TestACallsDetailsHaveItsPriceAndItsToolsHoweverLongThoseAre(t *testing.T) {
	events := changed(testkit.Support{Turns: 2}.Events, func(e *event.Event) {
		long := strings.NewReplacer("costUsd", "other", "Reads a file.", strings.Repeat("Reads. ", 2000))
		e.Extra = []byte(long.Replace(string(e.Extra)))
	})
	config := withSmallPrices(Config{Session: testkit.Store(t, t.TempDir(), events)})
	testkit.Holds(t, startDriver(t, config, termenv.Ascii, 140, 60).words("mq"), "tokens 600 in · 40 out", "cost $1.00", "tools read")
}

func TestANarrowHeaderNeverCountsOnlyTheWakesThatWentWell(t *testing.T) {
	path := testkit.Store(t, t.TempDir(), testkit.Agent)
	withoutComplete := 0
	for width := 30; width <= 110; width++ {
		header, _, _ := strings.Cut(drive(t, path, termenv.Ascii, width, 24).press("1"), "\n")
		switch {
		case strings.Contains(header, "✓ 1"):
			testkit.Holds(t, header, "■ 1", "✗ 1")
		case strings.Contains(header, "✗ 1"):
			withoutComplete++
		}
	}
	if withoutComplete == 0 {
		t.Error("at no width did the failures outlast the complete wakes")
	}
}
