package markdown

import (
	"slices"
	"strings"
)

// Code is highlighted in one pass that knows comments, strings, numbers and common keywords.
// chroma was rejected: its lexers add 9 ms to the start of every command, and 3 kB of the
// wrong text takes one of them 0.4 s.

// A syntax is what tells one family of languages from another.
type syntax struct {
	names, keywords         string
	lineComment, quotes     string
	openComment, endComment string
}

var syntaxes = []syntax{
	{
		names: "c cpp c++ h cs csharp go golang java kotlin kt js javascript jsx mjs ts typescript tsx rust rs swift scala dart php zig proto",
		keywords: "as async await break case catch class const continue default defer do else enum export extends false finally fn for " +
			"from func function go if impl implements import in instanceof interface let match mod mut namespace new nil null of package " +
			"private protected pub public range return select static struct switch this throw trait true try type typeof undefined use var void while yield",
		lineComment: "//", openComment: "/*", endComment: "*/", quotes: "\"'`",
	},
	{
		names: "py python python3 rb ruby r elixir perl",
		keywords: "False None True and as assert async await begin break class continue def del do elif else elsif end except false " +
			"finally for from if import in is lambda module nil not or pass raise rescue return true try unless while with yield",
		lineComment: "#", openComment: `"""`, endComment: `"""`, quotes: `"'`,
	},
	{
		names:       "sh bash zsh fish shell console dockerfile make makefile",
		keywords:    "case do done elif else esac export fi for function if in local return then while",
		lineComment: "#", quotes: `"'`,
	},
	{names: "json jsonc json5 jsonl", keywords: "false null true", lineComment: "//", quotes: `"`},
	{names: "yaml yml toml ini", keywords: "false null true", lineComment: "#", quotes: `"'`},
	{names: "css scss", openComment: "/*", endComment: "*/", quotes: `"'`},
	{names: "html xml svg", openComment: "<!--", endComment: "-->", quotes: `"`},
	{
		names: "sql sqlite postgres postgresql mysql",
		keywords: "AND AS BY CREATE DELETE DESC FROM GROUP HAVING IN INSERT INTO JOIN LEFT LIMIT NOT NULL ON OR ORDER SELECT SET TABLE UPDATE VALUES WHERE WITH " +
			"and as by create delete desc from group having in insert into join left limit not null on or order select set table update values where with",
		lineComment: "--", openComment: "/*", endComment: "*/", quotes: `"'`,
	},
}

// Highlight styles code, which must be safe to print. A language that it does not know is all [Code].
func Highlight(code, language string) Line {
	language = strings.ToLower(language)
	if language == "diff" || language == "patch" {
		return highlightDiff(code)
	}
	for _, s := range syntaxes {
		if slices.Contains(strings.Fields(s.names), language) {
			return s.highlight(code)
		}
	}
	return Line{{Code, code}}
}

func highlightDiff(code string) (runs Line) {
	styles := map[byte]Style{'+': Quoted, '-': Keyword, '@': Comment}
	for line := range strings.Lines(code) {
		runs = append(runs, Run{styles[line[0]], line})
	}
	return runs
}

func (s syntax) highlight(code string) (runs Line) {
	keywords := strings.Fields(s.keywords)
	unstyled := 0
	for at := 0; at < len(code); {
		style, length := s.token(code, at)
		if style == 0 && slices.Contains(keywords, code[at:at+length]) {
			style = Keyword
		}
		if style != 0 {
			runs = append(runs, Run{Text: code[unstyled:at]}, Run{style, code[at : at+length]})
			unstyled = at + length
		}
		at += length
	}
	return append(runs, Run{Text: code[unstyled:]})
}

// token returns the style and the length of what begins at a place.
func (s syntax) token(code string, at int) (Style, int) {
	rest := code[at:]
	// A "#" or a "//" that touches what is before it belongs to that, as in $# or an address.
	standsAlone := at == 0 || strings.ContainsRune(" \n;", rune(code[at-1]))
	switch {
	case s.openComment != "" && strings.HasPrefix(rest, s.openComment):
		inside, _, _ := strings.Cut(rest[len(s.openComment):], s.endComment)
		return Comment, min(len(s.openComment)+len(inside)+len(s.endComment), len(rest))
	case s.lineComment != "" && strings.HasPrefix(rest, s.lineComment) && standsAlone:
		comment, _, _ := strings.Cut(rest, "\n")
		return Comment, len(comment)
	case strings.IndexByte(s.quotes, rest[0]) >= 0:
		return quoted(rest)
	case rest[0] >= '0' && rest[0] <= '9':
		return Number, wordLength(rest)
	default:
		return 0, max(wordLength(rest), 1)
	}
}

// quoted takes a quote that its line does not close for an apostrophe.
func quoted(rest string) (Style, int) {
	for i := 1; i < len(rest); i++ {
		switch {
		case rest[i] == rest[0]:
			return Quoted, i + 1
		case rest[i] == '\\':
			i++
		case rest[i] == '\n' && rest[0] != '`':
			return 0, 1
		}
	}
	return 0, 1
}

func wordLength(text string) int {
	for i, r := range text {
		isLetter := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r == '_' || r > '~'
		if !isLetter && (r < '0' || r > '9') {
			return i
		}
	}
	return len(text)
}
