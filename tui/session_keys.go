package tui

import (
	"math"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// The views, by their place in the tabs.
const (
	timelineView = iota
	mergedView
	tableView
	eventsView
	worldViewAt
)

// escape returns the one thing that Escape does now, and its name for the footer.
// The name is empty when it does nothing.
func (s *session) escape() (name string, do func() intent) {
	simply := func(fn func()) func() intent {
		return func() intent {
			fn()
			return nil
		}
	}
	switch {
	case s.search.open():
		return "cancel the search", simply(s.search.cancel)
	case s.view == eventsView && s.events.filter != "":
		return "clear the filter", simply(func() { s.events.setFilter("") })
	case s.replay != nil:
		return "end the replay", simply(s.endReplay)
	case s.live() && s.status.Awake && !s.status.Aborted:
		return "interrupt", simply(s.interrupt)
	case s.live() && s.brain != nil:
		// The screen may be a frame behind a wake that has just begun.
		return "", simply(s.interrupt)
	case s.wasLive:
		return "", simply(func() {})
	}
	if z, ok := s.views[s.view].(zoomer); ok && z.zoomed() {
		return "zoom out", simply(z.unzoom)
	}
	return "back", s.leave
}

func (s *session) interrupt() {
	if s.brain != nil {
		_ = s.brain.Do(steer.Interrupt{Wake: steer.AnyWake})
	} else if err := s.reader.Interrupt(s.status.Wake.Wake); err != nil {
		s.notice = err.Error()
	}
	s.steered()
}

func (s *session) key(msg tea.KeyMsg) intent {
	switch {
	case key.Matches(msg, keyEscape):
		_, do := s.escape()
		return do()
	case s.search.typing:
		return s.typeSearch(msg)
	case key.Matches(msg, keyPane):
		s.cycleFocus(msg.Type == tea.KeyShiftTab)
	case s.focus == inInput:
		s.typeMessage(msg)
	case key.Matches(msg, keyHelp):
		return showHelp(s.theme, sessionKeys)
	case key.Matches(msg, keyBack):
		if s.brain != nil && s.live() && s.status.Awake {
			return ask(s.theme, s, "Stop the running wake and leave?", s.leave())
		}
		return s.leave()
	case key.Matches(msg, keySearch):
		s.search.begin()
	case key.Matches(msg, keyMatch):
		return s.seek(msg.String() == "N")
	case key.Matches(msg, keyCopy):
		s.copyDetails()
	case key.Matches(msg, keyEdit):
		return s.edit()
	case msg.Paste && s.brain != nil:
		s.focus = inInput
		s.message.update(msg)
	default:
		s.command(msg)
	}
	return nil
}

// command handles the keys that only change what is shown, or the clock.
func (s *session) command(msg tea.KeyMsg) {
	pressed := msg.String()
	switch {
	case key.Matches(msg, keyView):
		s.view, s.focus = int(pressed[0]-'1'), inView
	case key.Matches(msg, keyFailure):
		s.jumpToOrigin(event.Failed, pressed == "F", "Nothing failed in this session.")
	case key.Matches(msg, keyAbort):
		s.jumpToOrigin(event.Interrupted, pressed == "I", "Nothing was interrupted in this session.")
	case key.Matches(msg, keySlowest):
		s.carryOut(s.showSlowest(s.trace.Of(event.Tick)))
	case key.Matches(msg, keyScope):
		s.wholeSession = !s.wholeSession
		s.version++
	case key.Matches(msg, keySort):
		if t, ok := s.views[s.view].(*table); ok {
			t.sortByNext()
		}
	case key.Matches(msg, keyPause):
		s.togglePause()
	case key.Matches(msg, keyReplay):
		s.startReplay()
	case s.replay != nil && key.Matches(msg, keyFollow, keyStep, keySpeed):
		s.replay.control(s.scene, pressed)
		s.following = true
		s.traceChanged()
		s.stopWatch()
	case key.Matches(msg, keyFollow):
		if s.following = !s.following || !s.live(); s.following {
			s.follow()
		}
	default:
		s.move(s.focus, motions[pressed])
	}
}

func (s *session) follow() {
	s.following = true
	s.timeline.unzoom()
	s.conversation.follow()
	s.choose(s.lead())
}

func (s *session) pane(r region) pane {
	return [...]pane{inView: s.views[s.view], inTree: &s.tree, inDetails: &s.details, inConversation: &s.conversation, inStrip: &s.strip}[r]
}

func (s *session) move(r region, m motion) {
	if m == still || r == inInput {
		return
	}
	if m >= enter {
		r = inView // zooming is the view's, wherever the focus is
	}
	asked := s.pane(r).move(s.scene, m)
	picked, isSpan := asked.(flame.Span)
	if !isSpan {
		s.carryOut(asked)
		return
	}
	switch {
	case r == inView && m == enter && s.view != timelineView && exists(picked):
		s.view = timelineView
		s.jumpTo(picked)
	case r == inStrip:
		s.jumpTo(picked)
	case r == inView && s.view != mergedView && s.view != tableView || r == inTree || r == inDetails:
		s.following = false
		s.moveTo(picked)
	}
}

func (s *session) cycleFocus(backwards bool) {
	step := region(1)
	if backwards {
		step = regions - 1
	}
	for range regions {
		s.focus = (s.focus + step) % regions
		if _, shown := s.regions[s.focus]; shown || s.focus == inDetails && s.regions[inTree] != (box{}) {
			return
		}
	}
}

func (s *session) typeMessage(msg tea.KeyMsg) {
	switch text := s.message.text(); {
	case msg.Type == tea.KeyPgUp || msg.Type == tea.KeyPgDown:
		s.move(inConversation, motions[msg.String()])
	case msg.Type != tea.KeyEnter:
		s.message.update(msg)
	case strings.TrimSpace(text) == "":
		_ = s.brain.Do(steer.Resume{})
		s.steered()
	default:
		if err := s.brain.Do(steer.Send{Text: text}); err != nil {
			s.notice = "Not sent: " + err.Error()
			return
		}
		s.message.commit()
		if s.replay != nil {
			s.endReplay()
		}
		s.follow()
		s.steered()
	}
}

func (s *session) togglePause() {
	switch {
	case !s.continuous():
		s.notice = "Only a continuous brain has a clock to pause."
	case s.brain == nil:
		s.notice = "Only the process that runs a brain can pause it."
	case s.status.Paused:
		_ = s.brain.Do(steer.Resume{})
		s.steered()
	default:
		_ = s.brain.Do(steer.Pause{})
		s.steered()
	}
}

// jumpToOrigin goes to the next failure or interruption, and round from the end to the start.
func (s *session) jumpToOrigin(outcome event.Outcome, backwards bool, none string) {
	from, restart := s.selected.Seq, event.None
	if s.selected.Origin && s.selected.Outcome == outcome {
		from = s.selected.EndSeq
	}
	if backwards {
		restart = math.MaxInt64
	}
	found, ok := s.trace.NextOrigin(outcome, from, backwards)
	if !ok {
		found, ok = s.trace.NextOrigin(outcome, restart, backwards)
	}
	if !ok {
		s.notice = none
		return
	}
	s.showInstance(found)
}

func (s source) showSlowest(total *flame.Total) intent {
	if total == nil || total.Count == 0 {
		return notice("There is nothing to go to yet.")
	}
	slowest := s.span(total.Slowest)
	if !exists(slowest) {
		return notice("The slowest was in a tick that --keep has removed.")
	}
	return showSpan{slowest}
}

// showInstance jumps to a span, in a view that has single spans.
func (s *session) showInstance(span flame.Span) {
	if s.view == mergedView || s.view == tableView {
		s.view = timelineView
	}
	s.jumpTo(span)
}

func (s *session) mouse(msg tea.MouseMsg) {
	if isClick(msg) && msg.Y == s.regions[inView].y-1 {
		if view, ok := tabAt(msg.X); ok {
			s.view, s.focus = view, inView
		}
		return
	}
	for r, b := range s.regions {
		x, y := msg.X-b.x, msg.Y-b.y
		if x < 0 || y < 0 || x >= b.width || y >= b.height {
			continue
		}
		switch m := wheel(msg); {
		case isClick(msg) && r == inInput:
			s.focus = r
		case isClick(msg):
			s.focus = r
			s.carryOut(s.pane(r).click(s.scene, x, y))
		case r == inView && s.view == timelineView && (m == up || m == down):
			s.carryOut(s.timeline.turnWheel(s.scene, m, x))
		default:
			s.move(r, m)
		}
	}
}
