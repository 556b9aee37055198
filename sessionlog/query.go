package sessionlog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/markdown"
	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// maxLines bounds the matching lines that are taken from one text.
	maxLines = 1000
	// A line is cut to so many characters before a match, of it, and after it.
	runesBefore, runesMatched, runesAfter = 40, 200, 80
	// maxRendered is the size up to which a reply that matches as written is rendered all the same, to be shown.
	maxRendered = 16 << 10
)

// A query is a text to search for. Nothing changes it, so goroutines may share one.
type query struct {
	text  string
	whole match.Text
	// words are its runs of letters and digits, longest first. Neither JSON's punctuation nor
	// Markdown's is in them, so most texts can be ruled out without being decoded or rendered.
	words []match.Text
	// compact is set if the text may quote JSON. It lacks the spaces that indenting adds.
	compact *match.Text
}

// A line is a place where a query matches.
type line struct {
	// shown is the match in its surroundings, fit for a terminal.
	shown string
	// key is the same wherever the line is recorded.
	key string
	// reply, if set, is the Markdown whose first match this is.
	reply string
}

var (
	// listNumber matches what rendering may number anew.
	listNumber = regexp.MustCompile(`\b\d{1,3}[.)](\s|$)`)
	indenting  = regexp.MustCompile(`(":|[,{\[])\s+|\s+([}\]])`)
	entity     = regexp.MustCompile(`&#?\w+;`)
	// inlineMarks are those that rendering may take from the middle of a word.
	inlineMarks = strings.NewReplacer("*", "", "_", "", "~", "", "`", "", `\`, "", "[", "", "]", "", "<", "", ">", "")
)

func newQuery(text string) *query {
	q := &query{text: text, whole: match.New(text)}
	words := strings.FieldsFunc(listNumber.ReplaceAllString(text, " "), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, word := range words {
		q.words = append(q.words, match.New(word))
	}
	if strings.ContainsAny(text, `"[`) {
		q.compact = new(match.New(indenting.ReplaceAllString(text, "$1$2")))
	}
	return q
}

func (q *query) hasAllWordsIn(s string) bool {
	return !slices.ContainsFunc(q.words, func(word match.Text) bool { return !word.In(s) })
}

// mayBeIn is false only if nothing that the JSON holds can match.
func (q *query) mayBeIn(json string) bool {
	return q.hasAllWordsIn(json) || strings.Contains(json, `\u`)
}

// appendText appends the lines of a text that match.
func (q *query) appendText(lines []line, text string) []line {
	if strings.Contains(text, "\x1b") {
		text = plain.Text(text) // no screen shows a colour's code
	}
	if !q.whole.In(text) {
		return lines
	}
	before := len(lines)
	for part := range strings.Lines(text) {
		lines = appendMatch(lines, q.whole, part)
		if len(lines)-before == maxLines {
			break
		}
	}
	if len(lines) == before {
		return appendMatch(lines, q.whole, text) // it runs over a line's end
	}
	return lines
}

// appendReply is appendText for Markdown, which matches as it was written and as it is rendered.
func (q *query) appendReply(lines []line, source string) []line {
	written := q.appendText(nil, source)
	if len(written) == 0 && q.mayBeRendered(source) {
		return q.appendText(lines, markdown.Plain(source))
	}
	if len(written) > 0 && len(source) <= maxRendered {
		written[0].reply = source
	}
	return append(lines, written...)
}

// show gives a line as a screen would. Rendering is slow, so it is left for the lines that are hits.
func (q *query) show(l line) string {
	if l.reply == "" {
		return l.shown
	}
	rendered := appendMatch(nil, q.whole, markdown.Plain(l.reply))
	if len(rendered) == 0 {
		return l.shown
	}
	return rendered[0].shown
}

// mayBeRendered is false only if rendering cannot make the source match.
func (q *query) mayBeRendered(source string) bool {
	unmarked := inlineMarks.Replace(source)
	return q.hasAllWordsIn(unmarked) || strings.Contains(source, "\x1b") || strings.Contains(source, "&") && entity.MatchString(source)
}

// appendMatch appends the line of s on which wanted first matches, if it does.
func appendMatch(lines []line, wanted match.Text, s string) []line {
	start, end := wanted.Index(s)
	if start < 0 {
		return lines
	}
	before := s[strings.LastIndexByte(s[:start], '\n')+1 : start]
	after, _, _ := strings.Cut(s[end:], "\n")
	shown := lastRunes(before, runesBefore) + firstRunes(s[start:end], runesMatched) + firstRunes(after, runesAfter)
	shown = strings.Clone(plain.Line(strings.Join(strings.Fields(shown), " ")))
	return append(lines, line{shown: shown, key: shown})
}

func firstRunes(s string, n int) string {
	for at := range s {
		if n == 0 {
			return s[:at] + "…"
		}
		n--
	}
	return s
}

func lastRunes(s string, n int) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	if start == 0 {
		return s
	}
	return "…" + s[start:]
}
