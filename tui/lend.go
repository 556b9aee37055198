package tui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A loan is an intent to leave the terminal in its usual modes while a function runs.
type loan func(terminal) error

// A terminalLoan is a loan as a tea.ExecCommand.
type terminalLoan struct {
	lend func(loan) error
	use  loan
}

func (l terminalLoan) Run() error        { return l.lend(l.use) }
func (terminalLoan) SetStdin(io.Reader)  {}
func (terminalLoan) SetStdout(io.Writer) {}
func (terminalLoan) SetStderr(io.Writer) {}

// stopDelay is time enough for a signal to stop all of this process's threads.
const stopDelay = 100 * time.Millisecond

// suspend returns when the shell has continued the job. It cannot wait for SIGCONT as Bubble Tea's
// does: without a shell that controls jobs, nothing is stopped and none comes.
func suspend(terminal) error {
	err := unix.Kill(0, unix.SIGTSTP)
	time.Sleep(stopDelay)
	return err
}

// inForeground runs a program as a shell runs a job, so that its Ctrl-C reaches neither this
// process nor the brain's tools.
func inForeground(program *exec.Cmd) loan {
	return func(t terminal) error {
		program.Stdin = t.in
		program.Stdout = t.out
		program.Stderr = t.out
		ours, err := unix.IoctlGetInt(int(t.in.Fd()), unix.TIOCGPGRP)
		if err != nil {
			return program.Run() // it is not the terminal that signals this process
		}
		program.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: int(t.in.Fd())}
		if err := program.Start(); err != nil {
			return cmp.Or(t.giveTo(ours), err)
		}
		defer program.Process.Release() //nolint:errcheck // it has been waited for
		return t.waitFor(program.Process.Pid, ours)
	}
}

// waitFor takes the terminal back when a job ends. If the job is suspended, so is this process.
func (t terminal) waitFor(job, ours int) error {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(job, &status, unix.WUNTRACED, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		err = cmp.Or(err, t.giveTo(ours))
		switch {
		case err != nil:
			return err
		case status.Stopped():
			if err := cmp.Or(suspend(t), t.giveTo(job), unix.Kill(-job, unix.SIGCONT)); err != nil {
				return err
			}
		case status.ExitStatus() > 0:
			return fmt.Errorf("the editor ended with status %d", status.ExitStatus())
		default:
			return nil
		}
	}
}

// giveTo puts a process group in the foreground. Asking for that from the background takes an
// ignored SIGTTOU, which Go cannot undo and children would inherit. So a new process asks.
func (t terminal) giveTo(group int) error {
	asker := exec.Command("/bin/sh", "-c", ":")
	asker.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Pgid: group, Ctty: int(t.in.Fd())}
	return asker.Run()
}
