package markdown

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/brainflame/brainflame/internal/plain"
)

var sharedParser = sync.OnceValue(func() parser.Parser {
	return goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
})

const (
	// narrowest is the width at which quotes and lists are indented no further.
	narrowest = 16
	// ruleWidth is that of a thematic break.
	ruleWidth = 40
	// A part is shown as it was written if it has more than mostMarks brackets and emphasis marks,
	// a table that could have more than mostCells, or a line that opens more than deepest quotes
	// and lists. No prose has that, and it is what takes goldmark long.
	mostMarks = 600
	mostCells = 2000
	deepest   = 24
)

// Render lays one of the [Parts] out, in lines of at most that width. A single newline
// stays one, as in a chat, and HTML stays text.
func Render(part string, width int) []Line {
	part = strings.ReplaceAll(plain.Text(part), "\t", "    ")
	width = max(width, 2)
	var lines []Line
	if isTangled(part) {
		lines = wrap(Line{{Text: strings.TrimRight(part, "\n")}}, width)
	} else {
		r := renderer{source: []byte(part)}
		lines = r.children(sharedParser().Parse(text.NewReader(r.source)), width)
	}
	if strings.HasSuffix(part, "\n\n") {
		lines = append(lines, nil)
	}
	return lines
}

// Plain returns the text that rendering source shows, with no line broken to fit.
func Plain(source string) string {
	const wideEnough = 1 << 20
	var shown strings.Builder
	for _, part := range Parts(source) {
		for _, line := range Render(part, wideEnough) {
			shown.WriteString(line.String() + "\n")
		}
	}
	return shown.String()
}

func isTangled(part string) bool {
	var blocks cutter
	marks := 0
	for line := range strings.Lines(part) {
		blocks.follow(line)
		if blocks.fence != "" {
			continue
		}
		if isTableRule(line) && strings.Count(line, "|")*strings.Count(part, "\n") > mostCells {
			return true
		}
		opening := line[:len(line)-len(strings.TrimLeft(line, " >-+*.)0123456789"))]
		if strings.Count(opening, ">")+len(strings.Fields(opening)) > deepest {
			return true
		}
		for _, mark := range []string{"[", "]", "*", "_", "~", "<"} {
			marks += strings.Count(line, mark)
		}
	}
	return marks > mostMarks
}

type renderer struct{ source []byte }

// children keeps the blank lines that the source has between blocks.
func (r renderer) children(parent ast.Node, width int) (lines []Line) {
	for block := parent.FirstChild(); block != nil; block = block.NextSibling() {
		if len(lines) > 0 && isSetApart(block) {
			lines = append(lines, nil)
		}
		lines = append(lines, r.block(block, width)...)
	}
	return lines
}

// isSetApart also covers a table, of which goldmark does not say.
func isSetApart(block ast.Node) bool {
	return block.HasBlankPreviousLines() || block.Kind() == extended.KindTable
}

func (r renderer) block(node ast.Node, width int) []Line {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(r.inlines(nil, node, 0), width)
	case *ast.Heading:
		return wrap(r.inlines(nil, node, Heading), width)
	case *ast.ThematicBreak:
		return []Line{{{Mark, strings.Repeat("─", min(width, ruleWidth))}}}
	case *ast.Blockquote:
		return indented("│ ", "│ ", width, func(room int) []Line { return r.children(node, room) })
	case *ast.List:
		return r.list(node, width)
	case *ast.FencedCodeBlock:
		return r.code(node, string(node.Language(r.source)), width)
	case *ast.CodeBlock:
		return r.code(node, "", width)
	case *extended.Table:
		return r.table(node, width)
	case *ast.HTMLBlock:
		written := r.written(node)
		if node.HasClosure() {
			written += string(node.ClosureLine.Value(r.source))
		}
		return wrap(Line{{Text: written}}, width)
	default:
		return wrap(Line{{Text: r.written(node)}}, width)
	}
}

func (r renderer) written(block ast.Node) string { return string(block.Lines().Value(r.source)) }

func (r renderer) code(block ast.Node, language string, width int) []Line {
	return indented("  ", "  ", width, func(room int) []Line { return wrap(Highlight(r.written(block), language), room) })
}

func (r renderer) list(list *ast.List, width int) (lines []Line) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		bullet := "• "
		if list.IsOrdered() {
			bullet = strconv.Itoa(number) + string(list.Marker) + " "
			number++
		}
		if len(lines) > 0 && item.HasBlankPreviousLines() {
			lines = append(lines, nil)
		}
		under := strings.Repeat(" ", Line{{Text: bullet}}.width())
		lines = append(lines, indented(bullet, under, width, func(room int) []Line { return r.children(item, room) })...)
	}
	return lines
}

// indented puts one mark before the first line of the content, and another as wide before the others.
func indented(first, others string, width int, content func(room int) []Line) []Line {
	room := width - Line{{Text: first}}.width()
	if room < narrowest {
		return content(width)
	}
	lines := content(room)
	if len(lines) == 0 {
		lines = []Line{nil}
	}
	mark := first
	for i := range lines {
		lines[i] = slices.Insert(lines[i], 0, Run{Mark, mark})
		mark = others
	}
	return lines
}
