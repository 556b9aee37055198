package cli

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/plain"
)

// printGrace is how long a command that was told to stop waits for output that nobody reads.
const printGrace = 2 * time.Second

// stopping is done once a signal or --for has asked the process to stop.
var stopping, beginStopping = context.WithCancel(context.Background())

// awaitOutput waits for writing to be done, and reports false if it has given up.
func awaitOutput(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-stopping.Done():
	}
	select {
	case <-done:
		return true
	case <-time.After(printGrace):
		return false
	}
}

var stderrStalled atomic.Bool

// say prints a line on stderr, as plain text whatever it holds.
func say(format string, args ...any) {
	if stderrStalled.Load() {
		return
	}
	said := make(chan struct{})
	go func() {
		defer close(said)
		_, _ = fmt.Fprintln(os.Stderr, plain.Text(fmt.Sprintf(format, args...)))
	}()
	if !awaitOutput(said) {
		stderrStalled.Store(true)
	}
}

// takesOutput reports whether a write to a terminal would go through now. It uses select,
// since macOS cannot poll a terminal.
func takesOutput(terminal *os.File) bool {
	var set unix.FdSet
	set.Set(int(terminal.Fd()))
	ready, err := unix.Select(int(terminal.Fd())+1, nil, &set, nil, new(unix.Timeval))
	return ready > 0 || err != nil
}
