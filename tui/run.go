// Package tui is the terminal UI: the home screen, and a session as a live flame graph.
//
// It knows a session only through its log. A brain that runs in this process, one
// that runs in another, a past session and a replay are all drawn by the same code
// from a flame.Trace. Programs reach it through cli.Main.
package tui

import (
	"context"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/sessionlog"
	_ "github.com/brainflame/brainflame/tui/internal/background" // must be initialised before Bubble Tea
)

// A Config says what the UI starts on, and where it draws.
type Config struct {
	// Launcher finds and starts the brains of the home screen.
	Launcher launcher
	// Running is started, or else the session file Session is opened, in place of the home screen.
	Running steer.Brain
	Session string
	// Input and Output are the terminal.
	Input, Output *os.File
}

// A launcher finds and starts brains.
type launcher interface {
	DataDir() string
	Offers() []steer.Offer
	// Launch makes a session for a brain, or takes up the session file at resume.
	Launch(ref, resume string) (steer.Brain, error)
	Open(path string) (*sessionlog.Reader, error)
}

// Run shows the UI until the user quits or ctx is done, and restores the terminal.
// It leaves the launcher's brains running.
func Run(ctx context.Context, config Config) error {
	a := &app{theme: newTheme(config.Output), launcher: config.Launcher, terminal: terminal{config.Input, config.Output}}
	var err error
	switch {
	case config.Running != nil:
		a.session, err = a.watch(config.Running)
	case config.Session != "":
		a.session, err = a.open(config.Session)
	default:
		a.home = newHome(a.theme, config.Launcher)
	}
	if err != nil {
		return err
	}
	defer func() {
		if a.session != nil {
			a.session.close()
		}
	}()

	defer guard(config.Input, config.Output)()
	program := tea.NewProgram(a, tea.WithInput(wholeSequences{config.Input}), tea.WithOutput(config.Output),
		tea.WithAltScreen(), tea.WithMouseCellMotion(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics(),
		tea.WithFPS(25)) // its ticker runs even when nothing changes, and at 60 costs over 1% of a core
	defer context.AfterFunc(ctx, program.Quit)()
	if _, err := program.Run(); err != nil && ctx.Err() == nil {
		return err
	}
	return nil
}

func (a *app) open(path string) (*session, error) {
	reader, err := sessionlog.Open(path)
	if err != nil {
		return nil, err
	}
	return newSession(a.theme, a.terminal, reader, nil)
}

func (a *app) watch(running steer.Brain) (*session, error) {
	reader, err := a.launcher.Open(running.Path())
	if err != nil {
		return nil, err
	}
	running.Start()
	return newSession(a.theme, a.terminal, reader, running)
}
