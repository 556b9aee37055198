package tui

import (
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/sessionlog"
)

// An app is the stack of screens: home, then a session or a comparison, then help
// or a question on top.
type app struct {
	theme         *theme
	launcher      launcher
	terminal      terminal
	width, height int

	home     *home // nil if the UI was started on a session
	session  *session
	diff     *diff
	helping  bool
	question *ask
}

// What a screen asks of the app. They are handled at once, and not sent as
// messages, so that the next key already goes to the next screen.
type (
	launchBrain   struct{ ref string }
	openSession   struct{ path string }
	resumeSession struct{ path string }
	compare       struct{ before, after sessionlog.Info }
	goBack        struct{}
	showHelp      struct{}
	ask           struct {
		text string
		yes  any // another request
	}
)

type screen interface {
	// update returns a request for the app, a tea.Cmd, or nil.
	update(msg tea.Msg) any
	draw(width, height int) []string
	keys() []keyGroup
}

func (a *app) top() screen {
	switch {
	case a.session != nil:
		return a.session
	case a.diff != nil:
		return a.diff
	default:
		return a.home
	}
}

func (a *app) Init() tea.Cmd {
	if a.session != nil {
		return a.session.watch()
	}
	return a.home.enter()
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
		return a, nil
	case tea.KeyMsg:
		return a, a.keys(msg)
	case tea.MouseMsg:
		if a.helping || a.question != nil {
			return a, nil
		}
	}
	return a, a.handle(a.top().update(msg))
}

// typeAhead is more commands than anyone types in one go. A longer run of letters is text.
const typeAhead = 8

// keys takes apart the letters that came in one read, since each may be a command.
func (a *app) keys(msg tea.KeyMsg) tea.Cmd {
	if msg.Type != tea.KeyRunes || msg.Paste || len(msg.Runes) == 1 {
		return a.key(msg)
	}
	var commands []tea.Cmd
	for i, r := range msg.Runes {
		if i > 0 && i < typeAhead {
			a.View() // a pane moves among the rows that it last drew
		}
		commands = append(commands, a.key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}))
	}
	return tea.Batch(commands...)
}

func (a *app) key(msg tea.KeyMsg) tea.Cmd {
	switch question := a.question; {
	case key.Matches(msg, keyQuit):
		return tea.Quit
	case question != nil:
		if a.question = nil; msg.String() == "y" || msg.String() == "Y" {
			return a.handle(question.yes)
		}
		return nil
	case a.helping:
		a.helping = !key.Matches(msg, keyEscape, keyHelp, keyBack, keyOpen)
		return nil
	}
	return a.handle(a.top().update(msg))
}

func (a *app) handle(request any) tea.Cmd {
	var err error
	switch request := request.(type) {
	case tea.Cmd:
		return request
	case ask:
		a.question = &request
	case showHelp:
		a.helping = true
	case goBack:
		return a.back()
	case launchBrain:
		err = a.start(a.launcher.Launch(request.ref, ""))
	case resumeSession:
		err = a.start(a.launcher.Launch("", request.path))
	case openSession:
		a.session, err = a.open(request.path)
	case compare:
		a.diff, err = newDiff(a.theme, request.before, request.after)
	}
	switch request.(type) {
	case launchBrain, resumeSession, openSession, compare:
		if err != nil {
			a.home.complain(err)
		} else if a.session != nil {
			return a.session.watch()
		}
	}
	return nil
}

func (a *app) start(running steer.Brain, err error) error {
	if err != nil {
		return err
	}
	if a.session, err = a.watch(running); err != nil {
		_ = running.Close() // err says what matters
	}
	return err
}

func (a *app) back() tea.Cmd {
	if a.home == nil || a.top() == a.home {
		return tea.Quit
	}
	var unload tea.Cmd
	if s := a.session; s != nil {
		s.close()
		unload = s.unload
	}
	a.session, a.diff = nil, nil
	return tea.Batch(a.home.enter(), unload)
}

func (a *app) View() string {
	if a.width <= 0 || a.height <= 0 {
		return ""
	}
	var lines []string
	if a.helping {
		lines = a.theme.help(a.top().keys(), a.width, a.height)
	} else {
		lines = a.top().draw(a.width, a.height)
	}
	if lines = frame(lines, a.width, a.height); a.question != nil {
		t := a.theme
		lines[a.height-1] = newLine(a.width).put(t.chip, " "+a.question.text+" ").
			runs(run{t.bold, " y"}, run{t.dim, " yes · "}, run{t.bold, "esc"}, run{t.dim, " no"}).String()
	}
	return strings.Join(lines, "\n")
}
