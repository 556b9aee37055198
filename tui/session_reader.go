package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

func (s *session) openReader(asked readCall) {
	s.jump(asked.call)
	if !s.reader.isOpen {
		s.focusUnderReader = s.focus
	}
	s.reader.open(asked)
	s.focus = inReader
}

func (s *session) closeReader() {
	if !s.reader.isOpen {
		return
	}
	s.reader.isOpen = false
	if s.focusBefore == inReader {
		s.focusBefore = s.focusUnderReader
	}
	if s.focus == inReader {
		s.focus = s.focusUnderReader
	}
}

// entersCall reports whether Enter opens the selected span in the reader.
func (s *session) entersCall() bool {
	onSpan := s.focus == inTree || s.focus == inDetails || s.focus == inView && s.view().traits().withTree
	return s.selected.Kind == event.Engine && onSpan
}

// stepToCall opens the next model call from the selection. From outside the reader, it opens the nearest if there is no next.
func (s *session) stepToCall(back bool) lookup {
	isOpen := s.reader.isOpen
	return func(s source) intent {
		call, found := inside.Of(s.trace).NextCall(s.selected.Seq, back)
		switch {
		case found:
		case isOpen && back:
			return notice("This is the first model call.")
		case isOpen:
			return notice("This is the last model call.")
		default:
			call, found = s.callFrom(s.selected.Seq, !back)
		}
		if !found {
			return notice("This session has no model calls.")
		}
		return readCall{call: call}
	}
}

func (s *session) readerKey(pressed tea.KeyMsg) intent {
	switch {
	case key.Matches(pressed, keyBack) || pressed.Type == tea.KeyBackspace:
		s.closeReader()
	case key.Matches(pressed, keyHelp):
		return showHelp(s.theme, readerKeys)
	case key.Matches(pressed, keyChanges):
		s.reader.toggleChanges()
	case key.Matches(pressed, keyCopy):
		return s.reader.copyRow()
	case key.Matches(pressed, keyCall, keySearch, keyMatch, keyGoTo, keyFailure, keyAbort, keyEdit, keyFork):
		return s.command(pressed)
	default:
		return s.reader.move(s.scene, motions[pressed.String()])
	}
	return nil
}
