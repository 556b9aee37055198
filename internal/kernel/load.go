// Package kernel keeps the record of a loaded brain: it opens and classifies
// spans, and writes events on behalf of the runtime and its facilities.
//
// Brain code runs under a [Span]'s context, which is how every call
// finds its load, its wake and its parent without any shared "current" state.
package kernel

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Load is one stay of a brain in memory, from cognet:load:start to the end of
// cognet:unload. The exported fields do not change once it is in use.
type Load struct {
	Log     journal.Writer
	Brain   string
	Source  string
	Options payload.Options
	// Continuous means that the brain ticks on a clock.
	Continuous bool
	// Seed is behind all that a script draws at random, outside its tools.
	Seed string
	// Rerun answers the effects, if the load is part of one.
	Rerun *rerun.Pass
	// BaseURL is Options.BaseURL with its credentials, which are never recorded.
	BaseURL string
	APIKey  string
	// Keys are the API keys. [Load.Secrets] has them too.
	Keys Secrets
	// Patience is how long a model's server may say nothing.
	Patience time.Duration

	// Allow names the tools that need not ask, and Attended means that this process has a screen to ask on.
	Allow    string
	Attended bool
	// Servers are the MCP servers that the brain may start, unless their file has a problem.
	Servers        []mcpconfig.Server
	ServersProblem error

	replies   replies
	reads     reads
	approvals approvals
	holder    holder
	tape      tape
	// hiding is held while secrets is replaced.
	hiding  sync.Mutex
	secrets atomic.Pointer[Secrets]
	// fittingBudget is how many bytes of history the model has turned out to take, or 0.
	fittingBudget atomic.Int64

	// Mutex is the log's. It makes "may this still be written?" and the write one step,
	// and is never held while waiting.
	Mutex *sync.Mutex
	// turnstile is where the brain's goroutines queue for Mutex.
	turnstile sync.Mutex
	// calledNs is when a script was last called.
	calledNs int64
	// Each open span is in one of these.
	recorded  spanList
	postponed postponed
	labels    recentLabels
	closed    bool
	shared    map[any]any
	notes     map[*Span]*notes
	atClose   map[*func()]bool
	// Once knowsLastEntry is set, the session has no entry after lastEntry.
	lastEntry      int64
	knowsLastEntry bool
}

// lockInTurn locks Mutex for the brain. However many of its goroutines want it, only
// one waits there, so that an abort and the log's drain never queue behind the rest.
func (l *Load) lockInTurn() {
	if !l.Mutex.TryLock() {
		l.queueForLock()
	}
}

func (l *Load) queueForLock() {
	l.turnstile.Lock()
	defer l.turnstile.Unlock()
	l.Mutex.Lock()
}

// DefaultBudget is how many bytes of history a model is shown, unless someone says otherwise.
const DefaultBudget = 48_000

// Budget returns how many bytes of history to show the load's model.
func (l *Load) Budget() int {
	budget := cmp.Or(max(l.Options.Budget, 0), DefaultBudget)
	return min(budget, cmp.Or(int(l.fittingBudget.Load()), budget))
}

// MayRaiseBudget reports whether the model might take more, for all that it has said.
func (l *Load) MayRaiseBudget() bool { return l.fittingBudget.Load() == 0 }

// LowerBudget notes how much history fits, once the model has refused more.
func (l *Load) LowerBudget(bytes int) { l.fittingBudget.Store(int64(min(bytes, l.Budget()))) }

// InSource returns the path of name in the brain's folder, or "" if it has no folder.
func (l *Load) InSource(name string) string {
	if stat, err := os.Stat(l.Source); err != nil || !stat.IsDir() {
		return ""
	}
	return filepath.Join(l.Source, name)
}

// An episode is what the spans under one root share: a wake, the load or the unload.
type episode struct {
	// signal is done once the episode is aborted, and never because it ended.
	signal context.Context
	// abortedBy is set, with the load's mutex held, just before [Span.Abort] cancels signal.
	abortedBy atomic.Pointer[Abort]
	ended     bool // guarded by the load's mutex
}

// cause returns why the episode has been aborted, or nil.
func (e *episode) cause() error {
	reason := e.abortedBy.Load()
	if reason != nil {
		return *reason
	}
	return context.Cause(e.signal)
}

// An Abort is the cause of a wake's cancelled context, and the reason that the log gives.
type Abort string

// The two reasons for an abort.
const (
	ByUser     Abort = "user"
	ByShutdown Abort = "shutdown"
)

func (a Abort) Error() string { return "the wake was aborted (" + string(a) + ")" }

// Unwrap makes an abort count as context.Canceled.
func (a Abort) Unwrap() error { return context.Canceled }

// Root starts a span with no parent: a wake, the load or the unload. Cancelling
// signal aborts it.
func (l *Load) Root(signal context.Context, kind event.Kind, wake int, data any) *Span {
	s := inScope(scope{outer: signal, load: l, episode: &episode{signal: signal}, stamp: journal.Stamp{Wake: wake}})
	extra := l.Payload(data)
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	s.record.SpanLabel = l.Log.SpanLabel(kind, "", "")
	l.open(s, extra)
	return s
}

// InterruptOpen ends every open span as interrupted, innermost first.
func (l *Load) InterruptOpen() {
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	for {
		s := cmp.Or(l.postponed.newest(), l.recorded.newest())
		if s == nil {
			return
		}
		var extra []byte
		if s.record.Kind == event.Wake {
			extra = l.Payload(s.reason())
		}
		l.end(s, event.Interrupted, extra)
	}
}

// Close ends what is still open and refuses everything from now on.
func (l *Load) Close() {
	l.Mutex.Lock()
	l.closed = true
	waiting := l.atClose
	l.atClose = nil
	l.Mutex.Unlock()
	l.InterruptOpen()
	for closer := range waiting {
		(*closer)()
	}
}

// AtClose has Close call closer and wait for it, unless ignore is called first.
// After Close it calls closer at once.
func (l *Load) AtClose(closer func()) (ignore func()) {
	l.Mutex.Lock()
	isClosed := l.closed
	if !isClosed {
		if l.atClose == nil {
			l.atClose = map[*func()]bool{}
		}
		l.atClose[&closer] = true
	}
	l.Mutex.Unlock()
	if isClosed {
		closer()
	}
	return func() {
		l.Mutex.Lock()
		defer l.Mutex.Unlock()
		delete(l.atClose, &closer)
	}
}

// Shared returns the load's one value for key, made by build on first use.
// Facilities keep their per-brain state here.
func Shared[T any](l *Load, key any, build func() T) T {
	l.Mutex.Lock()
	defer l.Mutex.Unlock()
	value, ok := l.shared[key].(T)
	if !ok {
		if l.shared == nil {
			l.shared = map[any]any{}
		}
		value = build()
		l.shared[key] = value
	}
	return value
}
