// Package match finds a text in another as a person would: in any script and letter case,
// however its accents are encoded, and wherever its lines are broken.
//
// Both texts are folded, and the folded forms are compared byte for byte. An accent counts,
// so "cafe" is not in "café". The dot of an i does not, since case cannot tell the Turkish
// letters from the English: I, İ, i and ı are one letter.
package match

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Text is something to look for. It is safe for concurrent use. The zero Text is in everything.
type Text struct {
	folded []byte
	// word is the longest part of folded that has no space.
	word string
}

// New prepares text. Any run of white space in it stands for any other.
func New(text string) Text {
	t := Text{folded: appendFolded(nil, text)}
	for word := range strings.SplitSeq(string(t.folded), " ") {
		if len(word) > len(t.word) {
			t.word = word
		}
	}
	return t
}

// isRuledOut tells without folding s that it lacks t, if s is ASCII.
func (t Text) isRuledOut(s string) bool {
	if t.word == "" || asciiLength(s) < len(s) {
		return false
	}
	if asciiLength(t.word) < len(t.word) {
		return true
	}
	lower := t.word[0]
	upper := byte(unicode.ToUpper(rune(lower)))
	return !mayHoldWord(s, t.word, lower) && (upper == lower || !mayHoldWord(s, t.word, upper))
}

// mayHoldWord looks for word where s has the letter first. It gives up once that is more work than folding.
func mayHoldWord(s, word string, first byte) bool {
	for work := 4 * len(s); work > 0; work -= len(word) {
		at := strings.IndexByte(s, first)
		if at < 0 || len(s)-at < len(word) {
			return false
		}
		if strings.EqualFold(s[at:at+len(word)], word) {
			return true
		}
		s = s[at+1:]
	}
	return s != ""
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// find returns where t is in the folded form of s, or -1.
func (t Text) find(s string) int {
	if t.isRuledOut(s) {
		return -1
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = appendFolded((*buffer)[:0], s)
	return bytes.Index(*buffer, t.folded)
}

// In reports whether s holds t.
func (t Text) In(s string) bool { return t.find(s) >= 0 }

// Index returns the bytes of s that first match t, or -1, -1. They are whole characters with their accents.
func (t Text) Index(s string) (start, end int) {
	at := t.find(s)
	if at < 0 {
		return -1, -1
	}
	if len(t.folded) == 0 {
		return 0, 0
	}
	start, _ = unfold(s, at)
	_, end = unfold(s, at+len(t.folded)-1)
	return start, end
}

// stride is how many bytes unfold passes over at once.
const stride = 1024

// unfold returns the character of s, or the run of white space, that gave a byte of its folded form.
func unfold(s string, at int) (start, end int) {
	var folded []byte
	for _, size := range []int{stride, 1} {
		for start < len(s) {
			end = boundary(s, start+size)
			folded = appendFolded(folded[:0], s[start:end])
			if at < len(folded) {
				break
			}
			at -= len(folded)
			start = end
		}
	}
	return start, end
}

// boundary returns the first place from at on where s can be cut, and its two sides folded apart.
func boundary(s string, at int) int {
	for ; at < len(s); at++ {
		if !utf8.RuneStart(s[at]) {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(s[:at])
		after, _ := utf8.DecodeRuneInString(s[at:])
		isInSpace := unicode.IsSpace(before) && unicode.IsSpace(after)
		if !isInSpace && norm.NFC.PropertiesString(s[at:]).BoundaryBefore() {
			return at
		}
	}
	return len(s)
}
