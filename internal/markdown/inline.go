package markdown

import (
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	extended "github.com/yuin/goldmark/extension/ast"

	"github.com/brainflame/brainflame/internal/plain"
)

// inlines appends what lies inside a node.
func (r renderer) inlines(runs Line, parent ast.Node, style Style) Line {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		runs = r.inline(runs, node, style)
	}
	return runs
}

func (r renderer) inline(runs Line, node ast.Node, style Style) Line {
	switch node := node.(type) {
	case *ast.Text:
		return append(runs, Run{style, r.words(node)})
	case *ast.CodeSpan:
		return r.inlines(runs, node, style|Code)
	case *ast.Emphasis:
		if node.Level > 1 {
			return r.inlines(runs, node, style|Bold)
		}
		return r.inlines(runs, node, style|Italic)
	case *extended.Strikethrough:
		return r.inlines(runs, node, style|Struck)
	case *ast.Link:
		return r.link(runs, node, string(node.Destination), style)
	case *ast.Image:
		return r.link(runs, node, string(node.Destination), style)
	case *ast.AutoLink:
		return append(runs, Run{style | Link, string(node.Label(r.source))})
	case *ast.RawHTML:
		return append(runs, Run{style, string(node.Segments.Value(r.source))})
	default:
		return r.inlines(runs, node, style)
	}
}

// link shows the address too, so that words cannot hide where they lead.
func (r renderer) link(runs Line, node ast.Node, address string, style Style) Line {
	const longestAddress = 256 // any number of links may refer to one definition
	words := r.inlines(nil, node, style|Link)
	runs = append(runs, words...)
	if address == "" || address == words.String() {
		return runs
	}
	if len(address) > longestAddress {
		address = strings.ToValidUTF8(address[:longestAddress], "") + "…"
	}
	return append(runs, Run{Mark, " (" + address + ")"})
}

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

func (r renderer) words(node *ast.Text) string {
	words := string(node.Value(r.source))
	if !node.IsRaw() && strings.ContainsAny(words, `\&`) {
		words = escapeOrEntity.ReplaceAllStringFunc(words, func(written string) string {
			if written[0] == '\\' {
				return written[1:]
			}
			return plain.Line(html.UnescapeString(written)) // &#27; is an escape
		})
	}
	if node.SoftLineBreak() || node.HardLineBreak() {
		words += "\n"
	}
	return words
}
