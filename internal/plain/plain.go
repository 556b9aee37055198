// Package plain makes text that is safe and pleasant to put on a terminal.
package plain

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/brainflame/brainflame/runtime/event"
)

// colourCodes are dropped, since programs print them in good faith and they hide no text.
var colourCodes = regexp.MustCompile("\x1b\\[[0-9;:]*m")

// Text returns s with nothing that a terminal would act on, apart from newlines and tabs.
func Text(s string) string {
	if strings.Contains(s, "\x1b") {
		s = colourCodes.ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && isControl(r) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// isControl includes the marks that reorder or break a line.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r >= '\u2028' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

var flatten = strings.NewReplacer("\n", "↵", "\t", " ")

// Line is Text on one line.
func Line(s string) string { return flatten.Replace(Text(s)) }

// JSON escapes the controls that JSON allows inside strings. The value is the same.
func JSON(encoded []byte) []byte {
	if !bytes.ContainsFunc(encoded, func(r rune) bool { return r > '~' }) {
		return encoded
	}
	var out []byte
	for _, r := range string(encoded) {
		if r > '~' && isControl(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// Duration gives d to three figures: 412µs, 81.3ms, 2.41s, 3m05s, 2h14m.
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(-max(d, -math.MaxInt64)) // the least has no opposite
	case d == 0:
		return "0"
	case d < time.Microsecond:
		return strconv.Itoa(int(d)) + "ns"
	case d < 999_500*time.Nanosecond:
		return threeFigures(float64(d)/1e3) + "µs"
	case d < 999_500*time.Microsecond:
		return threeFigures(float64(d)/1e6) + "ms"
	case d < time.Minute:
		return threeFigures(d.Seconds()) + "s"
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
}

var trailingZeros = regexp.MustCompile(`(?:(\.\d*[1-9])0+|\.0+)(\D)`)

// Round is Duration without trailing zeros, for a figure that is round: 2s, 1.5ms.
func Round(d time.Duration) string { return trailingZeros.ReplaceAllString(Duration(d), "$1$2") }

func threeFigures(v float64) string {
	decimals := 0
	if v < 9.995 {
		decimals = 2
	} else if v < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Number gives n with its thousands marked.
func Number[T ~int | ~int64](n T) string { return humanize.Comma(int64(n)) }

// Count gives n and a noun that takes an s in the plural.
func Count[T ~int | ~int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Growth gives a change in percent with its sign, or says that something is new or gone.
func Growth(percent float64) string {
	switch {
	case math.IsInf(percent, 1):
		return "new"
	case percent == -100:
		return "gone"
	default:
		return fmt.Sprintf("%+.1f%%", percent)
	}
}

// Size gives a number of bytes in decimal units.
func Size(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Glyph is the mark that tells an outcome without colour.
func Glyph(o event.Outcome) string {
	return [...]string{event.Running: "▶", event.Complete: "✓", event.Failed: "✗", event.Interrupted: "■", event.Unfinished: "░"}[o]
}

// Failure gives an error's code, unless that says nothing, and its message.
func Failure(e *event.Error) string {
	if e.Code == "" || e.Code == "UNKNOWN" {
		return e.Message
	}
	return e.Code + ": " + e.Message
}
