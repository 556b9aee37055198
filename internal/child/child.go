// Package child starts commands that cannot outlive this process.
//
// Each has a watchdog: a shell that reads a pipe whose other end only this process holds.
// However this process dies, the system closes that end, and the watchdog kills the
// command's group. Linux's Pdeathsig would spare grandchildren, and macOS has nothing like it.
// A process that leaves the group, as a daemon does, is on its own.
package child

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// watchdogScript reads the group's id, and then waits for a line that never comes.
const watchdogScript = `read -r group || exit; read -r never; kill -s KILL -- "-$group"`

// A Group is a command and all that it starts. It is safe for concurrent use.
type Group struct {
	mu       sync.Mutex
	id       int // 0 when there is nothing to signal
	watchdog *exec.Cmd
}

// Start starts a command in a session of its own, out of reach of Ctrl-C and with no
// /dev/tty. The caller calls command.Wait as usual, and Close no later than just after
// that returns, since the system may give the id of an empty group to another.
func Start(command *exec.Cmd) (*Group, error) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setsid = true
	return start(command)
}

// start takes a command that is set to lead a group.
func start(command *exec.Cmd) (*Group, error) {
	watchdog, lifeline, err := startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("cannot start the shell that watches over %s: %w", command.Path, err)
	}
	group := &Group{watchdog: watchdog}

	if err := command.Start(); err != nil {
		group.Close()
		return nil, err
	}
	group.id = command.Process.Pid

	if _, err := fmt.Fprintln(lifeline, group.id); err != nil {
		group.Close()
		_ = command.Wait() // it was killed just now
		return nil, fmt.Errorf("the shell that watches over %s has gone: %w", command.Path, err)
	}
	return group, nil
}

// startWatchdog gives the watchdog a session of its own too, so that a signal to our
// group does not take it with us. Its Wait closes the lifeline.
func startWatchdog() (watchdog *exec.Cmd, lifeline io.Writer, err error) {
	watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "brainflame-watchdog")
	watchdog.Dir = "/"
	watchdog.Env = []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err = watchdog.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return watchdog, lifeline, watchdog.Start()
}

// Signal signals every process of the group. After Close it does nothing.
func (g *Group) Signal(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.send(signal)
}

func (g *Group) send(signal syscall.Signal) {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, signal) // fails if they have all ended
	}
}

// Close kills every process of the group, and ends the watchdog. It may be called again.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watchdog == nil {
		return
	}
	g.send(syscall.SIGKILL)
	g.id = 0
	_ = g.watchdog.Process.Kill() // fails if it has ended
	_ = g.watchdog.Wait()         // reports the kill
	g.watchdog = nil
}
