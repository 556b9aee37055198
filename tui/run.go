// Package tui is the terminal UI: the home screen, and a session as a live flame graph.
//
// It knows a session only through its log. A brain that runs in this process, one
// that runs in another, a past session and a replay are all drawn by the same code,
// from snapshots of a flame.Trace. Programs reach it through cli.Main.
package tui

import (
	"context"
	"errors"
	"os"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/usage"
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

	configPart
}

// configPart is what package inside gives of a Config.
type configPart = inside.Part[insideConfig]

type insideConfig struct {
	// At is the seq of the event that Session opens on, if it is set.
	At *int64
	// Prices give a cost to the model calls whose server gave none. As a pointer it leaves a Config comparable.
	Prices *usage.Prices
}

// A launcher finds and starts brains.
type launcher interface {
	DataDir() string
	Offers() []steer.Offer
	// Launch makes a session for a brain, or takes up the session file at resume.
	Launch(ref, resume string) (steer.Brain, error)
	Open(path string) (*sessionlog.Reader, error)
}

// noBrains is the launcher of a program that only shows a session.
type noBrains struct{ launcher }

func (noBrains) Open(path string) (*sessionlog.Reader, error) { return sessionlog.Open(path) }

// Run shows the UI until the user quits or ctx is done, and restores the terminal.
// It leaves the launcher's brains running.
func Run(ctx context.Context, config Config) error {
	if config.Launcher == nil && config.Session == "" {
		return errors.New("the UI needs a session to show")
	}
	var program *tea.Program
	a, stop := newApp(config, newTheme(config.Output), func(msg tea.Msg) { program.Send(msg) })
	defer stop()

	a.background = backgroundNamed(os.Getenv("COLORFGBG"))
	a.wantsBackground = !a.theme.mono
	input := wholeSequences{config.Input, func(behind background) { program.Send(behind) }}

	defer guard(config.Input, config.Output)()
	shown := newDisplay(a)
	program = tea.NewProgram(shown, tea.WithInput(input), tea.WithOutput(config.Output),
		tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	defer context.AfterFunc(ctx, program.Quit)()
	if err := shown.run(program); err != nil && ctx.Err() == nil {
		return err
	}
	return a.err
}

// newApp joins the screens to what is outside them. Results come back through send. stop
// closes every screen, and waits for what they have started.
func newApp(config Config, t *theme, send func(tea.Msg)) (a *app, stop func()) {
	if config.Launcher == nil {
		config.Launcher = noBrains{}
	}
	more := inside.Of(config.configPart)
	var prices usage.Prices
	if more.Prices != nil {
		prices = *more.Prices
	}
	running := new(sync.WaitGroup)
	a = &app{theme: t, terminal: terminal{config.Input, config.Output}}
	a.start = func(l *layer, work task) {
		out := outside{
			ctx:      l.ctx,
			launcher: config.Launcher,
			terminal: a.terminal,
			prices:   prices,
			running:  running,
			reply:    func(r result) { send(finished{l, r}) },
		}
		running.Go(func() { out.reply(work(out)) })
	}
	switch {
	case config.Running != nil:
		a.add(openingBrain(t, config.Running))
	case config.Session != "" && more.At != nil:
		a.add(openingAt(t, config.Session, goal{seq: *more.At}))
	case config.Session != "":
		a.add(openingSession(t, config.Session))
	default:
		a.add(newHome(t))
	}
	return a, func() {
		for _, l := range a.stack {
			l.cancel()
		}
		running.Wait()
	}
}
