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

	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/payload"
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
	// Reload makes a TypeScript brain load again whenever its files are saved.
	Reload bool

	mu      sync.Mutex
	running []*Running
}

// Prepare makes a session for the brain that ref names or is the path of, or takes up
// the session file at resume. With resume, ref may be empty.
func (l *Launcher) Prepare(ref, resume string) (*Running, error) {
	options, before := l.Options, past{lastSeq: event.None}
	if l.OTLP != "" {
		if _, err := export.NewSender(l.OTLP, export.Session{}); err != nil {
			return nil, err
		}
	}
	if resume != "" {
		var err error
		if before, err = recall(resume); err != nil {
			return nil, err
		}
		was := before.load.Options
		ref = cmp.Or(ref, before.load.Source, before.Brain)
		options.Values = options.Values || was.Values
		options.Model, options.BaseURL = cmp.Or(options.Model, was.Model), cmp.Or(options.BaseURL, was.BaseURL)
		options.Base, options.Knowledge = cmp.Or(options.Base, was.Base), cmp.Or(options.Knowledge, was.Knowledge)
		options.Workspace = cmp.Or(options.Workspace, was.Workspace)
	}
	if options.Workspace == "" {
		options.Workspace, _ = os.Getwd() // without one, it stays the current folder
	}
	brain, err := l.find(ref)
	if err != nil {
		return nil, err
	}
	var log *sessionlog.Writer
	switch keep := (sessionlog.Options{Keep: l.Keep}); {
	case resume == "":
		log, err = sessionlog.Create(l.Dir, brain.Name, keep)
	case brain.Name != before.Brain && (brain.Source == "" || brain.Source != before.load.Source):
		err = fmt.Errorf("cannot resume %s with %s: it is a session of %s", before.ID, brain.Name, before.Brain)
	default:
		log, err = sessionlog.Resume(l.Dir, resume, keep)
	}
	if err != nil {
		return nil, err
	}
	r := newRunning(log, brain, options, l.Reload && brain.Source != "")
	if l.OTLP != "" {
		r.forwarding = forward(log, l.OTLP, before.lastSeq)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = append(l.running, r)
	return r, nil
}

// find returns a brain that does not compile as one whose load fails, so that the session says why.
func (l *Launcher) find(ref string) (runtime.Brain, error) {
	if i := slices.IndexFunc(l.Brains, func(b runtime.Brain) bool { return b.Name == ref }); i >= 0 {
		return l.Brains[i], nil
	}
	if _, err := os.Stat(ref); err != nil && !strings.ContainsAny(ref, "/.") {
		var names []string
		for _, brain := range l.Brains {
			names = append(names, brain.Name)
		}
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

func recall(path string) (p past, err error) {
	reader, err := sessionlog.Open(path)
	if err != nil {
		return p, err
	}
	defer reader.Close() //nolint:errcheck // read only
	if p.Info, err = reader.Info(); err != nil {
		return p, err
	}
	if p.Status == sessionlog.Imported {
		return p, fmt.Errorf("cannot resume %s: it was imported, and has no brain here", p.ID)
	}
	trace, err := reader.Trace()
	if err != nil {
		return p, err
	}
	if e, ok := trace.Event(trace.Status().Load); ok {
		p.load = payload.LoadOf(e)
	}
	p.lastSeq = trace.LastSeq()
	return p, nil
}

// Log records a line that was printed, on behalf of the brain that was started last.
func (l *Launcher) Log(text string, isError bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.running); n > 0 {
		l.running[n-1].currentHost().Log(text, isError)
	}
}

// Unload unloads every brain that it has prepared.
func (l *Launcher) Unload() {
	l.mu.Lock()
	running := l.running
	l.mu.Unlock()
	for _, r := range running {
		_ = r.Unload() // it gives the same to whoever asks again
	}
}

// Close closes every brain that it has prepared. unsent fails no run: it names the messages
// that no load took, counts what was shed, and says why spans did not reach the OTLP backend.
func (l *Launcher) Close() (unsent, err error) {
	l.mu.Lock()
	running := l.running
	l.mu.Unlock()
	for _, r := range running {
		err = errors.Join(err, r.Close())
		unsent = errors.Join(unsent, r.dropped(), r.shed())
		if r.forwarding != nil {
			unsent = errors.Join(unsent, r.forwarding.finish())
		}
	}
	return unsent, err
}
