package plain

import (
	"regexp"
	"strings"
)

// sequences are a terminal's: CSI, OSC, and those of two or three bytes.
var sequences = regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b\n]*(\a|\x1b\\\\)|[ -/]*[0-~])")

// Screen is [Text] for what a program has printed for a terminal. It drops the escape
// sequences, and of a line that was drawn over it keeps the last version.
func Screen(printed string) string {
	lines := strings.Split(sequences.ReplaceAllString(printed, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return Text(strings.Join(lines, "\n"))
}
