package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoWindow is how soon a second SIGINT is taken for the same request. `timeout` signals
// a process and then its group; nobody presses Ctrl-C twice that quickly.
const echoWindow = 100 * time.Millisecond

// A signalled is the cause of the context that a signal has cancelled.
type signalled struct{ os.Signal }

func (s signalled) Error() string { return "stopped by a signal: " + s.String() }

// untilSignal is done at the first request to stop. A later SIGINT ends the process at once.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		cancel(signalled{<-signals})
		first := time.Now()
		for next := range signals {
			if next == os.Interrupt && time.Since(first) > echoWindow {
				os.Exit(exitInterrupted)
			}
		}
	}()
	return ctx
}
