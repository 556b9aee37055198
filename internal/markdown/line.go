package markdown

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// A Style is a set of the flags below.
type Style uint16

// Mark is for what is not the text's own: bullets, rules and addresses. The last four are in blocks of code.
const (
	Bold Style = 1 << iota
	Italic
	Struck
	Heading
	Link
	Code
	Mark
	Keyword
	Quoted
	Number
	Comment
)

// A Run is text in one style. It holds nothing that a terminal would act on.
type Run struct {
	Style Style
	Text  string
}

// A Line is one row of runs.
type Line []Run

func (l Line) String() string {
	var text strings.Builder
	for _, r := range l {
		text.WriteString(r.Text)
	}
	return text.String()
}

func (l Line) width() int { return displaywidth.String(l.String()) }

// cut returns the first so many bytes, and the rest.
func (l Line) cut(bytes int) (head, rest Line) {
	for i, r := range l {
		if bytes < len(r.Text) {
			head = append(head, l[:i]...)
			l[i].Text = r.Text[bytes:]
			return append(head, Run{r.Style, r.Text[:bytes]}), l[i:]
		}
		bytes -= len(r.Text)
	}
	return l, nil
}

// wrap breaks runs at their newlines, and between words where they are too wide. It uses them up.
func wrap(runs Line, width int) (lines []Line) {
	text := runs.String()
	for {
		end, next := lineEnd(text, width)
		var line Line
		line, runs = runs.cut(end)
		_, runs = runs.cut(next - end)
		lines = append(lines, line)
		text = text[next:]
		if text == "" {
			return lines
		}
	}
}

// lineEnd returns where the first line of text ends, and where the second begins.
func lineEnd(text string, width int) (end, next int) {
	at, used := 0, 0
	hasWord := false
	characters := displaywidth.StringGraphemes(text)
	for characters.Next() {
		character := characters.Value()
		switch {
		case character == "\n":
			return at, at + 1
		case character == " " && hasWord:
			end, next = at, at+1
		case characters.Width() > 1 && hasWord: // Chinese and Japanese have no spaces
			end, next = at, at
		}
		hasWord = hasWord || character != " "
		used += characters.Width()
		if used > width && next > 0 {
			return end, next
		}
		if used > width && at > 0 {
			return at, at
		}
		at += len(character)
	}
	return at, at
}
