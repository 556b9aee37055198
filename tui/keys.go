package tui

import (
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

func bind(label, does string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, does))
}

// The bindings. They also make the help, so the two cannot differ.
var (
	keyQuit    = bind("ctrl+c", "quit, from anywhere", "ctrl+c")
	keySuspend = bind("ctrl+z", "suspend", "ctrl+z")
	keyEscape  = bind("esc", "close; interrupt; go back", "esc", "alt+esc") // two quick presses arrive as alt+esc
	keyPane    = bind("tab shift+tab", "next, previous pane", "tab", "shift+tab")
	keyNewline = bind("ctrl+j alt+enter", "a new line in the input", "ctrl+j", "alt+enter")
	keyHelp    = bind("?", "these keys", "?")
	keyBack    = bind("q", "back", "q")
	keyArrows  = bind("arrows h j k l", "move, fold, unfold", "up", "down", "left", "right", "h", "j", "k", "l")
	keyFar     = bind("g G pgup pgdn", "first, last, by pages", "g", "G", "home", "end", "pgup", "pgdown")
	keyZoomTo  = bind("enter backspace", "zoom in or read; back out", "enter", "backspace")
	keyZoom    = bind("+ - wheel", "zoom in, out", "+", "=", "-", "_")
	keyPan     = bind("H L", "pan the timeline", "H", "L", "shift+left", "shift+right")
	keyGoTo    = bind(":", "go to a wake or tick", ":")
	keyEnlarge = bind("z", "whole screen for the pane", "z")
	keyWeigh   = bind("u", "weigh by time, tokens, cost", "u")
	keyFailure = bind("f F", "next, previous failure", "f", "F")
	keyAbort   = bind("i I", "next, previous interruption", "i", "I")
	keySlowest = bind("s", "slowest tick; costliest wake", "s")
	keySearch  = bind("/", "search; filter the events", "/")
	keyMatch   = bind("n N", "next, previous match", "n", "N")
	keyFollow  = bind("space", "follow, freeze; play, pause", " ")
	keyPause   = bind("p", "hold the brain, or let go", "p")
	keyStepOn  = bind(". >", "held: next span, next tick", ".", ">")
	keyBreak   = bind("b", "set or clear a breakpoint", "b")
	keyFork    = bind("R", "run the wake again: a fork", "R")
	keyAnswer  = bind("y a n, enter", "answer an approval", "y", "a", "n")
	keyReplay  = bind("r", "replay the wake", "r")
	keyStep    = bind(", .", "step a replay", ",", ".")
	keySpeed   = bind("< >", "slower, faster replay", "<", ">")
	keyScope   = bind("w", "merge this wake or all", "w")
	keyCopy    = bind("y", "copy details or message", "y")
	keyCall    = bind("m M", "next, previous model call", "m", "M")
	keyFold    = bind("enter h l", "fold, unfold", "enter", "h", "l")
	keyChanges = bind("d", "changes only, or everything", "d")
	keyEdit    = bind("e", "edit the failing line", "e")

	keyOpen   = bind("enter", "launch, open", "enter")
	keyList   = bind("tab", "other list", "tab", "shift+tab")
	keyFilter = bind("/", "search, inside sessions too", "/")
	keyResume = bind("r", "resume a session", "r")
	keyMark   = bind("m", "mark two to compare", "m")
	keyUpDown = bind("up down j k", "move", "up", "down", "j", "k")
	keyLabel  = bind("l", "label a session", "l")
	keyDelete = bind("d", "delete a session", "d")
)

type keyGroup struct {
	title    string
	bindings []key.Binding
}

// viewKeys is the binding of the tabs' numbers.
func viewKeys(views []view) key.Binding {
	counts := strings.Fields("one two three four five six seven eight nine")
	digits := strings.Split("123456789"[:len(views)], "")
	return bind(strings.Join(digits, " "), "the "+counts[len(views)-1]+" views", digits...)
}

func sessionKeys(views []view) []keyGroup {
	inspect := []key.Binding{keyBreak, keyFork, keyReplay, keyStep, keySpeed}
	for _, v := range views {
		inspect = append(inspect, v.traits().keys...)
	}
	return []keyGroup{
		{"Anywhere", []key.Binding{keyEscape, keyPane, keyQuit, keySuspend}},
		{"Move", []key.Binding{keyArrows, keyFar, keyZoomTo, keyZoom, keyPan, viewKeys(views), keyBack}},
		{"Live", []key.Binding{keyFollow, keyPause, keyStepOn, keyAnswer, keyNewline}},
		{"Find", []key.Binding{keyCall, keyGoTo, keyFailure, keyAbort, keySlowest, keySearch, keyMatch}},
		{"Inspect", append(inspect, keyWeigh, keyScope, keyEnlarge, keyCopy, keyEdit)},
	}
}

var (
	homeKeys = []keyGroup{
		{"Move", []key.Binding{keyUpDown, keyFar, keyList, keyFilter, keyQuit}},
		{"Act", []key.Binding{keyOpen, keyResume, keyLabel, keyMark, keyDelete, keyHelp}},
	}
	readerKeys = []keyGroup{
		{"A model call", []key.Binding{keyArrows, keyFar, keyFold, keyChanges, keyCopy, keyFork, keyBack, keyQuit}},
		{"Find", []key.Binding{keyCall, keyGoTo, keyFailure, keyAbort, keySearch, keyMatch}},
	}
	diffKeys = []keyGroup{{"Move", []key.Binding{keyArrows, keyZoomTo, keyBack, keyQuit}}}
)

// A motion is what a key or the wheel asks of a pane.
type motion uint8

const (
	still motion = iota
	up
	down
	left
	right
	pageUp
	pageDown
	first
	last
	enter
	back
	zoomIn
	zoomOut
	panLeft
	panRight
)

var motions = map[string]motion{
	"up": up, "k": up, "down": down, "j": down, "left": left, "h": left, "right": right, "l": right,
	"pgup": pageUp, "pgdown": pageDown, "g": first, "home": first, "G": last, "end": last,
	"enter": enter, "backspace": back, "+": zoomIn, "=": zoomIn, "-": zoomOut, "_": zoomOut,
	"H": panLeft, "shift+left": panLeft, "L": panRight, "shift+right": panRight,
}

// sign is -1 for the motions that go back, and 1 for the others.
func (m motion) sign() int {
	switch m {
	case up, left, pageUp, first, panLeft:
		return -1
	default:
		return 1
	}
}

// vertical gives the rows that the motion covers in a list, and whether it is such a motion.
func (m motion) vertical(page, rows int) (int, bool) {
	delta, ok := map[motion]int{up: -1, down: 1, pageUp: -page, pageDown: page, first: -rows, last: rows}[m]
	return delta, ok
}

// wheel turns a notch of the wheel into a motion, and any other mouse event into still.
func wheel(m tea.MouseMsg) motion {
	switch m.Button {
	case tea.MouseButtonWheelUp:
		return up
	case tea.MouseButtonWheelDown:
		return down
	case tea.MouseButtonWheelLeft:
		return panLeft
	case tea.MouseButtonWheelRight:
		return panRight
	default:
		return still
	}
}

func isEscape(msg tea.Msg) bool {
	pressed, isKey := msg.(tea.KeyMsg)
	return isKey && key.Matches(pressed, keyEscape)
}

// onlyMoves reports whether an input is the mouse's, or a motion that opens nothing.
func onlyMoves(msg tea.Msg) bool {
	pressed, isKey := msg.(tea.KeyMsg)
	return !isKey || motions[pressed.String()] != still && pressed.Type != tea.KeyEnter
}

func isClick(m tea.MouseMsg) bool {
	return m.Button == tea.MouseButtonLeft && m.Action == tea.MouseActionPress
}

// hints is a footer: pairs of a key and what it does, as many as fit.
func (t *theme) hints(width int, pairs ...string) *line {
	l := newLine(width).to("", 1)
	for i := 0; i+1 < len(pairs) && (i == 0 || textWidth(pairs[i]+pairs[i+1])+4 <= l.room()); i += 2 {
		if i > 0 {
			l.put(t.dim, " · ")
		}
		l.put(t.bold, pairs[i]).put(t.dim, " "+pairs[i+1])
	}
	return l
}

// help lays the groups out in as many columns as it takes to fit the height.
func (t *theme) help(groups []keyGroup, width, height int) []string {
	var rows [][]run
	for _, group := range groups {
		rows = append(rows, nil, []run{{t.heading, group.title}})
		for _, binding := range group.bindings {
			rows = append(rows, []run{{t.bold, binding.Help().Key}, {t.plain, binding.Help().Desc}})
		}
	}
	columns := [][][]run{rows}
	if len(groups) > 1 && (len(rows) > height-2 || width >= 100) {
		split := len(rows) / 2
		for rows[split] != nil {
			if split++; split == len(rows) {
				split = len(rows) - len(groups[len(groups)-1].bindings) - 2
			}
		}
		columns = [][][]run{rows[:split], rows[split:]}
	}
	lines := []string{t.rule("Keys", "", true, width)}
	for y := range height - 2 {
		l := newLine(width)
		for _, column := range columns {
			keyWidth, textColumns := 0, 0
			for _, row := range column {
				if len(row) == 2 {
					keyWidth, textColumns = max(keyWidth, len(row[0].text)+1), max(textColumns, len(row[1].text))
				}
			}
			end := l.used + keyWidth + textColumns + 1
			if y < len(column) && len(column[y]) == 2 {
				l.fill("", " ", 1).left(column[y][0].style, column[y][0].text, keyWidth).runs(column[y][1])
			} else if y < len(column) {
				l.fill("", " ", 1).runs(column[y]...)
			}
			l.to("", end+max(width-80, 0)/16)
		}
		lines = append(lines, l.String())
	}
	return append(lines, t.hints(width, "esc", "close").String())
}
