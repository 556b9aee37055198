package tui

import (
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
)

// inputRows returns the input as it is on screen.
func (d driver) inputRows() (rows []string) {
	for _, row := range d.session().drawInput() {
		rows = append(rows, strings.TrimRight(ansi.Strip(row), " "))
	}
	return rows
}

func (d driver) pressSpecial(keys ...tea.KeyType) {
	for _, typ := range keys {
		d.send(tea.KeyMsg{Type: typ})
	}
}

func TestTheInputTakesLinesAndGrows(t *testing.T) {
	d, _ := driveLive(t)
	d.press("one")
	d.pressSpecial(tea.KeyCtrlJ)
	d.press("two")
	d.send(tea.KeyMsg{Type: tea.KeyEnter, Alt: true})
	d.press("three")
	testkit.Equal(t, d.inputRows(), []string{" ❯ one", "   two", "   three"})
	d.pressSpecial(tea.KeyUp, tea.KeyHome)
	d.press("-")
	d.pressSpecial(tea.KeyDown, tea.KeyEnd, tea.KeyCtrlU)
	d.press("3\r")
	d.await("wake 1 ▶ running")
	testkit.Equal(t, d.session().message.sent, []string{"one\n-two\n3"})
	testkit.Equal(t, len(d.inputRows()), 1)
}

func TestALongInputWrapsAndThenScrolls(t *testing.T) {
	d, _ := driveLive(t)
	d.send(tea.WindowSizeMsg{Width: 14, Height: 30})
	d.press("some words 猫猫猫猫猫猫 end")
	testkit.Equal(t, d.inputRows(), []string{" ❯ some words", "   猫猫猫猫猫", "   猫 end"})
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Paste: true, Runes: []rune(strings.Repeat("\nline", 50) + "\n\x1b[2Jlast")})
	rows := d.inputRows()
	testkit.Equal(t, rows[0], " ↑ line")
	testkit.Equal(t, rows[len(rows)-1], "   [2Jlast")
}

func TestTheHistoryHasTheSessionsMessages(t *testing.T) {
	d, _ := driveLive(t)
	d.session().steer(steer.Send{Text: "from elsewhere"})
	d.await("wake 1 ▶ running")
	d.press("from here\rdraft")
	for _, want := range []string{"from here", "from elsewhere", "from elsewhere"} {
		d.pressSpecial(tea.KeyUp)
		testkit.Equal(t, d.session().message.text(), want)
	}
	d.pressSpecial(tea.KeyDown, tea.KeyDown)
	testkit.Equal(t, d.session().message.text(), "draft")
}
