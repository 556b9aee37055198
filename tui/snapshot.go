package tui

import (
	"context"
	"errors"
	"math"
	"reflect"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A query is all that decides a frame of the session screen.
type query struct {
	choice   choice
	window   window
	readings [regions]reading
	// view names the one on show. needs are those of the frame before.
	view         string
	needs        needs
	scrolledBack bool
	// refresh takes in what the log has gained first.
	refresh bool
}

// A snapshot answers a query. Nothing in it changes once it is made.
type snapshot struct {
	scene      scene
	layout     layout
	deliveries []func()
	// sent are the messages for the input's history.
	sent []string
	err  error
}

// A traceOwner holds a session's trace and its connection, for one goroutine.
type traceOwner struct {
	reader *sessionlog.Reader
	trace  *flame.Trace
	// openWhole makes a connection that gives whole payloads. The one above gives excerpts of large ones.
	openWhole func() (*sessionlog.Reader, error)
	// running is nil unless this process runs the brain.
	running steer.Brain
	caches  map[reflect.Type]any

	// known has the latest facts, and no choice.
	known scene
	// lastEvent is the latest in the log, whose two times tie the session's clock to the wall's.
	lastEvent         event.Event
	rewound, replaced bool
}

// answer makes the snapshot for a query.
func (o *traceOwner) answer(q query) (snap snapshot) {
	o.replaceSpoiltTrace()
	o.known.unreadable = o.trace.Err()
	if q.refresh {
		snap.err = o.refresh()
	}
	q.choice.replay = q.choice.replay.advanced(source{o.known, o})
	o.moveEnd(q.choice.replay)
	o.updateFacts()

	s := source{o.known, o}
	s.choice = q.choice
	s.selected = s.span(s.selected.Seq)
	if s.following || !exists(s.selected) {
		s.selected = s.lead()
	}
	s.lineage = s.lineageOf(s.selected)
	s.proposal = s.findProposal(q.window.width)

	snap.layout, snap.deliveries = s.readPanes(q)
	if q.window.inputRows > 0 {
		snap.sent = s.sentMessages()
	}
	snap.scene = s.scene
	if s.unreadable == nil && o.trace.Err() != nil {
		return o.answer(q) // from the new trace, or with a banner
	}
	return snap
}

// replaceSpoiltTrace starts afresh, once, if the index has been rebuilt too differently for the trace to go on.
func (o *traceOwner) replaceSpoiltTrace() {
	if o.replaced || !errors.Is(o.trace.Err(), index.ErrDamaged) {
		return
	}
	o.replaced = true
	trace, err := o.reader.Trace()
	if err == nil {
		o.trace = trace
		o.known.version++
		_ = o.refresh() // the next one says so if it fails again
	}
}

// refresh takes in what the log has gained.
func (o *traceOwner) refresh() error {
	// Info comes first: what arrives after it ends the next wait at once.
	info, err := o.reader.Info()
	if err == nil {
		o.known.info = info
		o.known.wasLive = o.known.wasLive || o.known.live()
	}
	if o.trace.Refresh() || o.known.version == 0 {
		o.lastEvent, _ = o.trace.Event(o.trace.Extent().LastSeq) // an empty session has no spans to time
		o.known.version++
	}
	return err
}

// moveEnd takes the trace's end to where a replay has got, or else to the present.
func (o *traceOwner) moveEnd(r replay) {
	if r.on {
		o.trace.Rewind(r.seq)
		o.trace.SetNow(r.now)
		o.rewound = true
		return
	}
	if o.rewound {
		o.trace.Rewind(math.MaxInt64)
		o.rewound = false
	}
	if o.known.live() && !o.known.isRemote() {
		sinceLast := time.Since(time.UnixMilli(o.lastEvent.Ms + 1))
		o.trace.SetNow(o.lastEvent.Ns + int64(sinceLast))
	}
}

func (o *traceOwner) updateFacts() {
	f := &o.known.facts
	status := o.trace.Status()
	if status.Load != f.status.Load {
		start, _ := o.trace.Event(status.Load) // without one, the brain counts as an invocation brain
		f.load = payload.LoadOf(start)
	}
	if o.running != nil {
		f.brain = o.running.State()
		f.finding = f.brain.Rerun
	}
	o.updateHolding(status)
	f.status = status
	f.logged = o.trace.Extent()
	f.counts = o.trace.Counts()

	s := source{o.known, o}
	f.latestRoot = s.findLatestRoot()
	f.holdout = s.findHoldout()
	f.exit = s.findExit()
	f.anyOpen = exists(s.newestOpen())
	if f.lastSeq != o.trace.LastSeq() || f.anyOpen && f.end != o.trace.End() {
		f.version++
	}
	if f.usedAt != o.trace.LastSeq() {
		f.usedAt = o.trace.LastSeq()
		f.used = f.prices.Apply(inside.Of(o.trace).Usage(flame.AllWakes))
	}
	f.lastSeq = o.trace.LastSeq()
	f.end = o.trace.End()
}

// awaitNews waits until the session differs from what is on screen.
func (o *traceOwner) awaitNews(ctx context.Context, seen sessionlog.Info) {
	_, _ = o.reader.Wait(ctx, seen) // the refresh meets the same error, and shows it
}
