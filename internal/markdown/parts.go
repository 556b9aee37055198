// Package markdown lays a model's reply out in styled lines. It knows no terminal.
//
// A reply may be half written, megabytes long, or made to slow a parser down. So it is
// first cut into small [Parts], each of which is rendered alone: a screen pays only for
// those that it shows, and no part is long enough for goldmark's quadratic cases to matter.
package markdown

import (
	"strings"
	"unicode/utf8"
)

const (
	// A part ends at the first break between blocks after usualPart bytes, and anywhere at longestPart.
	usualPart   = 768
	longestPart = 3 << 10
	// longestFence bounds the opening line that each part of a long code block repeats.
	longestFence = 64
)

// Parts cuts source into pieces that each stand alone. As source grows, only the last changes.
func Parts(source string) []string {
	var c cutter
	for line := range strings.Lines(source) {
		c.add(line)
	}
	c.cut()
	return c.parts
}

type cutter struct {
	parts []string
	part  strings.Builder
	// fence is the opening line of the code block that is open.
	fence string
	// tableHead is the first two lines of the table that is open.
	tableHead string
	previous  string
}

func (c *cutter) add(line string) {
	beginsBlock := c.fence == "" && isBlank(c.previous) && !strings.ContainsAny(line[:1], " \t\r\n")
	switch {
	case beginsBlock && c.part.Len() >= usualPart:
		c.cut()
	case c.part.Len() >= usualPart && c.part.Len()+len(line) > longestPart && !closes(c.fence, line):
		c.cutInsideBlock()
	}
	c.follow(line)
	for len(line) > longestPart {
		end := SplitPoint(line, longestPart)
		c.part.WriteString(line[:end])
		c.cutInsideBlock()
		line = line[end:]
	}
	c.part.WriteString(line)
}

// follow notes the code block or table that a line opens or closes.
func (c *cutter) follow(line string) {
	switch {
	case closes(c.fence, line):
		c.fence = ""
	case c.fence != "":
	case opensFence(line):
		c.fence = strings.TrimRight(line[:min(len(line), longestFence)], "\r\n") + "\n"
	case isBlank(line):
		c.tableHead = ""
	case isTableRule(line) && len(c.previous)+len(line) < usualPart/2:
		c.tableHead = c.previous + line
	}
	c.previous = line
}

func (c *cutter) cut() {
	if c.part.Len() > 0 {
		c.parts = append(c.parts, c.part.String())
		c.part.Reset()
	}
}

func (c *cutter) cutInsideBlock() {
	c.cut()
	if c.fence != "" {
		c.part.WriteString(strings.TrimLeft(c.fence, " \t"))
	} else {
		c.part.WriteString(c.tableHead)
	}
}

// SplitPoint returns where to cut a text that is longer than limit: after a line if it
// can, else after a word, else between characters.
func SplitPoint(text string, limit int) int {
	for _, gap := range []byte{'\n', ' '} {
		at := strings.LastIndexByte(text[:limit], gap)
		if at > limit/4 {
			return at + 1
		}
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func isTableRule(line string) bool {
	return strings.Contains(line, "|") && strings.Contains(line, "-") && strings.Trim(line, "|-: \t\r\n") == ""
}

// fenceMarks returns the backticks or tildes that a line begins with, and what follows them.
func fenceMarks(line string) (marks, rest string) {
	line = strings.TrimLeft(line, " \t")
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", line
	}
	rest = strings.TrimLeft(line, line[:1])
	return line[:len(line)-len(rest)], rest
}

func opensFence(line string) bool {
	marks, rest := fenceMarks(line)
	return marks != "" && !strings.Contains(rest, "`")
}

func closes(fence, line string) bool {
	if fence == "" {
		return false
	}
	opening, _ := fenceMarks(fence)
	marks, rest := fenceMarks(line)
	return strings.HasPrefix(marks, opening) && isBlank(rest)
}
