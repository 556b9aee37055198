package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// abortGrace is how long an unload waits for aborted code before it goes on without it.
	abortGrace = 2 * time.Second
	// shutdownLimit is how long each shutdown hook may take.
	shutdownLimit = 5 * time.Second
	minHz, maxHz  = 0.001, 100_000
)

// Run loads the brain, serves it until ctx is done or [Options].Feed says so, and
// unloads it. Call it once. It returns the failures of the load, of the first wake
// that failed and of the unload; an interruption is no failure. Closing the log
// before it returns is one.
//
// Go code cannot be stopped by force. Run gives a brain that ignores its abort
// two seconds, then records its open spans as interrupted and leaves it behind.
func (h *Host) Run(ctx context.Context) error {
	// The load's context lasts as long as the brain is wanted.
	wanted, dismiss := context.WithCancelCause(context.WithoutCancel(ctx))
	defer dismiss(kernel.ByShutdown)
	defer h.load.Close()
	defer h.stopListening()
	defer h.conduct(dismiss)()
	defer context.AfterFunc(ctx, func() {
		h.stopRerun()
		dismiss(kernel.ByShutdown)
	})()
	defer h.takeCommands()()

	h.readServers()
	program, outcome, err := h.boot(wanted)
	if program.Close != nil {
		defer program.Close()
	}
	switch outcome {
	case event.Failed:
		return fmt.Errorf("the load failed: %w", err)
	case event.Interrupted:
		return nil
	}
	h.program = program
	if ctx.Err() == nil {
		h.startListening()
	} else {
		dismiss(kernel.ByShutdown)
	}
	h.leaveGate()

	served := make(chan struct{})
	go func() {
		defer close(served)
		h.serve(wanted)
	}()
	select {
	case <-wanted.Done():
	case <-served:
	}

	dismiss(kernel.ByShutdown)
	h.stopListening()
	h.abort(anyWake, kernel.ByShutdown)
	select {
	case <-served:
	case <-time.After(abortGrace):
	}
	h.load.InterruptOpen()
	err = h.unload(context.WithoutCancel(ctx))
	if h.load.Log.Closed() {
		err = errors.Join(err, errors.New("the log was closed before the brain was unloaded, and lacks all that came after"))
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	return errors.Join(h.failure, err)
}

// readServers starts none. It comes before the load, so that their secrets are hidden from the first event on.
func (h *Host) readServers() {
	l := h.load
	l.Servers, l.ServersProblem = mcpconfig.Read(cmp.Or(h.options.MCP, l.InSource("mcp.json")))
	if h.options.MCP == "" && errors.Is(l.ServersProblem, os.ErrNotExist) {
		l.ServersProblem = nil
	}
	for _, server := range l.Servers {
		l.Hide(server.Secrets()...)
	}
}

// takeCommands does what other processes ask, until stop is called. A hook of the load may wait for an approval too.
func (h *Host) takeCommands() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case command := <-h.load.Log.Commands():
				h.doForViewer(command)
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// doForViewer keeps a message that the brain cannot take, since the FIFO carries no error back.
func (h *Host) doForViewer(command steer.Command) {
	err := insideHost{h}.Do(command)
	message, isMessage := command.(steer.Send)
	switch {
	case err == nil || !isMessage || errors.Is(err, rerun.ErrTakesNoMessage):
	case errors.Is(err, journal.ErrNotLoaded):
		h.load.Log.Mailbox().Post(message.Text)
	default: // the log is full, and Escape must not wait behind the message
		go func() {
			h.sending.Lock()
			defer h.sending.Unlock()
			h.deliverUnattended(context.Background(), message.Text)
		}()
	}
}

// startListening takes the messages that have waited for a load.
func (h *Host) startListening() {
	h.sending.Lock()
	defer h.sending.Unlock()
	stimuli, texts := h.load.Log.Mailbox().Take()
	h.mu.Lock()
	h.stage = loaded
	h.inbox = stimuli
	h.mu.Unlock()
	for _, text := range texts {
		h.deliverUnattended(context.Background(), text)
	}
}

// stopListening leaves the messages that no wake has seen to the next load.
func (h *Host) stopListening() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stage = unloaded
	h.load.Log.Mailbox().Return(h.inbox)
	h.inbox = nil
}

// deliverUnattended is deliver with nobody to hand an error to. h.sending is held.
func (h *Host) deliverUnattended(ctx context.Context, text string) {
	if err := h.deliver(ctx, text); err != nil {
		h.Log("a message was refused: "+err.Error(), true)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.fail(fmt.Errorf("a message was refused: %w", err))
	}
}

// fail keeps the first failure for Run to return. h.mu is held.
func (h *Host) fail(err error) {
	if h.failure == nil {
		h.failure = err
	}
}

func (h *Host) boot(wanted context.Context) (Program, event.Outcome, error) {
	brain := h.brain
	loaded := payload.Load{Name: brain.Name, Mode: payload.Invocation, Source: brain.Source, Options: h.load.Options}
	loaded.Seed = h.load.Seed
	loaded.Reloaded = h.load.Log.NextLoad() > 1 && (h.load.Rerun == nil || h.load.Rerun.Load.Reloaded)
	validHz := brain.Hz >= minHz && brain.Hz <= maxHz
	if brain.Continuous {
		loaded.Mode = payload.Continuous
	}
	if brain.Continuous && validHz {
		loaded.Hz = brain.Hz
	}
	span := h.load.Root(wanted, event.Load, 0, loaded)
	h.load.AdoptBreakpoints()
	if !brain.Continuous && slices.Contains(h.load.Log.Audience().Breakpoints(), payload.AtSlowTick) {
		span.Notify("break", "--break slow will hold nothing, since only a continuous brain's ticks have a budget")
	}

	made := make(chan Program, 1)
	err := supervise(wanted, func() error {
		if brain.Continuous && !validHz {
			return kernel.Errorf("COGNET_BAD_CONFIG", "hz is %v; it must be between %v and %v", brain.Hz, minHz, maxHz)
		}
		if brain.New == nil {
			return kernel.Errorf("COGNET_NO_LOOP", "%s has no New function, and so no loop", brain.Name)
		}
		program, err := brain.New(span.Context())
		if made <- program; err != nil {
			return err
		}
		if program.Loop == nil {
			return kernel.Errorf("COGNET_NO_LOOP", "%s declares no loop", brain.Name)
		}
		for _, plugin := range program.Plugins {
			if plugin.Boot != nil && err == nil {
				err = plugin.Boot(span.Context())
			}
		}
		return err
	})
	var program Program
	select {
	case program = <-made:
	default:
	}
	h.awaitRecordedEnd(span, event.Load, err)
	outcome, err := span.End(err, map[string]any{"name": brain.Name})
	return program, outcome, err
}

func (h *Host) unload(ctx context.Context) error {
	fields := map[string]any{"name": h.brain.Name}
	span := h.load.Root(ctx, event.Unload, 0, fields)
	var failures []error
	for _, plugin := range h.program.Plugins {
		if plugin.Shutdown == nil || h.load.Rerun != nil && h.load.Rerun.SkipsShutdown() {
			continue
		}
		limited, cancel := context.WithTimeoutCause(span.Context(), shutdownLimit,
			kernel.Errorf("COGNET_TIMEOUT", "a shutdown hook was still running after %v", shutdownLimit))
		if err := supervise(limited, func() error { return plugin.Shutdown(limited) }); err != nil {
			failures = append(failures, err)
		}
		cancel()
	}
	failure := errors.Join(failures...)
	h.awaitRecordedEnd(span, event.Unload, failure)
	if _, err := span.End(failure, fields); err != nil {
		return fmt.Errorf("the unload failed: %w", err)
	}
	return nil
}

// supervise runs brain code on a goroutine of its own, so that it can be left
// behind if it is still running abortGrace after ctx is done.
func supervise(ctx context.Context, fn func() error) error {
	done := make(chan error, 1)
	go func() {
		err := kernel.ErrExited
		defer func() { done <- err }()
		err = guard(fn)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(abortGrace):
		return context.Cause(ctx)
	}
}

// guard calls brain code and turns its panic into an error.
func guard(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = kernel.Panicked(value)
		}
	}()
	return fn()
}
