package tui

import (
	"context"
	"sync"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/sessionlog"
)

// folders has the functions of sessionlog that are for brainflame alone.
var folders = inside.Of(sessionlog.Options{})

// outside is the way to files, brains and the terminal. Only tasks and workers are given it,
// which is what keeps Update and View from I/O.
type outside struct {
	// ctx ends when the screen that asked is closed.
	ctx      context.Context
	launcher launcher
	terminal terminal
	prices   usage.Prices
	// running counts the goroutines that the UI waits for before it ends.
	running *sync.WaitGroup
	// reply hands a result to the UI.
	reply func(result)
}

// A task is an intent that runs on a goroutine of its own. It must not touch its screen.
type task func(outside) result

// A result runs on Bubble Tea's goroutine, unless it is nil or its screen has been closed.
type result func() intent

// just is the result that only passes an intent on.
func just(next intent) result {
	return func() intent { return next }
}
