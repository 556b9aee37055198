package tui

import (
	"errors"
	"os"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/sessionlog"
)

// A driver is the UI on a session, with no terminal.
type driver struct{ *app }

func drive(t testing.TB, path string, profile termenv.Profile, width, height int) driver {
	d, err := tryDrive(t, path, profile, width, height)
	testkit.Check(t, err)
	return d
}

func tryDrive(t testing.TB, path string, profile termenv.Profile, width, height int) (driver, error) {
	nowhere, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	testkit.Check(t, err)
	a := &app{theme: themeFor(profile), terminal: terminal{nowhere, nowhere}, width: width, height: height}
	a.session, err = a.open(path)
	if err != nil {
		return driver{}, errors.Join(err, nowhere.Close())
	}
	t.Cleanup(func() {
		a.session.close()
		_ = nowhere.Close()
	})
	a.View()
	return driver{a}, nil
}

// send gives the UI a message and the results of the work that follows from it, and returns the frame.
func (d driver) send(msg tea.Msg) string {
	for msg != nil {
		_, command := d.Update(msg)
		if msg = nil; command != nil {
			msg = command()
		}
	}
	return d.View()
}

func (d driver) press(keys string) (frame string) {
	special := map[rune]tea.KeyType{'\t': tea.KeyTab, '\r': tea.KeyEnter, '\b': tea.KeyBackspace, '\x1b': tea.KeyEsc, '↓': tea.KeyPgDown, '↑': tea.KeyPgUp}
	for _, r := range keys {
		if typ, ok := special[r]; ok {
			frame = d.send(tea.KeyMsg{Type: typ})
		} else {
			frame = d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
	}
	return frame
}

func (d driver) text(keys string) string { return ansi.Strip(d.press(keys)) }

// driveHome starts on the home screen, with two brains and the sessions in a data folder.
func driveHome(t *testing.T, dir string, profile termenv.Profile, width, height int) driver {
	launcher := twoBrains{dir}
	a := &app{theme: themeFor(profile), launcher: launcher, width: width, height: height}
	a.home = newHome(a.theme, launcher)
	a.Update(a.Init()())
	a.View()
	return driver{a}
}

// twoBrains offers brains that it cannot launch.
type twoBrains struct{ dir string }

func (l twoBrains) DataDir() string { return l.dir }

func (twoBrains) Offers() []steer.Offer {
	return []steer.Offer{
		{Name: "clerk", Description: "Answers questions about orders", Ref: "clerk"},
		{Name: "birds", Description: "Flies at 125 Hz", Ref: "birds"},
	}
}

func (twoBrains) Launch(ref, _ string) (steer.Brain, error) {
	return nil, errors.New("cannot launch " + ref)
}

func (twoBrains) Open(path string) (*sessionlog.Reader, error) { return sessionlog.Open(path) }
