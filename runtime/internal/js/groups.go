package js

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

var regexpOptions = map[rune]regexp2.RegexOptions{'i': regexp2.IgnoreCase, 'm': regexp2.Multiline, 's': regexp2.Singleline, 'u': regexp2.Unicode}

// A group is where a part of a match lies, in code units. Start is -1 if it took no part.
type group struct {
	Name       string
	Start, End int
}

// groupFinder returns a function that gives the groups of a match that goja has found, or
// nil if the expression is not valid. It asks goja's own matcher, since goja keeps the places to itself.
func groupFinder(source, flags string) any {
	options := regexp2.ECMAScript
	for _, flag := range flags {
		options |= regexpOptions[flag]
	}
	expression, err := regexp2.Compile(source, options)
	if err != nil {
		return nil
	}
	var last subject // which saves a loop over one text from decoding it at each match
	return func(input goja.Value, index int) (groups []group) {
		text := input.ToString().(goja.String)
		if last.text == nil || !last.text.SameAs(text) {
			last = decode(text, strings.Contains(flags, "u"))
		}
		start, _ := slices.BinarySearch(last.offsets, index)
		// goja has made the same search without an error.
		_ = expression.FindRunesMatches(last.characters, start, func(match regexp2.MatchView) bool {
			for number := range match.GroupCount() {
				found := group{Name: expression.GroupNameFromNumber(number), Start: -1}
				at, length, ok := match.GroupRange(number)
				if ok {
					found.Start, found.End = last.offsets[at], last.offsets[at+length]
				}
				groups = append(groups, found)
			}
			return false
		})
		return groups
	}
}

// A subject is a text as the matcher reads it.
type subject struct {
	text       goja.String
	characters []rune
	offsets    []int // of each character and of the end, in code units
}

func decode(text goja.String, joinPairs bool) subject {
	s := subject{text: text}
	for at := 0; at < text.Length(); at++ {
		s.offsets = append(s.offsets, at)
		character := rune(text.CharAt(at))
		if joinPairs && at+1 < text.Length() {
			joined := utf16.DecodeRune(character, rune(text.CharAt(at+1)))
			if joined != unicode.ReplacementChar {
				character = joined
				at++
			}
		}
		s.characters = append(s.characters, character)
	}
	s.offsets = append(s.offsets, text.Length())
	return s
}
