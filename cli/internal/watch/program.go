// Package watch runs a program that was not written for brainflame, and records its model calls
// as a brain's. It is the work of `brainflame watch`.
//
// The program's calls pass through package proxy, which hands copies to a queue. One goroutine, the
// recorder's, takes them in the order that they happened, works out what they mean and writes
// the log. So nothing that the program sends or gets ever waits for the log.
package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/brainflame/brainflame/internal/child"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/proxy"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// quitGrace is how long a program has to end by itself, once we quit.
const quitGrace = 2 * time.Second

// Options say what to run, and how.
type Options struct {
	Name    string
	Command []string
	Routes  []proxy.Route
	// InterruptAfter, if positive, interrupts the program when a wake has run for that long.
	InterruptAfter time.Duration
	// Attended means that a screen has the terminal, so that the program's output is recorded.
	Attended bool
	// Record, if set, answers the program's requests. With Live, the servers do from the first difference on.
	Record *rerun.Exchanges
	Live   bool
}

// A Program is one run of a command. Its methods are safe for concurrent use.
type Program struct {
	options  Options
	load     *kernel.Load
	recorder *recorder
	streams  *streams
	// started is closed once it runs, or has failed to.
	started chan struct{}

	mu sync.Mutex
	// proxy and job are set while it runs.
	proxy *proxy.Proxy
	job   *child.Job
	// interruptedAt is when it was last sent a SIGINT of ours.
	interruptedAt time.Time
	isQuitting    bool
	// isDismissed means that we have ended it for a reason of our own, so that its status says nothing.
	isDismissed bool
	state       steer.State
	status      int
}

// New prepares a program to run with its record in log. Nothing happens until [Program.Run].
func New(log journal.Writer, options Options) *Program {
	load := &kernel.Load{Log: log, Mutex: log.Mutex(), Brain: options.Name}
	hideSettings(load, options)
	p := &Program{options: options, load: load, started: make(chan struct{})}
	p.recorder = newRecorder(p)
	p.streams = newStreams(p)
	return p
}

// Run runs the program until it ends or ctx is done. Call it once. It returns why the program could
// not start, or why a rerun has not come out as recorded. See [Program.Status] for the rest.
func (p *Program) Run(ctx context.Context) error {
	defer p.load.Close()
	name := map[string]any{"name": p.options.Name}
	loaded := payload.Load{Name: p.options.Name, Mode: payload.Watched, Command: p.options.Command, HasOutput: p.options.Attended}
	loading := p.load.Root(context.Background(), event.Load, 0, loaded)
	p.warn(loading)
	if err := p.start(); err != nil {
		failure := kernel.Errorf(codeNotStarted, "cannot run %s: %w", p.options.Command[0], causeOf(err))
		loading.EndAs(event.Failed, failure, name)
		close(p.started)
		return failure
	}
	loading.EndAs(event.Complete, nil, name)

	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		p.recorder.queue.run()
	}()
	defer context.AfterFunc(ctx, p.dismiss)()
	close(p.started)
	defer p.takeCommands()()

	status := p.job.Wait()
	p.proxy.Close()
	p.mu.Lock()
	p.job = nil
	p.mu.Unlock()
	p.streams.close()
	var err error
	p.recorder.queue.finish(func() { err = p.recorder.end(status) })
	<-recorded
	return err
}

// causeOf leaves out the path, which the caller gives.
func causeOf(err error) error {
	failure, hasPath := errors.AsType[*os.PathError](err)
	if hasPath {
		return failure.Err
	}
	return err
}

func (p *Program) start() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var transport http.RoundTripper = proxy.NewTransport()
	if p.options.Record != nil {
		transport = playedBack{live: transport}
	}
	p.proxy, err = proxy.Start(p.options.Routes, transport, p.recorder.observe)
	if err != nil {
		return fmt.Errorf("cannot listen on loopback: %w", err)
	}
	p.load.Hide(p.proxy.Secret())
	command := exec.Command(p.options.Command[0], p.options.Command[1:]...)
	command.Env = slices.Concat(defaultsFor(p.options), os.Environ(), p.proxy.Environment())
	handedOver, err := p.streams.attach(command)
	defer handedOver()
	switch {
	case err != nil:
	case p.options.Attended:
		p.job, err = child.StartApart(command)
	default:
		p.job, err = child.StartAtTerminal(command, p.noteCtrlC)
	}
	if err != nil {
		p.proxy.Close()
	}
	return err
}

// takeCommands does what other processes ask, until stop is called.
func (p *Program) takeCommands() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case command := <-p.load.Log.Commands():
				if err := p.Do(command); err != nil { // the FIFO carries no error back
					p.notify("refused", "a viewer's line was not sent: "+err.Error())
				}
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// Do takes a screen's command.
func (p *Program) Do(command steer.Command) error {
	switch command := command.(type) {
	case steer.Send:
		return p.streams.input.typed(payload.Printed{Value: command.Text + "\n"})
	case steer.EndInput:
		return p.streams.input.typed(payload.Printed{Ends: true})
	case steer.Interrupt:
		if p.recorder.isAwake(command.Wake) {
			p.recorder.stopRerun()
			p.interrupt()
		}
	}
	return nil
}

// interrupt signals first, or the program could take the end of its call for a fault to try again after.
func (p *Program) interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.job == nil || p.isQuitting {
		return
	}
	p.interruptedAt = time.Now()
	p.recorder.queue.add(func() { p.recorder.interrupt(true) })
	p.job.Signal(syscall.SIGINT)
	p.proxy.Interrupt()
}

// noteCtrlC is for a SIGINT that the program has got from its terminal, and answers as it likes.
func (p *Program) noteCtrlC() {
	const echoWithin = 500 * time.Millisecond
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.interruptedAt) > echoWithin && !p.isQuitting {
		p.recorder.stopRerun()
		p.recorder.queue.add(func() { p.recorder.interrupt(false) })
	}
}

// Forward passes on a signal that asks this process to stop. If that does not end the program, it is killed.
func (p *Program) Forward(signal syscall.Signal) {
	<-p.started
	p.recorder.stopRerun()
	p.quit(signal, false)
}

func (p *Program) dismiss() {
	p.recorder.stopRerun()
	p.quit(syscall.SIGTERM, true)
}

func (p *Program) quit(signal syscall.Signal, isDismissed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.job == nil || p.isQuitting {
		return
	}
	p.isQuitting = true
	p.isDismissed = isDismissed
	p.recorder.queue.add(p.recorder.shutDown)
	p.job.Signal(signal)
	p.proxy.Interrupt()
	group := p.job.Group
	time.AfterFunc(quitGrace, func() { group.Signal(syscall.SIGKILL) })
}

// Log records a line that this process has printed.
func (p *Program) Log(text string, isError bool) { p.load.LogLine(text, isError) }

// notify logs a warning that stands in the conversation.
func (p *Program) notify(code, text string) {
	_ = p.load.Record(event.LogWarning, payload.Notice{Code: code, Value: text}, journal.Notable) // only the end refuses it
}

// State says what the log does not.
func (p *Program) State() steer.State {
	p.mu.Lock()
	state := p.state
	p.mu.Unlock()
	if err := p.streams.input.refusal(); err != nil {
		state.NoInput = err.Error()
	}
	return state
}

func (p *Program) changeState(change func(*steer.State)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.state)
}

// Status is what to exit with after Run: the program's own, as a shell gives it, or 0 if we have ended it.
func (p *Program) Status() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}
