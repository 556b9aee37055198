package tui

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// An escape is the one thing that Escape does now.
type escape struct {
	// name is for the footer. It is empty when Escape seems to do nothing.
	name   string
	intent intent
	// urgent means that it does not wait for the screen to catch up with earlier keys.
	urgent bool
}

// doing is the intent to call a function.
func doing(fn func()) result {
	return func() intent {
		fn()
		return nil
	}
}

func (s *session) escape() escape {
	filtered, isFilterer := s.view().(filterer)
	zoomable, isZoomer := s.view().(zoomer)
	switch {
	case s.search.open():
		return escape{name: "cancel the search", intent: doing(s.search.cancel), urgent: true}
	case s.goTo.typing:
		return escape{name: "cancel", intent: doing(s.goTo.cancel), urgent: true}
	case s.reader.isOpen && s.focus != inApproval:
		return escape{name: "close", intent: doing(s.closeReader)}
	case isFilterer && filtered.filterText() != "":
		return escape{name: "clear the filter", intent: doing(func() { filtered.setFilter("") })}
	case s.replay.on:
		return escape{name: "end the replay", intent: doing(s.endReplay)}
	case s.listens():
		return escape{name: "cannot interrupt", intent: cannotStop}
	case s.live() && s.status.Awake && !s.status.Aborted:
		return escape{name: "interrupt", intent: s.interrupt(), urgent: true}
	case s.programRuns() && s.runsHere:
		return escape{name: "interrupt", intent: s.interrupt(), urgent: true}
	case s.live() && s.runsHere:
		// The screen may be a frame behind a wake that has just begun.
		return escape{intent: s.interrupt(), urgent: true}
	case s.wasLive:
		return escape{}
	case s.enlarged:
		return escape{name: "all panes", intent: doing(func() { s.enlarged = false })}
	case isZoomer && zoomable.zoomed():
		return escape{name: "zoom out", intent: doing(zoomable.unzoom)}
	default:
		return escape{name: "back", intent: s.back()}
	}
}

func (s *session) interrupt() order {
	if s.runsHere {
		return order{steer.Interrupt{Wake: steer.AnyWake}}
	}
	return order{steer.Interrupt{Wake: s.status.Wake.Wake}}
}

// typedInto returns what a key edits, or nil if it is a command.
func (s *session) typedInto(pressed tea.KeyMsg) editor {
	switch {
	case isEscape(pressed) || pressed.Type == tea.KeyEnter && !pressed.Alt:
		return nil
	case s.search.typing:
		return &s.search.field
	case s.goTo.typing:
		return &s.goTo.field
	case s.focus == inApproval && s.focusBefore == inInput && s.approval.wasTyping && !s.approval.isListening() && !key.Matches(pressed, keyPane):
		return &s.message // the user has not looked up yet
	case s.beginsAMessage(pressed):
		return &s.message
	case s.overshoots(pressed), s.endsInput(pressed):
		return nil
	case s.focus != inInput || key.Matches(pressed, keyPane) || pressed.Type == tea.KeyPgUp || pressed.Type == tea.KeyPgDown:
		return nil
	default:
		return &s.message
	}
}

func (s *session) key(pressed tea.KeyMsg) intent {
	switch {
	case isEscape(pressed):
		return s.escape().intent
	case s.search.typing:
		return s.enterSearch()
	case s.goTo.typing:
		return s.goTo.enter()
	case key.Matches(pressed, keyPane):
		s.cycleFocus(pressed.Type == tea.KeyShiftTab)
	case s.focus == inApproval && s.approval.isListening() && key.Matches(pressed, keyEnlarge):
		s.enlarged = !s.enlarged
	case s.focus == inApproval && s.approval.isListening():
		return s.approval.key(s.scene, pressed)
	case s.focus == inApproval:
	case s.focus == inReader:
		return s.readerKey(pressed)
	case s.overshoots(pressed):
		s.borrowed.lastUsed = time.Now()
		return s.command(pressed)
	case s.focus == inInput && pressed.Type == tea.KeyEnter:
		return s.send()
	case s.endsInput(pressed):
		return order{steer.EndInput{}}
	case s.focus == inInput && s.load.HasOutput:
		return s.move(inOutput, motions[pressed.String()])
	case s.focus == inInput:
		return s.move(inConversation, motions[pressed.String()])
	case pressed.Paste && s.takesMessages():
		s.focus = inInput
		s.message.update(pressed)
	case key.Matches(pressed, s.view().traits().keys...):
		return s.view().key(s.scene, pressed)
	default:
		return s.command(pressed)
	}
	return nil
}

// command handles the keys that mean the same in every pane.
func (s *session) command(pressed tea.KeyMsg) intent {
	name := pressed.String()
	switch {
	case key.Matches(pressed, keyHelp):
		return showHelp(s.theme, sessionKeys(s.views))
	case key.Matches(pressed, keyBack):
		return s.leave()
	case key.Matches(pressed, viewKeys(s.views)):
		s.tab = int(name[0] - '1')
		s.focus = inView
	case key.Matches(pressed, keySearch):
		s.search.begin()
	case key.Matches(pressed, keyGoTo):
		s.goTo.typing = true
	case key.Matches(pressed, keyEnlarge):
		s.enlarged = !s.enlarged
	case key.Matches(pressed, keyWeigh):
		return s.weighByNext()
	case key.Matches(pressed, keySlowest) && s.weight != byTime:
		return lookup(showHeaviestWake)
	case key.Matches(pressed, keyMatch):
		return s.findNext(name == "N", false)
	case key.Matches(pressed, keyCall):
		return s.stepToCall(name == "M")
	case pressed.Type == tea.KeyEnter && s.entersCall():
		return readCall{call: s.selected}
	case key.Matches(pressed, keyCopy) && s.focus == inConversation:
		return s.conversation.copyMessage()
	case key.Matches(pressed, keyCopy) && s.focus == inOutput:
		return lookup(copyOutput)
	case key.Matches(pressed, keyCopy):
		return copyDetails(s.view().describe())
	case key.Matches(pressed, keyEdit):
		return lookup(editFailingLine)
	case key.Matches(pressed, keyFailure):
		return showOrigin(event.Failed, name == "F", "Nothing failed in this session.")
	case key.Matches(pressed, keyAbort):
		return showOrigin(event.Interrupted, name == "I", "Nothing was interrupted in this session.")
	case key.Matches(pressed, keySlowest):
		return lookup(func(s source) intent { return s.showSlowest(s.trace.Of(s.unit())) })
	case key.Matches(pressed, keyScope):
		s.wholeSession = !s.wholeSession
	case key.Matches(pressed, keyPause):
		return s.togglePause()
	case key.Matches(pressed, keyBreak):
		return s.toggleBreakpoint()
	case key.Matches(pressed, keyFork):
		return s.fork()
	case key.Matches(pressed, keyReplay):
		return s.startReplay()
	case s.replay.on && key.Matches(pressed, keyFollow, keyStep, keySpeed):
		return s.controlReplay(name)
	case key.Matches(pressed, keyStepOn):
		return s.step(name == ">")
	case key.Matches(pressed, keyFollow) && s.following && s.live():
		s.following = false
	case key.Matches(pressed, keyFollow):
		s.follow()
	default:
		return s.move(s.focus, motions[name])
	}
	return nil
}

func (s *session) leave() intent {
	if s.runsHere && s.programRuns() {
		return ask(s.theme, s, "End the program and leave?", s.back())
	}
	if s.runsAWake() {
		return ask(s.theme, s, "Stop the running wake and leave?", s.back())
	}
	return s.back()
}

// runsAWake reports whether leaving would stop one.
func (s *session) runsAWake() bool { return s.runsHere && s.live() && s.status.Awake }

// back closes the screen, and unloads a brain that runs here.
func (s *session) back() goBack {
	unload := s.unload
	if unload == nil {
		return goBack{}
	}
	return goBack{then: task(func(outside) result { return just(filesChanged{unload()}) })}
}

func (s *session) move(r region, m motion) intent {
	if m == still || r == inInput {
		return nil
	}
	if m > enter || m == enter && r != inConversation {
		r = inView // zooming is the view's, wherever the focus is
	}
	return s.pane(r).move(s.scene, m)
}

func (s *session) cycleFocus(backwards bool) {
	step := region(1)
	if backwards {
		step = regions - 1
	}
	for range regions {
		s.focus = (s.focus + step) % regions
		if s.layout.reachable(s.scene, s.focus) {
			return
		}
	}
}

func (s *session) enterSearch() intent {
	text := s.search.enter()
	filtered, isFilterer := s.view().(filterer)
	if isFilterer && !s.reader.isOpen {
		filtered.setFilter(text)
		return nil
	}
	s.search.seek(text)
	return s.findNext(false, true)
}

func (s *session) send() intent {
	text := s.message.text()
	if strings.TrimSpace(text) == "" && !s.watched() {
		return order{steer.Resume{}}
	}
	s.message.commit()
	s.endReplay()
	s.follow()
	return order{steer.Send{Text: text}}
}

// weighByNext goes to the table first, unless the view has totals.
func (s *session) weighByNext() intent {
	if s.used.Calls == 0 && s.weight == byTime {
		return notice("Only model calls have tokens and a cost, and this session has none.")
	}
	if s.view().traits().totals || s.weight == byTime {
		s.weight = s.weight.next()
	}
	if !s.view().traits().totals {
		s.tab = slices.IndexFunc(s.views, func(v view) bool { return v.traits().name == tableName })
		s.focus = inView
	}
	return nil
}

// steered says why a command failed, if it did. A message that was not sent goes back into the input.
func (s *session) steered(command steer.Command, err error) intent {
	unsent, isSend := command.(steer.Send)
	_, isAnswer := command.(steer.Answer)
	switch {
	case err == nil:
		return nil
	case isAnswer:
		s.approval.answered = false
		return notice("Not answered: " + err.Error())
	case isSend:
		s.message.set(unsent.Text + s.message.text())
		return notice("Not sent: " + err.Error())
	default:
		return notice(err.Error())
	}
}

// showOrigin goes to the next failure or interruption, and round from the end to the start.
func showOrigin(outcome event.Outcome, backwards bool, none notice) lookup {
	return func(s source) intent {
		from := s.selected.Seq
		if s.selected.Origin && s.selected.Outcome == outcome {
			from = s.selected.EndSeq
		}
		restart := event.None
		if backwards {
			restart = math.MaxInt64
		}
		found, ok := s.trace.NextOrigin(outcome, from, backwards)
		if !ok {
			found, ok = s.trace.NextOrigin(outcome, restart, backwards)
		}
		if !ok {
			return none
		}
		return showSpan{found}
	}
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

func (s *session) mouse(msg tea.MouseMsg) intent {
	if isClick(msg) && s.layout.withTabs && msg.Y == s.layout.boxes[inView].y-1 {
		tab, ok := s.tabAt(msg.X)
		if ok {
			s.tab = tab
			s.focus = inView
		}
		return nil
	}
	r, x, y := s.layout.regionAt(msg.X, msg.Y)
	if r == regions {
		return nil
	}
	turner, isTurner := s.pane(r).(wheelTurner)
	switch {
	case isClick(msg) && r == inInput:
		s.focus = r
		return nil
	case isClick(msg):
		s.focus = r
		return s.pane(r).click(s.scene, x, y)
	case isTurner && wheel(msg) != still:
		return turner.turnWheel(s.scene, wheel(msg), x)
	default:
		return s.move(r, wheel(msg))
	}
}
