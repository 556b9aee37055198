package tui

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// supportFolder has sessions of 3, 10 and 5 turns. Only the second gets as far as order A-7008.
func supportFolder(t *testing.T) (dir string) {
	dir = t.TempDir()
	storeAs(t, dir, "5e550003", time.Hour, testkit.Support{Turns: 3}.Events)
	storeAs(t, dir, "5e550010", 2*time.Hour, testkit.Support{Turns: 10, Wrong: 9}.Events)
	storeAs(t, dir, "5e550005", 3*time.Hour, testkit.Support{Turns: 5, Broken: 4}.Events)
	return dir
}

// paste types a text as one key, so that only the whole of it is searched for.
func (d driver) paste(text string) string {
	return d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func (d driver) highlighted(text string) string {
	return string(d.theme.match) + text + ansi.ResetStyle
}

func (d driver) shownIDs() (ids []string) {
	for _, s := range d.home().shown {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestTwoKeysFindTheSessionThatMentionsAnOrder(t *testing.T) {
	d := driveHome(t, supportFolder(t), termenv.TrueColor, 80, 24)
	d.press("/")
	d.typeAhead("a-7008")
	frame := d.press("\r")
	testkit.Holds(t, ansi.Strip(frame), "▸ 5e550010", "wake 8 · stimulus:text  Where is order A-7008?", "found in 1 of 3 sessions")
	testkit.Holds(t, frame, d.highlighted("A-7008"))

	testkit.Holds(t, d.text("\r"), "Conversation", "Where is order A-7008?")
	testkit.Equal(t, d.session().selected.Wake, 8)
	testkit.Holds(t, d.text("q"), "▸ 5e550010", "Where is order A-7008?")
	testkit.Holds(t, d.text("\x1b"), "5e550003", "▸ 5e550010", "3 sessions")
}

func TestASessionThatIsFoundByItsNameOpensAsUsual(t *testing.T) {
	d := driveHome(t, supportFolder(t), termenv.TrueColor, 80, 24)
	d.press("/")
	testkit.Holds(t, ansi.Strip(d.paste("5E550010")), "id  5e550010")
	d.press("\r\r")
	testkit.Equal(t, d.session().selected.Wake, 10)
}

func TestHomeNamesAndSkipsADamagedSession(t *testing.T) {
	dir := supportFolder(t)
	db, err := sql.Open("sqlite3", filepath.Join(dir, "sessions", "5e550003.db"))
	testkit.Check(t, err)
	_, err = db.Exec("DROP TABLE parts; CREATE TABLE parts (id)")
	testkit.Check(t, errors.Join(err, db.Close()))
	d := driveHome(t, dir, termenv.Ascii, 80, 24)
	d.press("/")
	testkit.Holds(t, ansi.Strip(d.paste("a-7002")), "! Skipped 5e550003: ")
	testkit.Equal(t, d.shownIDs(), []string{"5e550010", "5e550005"})

	for i := range 5 {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "sessions", fmt.Sprint("foreign", i, ".db")), []byte("no session"), 0o600))
	}
	testkit.Holds(t, ansi.Strip(d.paste("?")), "Skipped 4 more sessions")
}

func TestKeysDoNotWaitForASearchAndSomeCancelIt(t *testing.T) {
	dir := supportFolder(t)
	for name, keys := range map[string]string{"escape": "\x1b", "escape in the list": "\r\x1b", "another text": "x", "leaving": "\r\r"} {
		t.Run(name, func(t *testing.T) {
			d := driveHome(t, dir, termenv.Ascii, 80, 24)
			d.typeAhead("/")
			// The test runs the search itself, so that it cannot have ended before the keys come.
			start := d.start
			var searches []task
			d.start = func(_ *layer, work task) { searches = append(searches, work) }
			d.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("a-700"), Paste: true})
			d.start = start
			first := d.home().search
			testkit.Holds(t, ansi.Strip(d.View()), "searching · 3 sessions so far", "first message  Where is order A-7001?")

			d.typeAhead(keys)
			testkit.Equal(t, len(d.held), 0)
			searches[0](outside{ctx: t.Context(), launcher: twoBrains{dir}, running: new(sync.WaitGroup), reply: func(result) {
				t.Error("the search went on")
			}})
			testkit.Equal(t, first.running(), false)
		})
	}
}

func TestASearchThatWasLeftGoesOnAfterwards(t *testing.T) {
	d := driveHome(t, supportFolder(t), termenv.Ascii, 80, 24)
	d.typeAhead("/a-7001\r\r")
	d.await("Conversation")
	d.press("q")
	d.await("wake 1 · stimulus:text")
}

func TestAMatchingLineStaysTextAndInSight(t *testing.T) {
	hostile := strings.NewReplacer("Where is order A-7002?", strings.Repeat("猫", 60)+`\u001b[2J\u001b]0;title\u0007 \u009b ΟΔΌΣ `+strings.Repeat("犬", 60))
	dir := t.TempDir()
	storeAs(t, dir, "5e550003", time.Hour, changed(testkit.Support{Turns: 3}.Events, func(e *event.Event) {
		e.Extra = []byte(hostile.Replace(string(e.Extra)))
	}))
	for _, width := range []int{50, 79, 80, 200} {
		d := driveHome(t, dir, termenv.TrueColor, width, 24)
		d.press("/")
		frame := d.paste("οδός")
		testkit.Holds(t, frame, d.highlighted("ΟΔΌΣ"))
		for _, sequence := range []string{"\x1b[2J", "\x1b]", "\a", "\u009b"} {
			if strings.Contains(frame, sequence) {
				t.Errorf("%q reached a terminal of %d columns", sequence, width)
			}
		}
	}
}

func TestAClickOnAMatchingLineSelectsItsSession(t *testing.T) {
	d := driveHome(t, supportFolder(t), termenv.Ascii, 80, 24)
	d.press("/")
	d.paste("a-7002")
	d.press("\r")
	const secondMatchingLine = 3
	frame := d.send(tea.MouseMsg{Y: d.home().historyAt + secondMatchingLine, Button: tea.MouseButtonLeft})
	testkit.Holds(t, ansi.Strip(frame), "▸ 5e550010")
}

func TestASearchFillsAScreenOfAnySizeExactly(t *testing.T) {
	d := driveHome(t, supportFolder(t), termenv.TrueColor, 80, 24)
	d.press("/")
	d.paste("has shipped")
	for _, width := range []int{1, 7, 30, 69, 70, 100} {
		for height := 1; height < 26; height++ {
			lines := strings.Split(d.send(tea.WindowSizeMsg{Width: width, Height: height}), "\n")
			for _, line := range lines {
				if len(lines) != height || ansi.StringWidth(line) != width {
					t.Fatalf("at %d×%d there are %d lines, and %q", width, height, len(lines), line)
				}
			}
		}
	}
}
