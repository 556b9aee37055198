package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/sessionlog"
)

// A labelPrompt takes the last line of the screen beneath, while a session's label is typed.
type labelPrompt struct {
	simpleScreen
	*theme
	beneath screen
	session sessionlog.Info
	label   field
}

func askForLabel(t *theme, asker screen, session sessionlog.Info) intent {
	p := &labelPrompt{theme: t, beneath: asker, session: session, label: newField()}
	p.label.set(session.Label)
	return push{p}
}

func (p *labelPrompt) input(msg tea.Msg) intent {
	pressed, isKey := msg.(tea.KeyMsg)
	switch {
	case !isKey:
	case key.Matches(pressed, keyEscape):
		return goBack{}
	case pressed.Type == tea.KeyEnter:
		return goBack{then: setLabel(p.session.Path, p.label.text())}
	default:
		p.label.update(pressed)
	}
	return nil
}

func setLabel(path, label string) task {
	return func(outside) result {
		return just(filesChanged{sessionlog.SetLabel(path, label)})
	}
}

func (p *labelPrompt) draw(width, height int) []string {
	const hint = "enter save · esc cancel"
	l := newLine(width).put(p.chip, " Label "+p.session.ID+" ").put("", " ")
	p.label.draw(l, p.theme, "prune spares a labelled session", true, max(l.room()-textWidth(hint)-3, l.room()/2))
	return append(frame(p.beneath.draw(width, height), width, height-1), l.flush(run{p.dim, hint}).String())
}
