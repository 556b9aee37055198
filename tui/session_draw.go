package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// draw adds to the latest snapshot's body the lines that typing changes.
func (s *session) draw(width, height int) []string {
	if s.layout.width != width || s.layout.height != height {
		return nil
	}
	lines := slices.Clone(s.body)
	if s.layout.boxes[inInput].shown {
		lines = append(lines, s.drawInput()...)
	}
	if s.layout.boxes[inApproval].shown {
		lines = append(lines, s.drawPane(inApproval)...)
	}
	return append(lines, s.footer(width))
}

func (s *session) drawBody() []string {
	boxes := s.layout.boxes
	if boxes[inReader].shown {
		return slices.Concat(s.layout.banner, s.drawPane(inReader))
	}
	lines := append([]string{s.header(s.layout.width)}, s.layout.banner...)
	if boxes[inStrip].shown {
		lines = append(lines, s.drawPane(inStrip)...)
	}
	var view []string
	if boxes[inView].shown {
		view = s.drawPane(inView) // before the tabs, since its note depends on what it drew
	}
	if s.layout.withTabs {
		lines = append(lines, s.tabs(s.layout.width))
	}
	lines = append(lines, view...)

	s.details.showOther(s.view().describe())
	beside := boxes[inTree].shown && boxes[inDetails].shown
	switch {
	case beside:
		lines = append(lines, s.sideBySide(s.drawTitled(inTree, "Tree"), s.drawTitled(inDetails, "Details"), "┬")...)
	case boxes[inTree].shown:
		lines = append(lines, s.drawTitled(inTree, "Tree")...)
	case boxes[inDetails].shown:
		lines = append(lines, s.drawTitled(inDetails, "Details")...)
	}
	return append(lines, s.drawTalk(beside)...)
}

// drawTalk draws the conversation and a program's output. isUnderTwo means that a dividing line comes down to them.
func (s *session) drawTalk(isUnderTwo bool) []string {
	boxes := s.layout.boxes
	note := s.conversation.note(s.layout.needs.silent)
	talk := s.drawNoted(inConversation, "Conversation", note)
	printed := s.drawNoted(inOutput, "Output", s.output.note())
	switch {
	case talk != nil && printed != nil && isUnderTwo:
		return s.sideBySide(talk, printed, "┼")
	case talk != nil && printed != nil:
		return s.sideBySide(talk, printed, "┬")
	case talk != nil && isUnderTwo:
		rest := boxes[inDetails].width + 1
		talk[0] = s.rule("Conversation", "", s.focus == inConversation, boxes[inTree].width) +
			newLine(rest).put(s.dim, "┴").noted(s.dim, note).String()
	}
	return append(talk, printed...)
}

func (s *session) drawPane(r region) []string {
	place := s.layout.boxes[r]
	scene := s.scene
	scene.focused = s.focus == r
	return frame(s.pane(r).draw(scene, place.width, place.height), place.width, place.height)
}

func (s *session) drawTitled(r region, title string) []string {
	const roomForTitle = 13
	width := s.layout.boxes[r].width
	note := ""
	if r == inTree {
		note = s.breakpointsNote(width - roomForTitle)
	}
	return s.drawNoted(r, title, note)
}

// drawNoted gives nil for a pane that is not shown.
func (s *session) drawNoted(r region, title, note string) []string {
	place := s.layout.boxes[r]
	if !place.shown {
		return nil
	}
	return append([]string{s.rule(title, note, s.focus == r, place.width)}, s.drawPane(r)...)
}

// sideBySide joins two titled panes of one height. The divider is what stands between their titles.
func (t *theme) sideBySide(left, right []string, divider string) (lines []string) {
	for i := range left {
		lines = append(lines, left[i]+newLine(1).put(t.dim, divider).String()+right[i])
		divider = "│"
	}
	return lines
}

func (s *session) tabLabel(tab int) string {
	return fmt.Sprintf(" %d %s ", tab+1, s.views[tab].traits().name)
}

func (s *session) tabAt(x int) (tab int, ok bool) {
	for tab := range s.views {
		x -= textWidth(s.tabLabel(tab))
		if x <= 0 {
			return tab, true
		}
	}
	return 0, false
}

func (s *session) tabs(width int) string {
	l := newLine(width).to("", 1)
	for tab := range s.views {
		switch {
		case tab != s.tab:
			l.put(s.dim, s.tabLabel(tab))
		case s.focus == inView:
			l.put(s.chip, s.tabLabel(tab))
		default:
			l.put(s.idleCursor, s.tabLabel(tab))
		}
	}
	mode := run{s.dim, ""}
	switch {
	case s.replay.on:
		return l.flush(run{s.heading, s.replay.describe()}).String()
	case s.live() && s.following:
		mode = run{s.outcome[event.Running], "following"}
	case s.live():
		mode.text = "frozen"
	}
	note := s.view().note(s.scene)
	if note == "" || textWidth(note+mode.text)+5 > l.room() {
		return l.flush(mode).String()
	}
	if mode.text != "" {
		note += "  "
	}
	return l.flush(run{s.dim, note}, mode).String()
}

func (s *session) drawInput() []string {
	place := s.layout.boxes[inInput]
	focused := s.focus == inInput && !s.asks()
	return frame(s.message.draw(s.theme, s.placeholder(), focused, place.width, place.height), place.width, place.height)
}

// placeholder is what an empty input says.
func (f facts) placeholder() string {
	waiting := f.status.Waiting > 0 && !f.continuous()
	switch {
	case f.watched():
		return "Type a line for " + f.info.Brain
	case f.brain.Unheard > 0 && f.brain.MayLoad:
		return plain.Count(f.brain.Unheard, "message") + " waiting for the brain to load"
	case f.brain.Unheard > 0:
		return plain.Count(f.brain.Unheard, "message") + " dropped: the brain did not load"
	case waiting && f.status.Awake:
		return plain.Count(f.status.Waiting, "message") + " waiting for the next wake"
	case waiting && f.status.Loaded:
		return "Enter sends the waiting message"
	default:
		return "Message " + f.info.Brain
	}
}

func (s *session) footer(width int) string {
	_, isFilterer := s.view().(filterer)
	_, isZoomer := s.view().(zoomer)
	isZoomer = isZoomer && !slices.Contains(s.view().hints(s.scene), "enter")
	if s.search.open() {
		return s.search.draw(s.scene, isFilterer && !s.reader.isOpen, width)
	}
	if s.goTo.typing {
		return s.goTo.draw(s.scene, width)
	}
	escape := s.escape().name
	pairs := []string{"esc", cmp.Or(escape, "nothing to interrupt")}
	if s.notice != "" {
		return s.hints(width, pairs...).put(s.plain, "   ").put(s.heading, string(s.notice)).String()
	}
	if s.focus == inInput && s.hold.exists() {
		return s.hints(width, append(pairs, "tab", "to step or let go", "enter", "send", "ctrl+c", "quit")...).String()
	}
	if s.focus == inInput && s.watched() {
		return s.hints(width, append(pairs, "enter", "send", "tab", "trace", "ctrl+d", "end its input", "ctrl+c", "quit")...).String()
	}
	if s.focus == inInput {
		return s.hints(width, append(pairs, "enter", "send", "tab", "trace", "ctrl+j", "new line", "ctrl+c", "quit")...).String()
	}
	if s.focus == inApproval && !s.approval.isListening() {
		return s.hints(width, pairs...).String()
	}
	if s.focus == inApproval {
		return s.hints(width, append(pairs, "y a n", "choose", "enter", "answer", "↑ ↓", "scroll", "tab", "trace", "z", "enlarge", "ctrl+c", "quit")...).String()
	}
	add := func(when bool, more ...string) {
		if when {
			pairs = append(pairs, more...)
		}
	}
	mayFork := s.whyNoFork() == ""
	add(s.proposal.exists(), "tab", "to the approval")
	if s.focus == inReader {
		add(true, "enter", "fold", "m M", "next, previous call")
		add(mayFork, "R", "run again from here")
		add(true, "/", "search", "y", "copy", "?", "keys")
		add(s.sought != "", "n N", "matches")
		return s.hints(width, pairs...).String()
	}
	add(true, s.holdHints()...)
	add(true, "?", "keys")
	add(s.focus == inConversation, s.conversation.hints()...)
	add(s.focus == inOutput, "y", "copy")
	add(s.entersCall(), "enter", "read the call")
	add(s.used.Calls > 0 && !s.entersCall(), "m", "model call")
	add(s.replay.on, "space", "play/pause", ", .", "step", "< >", "speed")
	add(!s.replay.on && s.live() && !s.following, "space", "follow")
	mayPause := s.whyNotHeld() == "" && !s.isOrWillBeHeld()
	add(mayPause && s.status.Paused, "p", "resume")
	add(mayPause && !s.status.Paused && (s.continuous() || s.status.Awake), "p", "pause")
	add(mayFork && !s.continuous() && !s.status.Awake, "R", "run again")
	add(s.enlarged && escape != "all panes", "z", "all panes")
	add(true, s.view().hints(s.scene)...)
	add(s.used.Calls > 0, "u", s.weight.next().String())
	add(s.counts.Failures > 0, "f", "failure")
	add(s.counts.Interruptions > 0, "i", "interruption")
	add(isZoomer && !s.entersCall() && s.focus != inConversation, "enter", "zoom")
	add(true, "tab", "pane")
	add(escape != "back", "q", "back")
	add(s.weight == byTime, "s", "slowest "+s.unit().String())
	add(s.weight != byTime, "s", "costliest wake")
	add(!isFilterer, "/", "search")
	add(true, ":", "go to")
	add(!s.enlarged, "z", "enlarge")
	add(true, "r", "replay", "ctrl+c", "quit")
	return s.hints(width, pairs...).String()
}
