package tui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A driver is the UI with no terminal.
type driver struct {
	*app
	results chan tea.Msg
	stop    func()
}

func startDriver(t testing.TB, config Config, profile termenv.Profile, width, height int) driver {
	nowhere, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	testkit.Check(t, err)
	config.Input = nowhere
	config.Output = cmp.Or(config.Output, nowhere)
	// As with Bubble Tea, a sender waits until its message is taken or the UI has ended.
	d := driver{results: make(chan tea.Msg)}
	running, end := context.WithCancel(context.Background())
	var stop func()
	d.app, stop = newApp(config, themeFor(profile), func(msg tea.Msg) {
		select {
		case d.results <- msg:
		case <-running.Done():
		}
	})
	d.stop = func() {
		end()
		stop()
	}
	t.Cleanup(func() {
		d.stop()
		_ = nowhere.Close()
	})
	d.Init()
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

func drive(t testing.TB, path string, profile termenv.Profile, width, height int) driver {
	d := startDriver(t, Config{Session: path}, profile, width, height)
	testkit.Check(t, d.err)
	return d
}

// driveHome starts on the home screen, with two brains and the sessions in a data folder.
func driveHome(t *testing.T, dir string, profile termenv.Profile, width, height int) driver {
	return startDriver(t, Config{Launcher: twoBrains{dir}}, profile, width, height)
}

func (d driver) session() *session {
	for _, l := range d.stack {
		s, isSession := l.screen.(*session)
		if isSession {
			return s
		}
	}
	return nil
}

// busy reports whether the frame is still waiting for work that an input has started.
func (d driver) busy() bool {
	if d.err != nil {
		return false
	}
	switch top := d.top().screen.(type) {
	case opening, forking:
		return true
	case *home:
		return !top.listing.isWhole() || top.search.running()
	case *session:
		list, isList := top.view().(*eventList)
		world, isWorld := top.view().(*worldView)
		if isWorld && world.history != nil && world.history.wantsMore() {
			return true
		}
		return top.behind() || top.commands > 0 || top.search.running || isList && list.searching()
	default:
		return false
	}
}

// send gives the UI a message and the results of the work that follows from it, and returns the frame.
func (d driver) send(msg tea.Msg) string {
	d.Update(msg)
	for d.busy() {
		d.Update(<-d.results)
	}
	return d.View()
}

func keyOf(r rune) tea.KeyMsg {
	special := map[rune]tea.KeyType{'\t': tea.KeyTab, '\r': tea.KeyEnter, '\b': tea.KeyBackspace, '\x1b': tea.KeyEsc, '↓': tea.KeyPgDown, '↑': tea.KeyPgUp}
	typ, isSpecial := special[r]
	if isSpecial {
		return tea.KeyMsg{Type: typ}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}
}

func (d driver) press(keys string) (frame string) {
	for _, r := range keys {
		frame = d.send(keyOf(r))
	}
	return frame
}

// pressWithoutSearch waits for the key's frame, and not for a search.
func (d driver) pressWithoutSearch(key rune) string {
	d.Update(keyOf(key))
	for d.session().behind() {
		d.Update(<-d.results)
	}
	return d.View()
}

func (d driver) text(keys string) string { return ansi.Strip(d.press(keys)) }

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

// driveTenTurns opens the support agent whose tool reads the wrong file in turn 9.
func driveTenTurns(t *testing.T, width, height int) driver {
	return driveEvents(t, tenTurns.Events, width, height)
}

var tenTurns = testkit.Support{Turns: 10, Wrong: 9, Costly: 4, Broken: 6, Remembers: 6}

// driveEvents has a file for a terminal, so that what is copied can be read.
func driveEvents(t *testing.T, events iter.Seq2[event.Event, error], width, height int) driver {
	terminal, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	testkit.Check(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return startDriver(t, Config{Session: testkit.Store(t, t.TempDir(), events), Output: terminal}, termenv.Ascii, width, height)
}

// copied presses y, and returns what that put on the clipboard.
func (d driver) copied(t *testing.T) string {
	d.press("y")
	d.await("Copied ")
	written, err := os.ReadFile(d.terminal.out.Name())
	testkit.Check(t, err)
	encoded := written[bytes.LastIndex(written, []byte(";c;"))+len(";c;") : len(written)-len("\a")]
	text, err := base64.StdEncoding.DecodeString(string(encoded))
	testkit.Check(t, err)
	return string(text)
}

// words is text with single spaces between the words of each line.
func (d driver) words(keys string) string {
	d.press(keys)
	var lines []string
	for line := range strings.Lines(ansi.Strip(d.View())) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

func lacks(t *testing.T, frame string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(frame, part) {
			t.Errorf("%q is in:\n%s", part, frame)
		}
	}
}

func withSmallPrices(config Config) Config {
	inside.Edit(&config).Prices = &usage.Prices{"small": {Input: 0.001, Output: 0.01}}
	return config
}

func sessionAt(path string, seq int64) Config {
	config := Config{Session: path}
	inside.Edit(&config).At = &seq
	return config
}
