package report

import (
	"bytes"
	"html"
	"html/template"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/brainflame/brainflame/internal/markdown"
	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// A reply of up to longestWhole bytes is parsed in one piece, so that its lists and blocks of
	// code stay whole. One over longestProse is shown as it was written.
	longestWhole = 16 << 10
	longestProse = 256 << 10
	// A piece is shown as it was written if it has more brackets and emphasis marks than mostMarks,
	// which take goldmark quadratic time, or if its HTML would be over mostGrowth times as long.
	mostMarks  = 2000
	mostGrowth = 24
)

var converter = sync.OnceValue(func() goldmark.Markdown {
	const beforeGoldmarks = 100
	return goldmark.New(
		goldmark.WithExtensions(extension.Strikethrough, extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(goldmarkhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, beforeGoldmarks))),
	)
})

// prose renders a reply's Markdown. Nothing in the result can run, load or lead anywhere.
func prose(source string) template.HTML {
	source = plain.Text(source)
	if len(source) > longestProse {
		return template.HTML(asWritten(source))
	}
	pieces := []string{source}
	if len(source) > longestWhole {
		pieces = markdown.Parts(source)
	}
	var out strings.Builder
	for _, piece := range pieces {
		out.WriteString(rendered(piece))
	}
	return template.HTML(plain.Text(out.String())) // &#27; has become an escape
}

func rendered(piece string) string {
	if isTangled(piece) {
		return asWritten(piece)
	}
	source := []byte(piece)
	tree := converter().Parser().Parse(text.NewReader(source))
	var out bytes.Buffer
	err := converter().Renderer().Render(&out, source, tree)
	if err != nil || out.Len() > mostGrowth*len(piece)+1<<10 {
		return asWritten(piece)
	}
	return out.String()
}

// isTangled also finds a wide table, each of whose short rows goldmark would fill up with cells.
func isTangled(piece string) bool {
	const deepest = 32
	marks, widest := 0, 0
	for line := range strings.Lines(piece) {
		opening := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		if strings.Count(opening, ">")+len(strings.Fields(opening)) > deepest {
			return true
		}
		widest = max(widest, strings.Count(line, "|"))
	}
	for _, mark := range []string{"[", "]", "*", "_", "~", "<"} {
		marks += strings.Count(piece, mark)
	}
	return marks > mostMarks || widest*strings.Count(piece, "\n") > 2*len(piece)
}

func asWritten(source string) string {
	return `<p class="written">` + html.EscapeString(source) + "</p>"
}

// highlighted gives code with a span around each keyword, string, number and comment.
func highlighted(code, language string) template.HTML {
	code = plain.Text(code)
	if len(code) > longestProse {
		language = ""
	}
	var out strings.Builder
	for _, run := range markdown.Highlight(code, language) {
		class := classOf(run.Style)
		if class == "" {
			out.WriteString(html.EscapeString(run.Text))
		} else {
			out.WriteString(`<span class="` + class + `">` + html.EscapeString(run.Text) + "</span>")
		}
	}
	return template.HTML(out.String())
}

func classOf(style markdown.Style) string {
	switch style {
	case markdown.Keyword:
		return "keyword"
	case markdown.Quoted:
		return "quoted"
	case markdown.Number:
		return "number"
	case markdown.Comment:
		return "comment"
	default:
		return ""
	}
}

// inert takes over the nodes that could act, and those that the page draws in its own way.
type inert struct{}

// RegisterFuncs implements renderer.NodeRenderer.
func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindRawHTML, ast.KindHTMLBlock, ast.KindAutoLink, ast.KindCodeBlock, ast.KindFencedCodeBlock} {
		r.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			if !entering {
				return ast.WalkContinue, nil
			}
			_, err := w.WriteString(leaf(source, node))
			return ast.WalkSkipChildren, err
		})
	}
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindHeading} {
		r.Register(kind, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			tag, closing := around(node)
			if !entering {
				tag = closing
			}
			_, err := w.WriteString(tag)
			return ast.WalkContinue, err
		})
	}
}

func leaf(source []byte, node ast.Node) string {
	switch node := node.(type) {
	case *ast.RawHTML:
		return html.EscapeString(string(node.Segments.Value(source)))
	case *ast.AutoLink:
		return `<span class="link">` + html.EscapeString(string(node.Label(source))) + "</span>"
	case *ast.HTMLBlock:
		written := string(node.Lines().Value(source))
		if node.HasClosure() {
			written += string(node.ClosureLine.Value(source))
		}
		return asWritten(written)
	case *ast.FencedCodeBlock:
		return "<pre><code>" + string(highlighted(string(node.Lines().Value(source)), string(node.Language(source)))) + "</code></pre>"
	default:
		return "<pre><code>" + html.EscapeString(string(node.Lines().Value(source))) + "</code></pre>"
	}
}

// around shows a link's address beside its words, as the screens do. A reply's headings rank below the page's own.
func around(node ast.Node) (opening, closing string) {
	switch node := node.(type) {
	case *ast.Link:
		return `<span class="link">`, "</span>" + address(node.Destination)
	case *ast.Image:
		return `<span class="link">image: `, "</span>" + address(node.Destination)
	case *ast.Heading:
		if node.Level <= 2 {
			return "<h4>", "</h4>"
		}
	}
	return "<h5>", "</h5>"
}

func address(destination []byte) string {
	const characters = 256 // any number of links may refer to one definition
	return ` <span class="address">(` + html.EscapeString(firstWords(string(destination), characters)) + ")</span>"
}
