package tui

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// changeContext is how many bytes are shown on each side of what has changed.
	changeContext = 160
	// maxCompared bounds the stretch in which single lines are told apart. A longer one is shown as replaced.
	maxCompared = 64 << 10
)

// addChanges adds the lines in which two texts differ.
func (c *section) addChanges(t *theme, before, after string) {
	before, after = aroundChanges(before, after)
	if len(before)+len(after) > maxCompared {
		c.addGlimpse(t.code, "- "+before, glimpsedLines)
		c.addGlimpse(t.added, "+ "+after, glimpsedLines)
		c.addLine(t.accent, moreText(len(after)))
		return
	}
	tints := map[byte]style{'+': t.added, '-': t.code, ' ': t.dim}
	hunks := 0
	for line := range strings.Lines(udiff.Unified("before", "after", before+"\n", after+"\n")) {
		switch {
		case line[0] == '@' && hunks > 0:
			c.addLine(t.dim, "  …")
		case line[0] == '@':
			hunks++
		case hunks > 0:
			c.addText(tints[line[0]], line[:1]+" "+line[1:])
		}
	}
}

// aroundChanges cuts off most of what two texts begin and end with alike.
func aroundChanges(before, after string) (string, string) {
	shorter := min(len(before), len(after))
	head := 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	tail := 0
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	cut := func(text string) string {
		start, end := max(head-changeContext, 0), min(len(text)-tail+changeContext, len(text))
		shown := strings.ToValidUTF8(text[start:end], "")
		if start > 0 {
			shown = "…" + shown
		}
		if end < len(text) {
			shown += "…"
		}
		return strings.TrimRight(shown, "\n")
	}
	return cut(before), cut(after)
}
