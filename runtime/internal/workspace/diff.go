package workspace

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// compareBudget is how many bytes may be compared for one diff. It also bounds the number
	// of edits, each of which udiff.ToUnified pays for with a pass over the file.
	compareBudget = 32 << 20
	// lineCost is what a line takes from the budget beyond its bytes.
	lineCost = 16
)

// Diff gives all that Apply will do, as a unified diff of the file that links lead to.
// It is only a heading if the file is created empty, or stays the same.
func (c *Change) Diff() string {
	from := "/dev/null"
	to := "b/" + c.place.target
	before := ""
	after := c.after.text
	if c.before != nil {
		from = "a/" + c.place.target
		before, after = hideLineEnds(c.before.text, after)
	}
	diff, err := udiff.ToUnified(from, to, before, lineEdits(before, after), udiff.DefaultContextLines)
	if err != nil {
		diff = udiff.Unified(from, to, before, after)
	}
	if diff == "" {
		diff = fmt.Sprintf("--- %s\n+++ %s\n", from, to)
	}
	return strings.ToValidUTF8(diff, "\uFFFD")
}

// hideLineEnds gives both texts with LF if all their lines end alike, so that a change of line ends still shows.
func hideLineEnds(before, after string) (string, string) {
	lineEnd := commonLineEnd(before)
	for _, text := range []string{before, after} {
		if strings.Contains(strings.ReplaceAll(text, lineEnd, ""), "\n") {
			return before, after
		}
	}
	return strings.ReplaceAll(before, lineEnd, "\n"), strings.ReplaceAll(after, lineEnd, "\n")
}

// lineEdits compares again what udiff.Lines gave up on: that finds about a hundred changed
// lines, from both ends, and gives all that lies between them as one edit.
func lineEdits(before, after string) []udiff.Edit {
	budget := compareBudget
	var refine func(whole udiff.Edit) []udiff.Edit
	refine = func(whole udiff.Edit) []udiff.Edit {
		old := before[whole.Start:whole.End]
		cost := compareCost(old) + compareCost(whole.New)
		if old == "" || whole.New == "" || cost > budget {
			return []udiff.Edit{whole}
		}
		budget -= cost
		var edits []udiff.Edit
		for _, part := range udiff.Lines(old, whole.New) {
			part.Start += whole.Start
			part.End += whole.Start
			if part == whole {
				return []udiff.Edit{whole}
			}
			edits = append(edits, refine(part)...)
		}
		return edits
	}
	if before == after {
		return nil
	}
	return refine(changedLines(before, after))
}

func compareCost(text string) int {
	return len(text) + lineCost*strings.Count(text, "\n")
}

// changedLines gives one edit, from the first line that differs to the last.
func changedLines(before, after string) udiff.Edit {
	prefix, suffix := shared(before, after)
	start := strings.LastIndexByte(before[:prefix], '\n') + 1
	_, sameLines, _ := strings.Cut(before[len(before)-suffix:], "\n")
	return udiff.Edit{Start: start, End: len(before) - len(sameLines), New: after[start : len(after)-len(sameLines)]}
}
