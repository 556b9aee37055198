// Package pilot runs a program on a pseudo-terminal and reads its screen, for tests and screenshots.
package pilot

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Keys that are not text.
const (
	Escape = "\x1b"
	Enter  = "\r"
	Tab    = "\t"
	CtrlC  = "\x03"
	Up     = "\x1b[A"
	Down   = "\x1b[B"
	Right  = "\x1b[C"
	Left   = "\x1b[D"
)

// Patience is how long a wait may take. It only bounds a failure.
const Patience = 30 * time.Second

// A Terminal holds one running program. It never answers the program's queries.
type Terminal struct {
	Command       *exec.Cmd
	master, slave *os.File
	modes         term.State
	exited        chan struct{}

	reading sync.Mutex // held while the terminal is stalled

	mu     sync.Mutex
	screen *vt.Emulator
	raw    []byte
	held   []byte // the start of a frame whose end has not come
}

// Start runs command on a terminal of that size.
func Start(command *exec.Cmd, width, height int) (*Terminal, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{Command: command, master: master, slave: slave, screen: vt.NewEmulator(width, height), exited: make(chan struct{})}
	modes, err := term.GetState(int(slave.Fd()))
	if err == nil {
		t.modes, err = *modes, t.Resize(width, height)
	}
	command.Stdin, command.Stdout, command.Stderr = slave, slave, slave
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, t.screen) }()
	go func() { _, _ = io.Copy(output{t}, master) }()
	go func() {
		_ = command.Wait() // Wait reports the status
		close(t.exited)
	}()
	return t, nil
}

type output struct{ *Terminal }

var (
	frameStart = []byte(ansi.SetModeSynchronizedOutput)
	frameEnd   = []byte(ansi.ResetModeSynchronizedOutput)
)

// Write shows whole frames only. A pty hands them over in pieces, and a look between two
// would find half of one screen and half of another.
func (o output) Write(p []byte) (int, error) {
	o.reading.Lock()
	defer o.reading.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.raw = append(o.raw[max(len(o.raw)-4<<20, 0):], p...)
	o.held = append(o.held, p...)
	whole := bytes.LastIndex(o.held, frameStart)
	if whole < 0 || bytes.Contains(o.held[whole:], frameEnd) {
		whole = len(o.held)
	}
	_, err := o.screen.Write(o.held[:whole])
	o.held = o.held[whole:]
	return len(p), err
}

// Stall stops reading what the program writes, as a terminal behind a dead connection does, and
// returns once the program's writes would wait.
func (t *Terminal) Stall() (resume func(), err error) {
	t.reading.Lock()
	return t.reading.Unlock, t.Until("a full terminal", func() bool {
		var set unix.FdSet
		set.Set(int(t.slave.Fd()))
		ready, err := unix.Select(int(t.slave.Fd())+1, nil, &set, nil, &unix.Timeval{Usec: 200_000})
		return ready == 0 && err == nil
	})
}

// Close kills the program if it is still running.
func (t *Terminal) Close() {
	_ = t.Command.Process.Kill()
	<-t.exited
	_ = t.slave.Close()
	_ = t.master.Close()
}

// Type writes to the program, all at once.
func (t *Terminal) Type(keys string) { _, _ = t.master.WriteString(keys) }

// Resize changes the terminal's size.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Resize(width, height)
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Cells returns the screen, row by row.
func (t *Terminal) Cells() [][]uv.Cell {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := make([][]uv.Cell, t.screen.Height())
	for y := range rows {
		for x := range t.screen.Width() {
			rows[y] = append(rows[y], *t.screen.CellAt(x, y))
		}
	}
	return rows
}

// Text returns the screen without its styles.
func (t *Terminal) Text() string {
	var text strings.Builder
	for _, row := range t.Cells() {
		for _, cell := range row {
			text.WriteString(cell.Content)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// Raw returns the latest few megabytes that the program has written.
func (t *Terminal) Raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.raw)
}

// Restored reports whether the terminal's modes, screen and cursor are as the program found them.
func (t *Terminal) Restored() bool {
	modes, err := term.GetState(int(t.master.Fd()))
	t.mu.Lock()
	defer t.mu.Unlock()
	return err == nil && *modes == t.modes && !t.screen.IsAltScreen() && !t.screen.CursorHidden()
}

// Until waits for a condition. The error shows the screen.
func (t *Terminal) Until(what string, holds func() bool) error {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("never saw %s on:\n%s", what, t.Text())
		}
	}
	return nil
}

// See waits until all the texts are on the screen at once.
func (t *Terminal) See(texts ...string) error {
	return t.Until(fmt.Sprintf("%q", texts), func() bool {
		screen := t.Text()
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

// Wait returns the program's exit status, which is -1 if a signal ended it.
func (t *Terminal) Wait() (int, error) {
	select {
	case <-t.exited:
		return t.Command.ProcessState.ExitCode(), nil
	case <-time.After(Patience):
		return 0, fmt.Errorf("the program is still running, on:\n%s", t.Text())
	}
}
