// Package launch puts a brain, its session and its host together, for the commands and the UI alike.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/script"
	"github.com/brainflame/brainflame/sessionlog"
)

// A Launcher starts brains with the user's settings, and remembers them until it is closed.
type Launcher struct {
	// Dir is the data folder, and Brains are those written in Go.
	Dir     string
	Brains  []runtime.Brain
	Options runtime.Options
	Keep    int
	// OTLP is the address to send spans to, if any.
	OTLP string
	// Warn, if set, is told at once of what that backend refuses. Else Close tells.
	Warn func(string)
	// Reload makes a TypeScript brain load again whenever its files are saved.
	Reload bool
	// BadSetting, if set, is why it can start no brain. It still opens sessions.
	BadSetting error

	mu      sync.Mutex
	running []*Running
}

// Prepare makes a session for the brain that ref names or is the path of, or takes up
// the session file at resume. With resume, ref may be empty.
func (l *Launcher) Prepare(ref, resume string) (*Running, error) {
	if err := l.checkSettings(); err != nil {
		return nil, err
	}
	before, err := recall(resume)
	if err != nil {
		return nil, err
	}
	brain, options, err := l.choose(ref, l.Options, before)
	if err != nil {
		return nil, err
	}
	log, err := l.openLog(brain, before)
	if err != nil {
		return nil, err
	}
	return l.adopt(log, brain, options, before), nil
}

func (l *Launcher) checkSettings() error {
	if l.BadSetting != nil || l.OTLP == "" {
		return l.BadSetting
	}
	_, err := export.NewSender(l.OTLP, export.Session{})
	return err
}

// choose finds the brain and completes its options. It comes before the session is made, so that a mistake leaves none.
func (l *Launcher) choose(ref string, options runtime.Options, before past) (runtime.Brain, runtime.Options, error) {
	options, err := withServer(withRecorded(options, before.load.Options), before.load.Options)
	if err != nil {
		return runtime.Brain{}, options, err
	}
	if options.Workspace == "" {
		options.Workspace, _ = os.Getwd() // without one, it stays the current folder
	}
	brain, err := l.find(cmp.Or(ref, before.load.Source, before.Brain))
	return brain, options, err
}

// adopt puts the brain on its session, which the launcher will close.
func (l *Launcher) adopt(log *sessionlog.Writer, brain runtime.Brain, options runtime.Options, before past) *Running {
	if brain.NeedsModel && inside.Of(options).Attended {
		brain = warningOfMissingModel(brain, options)
	}
	r := newRunning(log, brain, options, l.Reload && brain.Source != "")
	l.keep(r, before.lastSeq)
	return r
}

// keep remembers a brain until the launcher is closed, and sends on the spans that follow an event.
func (l *Launcher) keep(r *Running, after int64) {
	if l.OTLP != "" {
		r.forwarding = forward(r.Log, l.OTLP, after, l.Warn)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = append(l.running, r)
}

// withRecorded fills in what the user has not chosen this time from an earlier load.
func withRecorded(options runtime.Options, recorded payload.Options) runtime.Options {
	options.Values = options.Values || recorded.Values
	options.Model = cmp.Or(options.Model, recorded.Model)
	options.API = cmp.Or(options.API, recorded.API)
	options.Budget = cmp.Or(options.Budget, recorded.Budget)
	options.Base = cmp.Or(options.Base, recorded.Base)
	options.Knowledge = cmp.Or(options.Knowledge, recorded.Knowledge)
	options.Workspace = cmp.Or(options.Workspace, recorded.Workspace)
	return options
}

func (l *Launcher) openLog(brain runtime.Brain, before past) (*sessionlog.Writer, error) {
	options := sessionlog.Options{Keep: l.Keep}
	if before.Path == "" {
		return sessionlog.Create(l.Dir, brain.Name, options)
	}
	sameSource := brain.Source != "" && brain.Source == before.load.Source
	if brain.Name != before.Brain && !sameSource {
		return nil, fmt.Errorf("cannot resume %s with %s: it is a session of %s", before.ID, brain.Name, before.Brain)
	}
	return sessionlog.Resume(l.Dir, before.Path, options)
}

// Launch is Prepare for the UI.
func (l *Launcher) Launch(ref, resume string) (steer.Brain, error) {
	running, err := l.Prepare(ref, resume)
	if err != nil {
		return nil, err
	}
	return running, nil
}

// DataDir is Dir for the UI.
func (l *Launcher) DataDir() string { return l.Dir }

// Open reads a session. If one of its brains is writing that, each commit wakes the reader.
func (l *Launcher) Open(path string) (*sessionlog.Reader, error) {
	for _, r := range slices.Backward(l.prepared()) {
		if r.Path() == path {
			return r.Log.Reader()
		}
	}
	return sessionlog.Open(path)
}

func (l *Launcher) prepared() []*Running {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.running
}

// find returns a brain that does not compile as one whose load fails, so that the session says why.
func (l *Launcher) find(ref string) (runtime.Brain, error) {
	var names []string
	for _, brain := range l.Brains {
		if brain.Name == ref {
			return brain, nil
		}
		names = append(names, brain.Name)
	}
	if _, err := os.Stat(ref); err != nil && !strings.ContainsAny(ref, "/.") {
		return runtime.Brain{}, fmt.Errorf("there is no brain %q: choose from %s, or give the path of a TypeScript brain", ref, strings.Join(names, ", "))
	}
	brain, err := script.Compile(ref)
	if brain.New == nil {
		return brain, err
	}
	return brain, nil
}

// past is what resuming needs to know of a session.
type past struct {
	sessionlog.Info
	load    payload.Load
	lastSeq int64
}

// recall gives an empty past for an empty path.
func recall(path string) (p past, err error) {
	if path == "" {
		return past{lastSeq: event.None}, nil
	}
	reader, err := sessionlog.Open(path)
	if err != nil {
		return p, err
	}
	defer reader.Close() //nolint:errcheck // read only
	p.Info, err = reader.Info()
	if err != nil {
		return p, err
	}
	if p.Status == sessionlog.Imported {
		return p, fmt.Errorf("cannot resume %s: it was imported, and has no brain here", p.ID)
	}
	if inside.Of(p).IsForeign {
		return p, fmt.Errorf("cannot resume %s: it holds the traces of another program, and has no brain here", p.ID)
	}
	trace, err := reader.Trace()
	if err != nil {
		return p, err
	}
	start, _ := trace.Event(trace.Status().Load) // without one, nothing is recalled
	p.load = payload.LoadOf(start)
	p.lastSeq = trace.LastSeq()
	if p.load.Mode == payload.Watched {
		return p, fmt.Errorf("cannot resume %s: it is of a watched program, which keeps its own memory. Run `brainflame watch` again", p.ID)
	}
	return p, nil
}

// Log records a line that was printed, on behalf of the brain that was started last.
func (l *Launcher) Log(text string, isError bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.running) > 0 {
		l.running[len(l.running)-1].currentHost().Log(text, isError)
	}
}

// Unload unloads every brain that it has prepared.
func (l *Launcher) Unload() {
	for _, r := range l.prepared() {
		_ = r.Unload() // it gives the same to whoever asks again
	}
}

// Close closes every brain that it has prepared. unsent fails no run: it names the messages
// that no load took, counts what was shed, and says why spans did not reach the OTLP backend.
func (l *Launcher) Close() (unsent, err error) {
	for _, r := range l.prepared() {
		err = errors.Join(err, r.Close())
		unsent = errors.Join(unsent, r.dropped(), r.shed())
	}
	deadline := time.Now().Add(forwardGrace)
	for _, r := range l.prepared() {
		if r.forwarding != nil {
			unsent = errors.Join(unsent, r.forwarding.finish(deadline))
		}
	}
	return unsent, err
}
