package tui

import (
	"slices"
	"sort"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
)

// composerMargin is the columns of the input that are not text: the prompt's three, and one for the cursor.
const composerMargin = 4

// A composer is the message input: a field of several lines, which grows.
type composer struct {
	field
	// sent are the session's messages, oldest first, and typed those sent from here, which the log may not have yet.
	sent, typed []string
	// editedAt is the time of the latest key since a message was sent, or zero.
	editedAt time.Time

	width int
	// runes are the field's, and rowStarts where each row of the screen begins in them.
	runes     []rune
	rowStarts []int
	top       int
}

func (c *composer) rows() int { return max(len(c.rowStarts), 1) }

func (c *composer) resize(width int) {
	c.width = width
	c.breakRows()
}

func (c *composer) set(text string) {
	c.field.set(text)
	c.breakRows()
}

func (c *composer) commit() {
	c.typed = append(c.typed, c.text())
	c.editedAt = time.Time{}
	c.field.commit()
	c.breakRows()
}

func (c *composer) update(pressed tea.KeyMsg) {
	c.editedAt = time.Now()
	keys := c.input.KeyMap
	row := c.cursorRow()
	switch {
	case key.Matches(pressed, keyNewline):
		c.field.update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{'\n'}})
	case pressed.Type == tea.KeyUp && row > 0:
		c.goToRow(row - 1)
	case pressed.Type == tea.KeyDown && row < c.rows()-1:
		c.goToRow(row + 1)
	case key.Matches(pressed, keys.LineStart, keys.LineEnd, keys.DeleteBeforeCursor, keys.DeleteAfterCursor, keys.DeleteWordBackward):
		c.updateLine(pressed)
	case pressed.Type == tea.KeyUp && c.recalled == len(c.history):
		c.gatherHistory()
		c.field.update(pressed)
	default:
		c.field.update(pressed)
	}
	c.breakRows()
}

func (c *composer) gatherHistory() {
	unlogged := slices.DeleteFunc(slices.Clone(c.typed), func(text string) bool { return slices.Contains(c.sent, text) })
	c.history = slices.Compact(slices.Concat(c.sent, unlogged))
	c.recalled = len(c.history)
}

// updateLine shows the field only the cursor's line.
func (c *composer) updateLine(pressed tea.KeyMsg) {
	at := c.input.Position()
	from, to := at, at
	for from > 0 && c.runes[from-1] != newlineStandIn {
		from--
	}
	for to < len(c.runes) && c.runes[to] != newlineStandIn {
		to++
	}
	c.input.SetValue(string(c.runes[from:to]))
	c.input.SetCursor(at - from)
	c.field.update(pressed)
	at = from + c.input.Position()
	c.input.SetValue(string(c.runes[:from]) + c.input.Value() + string(c.runes[to:]))
	c.input.SetCursor(at)
}

func (c *composer) cursorRow() int {
	return max(sort.SearchInts(c.rowStarts, c.input.Position()+1)-1, 0)
}

func (c *composer) goToRow(row int) {
	at := c.rowStarts[row] + c.input.Position() - c.rowStarts[c.cursorRow()]
	if row+1 < len(c.rowStarts) {
		at = min(at, c.rowStarts[row+1]-1)
	}
	c.input.SetCursor(at)
}

// breakRows wraps at spaces where it can.
func (c *composer) breakRows() {
	c.runes = []rune(c.input.Value())
	c.rowStarts = []int{0}
	room := max(c.width-composerMargin, 2)
	used := 0
	// The latest word begins at wordStart, and has taken wordWidth so far.
	wordStart, wordWidth := 0, 0
	for i, r := range c.runes {
		width := 1
		if r >= utf8.RuneSelf {
			width = textWidth(depict.Replace(string(r)))
		}
		endsWord := r == ' ' || r == newlineStandIn // which may take the cursor's column
		if used+width > room && !endsWord || used > room {
			if wordWidth+width > room || wordWidth == used {
				wordStart, wordWidth = i, 0
			}
			c.rowStarts = append(c.rowStarts, wordStart)
			used = wordWidth
		}
		used += width
		wordWidth += width
		if endsWord {
			wordStart, wordWidth = i+1, 0
		}
		if r == newlineStandIn {
			c.rowStarts = append(c.rowStarts, i+1)
			used = 0
		}
	}
}

var depictRow = strings.NewReplacer(string(newlineStandIn), " ", string(tabStandIn), "→")

func (c *composer) draw(t *theme, placeholder string, focused bool, width, height int) (lines []string) {
	tint := t.dim
	if focused {
		tint = t.heading
	}
	if len(c.runes) == 0 {
		return []string{c.field.draw(newLine(width).put(tint, " ❯ "), t, placeholder, focused, width-composerMargin).String()}
	}
	scroll := scroller{cursor: c.cursorRow(), top: c.top}
	from, to := scroll.show(c.rows(), height)
	c.top = from
	for row := from; row < to; row++ {
		mark := "   "
		switch {
		case row == 0:
			mark = " ❯ "
		case row == from:
			mark = " ↑ "
		case row == to-1 && to < c.rows():
			mark = " ↓ "
		}
		lines = append(lines, c.drawRow(newLine(width).put(tint, mark), t, row, focused && row == scroll.cursor).String())
	}
	return lines
}

func (c *composer) drawRow(l *line, t *theme, row int, withCursor bool) *line {
	text := c.runes[c.rowStarts[row]:]
	if row+1 < len(c.rowStarts) {
		text = c.runes[c.rowStarts[row]:c.rowStarts[row+1]]
	}
	shown := func(runes []rune) string { return depictRow.Replace(string(runes)) }
	at := c.input.Position() - c.rowStarts[row]
	switch {
	case !withCursor:
		return l.put(t.plain, shown(text))
	case at == len(text):
		return l.put(t.plain, shown(text)).put(t.reverse, " ")
	default:
		return l.put(t.plain, shown(text[:at])).put(t.reverse, shown(text[at:at+1])).put(t.plain, shown(text[at+1:]))
	}
}

const (
	// The history has up to maxRecalled messages, from the last recallReach events.
	maxRecalled = 200
	recallReach = 100_000
)

// sentMessages are the latest that the log has before a seq, oldest first. texts is replaced and never changed.
type sentMessages struct {
	before int64
	texts  []string
}

func (s source) sentMessages() []string {
	sent := kept[sentMessages](s)
	end := s.logged.LastSeq + 1
	if sent.before == end {
		return sent.texts
	}
	stimuli, _ := inside.Of(s.reader).Stimuli(max(sent.before, end-recallReach)-1, end, maxRecalled) // the trace reports a file that cannot be read
	for _, e := range slices.Backward(stimuli) {
		sent.texts = append(slices.Clip(sent.texts[max(len(sent.texts)-maxRecalled+1, 0):]), payload.EntryOf(e).Text)
	}
	sent.before = end
	return sent.texts
}
