package tui

import (
	tea "github.com/charmbracelet/bubbletea"
)

// A screen is one layer of the app's stack. Its methods run on Bubble Tea's goroutine, and do
// no I/O: for that they return a [task].
type screen interface {
	// enter is called each time that it comes to the top, and resize before that and on each change.
	enter() intent
	resize(width, height int)
	// ready reports whether it can take a key or a mouse event yet. The app holds those until it can.
	ready(msg tea.Msg) bool
	input(msg tea.Msg) intent
	notify(text notice)
	// draw returns nil if it has nothing to show yet. The frame before then stays.
	draw(width, height int) []string
}

// simpleScreen has the methods that most screens have no use for.
type simpleScreen struct{}

func (simpleScreen) enter() intent      { return nil }
func (simpleScreen) resize(int, int)    {}
func (simpleScreen) ready(tea.Msg) bool { return true }
func (simpleScreen) notify(notice)      {}

// An intent is what a pane asks of its screen, or a screen of the app. nil asks for nothing.
type intent interface{ isIntent() }

// The intents that the app carries out. It does so at once, so that the next key already goes
// to the next screen.
type (
	push struct{ screen screen }
	// become puts another screen in the asker's place. What the asker has started lives on.
	become struct{ screen screen }
	// supplant is become, and closes the screen beneath the asker.
	supplant struct{ screen screen }
	// goBack closes the asker, and carries out then for the screen beneath.
	goBack struct{ then intent }
	// fail closes the asker, and has the screen beneath say why.
	fail struct{ err error }
	// filesChanged has the asker show err, if that is set, and look again if it is on top.
	filesChanged struct{ err error }
	// notice is something for the asker to say, until the next key.
	notice string
)

func (push) isIntent()         {}
func (become) isIntent()       {}
func (supplant) isIntent()     {}
func (goBack) isIntent()       {}
func (fail) isIntent()         {}
func (filesChanged) isIntent() {}
func (notice) isIntent()       {}
func (loan) isIntent()         {}
func (task) isIntent()         {}
func (rebuilding) isIntent()   {}
