package tui

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	setModes = ansi.SetModeAltScreenSaveCursor + ansi.EraseEntireScreen + ansi.HideCursor +
		ansi.SetModeBracketedPaste + ansi.SetModeMouseButtonEvent + ansi.SetModeMouseExtSgr
	resetModes = ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr + ansi.ResetModeBracketedPaste +
		ansi.ResetStyle + ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor
)

// A display is the tea.Model that puts an app on the terminal. Bubble Tea leaves the terminal's
// modes and its size to a program that has a [painter] of its own.
type display struct {
	app *app
	// usual is what the input's modes were. It is nil if that is no terminal.
	usual *term.State
	// painter is nil while the terminal is given back.
	painter *painter
	// resized has a value when the size is to be read again.
	resized chan os.Signal
	resizes int
}

func newDisplay(a *app) *display {
	d := &display{app: a, resized: make(chan os.Signal, 1)}
	a.lend = d.lend
	return d
}

// run shows the display for as long as its program runs. After a panic, [guard] restores the terminal.
func (d *display) run(program *tea.Program) error {
	if err := d.take(); err != nil {
		return err
	}
	signal.Notify(d.resized, syscall.SIGWINCH)
	go d.reportSizes(program)
	_, err := program.Run()
	signal.Stop(d.resized)
	close(d.resized)
	d.giveBack()
	return err
}

func (d *display) reportSizes(program *tea.Program) {
	for range d.resized {
		width, height, err := term.GetSize(int(d.app.terminal.out.Fd()))
		if err == nil {
			program.Send(tea.WindowSizeMsg{Width: width, Height: height})
		}
	}
}

func (d *display) take() (err error) {
	in := int(d.app.terminal.in.Fd())
	if term.IsTerminal(in) {
		d.usual, err = term.MakeRaw(in)
	}
	if err != nil {
		return fmt.Errorf("cannot put the terminal in raw mode: %w", err)
	}
	_, _ = d.app.terminal.out.WriteString(setModes) // as for a frame
	d.painter = startPainter(d.app.terminal.out)
	select {
	case d.resized <- syscall.SIGWINCH: // it may have changed while another job had the terminal
	default:
	}
	return nil
}

func (d *display) giveBack() {
	if d.painter == nil {
		return
	}
	d.painter.stop()
	d.painter = nil
	_, _ = d.app.terminal.out.WriteString(resetModes) // as for a frame
	if d.usual != nil {
		_ = term.Restore(int(d.app.terminal.in.Fd()), d.usual) // which fails only once it has gone
	}
}

func (d *display) lend(use loan) error {
	d.giveBack()
	return cmp.Or(use(d.app.terminal), d.take())
}

func (d *display) Init() tea.Cmd { return d.app.Init() }

func (d *display) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	_, isResize := msg.(tea.WindowSizeMsg)
	if isResize {
		d.resizes++
	}
	_, command := d.app.Update(msg)
	return d, command
}

// View hands the frame to the painter, and leaves Bubble Tea nothing to draw.
func (d *display) View() string {
	frame := d.app.View()
	if d.painter != nil && frame != "" {
		d.painter.paint(painting{text: frame, width: d.app.width, resizes: d.resizes})
	}
	return ""
}
