package tui

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/brainflame/brainflame/internal/plain"
)

// maxCompared bounds the stretch in which single lines are told apart. A longer one is shown as replaced.
const maxCompared = 64 << 10

// addChanges adds the lines in which two texts differ.
func (c *section) addChanges(t *theme, before, after string) {
	before, after = plain.AroundChanges(before, after)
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
