package tui

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/sessionlog"
)

func (d driver) home() *home { return d.stack[0].screen.(*home) }

// wordsOfRow gives the first line of a frame that holds a text, with single spaces.
func wordsOfRow(frame, text string) string {
	for row := range strings.Lines(ansi.Strip(frame)) {
		if strings.Contains(row, text) {
			return strings.Join(strings.Fields(row), " ")
		}
	}
	return ""
}

func TestHomeShowsLabelsFailuresAndCost(t *testing.T) {
	dir := t.TempDir()
	broken := storeAs(t, dir, "b0000001", time.Hour, testkit.Support{Turns: 3, Broken: 2}.Events)
	storeAs(t, dir, "c0000002", 2*time.Hour, testkit.Ticks{Count: 2, PerWake: 2}.Events)
	testkit.Check(t, sessionlog.SetLabel(broken, "lost file"))

	frame := driveHome(t, dir, termenv.Ascii, 80, 24).View()
	testkit.Equal(t, wordsOfRow(frame, "wakes"), "id brain age status wakes failures cost label · first message")
	testkit.Holds(t, wordsOfRow(frame, "b0000001"), "✓ 3 1 $0.00516 lost file · Where")
	testkit.Equal(t, wordsOfRow(frame, "c0000002"), "c0000002 made 2h imported ✓ 1")
}

func TestHomeGoesByThePricesWhereTheServerGaveNoCost(t *testing.T) {
	dir := t.TempDir()
	storeAs(t, dir, "a9e27001", time.Hour, testkit.Agent)
	testkit.Holds(t, wordsOfRow(driveHome(t, dir, termenv.Ascii, 80, 24).View(), "a9e27001"), " ? Where")
	config := withSmallPrices(Config{Launcher: twoBrains{dir}})
	testkit.Holds(t, wordsOfRow(startDriver(t, config, termenv.Ascii, 80, 24).View(), "a9e27001"), " $1.51 Where")
}

func TestHomeListsSessionsBeforeItHasTheirTotals(t *testing.T) {
	dir := t.TempDir()
	d := driveHome(t, dir, termenv.Ascii, 80, 24)
	storeAs(t, dir, "b0000001", time.Hour, testkit.Support{Turns: 3, Broken: 2}.Events)
	d.await("b0000001")
	testkit.Equal(t, wordsOfRow(d.View(), "wakes"), "id brain age status wakes first message")
	d.await("failures")

	// A second look at the folder does not take them away again.
	storeAs(t, dir, "c0000002", time.Hour, testkit.Ticks{Count: 2, PerWake: 2}.Events)
	d.await("c0000002")
	testkit.Holds(t, wordsOfRow(d.View(), "b0000001"), "✓ 3 1 $0.00516")
}

func TestALabelIsSetEditedAndRemovedOnHome(t *testing.T) {
	dir := t.TempDir()
	storeAs(t, dir, "a0000001", time.Hour, testkit.Support{Turns: 1}.Events)
	path := storeAs(t, dir, "b0000002", 2*time.Hour, testkit.Support{Turns: 1}.Events)
	storedLabel := func() string {
		info, err := sessionlog.Stat(path)
		testkit.Check(t, err)
		return info.Label
	}
	d := driveHome(t, dir, termenv.Ascii, 100, 24)
	d.press("\tjlquick 退款\r")
	d.await("quick 退款 · Where")
	testkit.Equal(t, storedLabel(), "quick 退款")

	testkit.Holds(t, d.text("l?"), "Label b0000002", "quick 退款?")
	d.press("\x1bl" + strings.Repeat("x", 200) + "\r")
	d.await("the label has 208 characters, and the limit is 200")
	testkit.Equal(t, storedLabel(), "quick 退款")

	testkit.Holds(t, d.text("/QUICK\r"), "label  quick 退款", "found in 1 of 2")
	d.press("l" + strings.Repeat("\b", 8) + "\r")
	d.await("found in 0 of 2")
	testkit.Equal(t, storedLabel(), "")
}
