package tui

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// A field is a line of typing, with history.
type field struct {
	input   textinput.Model
	history []string
	// recalled is the place in history that is on show, and draft what was typed before.
	recalled int
	draft    string
}

// A text input turns newlines and tabs into spaces. A pasted block has to arrive as
// it was, so inside the field they are noncharacters, which no text holds.
const (
	newlineStandIn = '\uFDD0'
	tabStandIn     = '\uFDD1'
)

var (
	disguise = strings.NewReplacer("\r\n", "\uFDD0", "\r", "\uFDD0", "\n", "\uFDD0", "\t", "\uFDD1")
	restore  = strings.NewReplacer("\uFDD0", "\n", "\uFDD1", "\t")
	depict   = strings.NewReplacer("\uFDD0", "↵", "\uFDD1", "→")
)

// An editor is what typing goes to.
type editor interface{ update(pressed tea.KeyMsg) }

func newField() field {
	input := textinput.New()
	input.Prompt = ""
	input.KeyMap.Paste.SetEnabled(false)      // it would run a clipboard program; the terminal pastes
	input.Cursor.SetMode(cursor.CursorStatic) // blinking would redraw an idle screen
	input.Focus()
	return field{input: input}
}

func (f *field) text() string { return restore.Replace(f.input.Value()) }

func (f *field) set(text string) {
	f.input.SetValue(disguise.Replace(text))
	f.input.CursorEnd()
}

// commit moves the text into the history.
func (f *field) commit() {
	if text, n := f.text(), len(f.history); text != "" && (n == 0 || f.history[n-1] != text) {
		f.history = append(f.history, text)
	}
	f.recalled = len(f.history)
	f.input.Reset()
}

func (f *field) update(msg tea.KeyMsg) {
	switch {
	case msg.Type == tea.KeyUp && f.recalled > 0:
		if f.recalled == len(f.history) {
			f.draft = f.text()
		}
		f.recalled--
		f.set(f.history[f.recalled])
	case msg.Type == tea.KeyDown && f.recalled < len(f.history):
		if f.recalled++; f.recalled == len(f.history) {
			f.set(f.draft)
		} else {
			f.set(f.history[f.recalled])
		}
	default:
		msg.Runes = []rune(disguise.Replace(string(msg.Runes)))
		f.input, _ = f.input.Update(msg)
	}
}

// draw adds the field to a line, in at most that many columns.
func (f *field) draw(l *line, t *theme, placeholder string, focused bool, columns int) *line {
	switch columns = min(columns, l.room()); {
	case columns < 2:
		return l
	case !focused && f.input.Value() == "":
		return l.within(t.dim, placeholder, columns)
	case !focused:
		return l.within(t.plain, f.text(), columns)
	case f.input.Value() == "":
		_, size := utf8.DecodeRuneInString(placeholder)
		return l.put(t.reverse, placeholder[:size]).within(t.dim, placeholder[size:], columns-1)
	}
	if f.input.Width != columns-1 {
		f.input.Width = columns - 1
		f.input.SetCursor(f.input.Position()) // works out the visible part again
	}
	view := ansi.Truncate(depict.Replace(f.input.View()), columns, "")
	return l.raw("", view, ansi.StringWidth(view))
}
