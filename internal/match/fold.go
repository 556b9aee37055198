package match

import (
	"encoding/binary"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// foldedASCII has the folded form of each ASCII character.
var foldedASCII = func() (table [utf8.RuneSelf]byte) {
	for c := range rune(len(table)) {
		table[c] = byte(unicode.ToLower(c))
		if unicode.IsSpace(c) {
			table[c] = ' '
		}
	}
	return table
}()

func appendFolded(folded []byte, s string) []byte {
	for s != "" {
		ascii := asciiLength(s)
		if ascii > 0 && characterLength(s[ascii-1:]) > 1 {
			ascii-- // this letter has an accent
		}
		folded = appendLowered(folded, s[:ascii])
		s = s[ascii:]
		if s == "" {
			break
		}
		end := characterLength(s)
		folded = appendLowered(folded, foldCharacter(s[:end]))
		s = s[end:]
	}
	return folded
}

func asciiLength(s string) int {
	const highBits = 0x8080808080808080
	n := 0
	for len(s)-n >= 8 && binary.LittleEndian.Uint64([]byte(s[n:n+8]))&highBits == 0 {
		n += 8
	}
	for n < len(s) && s[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// characterLength returns the size of the first rune of s, with the accents that follow it.
func characterLength(s string) int {
	_, end := utf8.DecodeRuneInString(s)
	for end < len(s) && s[end] >= utf8.RuneSelf && !norm.NFC.PropertiesString(s[end:]).BoundaryBefore() {
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
	}
	return end
}

// foldedRunes remembers the folded forms of the common runes, since working one out is slow.
var foldedRunes [1 << 16]atomic.Pointer[string]

func foldCharacter(character string) string {
	r, size := utf8.DecodeRuneInString(character)
	if size < len(character) || int(r) >= len(foldedRunes) || r == utf8.RuneError {
		return foldUnicode(character)
	}
	folded := foldedRunes[r].Load()
	if folded == nil {
		folded = new(strings.Clone(foldUnicode(character)))
		foldedRunes[r].Store(folded)
	}
	return *folded
}

// appendLowered folds the ASCII in s, and copies the rest.
func appendLowered(folded []byte, s string) []byte {
	var previous byte
	n := len(folded)
	if n > 0 {
		previous = folded[n-1]
	}
	folded = append(folded, s...)
	for _, c := range folded[n:] {
		if c < utf8.RuneSelf {
			c = foldedASCII[c]
		}
		folded[n] = c
		if c != ' ' || previous != ' ' {
			n++
		}
		previous = c
	}
	return folded[:n]
}

var caseFolder = cases.Fold() // it has no state

func foldUnicode(s string) string {
	s = strings.Map(simplify, caseFolder.String(norm.NFD.String(s)))
	return norm.NFC.String(strings.ReplaceAll(s, "i\u0307", "i"))
}

func simplify(r rune) rune {
	switch {
	case r == 'ı':
		return 'i'
	case unicode.IsSpace(r):
		return ' '
	case r >= 'Ꭰ' && unicode.Is(unicode.Cherokee, r):
		return unicode.ToUpper(r) // the case folder swaps the two cases of this script
	default:
		return r
	}
}
