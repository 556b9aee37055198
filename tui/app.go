package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

// An app is the stack of screens. It gives keys to the one on top, and carries out what they ask.
type app struct {
	theme      *theme
	terminal   terminal
	background background
	// wantsBackground means that the terminal is yet to be asked.
	wantsBackground bool
	width, height   int
	stack           []*layer
	// held are the keys and mouse events that the top screen is not ready for, oldest first.
	held []tea.Msg
	// start runs a task for a layer.
	start func(*layer, task)
	// lend gives the terminal back while a loan runs.
	lend func(loan) error
	// commands are for Bubble Tea, at the end of this Update.
	commands  []tea.Cmd
	lastFrame []string
	// err is why the first screen failed.
	err error
}

// A layer is a place on the stack. Its context ends when it is taken off.
type layer struct {
	screen
	ctx    context.Context
	cancel context.CancelFunc
	// While its rebuild is under way, that is shown in its place.
	rebuild rebuilding
}

// finished brings a result back to the layer that it was for.
type finished struct {
	layer  *layer
	result result
}

type loanEnded struct {
	layer *layer
	err   error
}

func (a *app) top() *layer { return a.stack[len(a.stack)-1] }

func (a *app) Init() tea.Cmd {
	a.enter()
	return nil
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.commands = nil
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.resize(msg.Width, msg.Height)
	case finished:
		if msg.result != nil && msg.layer.ctx.Err() == nil {
			msg.layer.rebuild = rebuilding{} // unless this says that it goes on
			a.carryOut(msg.layer, msg.result())
		}
	case background:
		a.background = msg
	case loanEnded:
		if msg.err != nil {
			msg.layer.notify(notice(msg.err.Error()))
		}
	case tea.MouseMsg:
		a.held = append(a.held, msg)
	case tea.KeyMsg:
		if key.Matches(msg, keyQuit) {
			return a, tea.Quit
		}
		if key.Matches(msg, keySuspend) {
			a.carryOut(a.top(), loan(suspend))
			break
		}
		a.held = append(a.held, singleKeys(msg)...)
	}
	a.releaseHeld()
	if a.top().rebuild.underWay() && slices.ContainsFunc(a.held, isEscape) {
		a.held = nil
		a.pop()
	}
	a.askForBackground()
	return a, tea.Batch(a.commands...)
}

// askForBackground waits for a screen that will stay. If the first failed to open, the answer would go to the shell.
func (a *app) askForBackground() {
	_, isOpening := a.top().screen.(opening)
	if a.wantsBackground && !isOpening {
		a.wantsBackground = false
		a.start(a.top(), askForBackground)
	}
}

// singleKeys takes apart the letters that came in one read, since each may be a command.
func singleKeys(msg tea.KeyMsg) (keys []tea.Msg) {
	if msg.Type != tea.KeyRunes || msg.Paste || len(msg.Runes) == 1 {
		return []tea.Msg{msg}
	}
	for _, r := range msg.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return keys
}

func (a *app) releaseHeld() {
	for {
		i := a.nextHeld()
		if i < 0 {
			return
		}
		msg := a.held[i]
		a.held = slices.Delete(a.held, i, i+1)
		a.carryOut(a.top(), a.top().input(msg))
	}
}

// nextHeld returns the place of the input that can be given now, or -1. Inputs keep their
// order, but Escape passes those that only move: they cannot change what it interrupts.
func (a *app) nextHeld() int {
	for i, msg := range a.held {
		if (i == 0 || isEscape(msg)) && a.top().ready(msg) {
			return i
		}
		if !onlyMoves(msg) {
			break
		}
	}
	return -1
}

func (a *app) resize(width, height int) {
	a.width = width
	a.height = height
	for _, l := range a.stack {
		l.resize(width, height)
	}
}

func (a *app) carryOut(asker *layer, asked intent) {
	switch asked := asked.(type) {
	case rebuilding:
		asker.rebuild = asked
	case notice:
		asker.notify(asked)
	case task:
		a.start(asker, asked)
	case push:
		a.add(asked.screen)
		a.enter()
	case become:
		asker.screen = asked.screen
		a.enter()
	case supplant:
		beneath := slices.Index(a.stack, asker) - 1
		a.stack[beneath].cancel()
		a.stack = slices.Delete(a.stack, beneath, beneath+1)
		a.carryOut(asker, become(asked))
	case goBack:
		if a.pop() {
			a.carryOut(a.top(), asked.then)
		}
	case fail:
		if a.pop() {
			a.top().notify(notice(asked.err.Error()))
		} else {
			a.err = asked.err
		}
	case filesChanged:
		if asked.err != nil {
			asker.notify(notice(asked.err.Error()))
		}
		if asker == a.top() {
			a.enter()
		}
	case loan:
		a.commands = append(a.commands, tea.Exec(terminalLoan{a.lend, asked}, func(err error) tea.Msg {
			return loanEnded{asker, err}
		}))
	}
}

func (a *app) add(s screen) {
	ctx, cancel := context.WithCancel(context.Background())
	a.stack = append(a.stack, &layer{screen: s, ctx: ctx, cancel: cancel})
}

func (a *app) enter() {
	a.top().resize(a.width, a.height)
	a.carryOut(a.top(), a.top().enter())
}

// pop closes the top screen, and reports whether there was another. If not, the app quits.
func (a *app) pop() bool {
	if len(a.stack) == 1 {
		a.held = nil
		a.commands = append(a.commands, tea.Quit)
		return false
	}
	a.top().cancel()
	a.stack = slices.Delete(a.stack, len(a.stack)-1, len(a.stack))
	a.enter()
	return true
}

func (a *app) View() string {
	if a.width <= 0 || a.height <= 0 {
		return ""
	}
	lines := a.top().draw(a.width, a.height)
	if a.top().rebuild.underWay() {
		lines = a.top().rebuild.draw(a.theme, a.width, a.height)
	}
	if lines != nil {
		a.lastFrame = frame(lines, a.width, a.height)
	}
	return a.theme.recolour[a.background].Replace(strings.Join(a.lastFrame, "\n"))
}
