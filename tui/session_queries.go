package tui

import (
	"context"
	"reflect"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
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
	// Keys that come closer than keysInARush leave no time to read ahead.
	keysInARush = 3 * time.Millisecond
)

// A backstage is a session's three goroutines, and what it has asked of them. Each has one
// job, so that no read waits for a search, and Escape waits for neither.
type backstage struct {
	lifetime context.Context
	reads    *worker[*traceOwner]
	searches *worker[*sessionlog.Reader]
	steering *worker[steer.Target]

	// cancelQuery makes the latest query stale, so that its answer is dropped.
	cancelQuery context.CancelFunc
	// outdated means that the frame does not show the latest input yet.
	outdated bool
	// lookups and commands count those without an answer.
	lookups, commands int

	refreshedAt, hurryUntil time.Time
}

// openSession reads the end of a session, and starts its goroutines. brain is nil unless this process runs it.
func openSession(t *theme, out outside, path string, brain steer.Brain) (*session, error) {
	owner := &traceOwner{running: brain, caches: map[reflect.Type]any{}}
	owner.openWhole = func() (*sessionlog.Reader, error) { return out.launcher.Open(path) }
	owner.known.theme = t
	owner.known.prices = out.prices
	owner.known.status = flame.Status{Load: event.None}
	inside.Edit(&owner.known.status).Hold = event.None
	inside.Edit(&owner.known.status).Breakpoints = event.None
	forSearch, err := owner.open(out, path)
	if err != nil {
		return nil, err
	}

	// The last connection to go tidies the session's files up, so they go one after another.
	searchClosed := make(chan struct{})
	allClosed := make(chan struct{})
	closeSearch := func() {
		defer close(searchClosed)
		_ = forSearch.Close() // it has no events to lose
	}
	closeReader := func() {
		defer close(allClosed)
		<-searchClosed
		_ = owner.reader.Close()
	}

	s := newSession(owner.known, brain != nil)
	var target steer.Target = inside.Of(owner.reader)
	if brain != nil {
		target = brain
		s.unload = func() error {
			<-allClosed
			return brain.Close()
		}
	} else if s.live() && target.Do(steer.Watching{}) == nil { // before the first frame, and any key's command
		out.running.Go(func() { keepAnnouncing(out.ctx, target) })
	}
	s.backstage = backstage{
		lifetime:    out.ctx,
		reads:       startWorker(out, owner, closeReader),
		searches:    startWorker(out, forSearch, closeSearch),
		steering:    startWorker(out, target, func() {}),
		cancelQuery: func() {},
	}
	return s, nil
}

// keepAnnouncing tells a brain in another process that someone is still here to be asked, while both last.
func keepAnnouncing(ctx context.Context, brain steer.Target) {
	for waitFor(ctx, steer.WatchingEvery) {
		if brain.Do(steer.Watching{}) != nil {
			return
		}
	}
}

// open starts the brain, if there is one, and reads the first facts. It returns a second connection.
func (o *traceOwner) open(out outside, path string) (forSearch *sessionlog.Reader, err error) {
	o.reader, err = out.open(path)
	if err != nil {
		return nil, err
	}
	if o.running != nil {
		o.running.Start()
	}
	o.trace, err = o.reader.Trace()
	if err == nil {
		err = o.refresh()
	}
	if err == nil {
		o.known.finding = o.recordedFinding()
		o.updateFacts()
		forSearch, err = out.open(path)
	}
	if err != nil {
		_ = o.reader.Close() // err says what matters
	}
	return forSearch, err
}

// update asks for the snapshot that shows the screen's state now.
func (s *session) update() {
	s.cancelQuery()
	s.outdated = true
	if s.lookups > 0 {
		return // its answer will ask
	}
	q := s.query()
	q.refresh = s.changing() && !time.Now().Before(s.nextFrameAt())
	s.submit(q, func(context.Context, *traceOwner) {})
}

// watch asks for the next frame of a changing screen. There is only ever one such query, so a
// flood of events is one message a frame, and a session where nothing happens costs nothing.
func (s *session) watch() {
	if !s.changing() {
		s.readAhead()
		return
	}
	due := s.nextFrameAt()
	seen := s.info
	clockShows := s.replay.playing || !s.replay.on && s.anyOpen && !s.hold.exists()
	awaitsFinding := s.awaitsFinding()
	q := s.query()
	q.refresh = true
	s.submit(q, func(ctx context.Context, owner *traceOwner) {
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return
		}
		if awaitsFinding {
			var stop context.CancelFunc
			ctx, stop = owner.untilFinding(ctx)
			defer stop()
		}
		if !clockShows {
			owner.awaitNews(ctx, seen)
		}
	})
}

// readAhead uses the pause after a key to answer the queries that the next may make, for what that caches.
func (s *session) readAhead() {
	focused, foresees := s.pane(s.focus).(foreseer)
	if !foresees {
		return
	}
	likely := focused.likelyNext(s.scene)
	onScreen := s.scene
	q := s.query()
	q.choice.following = false
	ctx := s.replaceQuery()
	s.reads.submit(func(owner *traceOwner) result {
		select {
		case <-time.After(keysInARush):
		case <-ctx.Done():
		}
		for _, find := range likely {
			if ctx.Err() != nil {
				break
			}
			q.choice.selected = find(source{onScreen, owner})
			owner.answer(q)
		}
		return nil
	})
}

// replaceQuery makes the latest query stale, and returns the context of the next.
func (s *session) replaceQuery() context.Context {
	s.cancelQuery()
	ctx, cancel := context.WithCancel(s.lifetime)
	s.cancelQuery = cancel
	return ctx
}

func (s *session) changing() bool { return s.live() || s.replay.playing || s.awaitsFinding() }

func (s *session) nextFrameAt() time.Time {
	pace := framePace
	switch {
	case s.replay.playing:
	case time.Now().Before(s.hurryUntil):
		pace = hurriedPace
	case s.hold.exists(): // only news makes a frame
	case s.status.Paused:
		pace = pausedPace
	case s.continuous(), s.proposal.exists() && s.approval.isListening():
		pace = continuousPace
	}
	return s.refreshedAt.Add(pace)
}

// submit has a query answered once wait has returned.
func (s *session) submit(q query, wait func(context.Context, *traceOwner)) {
	ctx := s.replaceQuery()
	s.reads.submit(func(owner *traceOwner) result {
		wait(ctx, owner)
		if ctx.Err() != nil {
			return nil
		}
		snap := owner.answer(q)
		return func() intent {
			if ctx.Err() != nil {
				return nil
			}
			if q.refresh {
				s.refreshedAt = time.Now()
			}
			s.outdated = false
			s.show(snap)
			toDifference := s.goToDifference()
			if toDifference != nil {
				return s.act(toDifference)
			}
			if s.layout.alone != s.alone() { // an approval has taken the focus, or given it back
				s.update()
				return nil
			}
			s.watch()
			return nil
		}
	})
}

// behind reports whether an input is still on its way to the screen.
func (s *session) behind() bool { return s.outdated }

func (s *session) look(find lookup) {
	s.lookups++
	onScreen := s.scene
	s.reads.submit(func(owner *traceOwner) result {
		found := find(source{onScreen, owner})
		return func() intent {
			s.lookups--
			return s.act(found)
		}
	})
}

func (s *session) searchLog(search logSearch) {
	s.searches.submit(func(log *sessionlog.Reader) result {
		found := search(log)
		return func() intent { return s.act(found()) }
	})
}

// steer gives the brain a command, and makes the next frames come at once.
func (s *session) steer(command steer.Command) {
	s.commands++
	s.hurryUntil = time.Now().Add(hurryFor)
	s.steering.submit(func(target steer.Target) result {
		err := target.Do(command)
		return func() intent {
			s.commands--
			return s.act(s.steered(command, err))
		}
	})
}
