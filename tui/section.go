package tui

import (
	"strings"

	"github.com/brainflame/brainflame/internal/markdown"
	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// plainPart is the most text without markup that is wrapped at a time.
	plainPart = 4 << 10
	// maxLaidParts bounds how many parts are kept as lines.
	maxLaidParts = 512
)

// A section is one item of a [document]. Its text is in parts, so that only what is on screen is laid out.
type section struct {
	item int64
	look
	parts []part
}

// A look is what stands around a section's text.
type look struct {
	// title is in the margin of the first line, and aside at that line's end.
	title, aside []run
	margin       int
	// gutter begins each line.
	gutter run
	// isRule makes the title a heading across the screen.
	isRule bool
	// gaps counts the empty parts that stand before the title.
	gaps int
	// folds means that Enter shows more or less of it.
	folds bool
}

// A part is a short text, and how it is set.
type part struct {
	form  form
	style style
	text  string
	// mostLines is 0 for all.
	mostLines int
}

type form uint8

const (
	asWrapped form = iota
	asOneLine
	asMarkdown
)

func (c *section) addLine(tint style, text string) {
	c.parts = append(c.parts, part{form: asOneLine, style: tint, text: text})
}

func (c *section) addText(tint style, text string) {
	text = strings.TrimRight(text, "\r\n")
	for len(text) > plainPart {
		end := markdown.SplitPoint(text, plainPart)
		c.parts = append(c.parts, part{style: tint, text: text[:end]})
		text = text[end:]
	}
	c.parts = append(c.parts, part{style: tint, text: text})
}

func (c *section) addMarkdown(text string) {
	for _, source := range markdown.Parts(strings.TrimRight(text, " \r\n")) {
		c.parts = append(c.parts, part{form: asMarkdown, text: source})
	}
}

// addCode adds TypeScript, which is what a model runs.
func (c *section) addCode(code string) {
	fence := strings.Repeat("~", 16)
	c.addMarkdown(fence + "ts\n" + code)
}

// addGlimpse adds no more than so many lines from the beginning of a text.
func (c *section) addGlimpse(tint style, text string, lines int) {
	text = strings.ToValidUTF8(text[:min(len(text), plainPart)], "")
	c.parts = append(c.parts, part{style: tint, text: text, mostLines: lines})
}

// exceeds reports whether a text is worth folding to so many lines. It knows no width, so that
// a message is folded alike in every window.
func exceeds(text string, lines int) bool {
	const usualLine = 100
	return len(text) > (lines+1)*usualLine || strings.Count(strings.TrimRight(text, "\n"), "\n") > lines
}

// laidParts are the parts that were on screen of late. A reply that grows keeps all but its last.
type laidParts map[laidKey][][]run

type laidKey struct {
	part
	width int
}

// linesOf lays out a section's nth part, for a pane of that width.
func (s source) linesOf(c *section, n, width int) [][]run {
	width -= c.margin + textWidth(c.gutter.text) + 1
	if len(c.aside) > 0 && n == c.gaps {
		width -= runsWidth(c.aside) + 2
	}
	laid := kept[laidParts](s)
	key := laidKey{c.parts[n], width}
	lines, isLaid := (*laid)[key]
	if isLaid {
		return lines
	}
	if *laid == nil || len(*laid) >= maxLaidParts {
		*laid = laidParts{}
	}
	lines = key.layOut(s.theme, width)
	(*laid)[key] = lines
	return lines
}

func (p part) layOut(t *theme, width int) (lines [][]run) {
	switch p.form {
	case asOneLine:
		text, _ := fit(p.text, width)
		return [][]run{{{p.style, text}}}
	case asMarkdown:
		for _, rendered := range markdown.Render(p.text, width) {
			runs := make([]run, len(rendered))
			for i, r := range rendered {
				runs[i] = run{t.markdownStyle(r.Style), r.Text}
			}
			lines = append(lines, runs)
		}
		return lines
	}
	for _, text := range wrap(p.text, width) {
		lines = append(lines, []run{{p.style, text}})
	}
	if p.mostLines > 0 {
		return lines[:min(len(lines), p.mostLines)]
	}
	return lines
}

func (t *theme) markdownStyle(flags markdown.Style) (all style) {
	has := func(flag markdown.Style) bool { return flags&flag != 0 }
	switch {
	case has(markdown.Mark | markdown.Comment):
		all = t.dim
	case has(markdown.Heading | markdown.Keyword):
		all = t.heading
	case has(markdown.Quoted):
		all = t.added
	case has(markdown.Number):
		all = t.accent
	case has(markdown.Link):
		all = t.accent + t.underline
	case has(markdown.Code):
		all = t.code
	}
	if has(markdown.Bold) {
		all += t.bold
	}
	if has(markdown.Italic) {
		all += t.italic
	}
	if has(markdown.Struck) {
		all += t.struck
	}
	return all
}

// find returns the place of a section's first line that holds a text, or else of its beginning.
func (s source) find(c *section, sought match.Text, width int) place {
	for n, p := range c.parts {
		if !sought.In(p.text) && (p.form != asMarkdown || !sought.In(markdown.Plain(p.text))) {
			continue
		}
		for y, runs := range s.linesOf(c, n, width) {
			if sought.In(joined(runs)) {
				return place{c.item, n, y}
			}
		}
		return place{c.item, n, 0} // it goes over the end of a line
	}
	return place{item: c.item}
}

func joined(runs []run) string {
	var text strings.Builder
	for _, r := range runs {
		text.WriteString(r.text)
	}
	return text.String()
}

// marked gives each match in a line another style.
func marked(runs []run, sought match.Text, mark style) (out []run) {
	if sought.In("") { // nothing is sought, as in most frames
		return runs
	}
	for text := joined(runs); ; {
		start, end := sought.Index(text)
		if start >= end {
			return append(out, runs...)
		}
		before, rest := cutRuns(runs, start)
		_, runs = cutRuns(rest, end-start)
		out = append(append(out, before...), run{mark, text[start:end]})
		text = text[end:]
	}
}

// cutRuns cuts after so many bytes.
func cutRuns(runs []run, at int) (before, after []run) {
	for _, r := range runs {
		n := min(max(at, 0), len(r.text))
		if n > 0 {
			before = append(before, run{r.style, r.text[:n]})
		}
		if n < len(r.text) {
			after = append(after, run{r.style, r.text[n:]})
		}
		at -= len(r.text)
	}
	return before, after
}

// moreText is the line that stands for the rest of a folded text.
func moreText(size int) string { return "▸ " + plain.Size(int64(size)) + " in all" }
