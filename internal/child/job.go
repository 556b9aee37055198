package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A Job is a [Group] that may share our terminal. This process then does for it what a shell
// would: it lends it the foreground, and passes Ctrl-Z on to the shell above.
type Job struct {
	*Group
	process *os.Process
	// terminal is nil if it has none.
	terminal     *os.File
	stopSentinel func()
}

// StartApart is [Start] for a command whose files are all an *os.File.
func StartApart(command *exec.Cmd) (*Job, error) {
	group, err := Start(command)
	if err != nil {
		return nil, err
	}
	return &Job{Group: group, process: command.Process}, nil
}

// StartAtTerminal is [StartApart] for a command that keeps our terminal, if we have one. It has the
// foreground at once if its stdout is the terminal. In a pipeline, where a pager may want
// that, it gets it when it first asks. onInterrupt is called for each Ctrl-C that goes to the job.
func StartAtTerminal(command *exec.Cmd, onInterrupt func()) (*Job, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return StartApart(command)
	}
	j := &Job{terminal: terminal}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if j.foreground() == syscall.Getpgrp() && term.IsTerminal(int(os.Stdout.Fd())) {
		command.SysProcAttr.Foreground = true
		command.SysProcAttr.Ctty = int(terminal.Fd())
	}
	j.Group, err = start(command)
	signal.Ignore(syscall.SIGTTOU) // to take the foreground back. The command would have inherited this.
	if err != nil {
		if command.SysProcAttr.Foreground {
			j.giveForeground(syscall.Getpgrp())
		}
		return nil, errors.Join(err, terminal.Close())
	}
	j.process = command.Process
	j.stopSentinel = postSentinel(j.process.Pid, onInterrupt)
	return j, nil
}

func (j *Job) foreground() (group int) {
	group, _ = unix.IoctlGetInt(int(j.terminal.Fd()), unix.TIOCGPGRP) // a terminal that has gone has none
	return group
}

func (j *Job) giveForeground(group int) {
	_ = unix.IoctlSetPointerInt(int(j.terminal.Fd()), unix.TIOCSPGRP, group) // likewise
}

// Wait returns how the command has ended, once the rest of its group has been killed.
func (j *Job) Wait() (status syscall.WaitStatus) {
	for {
		_, err := syscall.Wait4(j.process.Pid, &status, syscall.WUNTRACED, nil)
		if !errors.Is(err, syscall.EINTR) && (err != nil || !status.Stopped()) {
			break
		}
		if err == nil && j.terminal != nil {
			j.afterStop(status.StopSignal())
		}
	}
	if j.terminal != nil {
		if j.foreground() == j.process.Pid {
			j.giveForeground(syscall.Getpgrp())
		}
		j.stopSentinel()
		_ = j.terminal.Close() // nothing was written
	}
	j.Close()
	_ = j.process.Release() // it has been waited for
	return status
}

func (j *Job) afterStop(by syscall.Signal) {
	ours := syscall.Getpgrp()
	wantsTerminal := by == syscall.SIGTTIN || by == syscall.SIGTTOU
	hadTerminal := j.foreground() == j.process.Pid
	switch {
	case wantsTerminal && j.foreground() == ours:
	case wantsTerminal || hadTerminal:
		suspend()
	default:
		return // whoever has stopped it will let it go on
	}
	if j.foreground() == ours {
		j.giveForeground(j.process.Pid)
	}
	j.Signal(syscall.SIGCONT)
}

// suspend stops our own group until the shell continues it. With no shell above, it only waits a moment.
func suspend() {
	const stopsWithin = 200 * time.Millisecond
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(0, syscall.SIGTSTP) // the group is there
	select {
	case <-continued:
	case <-time.After(stopsWithin):
	}
}

// sentinelScript writes a line for each SIGINT, until its input ends. It has only builtins.
const sentinelScript = `trap 'echo; again=1' INT; trap '' TSTP TTIN TTOU QUIT; again=1; while [ "$again" ]; do again=; read -r never; done`

// postSentinel puts a shell in a group, since the terminal sends Ctrl-C to that group alone. A
// program may answer with any status, and must not be taken to have failed. After stop, all has been told.
func postSentinel(group int, onInterrupt func()) (stop func()) {
	sentinel := exec.Command("/bin/sh", "-c", sentinelScript, "brainflame-sentinel")
	sentinel.Env = []string{}
	sentinel.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	sentinel.Stdout = writerFunc(onInterrupt)
	var lifeline io.Closer
	lifeline, err := sentinel.StdinPipe()
	if err != nil || sentinel.Start() != nil {
		return func() {} // the group has ended already
	}
	return func() {
		_ = lifeline.Close()
		_ = sentinel.Process.Signal(syscall.SIGCONT) // someone may have stopped the group
		_ = sentinel.Wait()                          // however it has ended
	}
}

// A writerFunc is called for each write.
type writerFunc func()

func (f writerFunc) Write(written []byte) (int, error) {
	f()
	return len(written), nil
}
