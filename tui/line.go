package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/brainflame/brainflame/internal/plain"
)

// A line is one row of the screen, built left to right. It is the only way that
// text gets there: whatever it is given stays text, and stays within its width.
type line struct {
	b           []byte
	used, width int
}

// A run is text in one style.
type run struct {
	style style
	text  string
}

func newLine(width int) *line {
	return &line{width: max(width, 0), b: make([]byte, 0, 2*max(width, 0))}
}

func (l *line) room() int { return l.width - l.used }

// put adds text, cut short with an ellipsis if it does not fit.
func (l *line) put(s style, text string) *line { return l.within(s, text, l.room()) }

// within is put in at most that many columns.
func (l *line) within(s style, text string, columns int) *line {
	text, width := fit(text, min(columns, l.room()))
	return l.raw(s, text, width)
}

func (l *line) raw(s style, text string, width int) *line {
	if text == "" {
		return l
	}
	if l.b = append(append(l.b, s...), text...); s != "" {
		l.b = append(l.b, ansi.ResetStyle...)
	}
	l.used += width
	return l
}

func (l *line) runs(runs ...run) *line {
	for _, r := range runs {
		l.put(r.style, r.text)
	}
	return l
}

// fill repeats a glyph of one column.
func (l *line) fill(s style, glyph string, n int) *line {
	n = max(min(n, l.room()), 0)
	return l.raw(s, strings.Repeat(glyph, n), n)
}

// to pads with spaces up to a column.
func (l *line) to(s style, column int) *line { return l.fill(s, " ", column-l.used) }

// left and right add a table's cell of a fixed width.
func (l *line) left(s style, text string, columns int) *line {
	end := l.used + columns
	return l.within(s, text, columns).to(s, end)
}

func (l *line) right(s style, text string, columns int) *line {
	text, width := fit(text, min(columns, l.room()))
	return l.fill(s, " ", min(columns, l.room())-width).raw(s, text, width)
}

// flush puts runs against the right edge, with a margin. If they do not fit, it
// leaves out as many from their end as it has to.
func (l *line) flush(runs ...run) *line {
	for ; len(runs) > 0; runs = runs[:len(runs)-1] {
		if l.canFlush(runs) {
			return l.to("", l.width-runsWidth(runs)-1).runs(runs...)
		}
	}
	return l
}

func (l *line) canFlush(runs []run) bool { return runsWidth(runs)+3 <= l.room() }

func runsWidth(runs []run) (width int) {
	for _, r := range runs {
		width += textWidth(r.text)
	}
	return width
}

// String returns the line padded to its width.
func (l *line) String() string { return string(l.to("", l.width).b) }

func isSimple(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

func textWidth(text string) int {
	if isSimple(text) {
		return len(text)
	}
	return ansi.StringWidth(plain.Line(text))
}

// fit makes text safe and at most that wide, and returns its width.
func fit(text string, columns int) (string, int) {
	if columns <= 0 {
		return "", 0
	}
	// No real character takes 32 bytes a column, so what lies past that cannot show.
	if text = text[:min(len(text), 32*(columns+1))]; isSimple(text) {
		if len(text) > columns {
			return text[:columns-1] + "…", columns
		}
		return text, len(text)
	}
	text = plain.Line(text)
	if width := ansi.StringWidth(text); width <= columns {
		return text, width
	}
	text = ansi.Truncate(text, columns, "…")
	return text, ansi.StringWidth(text)
}

const (
	// Of a text longer than maxWrapped, one paragraph or message puts wrappedPart on screen.
	maxWrapped  = 64 << 10
	wrappedPart = 48 << 10
)

// wrap breaks text into lines of at most that width.
func wrap(text string, width int) []string {
	text = strings.TrimRight(beginning(text, len(text)), "\r\n")
	text = strings.ReplaceAll(plain.Text(text), "\t", "    ")
	return strings.Split(ansi.Wrap(text, max(width, 2), ""), "\n")
}

// beginning cuts a very long text short. Of one of the given size it needs only the first maxWrapped bytes.
func beginning(text string, size int) string {
	if size <= maxWrapped {
		return text
	}
	return strings.ToValidUTF8(text[:wrappedPart], "") + "\n… and " + plain.Size(int64(size-wrappedPart)) + " more, which y copies"
}

// frame pads or cuts lines to a block of that size.
func frame(lines []string, width, height int) []string {
	lines = lines[:max(min(len(lines), height), 0)]
	for len(lines) < height {
		lines = append(lines, strings.Repeat(" ", max(width, 0)))
	}
	return lines
}

// hint is what a pane shows when it has nothing else.
func (t *theme) hint(text string, width int) []string {
	var lines []string
	for _, part := range wrap(text, width-2) {
		lines = append(lines, newLine(width).to("", 1).put(t.dim, part).String())
	}
	return lines
}

// rule is a pane's title bar.
func (t *theme) rule(title, note string, focused bool, width int) string {
	l := newLine(width).fill(t.dim, "─", 1)
	if focused {
		l.put(t.chip, " "+title+" ")
	} else {
		l.put(t.bold, " "+title+" ")
	}
	return l.noted(t.dim, note).String()
}

// noted ends a rule, with a note near its end if that fits.
func (l *line) noted(s style, note string) *line {
	if note != "" && textWidth(note)+4 < l.room() {
		l.fill(s, "─", l.room()-textWidth(note)-3).put(s, " "+note+" ")
	}
	return l.fill(s, "─", l.room())
}

// A scroller is the cursor and the first visible row of a list.
type scroller struct{ cursor, top, height int }

// show returns the rows to draw, with the cursor among them.
func (s *scroller) show(rows, height int) (from, to int) {
	s.height, s.cursor = max(height, 1), max(min(s.cursor, rows-1), 0)
	s.top = max(min(s.top, s.cursor, rows-s.height), s.cursor-s.height+1, 0)
	return s.top, min(s.top+max(height, 0), rows)
}

// move applies a motion, and reports whether it was an upward or downward one.
func (s *scroller) move(m motion, rows int) bool {
	delta, ok := m.vertical(s.height, rows)
	s.cursor = max(min(s.cursor+delta, rows-1), 0)
	return ok
}

// pick puts the cursor on the row at y, if there is one.
func (s *scroller) pick(y, rows int) bool {
	if y < 0 || s.top+y >= rows {
		return false
	}
	s.cursor = s.top + y
	return true
}
