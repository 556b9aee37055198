package tui

import (
	"context"
	"math"
	"reflect"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// How often a changing screen is drawn. A continuous brain shows other ticks in
// every frame, which is only readable at a slower pace.
const (
	framePace      = 33 * time.Millisecond
	continuousPace = 125 * time.Millisecond
	pausedPace     = time.Second
	// After a key that steers the brain, frames come at hurriedPace for hurryFor.
	hurriedPace = 4 * time.Millisecond
	hurryFor    = 250 * time.Millisecond
	// A continuous brain's running tick is followed once it has taken this long.
	hangingTick = 200 * time.Millisecond
)

// A session is the screen for one log: live here, live elsewhere, or past.
type session struct {
	scene
	terminal terminal
	brain    steer.Brain // nil unless this process runs it
	info     sessionlog.Info
	// wasLive stays set when the process ends, so that a late Escape does not leave.
	wasLive bool
	// The wall clock at the latest event, and the session's.
	lastMs, lastNs int64

	views        [5]view
	view         int
	timeline     *timeline
	events       *eventList
	strip        strip
	tree         tree
	details      details
	conversation conversation
	message      field
	search       search
	replay       *replay

	focus   region
	regions map[region]box // where each was last drawn
	notice  string         // replaces the footer's hints until the next key

	watching  bool
	hurry     time.Time
	stopWatch context.CancelFunc
}

// A region is a place that can have the focus, in the order of Tab.
type region uint8

const (
	inInput region = iota
	inView
	inTree
	inDetails
	inConversation
	inStrip
	regions
)

func openSession(t *theme, out outside, path string, brain steer.Brain) (*session, error) {
	reader, err := out.launcher.Open(path)
	if err != nil {
		return nil, err
	}
	out.running.Go(func() {
		<-out.ctx.Done()
		_ = reader.Close() // it has written nothing
	})
	if brain != nil {
		brain.Start()
	}
	trace, err := reader.Trace()
	if err != nil {
		return nil, err
	}
	s := &session{
		scene:    scene{theme: t, traceOwner: &traceOwner{reader, trace, map[reflect.Type]any{}}, choice: choice{selected: nothing, following: true, wholeSession: true}},
		terminal: out.terminal, brain: brain, message: newField(), search: search{field: newField()},
		timeline: new(timeline), events: new(eventList), focus: inView, stopWatch: func() {},
	}
	s.status.Load = event.None
	s.views = [...]view{s.timeline, new(merged), new(table), s.events, new(worldView)}
	if brain != nil && !brain.State().Continuous {
		s.focus = inInput
	}
	s.refresh()
	return s, nil
}

func (s *session) complain(err error) { s.notice = err.Error() }
func (s *session) resize(int, int)    {}
func (s *session) ready(tea.Msg) bool { return true }

func (s *session) enter() intent {
	if s.watching {
		return nil
	}
	s.watching = true
	return s.watch()
}

// leave unloads the brain in a task, since that may take seconds.
func (s *session) leave() intent {
	if s.brain == nil {
		return goBack{}
	}
	return goBack{then: task(func(outside) result { return just(filesChanged{s.brain.Close()}) })}
}

func (s *session) live() bool { return s.info.Status == sessionlog.Live }

// watch waits for the next frame. There is only ever one, so a flood of events is
// one message per frame, and a session where nothing happens costs nothing.
func (s *session) watch() task {
	ctx, cancel := context.WithCancel(context.Background())
	s.stopWatch = cancel
	seen, reader := s.info, s.reader
	playing := s.replay != nil && s.replay.playing
	moving := playing || s.live() && s.replay == nil && len(s.trace.Open()) > 0
	pace := framePace
	switch {
	case playing:
	case time.Now().Before(s.hurry):
		pace = hurriedPace
	case s.status.Paused && s.brain != nil:
		pace = pausedPace
	case s.continuous():
		pace = continuousPace
	}
	return func(out outside) result {
		defer cancel()
		defer context.AfterFunc(out.ctx, cancel)()
		select {
		case <-time.After(pace):
		case <-ctx.Done():
		}
		if !moving && seen.Status == sessionlog.Live {
			_, _ = reader.Wait(ctx, seen) // refresh meets the same error, and shows it
		} else if !moving {
			<-ctx.Done()
		}
		return func() intent {
			s.refresh()
			return several{s.watch(), s.fetchEvents()}
		}
	}
}

// steered makes the next frames come at once.
func (s *session) steered() {
	s.hurry = time.Now().Add(hurryFor)
	s.stopWatch()
}

func (s *session) input(msg tea.Msg) intent {
	var request intent
	switch msg := msg.(type) {
	case tea.KeyMsg:
		s.notice = ""
		request = s.key(msg)
	case tea.MouseMsg:
		s.mouse(msg)
	}
	if request == nil {
		return s.fetchEvents()
	}
	return request
}

// refresh takes in what the log has gained.
func (s *session) refresh() {
	// Info comes first: what arrives after it makes the next watch return at once.
	if info, err := s.reader.Info(); err == nil {
		s.info = info
	} else {
		s.notice = err.Error()
	}
	s.wasLive = s.wasLive || s.live()
	if s.trace.Refresh() || s.version == 0 {
		if e, ok := s.trace.Event(s.trace.Extent().LastSeq); ok {
			s.lastMs, s.lastNs = e.Ms, e.Ns
		}
	}
	switch {
	case s.replay != nil:
		s.replay.advance(s.scene)
	case s.live():
		s.trace.SetNow(s.lastNs + time.Now().UnixNano() - (s.lastMs+1)*1e6)
	}
	s.traceChanged()
}

// traceChanged brings the scene up to date with the trace.
func (s *session) traceChanged() {
	s.version++
	status := s.trace.Status()
	if e, ok := s.trace.Event(status.Load); status.Load != s.status.Load && ok {
		s.load = payload.LoadOf(e)
	}
	s.status = status
	s.logged = s.trace.Extent()
	s.counts = s.trace.Counts()
	s.lastSeq = s.trace.LastSeq()
	s.end = s.trace.End()
	if again := s.span(s.selected.Seq); s.following || !exists(again) {
		s.choose(s.lead())
	} else {
		s.choose(again)
	}
}

// choose sets the selection.
func (s *session) choose(span flame.Span) {
	s.selected = span
	s.lineage = s.lineageOf(span)
}

// moveTo selects a span at the user's wish, which ends following.
func (s *session) moveTo(span flame.Span) {
	if exists(span) {
		s.following = false
		s.choose(span)
	}
}

// jumpTo is moveTo for a span that may be anywhere, or too small to see.
func (s *session) jumpTo(span flame.Span) {
	s.moveTo(span)
	s.timeline.reveal()
}

// lead returns the span that matters most now: what is running, where the process
// died, or what went wrong in the latest wake.
func (s *session) lead() flame.Span {
	open := s.trace.Open()
	if n := len(open); n > 0 && open[0].Outcome == event.Unfinished && s.info.Status != sessionlog.Imported {
		return open[n-1]
	}
	root := s.latestRoot()
	switch root.Outcome {
	case event.Failed, event.Interrupted:
		if origin, ok := s.trace.NextOrigin(root.Outcome, root.EndSeq+1, true); ok && origin.Seq > root.Seq {
			return origin
		}
	case event.Running:
		running := root
		for _, span := range open {
			if span.Wake == root.Wake && span.Seq > root.Seq && (span.Kind != event.System || s.status.Aborted) {
				running = span
			}
		}
		if !s.continuous() || s.replay != nil || running.Seq != root.Seq && running.Duration() > hangingTick {
			return running
		}
	}
	if s.continuous() {
		for _, tick := range s.latest(root, event.Tick, math.MaxInt64, 2) {
			if tick.Outcome != event.Running {
				return tick
			}
		}
	}
	return root
}

// latestRoot is the latest wake, unless a load or an unload after it needs looking at.
func (s *session) latestRoot() flame.Span {
	if s.status.Awake {
		return s.status.Wake
	}
	roots := s.trace.Children(s.trace.Root(), math.MaxInt64, true, 8)
	for i, root := range roots {
		if root.Kind == event.Wake || i == 0 && (root.Outcome == event.Failed || root.Outcome == event.Running) {
			return root
		}
	}
	if len(roots) == 0 {
		return nothing
	}
	return roots[max(slices.IndexFunc(roots, func(root flame.Span) bool { return root.Kind == event.Load }), 0)]
}

// carryOut does what a pane has asked for.
func (s *session) carryOut(asked intent) {
	switch asked := asked.(type) {
	case flame.Span:
		s.moveTo(asked)
	case pick:
		s.following = false
		s.moveTo(asked.span)
	case jumpTo:
		s.jumpTo(asked.span)
	case showSpan:
		s.showInstance(asked.span)
	case openSpan:
		s.view = timelineView
		s.jumpTo(asked.span)
	case notice:
		s.notice = string(asked)
	case result:
		s.carryOut(asked())
	case lookup:
		s.carryOut(asked(s.scene))
	}
}

func (s *session) describeView() []paragraph {
	switch v := s.views[s.view].(type) {
	case interface{ describe(scene) []paragraph }:
		return v.describe(s.scene)
	case interface{ describe() description }:
		if v.describe() != nil {
			return append([]paragraph{}, v.describe()(s.scene, func(e event.Event) event.Event { return e })...)
		}
	}
	return nil
}

// doing is the intent to call a function.
func doing(fn func()) result {
	return func() intent {
		fn()
		return nil
	}
}

func (s *session) fetchEvents() intent {
	if s.view != eventsView {
		return nil
	}
	s.events.reading()(s.scene, 0, 0)()
	search := s.events.fetch(s.scene)
	if search == nil {
		return nil
	}
	return task(func(outside) result {
		found := search(s.reader)
		return func() intent {
			found()
			return s.fetchEvents()
		}
	})
}
