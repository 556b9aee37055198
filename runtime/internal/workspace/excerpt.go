package workspace

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const outputLimit = 40_000

// An excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	// kept is all that was written, or else its first and last halves of outputLimit.
	kept  []byte
	total int64
}

func (e *excerpt) Write(data []byte) (int, error) {
	e.total += int64(len(data))
	e.kept = append(e.kept, data...)
	if len(e.kept) > outputLimit {
		const half = outputLimit / 2
		e.kept = append(e.kept[:half], e.kept[len(e.kept)-half:]...)
	}
	return len(data), nil
}

// String gives valid UTF-8, of at most outputLimit bytes and a note of what is left out.
func (e *excerpt) String() string {
	whole := validText(e.kept)
	if e.total <= outputLimit && len(whole) <= outputLimit {
		return whole
	}
	// Binary output grows as it is made valid, so less of it fits.
	for size := len(e.kept) / 2; ; size = size * 3 / 4 {
		head := withoutCutEnd(e.kept[:size])
		tail := withoutCutStart(e.kept[len(e.kept)-size:])
		headText := validText(head)
		tailText := validText(tail)
		if len(headText)+len(tailText) <= outputLimit {
			omitted := e.total - int64(len(head)+len(tail))
			return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", headText, omitted, tailText)
		}
	}
}

func validText(data []byte) string {
	return strings.ToValidUTF8(string(data), "\uFFFD")
}

// withoutCutEnd drops the first bytes of a character whose others are missing.
func withoutCutEnd(data []byte) []byte {
	for start := max(len(data)-utf8.UTFMax+1, 0); start < len(data); start++ {
		if !utf8.FullRune(data[start:]) {
			return data[:start]
		}
	}
	return data
}

// withoutCutStart drops the last bytes of a character whose others are missing.
func withoutCutStart(data []byte) []byte {
	for start := range min(utf8.UTFMax, len(data)) {
		if utf8.RuneStart(data[start]) {
			return data[start:]
		}
	}
	return data
}
