package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

// helpScreen lists the keys of the screen beneath.
type helpScreen struct {
	simpleScreen
	*theme
	groups []keyGroup
}

func showHelp(t *theme, groups []keyGroup) intent {
	return push{helpScreen{theme: t, groups: groups}}
}

func (h helpScreen) input(msg tea.Msg) intent {
	pressed, isKey := msg.(tea.KeyMsg)
	if isKey && key.Matches(pressed, keyEscape, keyHelp, keyBack, keyOpen) {
		return goBack{}
	}
	return nil
}

func (h helpScreen) draw(width, height int) []string { return h.help(h.groups, width, height) }

// A question takes the last line of the screen beneath, and the next key.
type question struct {
	simpleScreen
	*theme
	beneath screen
	text    string
	yes     intent
}

func ask(t *theme, asker screen, text string, yes intent) intent {
	return push{question{theme: t, beneath: asker, text: text, yes: yes}}
}

func (q question) input(msg tea.Msg) intent {
	pressed, isKey := msg.(tea.KeyMsg)
	switch {
	case !isKey:
		return nil
	case pressed.String() == "y" || pressed.String() == "Y":
		return goBack{then: q.yes}
	default:
		return goBack{}
	}
}

func (q question) draw(width, height int) []string {
	l := newLine(width).put(q.chip, " "+q.text+" ")
	l.runs(run{q.bold, " y"}, run{q.dim, " yes · "}, run{q.bold, "esc"}, run{q.dim, " no"})
	return append(frame(q.beneath.draw(width, height), width, height-1), l.String())
}
