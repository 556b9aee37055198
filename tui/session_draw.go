package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A box is a rectangle of the screen.
type box struct{ x, y, width, height int }

const (
	// sideBySide is the width that the tree and the details need together.
	sideBySide = 64
	// bigSession is the size from which the gate is suggested.
	bigSession = 1 << 30
)

var viewNames = [...]string{"Timeline", "Merged", "Table", "Events", "World"}

// share divides rows among the view, the tree and details, and the conversation.
// The last two include their titles, and are dropped before they get too small to use.
func (s *session) share(rows int) (view, lower, talk int) {
	if rows >= 8 {
		talk = min(max(rows*3/11, 3), 14)
	}
	if rows >= 8 && s.focus == inConversation {
		talk = rows * 3 / 5
	} else if rows >= 8 && (s.continuous() || s.view != timelineView) {
		talk = min(talk, 3+rows/16)
	}
	switch rest := rows - talk; {
	case rest < 11:
		return rest, 0, talk
	case s.focus == inDetails:
		view = min(rest/2, 7)
	case s.view == timelineView:
		view = min(max(rest*2/5, 7), 12)
	default:
		view = rest - min(max(rest/3, 5), 14)
	}
	return view, rows - talk - view, talk
}

func (s *session) draw(width, height int) []string {
	s.regions = map[region]box{}
	lines := []string{s.header(width)}
	// place draws a pane at the end of lines.
	place := func(r region, x, w, h int) []string {
		scene := s.scene
		scene.focused = s.focus == r
		s.regions[r] = box{x, len(lines), w, h}
		reader, reads := s.pane(r).(interface{ reading() reading })
		if reads {
			reader.reading()(scene, w, h)()
		}
		return frame(s.pane(r).draw(scene, w, h), w, h)
	}
	if banner := s.banner(width); height >= 6 {
		lines = append(lines, banner...)
	}
	if height >= 14 {
		lines = append(lines, place(inStrip, 0, width, 1)...)
	}
	below := 1
	if s.brain != nil && height >= 4 {
		below = 2
	}
	tabs := len(lines)
	if height >= 8 {
		lines = append(lines, "")
	}
	view, lower, talk := s.share(max(height-len(lines)-below, 0))
	if lines = append(lines, place(inView, 0, width, view)...); height >= 8 {
		lines[tabs] = s.tabs(width) // after the view, whose note depends on what it drew
	}

	s.details.showOther(nil)
	if other := s.describeView(); other != nil {
		s.details.showOther(func(scene, func(event.Event) event.Event) []paragraph { return other })
	}
	switch split := width * 9 / 20; {
	case lower == 0:
	case s.view == timelineView && width >= sideBySide:
		split = min(split, 72)
		lines = append(lines, s.rule("Tree", "", s.focus == inTree, split)+newLine(1).put(s.dim, "┬").String()+
			s.rule("Details", "", s.focus == inDetails, width-split-1))
		tree, details := place(inTree, 0, split, lower-1), place(inDetails, split+1, width-split-1, lower-1)
		for i := range tree {
			lines = append(lines, tree[i]+newLine(1).put(s.dim, "│").String()+details[i])
		}
	case s.view == timelineView && s.focus != inDetails:
		lines = append(lines, s.rule("Tree", "", s.focus == inTree, width))
		lines = append(lines, place(inTree, 0, width, lower-1)...)
	default:
		lines = append(lines, s.rule("Details", "", s.focus == inDetails, width))
		lines = append(lines, place(inDetails, 0, width, lower-1)...)
	}
	if talk > 0 {
		rule := s.rule("Conversation", "", s.focus == inConversation, width)
		if tree, ok := s.regions[inTree]; ok && tree.width < width {
			rule = s.rule("Conversation", "", s.focus == inConversation, tree.width) +
				newLine(width-tree.width).put(s.dim, "┴").fill(s.dim, "─", width).String()
		}
		lines = append(lines, rule)
		lines = append(lines, place(inConversation, 0, width, talk-1)...)
	}
	if below == 2 {
		s.regions[inInput] = box{0, len(lines), width, 1}
		lines = append(lines, s.prompt(width))
	}
	return append(lines, s.footer(width))
}

func (s *session) header(width int) string {
	l := newLine(width).to("", 1).within(s.heading, s.info.Brain, max(width/4, 8)).put(s.dim, " · "+s.info.ID+"   ")
	l.runs(s.state()...)

	var counts []run
	for _, count := range wakeCounts(s.info) {
		tint := s.outcome[count.outcome]
		if count.n == 0 {
			tint = s.dim
		}
		counts = append(counts, run{tint, "  " + plain.Glyph(count.outcome) + " " + plain.Number(count.n)})
	}
	if shed := s.trace.Counts().Shed; shed > 0 {
		counts = append(counts, run{s.bold, "   " + plain.Number(shed) + " shed"})
	}
	return l.flush(append(counts, run{s.dim, "   " + plain.Count(s.info.Events, "event")}, run{s.dim, " · " + plain.Size(s.info.Bytes)})...).String()
}

// state says what the brain is doing.
func (s *session) state() []run {
	say := func(o event.Outcome, word string) run { return run{s.outcome[o], plain.Glyph(o) + " " + word} }
	root := s.latestRoot()
	if !exists(root) {
		return nil
	}
	name, took := run{s.bold, title(root) + " "}, run{s.plain, " " + plain.Duration(root.Duration())}
	switch {
	case s.info.Status == sessionlog.Died && s.replay == nil:
		return []run{say(event.Unfinished, "died")}
	case root.Kind == event.Load && root.Outcome == event.Complete && s.live() && s.status.Loaded:
		return []run{{s.dim, "ready"}}
	case root.Outcome == event.Running && s.status.Aborted:
		return []run{name, say(event.Interrupted, "interrupting"), took}
	case s.status.Paused && s.live() && root.Outcome == event.Running:
		return []run{name, {s.heading, "‖ paused"}}
	case s.status.Paused && s.live():
		return []run{name, say(root.Outcome, root.Outcome.String()), {s.heading, "  ‖ paused"}}
	}
	return []run{name, say(root.Outcome, root.Outcome.String()), took}
}

// banner is for what the user must not miss.
func (s *session) banner(width int) []string {
	var text string
	tint := s.states[event.Failed].fill
	switch holdout := s.holdout(); {
	case s.trace.Err() != nil:
		text = "✗ " + s.trace.Err().Error()
	case s.info.Trouble != "":
		text = "✗ " + s.info.Trouble
	case s.brain != nil && s.brain.State().Problem != "":
		text, _, _ = strings.Cut("✗ "+s.brain.State().Problem, "\n")
	case exists(holdout):
		tint, text = s.states[event.Interrupted].fill, "■ "+title(holdout)+" has not stopped for the abort. Ctrl-C still quits."
	case s.info.Loss != "":
		text = "✗ This session is not whole: " + s.info.Loss + "."
	case s.info.Status == sessionlog.Died && s.wasLive:
		tint, text = s.states[event.Unfinished].fill, "░ The process died. All that it recorded is here."
	case s.live() && s.info.Bytes > bigSession && s.trace.Extent().Gated == event.None:
		tint, text = s.chip, "This session is "+plain.Size(s.info.Bytes)+". Run with --keep 100000 to keep only recent and notable ticks."
	default:
		return nil
	}
	var lines []string
	for _, part := range wrap(text, width-2) {
		lines = append(lines, newLine(width).put(tint, " "+part).to(tint, width).String())
	}
	return lines[:min(len(lines), 2)]
}

// holdout returns the innermost span that is still running well after an abort.
func (s *session) holdout() flame.Span {
	open := s.trace.Open()
	if !s.status.Aborted || !s.live() || s.trace.End()-s.status.AbortedAt < int64(hurryFor) {
		return nothing
	}
	return open[len(open)-1]
}

func tabAt(x int) (view int, ok bool) {
	for i, name := range viewNames {
		if x -= len(name) + 4; x <= 0 {
			return i, true
		}
	}
	return 0, false
}

func (s *session) tabs(width int) string {
	l := newLine(width).to("", 1)
	for i, name := range viewNames {
		switch label := fmt.Sprintf(" %d %s ", i+1, name); {
		case i != s.view:
			l.put(s.dim, label)
		case s.focus == inView:
			l.put(s.chip, label)
		default:
			l.put(s.idleCursor, label)
		}
	}
	mode := run{s.dim, ""}
	switch {
	case s.replay != nil:
		return l.flush(run{s.heading, s.replay.describe()}).String()
	case s.live() && s.following:
		mode = run{s.outcome[event.Running], "following"}
	case s.live():
		mode.text = "frozen"
	}
	if note := s.views[s.view].note(s.scene); note != "" && textWidth(note+mode.text)+5 <= l.room() {
		if mode.text != "" {
			note += "  "
		}
		return l.flush(run{s.dim, note}, mode).String()
	}
	return l.flush(mode).String()
}

func (s *session) prompt(width int) string {
	placeholder, tint := "Message "+s.info.Brain, s.dim
	state := s.brain.State()
	unheard, mayLoad := state.Unheard, state.MayLoad
	switch {
	case unheard > 0 && mayLoad:
		placeholder = plain.Count(unheard, "message") + " waiting for the brain to load"
	case unheard > 0:
		placeholder = plain.Count(unheard, "message") + " dropped: the brain did not load"
	case s.status.Waiting > 0 && !s.continuous() && !s.status.Awake && s.status.Loaded:
		placeholder = "Enter sends the waiting message"
	case s.status.Waiting > 0 && !s.continuous() && s.status.Awake:
		placeholder = plain.Count(s.status.Waiting, "message") + " waiting for the next wake"
	}
	focused := s.focus == inInput && !s.search.typing
	if focused {
		tint = s.heading
	}
	return s.message.draw(newLine(width).put(tint, " ❯ "), s.theme, placeholder, focused, width-4).String()
}

func (s *session) footer(width int) string {
	if s.search.open() {
		return s.search.draw(s.scene, s.view == eventsView, width)
	}
	escape, _ := s.escape()
	pairs := []string{"esc", cmp.Or(escape, "nothing to interrupt")}
	if s.notice != "" {
		return s.hints(width, pairs...).put(s.plain, "   ").put(s.heading, s.notice).String()
	}
	add := func(when bool, more ...string) {
		if when {
			pairs = append(pairs, more...)
		}
	}
	if s.focus == inInput {
		return s.hints(width, append(pairs, "enter", "send", "tab", "trace", "ctrl+c", "quit")...).String()
	}
	counts := s.trace.Counts()
	add(true, "?", "keys")
	add(s.replay != nil, "space", "play/pause", ", .", "step", "< >", "speed")
	add(s.replay == nil && s.live() && !s.following, "space", "follow")
	add(s.brain != nil && s.continuous() && s.status.Paused, "p", "resume")
	add(s.brain != nil && s.continuous() && !s.status.Paused, "p", "pause")
	add(s.view == tableView, "o", "sort", "enter", "slowest")
	add(s.view == tableView || s.view == mergedView, "w", map[bool]string{true: "this wake", false: "all wakes"}[s.wholeSession])
	add(s.view == eventsView, "/", "filter")
	add(s.view == worldViewAt, "← →", "tick")
	add(counts.Failures > 0, "f", "failure")
	add(counts.Interruptions > 0, "i", "interruption")
	add(s.view <= mergedView, "enter", "zoom")
	add(true, "tab", "pane")
	add(escape != "back", "q", "back")
	add(true, "s", "slowest tick")
	add(s.view != eventsView, "/", "search")
	add(true, "r", "replay", "ctrl+c", "quit")
	return s.hints(width, pairs...).String()
}
