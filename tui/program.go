package tui

import (
	"slices"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// This file has what the session's screen does otherwise for a watched program.

// notForAProgram answers the keys that need a brain of ours.
const notForAProgram notice = "A watched program cannot be held or forked. `brainflame rerun SESSION -- COMMAND` runs it again."

// refusesLines reports whether the session is of a program or a rerun that nothing can be typed to.
func (f facts) refusesLines() bool {
	if f.isRemote() || f.brain.NoInput != "" {
		return true
	}
	return f.watched() && (f.exit != "" || !f.live() || !f.load.HasOutput)
}

// followProgram takes the focus from the input once that has gone.
func (s *session) followProgram() {
	if s.refusesLines() && s.focus == inInput {
		s.focus = inView
	}
}

// endsInput reports whether a key closes the program's stdin, as it would in a terminal.
func (s *session) endsInput(pressed tea.KeyMsg) bool {
	return s.watched() && s.focus == inInput && pressed.Type == tea.KeyCtrlD && s.message.text() == ""
}

// findExit says how the program has ended, or is empty.
func (s source) findExit() string {
	if !s.watched() || s.status.Loaded {
		return ""
	}
	roots := s.trace.Children(s.trace.Root(), s.trace.LastSeq()+1, true, 1)
	if len(roots) == 0 || roots[0].Kind == event.Load && roots[0].Outcome != event.Failed {
		return ""
	}
	end, _ := s.trace.Event(roots[0].EndSeq) // without one it has no status
	status := gjson.GetBytes(end.Extra, "status")
	if roots[0].Kind != event.Unload || !status.Exists() {
		return "ended"
	}
	return "exit " + strconv.FormatInt(status.Int(), 10)
}

// programState adds to the header what the wakes do not say.
func (s scene) programState(ofWake []run) []run {
	isBetweenWakes := s.latestRoot.Kind != event.Wake
	switch {
	case s.exit != "" && s.latestRoot.Kind == event.Unload:
		return []run{{s.outcome[s.latestRoot.Outcome], plain.Glyph(s.latestRoot.Outcome) + " " + s.exit}}
	case s.exit != "" && isBetweenWakes && s.latestRoot.Outcome != event.Failed:
		return []run{{s.dim, s.exit}}
	case s.exit != "":
		return slices.Concat(ofWake, []run{{s.dim, " · " + s.exit}})
	case s.programRuns() && isBetweenWakes:
		return []run{{s.dim, "running · no model call yet"}}
	default:
		return ofWake
	}
}
