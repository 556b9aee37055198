package rerun

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
)

const (
	mostLines   = 12
	longestLine = 400
	// longestCompared bounds the stretch in which single lines are told apart. A longer one is shown as replaced.
	longestCompared = 64 << 10
)

func shortened(line string) string {
	if len(line) <= longestLine {
		return line
	}
	return journal.Cut(line, longestLine) + "…"
}

func fewest(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit], fmt.Sprintf("  … and %s", plain.Count(len(lines)-limit, "more line")))
}

// marked gives the beginning of a text, with a mark before each line.
func marked(mark, text string) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		lines = append(lines, shortened(mark+line))
	}
	return fewest(lines, mostLines/2)
}

// changes gives the lines in which two texts differ, each with its neighbours.
func changes(before, after string) (lines []string) {
	if before == after {
		return nil
	}
	if strings.TrimSpace(before) == strings.TrimSpace(after) {
		before, after = fmt.Sprintf("%q", before), fmt.Sprintf("%q", after) // or nothing would show
	}
	before, after = plain.AroundChanges(before, after)
	if len(before)+len(after) > longestCompared {
		return slices.Concat(marked("- ", before), marked("+ ", after))
	}
	before += "\n"
	after += "\n"
	unified, _ := udiff.ToUnified("record", "rerun", before, udiff.Lines(before, after), 1) // the edits are of this text
	hunks := 0
	for line := range strings.Lines(unified) {
		switch {
		case line[0] == '@' && hunks > 0:
			lines = append(lines, "  …")
		case line[0] == '@':
			hunks++
		case hunks > 0:
			lines = append(lines, shortened(line[:1]+" "+strings.TrimSuffix(line[1:], "\n")))
		}
	}
	return fewest(lines, mostLines)
}

func jsonChanges(before, after []byte) []string { return changes(indented(before), indented(after)) }

func indented(encoded []byte) string {
	value := jsontext.Value(slices.Clone(canonical(encoded)))
	_ = value.Indent(jsontext.WithIndent("  ")) // what is no JSON stays as it is
	return string(value)
}
