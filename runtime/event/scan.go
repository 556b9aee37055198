package event

import (
	"bytes"
	"iter"
)

// This package links only the standard library, whose decoder took most of an import's time.

// scanEnvelope reads one that is laid out just as MarshalJSON does it, and reports whether it is.
// It leaves the data unchecked.
func scanEnvelope(line []byte) (_ envelope, ok bool) {
	s := scanner{rest: line}
	found := envelope{ref: None}
	s.expect(`{"type":`)
	found.typ = s.text()
	s.expect(`,"time":{"seq":`)
	found.seq = s.number()
	s.expect(`,"ms":`)
	found.ms = s.number()
	s.expect(`,"ns":`)
	found.ns = s.number()
	s.expect(`},"context":{`)
	hasRef := !bytes.HasPrefix(s.rest, []byte("}"))
	if s.skip(`"runId":`) {
		found.runID = s.text()
		hasRef = s.skip(",")
	}
	if hasRef {
		if !s.skip(`"span":`) {
			s.expect(`"parent":`)
		}
		found.ref = s.number()
	}
	s.expect(`},"data":`)
	found.data, ok = bytes.CutSuffix(s.rest, []byte("}"))
	return found, ok && !s.failed && found.typ != "" && len(found.data) > 0
}

// A scanner takes pieces from the front of a line. Once it has failed, they mean nothing.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) skip(literal string) bool {
	isThere := len(s.rest) >= len(literal) && string(s.rest[:len(literal)]) == literal
	if isThere {
		s.rest = s.rest[len(literal):]
	}
	return isThere
}

func (s *scanner) expect(literal string) {
	if !s.skip(literal) {
		s.failed = true
	}
}

// text takes a string that needs no escapes.
func (s *scanner) text() string {
	s.expect(`"`)
	end := 0
	for end < len(s.rest) && isPlain(s.rest[end]) {
		end++
	}
	text := string(s.rest[:end])
	s.rest = s.rest[end:]
	s.expect(`"`)
	return text
}

func isPlain(c byte) bool { return c >= ' ' && c <= '~' && c != '"' && c != '\\' }

// number takes one that is whole and not negative.
func (s *scanner) number() (n int64) {
	const mostDigits = 18 // which cannot overflow
	end := 0
	for end < len(s.rest) && s.rest[end] >= '0' && s.rest[end] <= '9' {
		n = n*10 + int64(s.rest[end]-'0')
		end++
	}
	if end == 0 || end > mostDigits || end > 1 && s.rest[0] == '0' {
		s.failed = true
	}
	s.rest = s.rest[end:]
	return n
}

// members yields the JSON of each key and value of an object, which must be valid and compact.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		rest := object[len("{"):]
		for len(rest) > len("}") {
			key := rest[:stringSize(rest)]
			rest = rest[len(key)+len(":"):]
			value := rest[:valueSize(rest)]
			rest = rest[len(value)+len(","):]
			if !yield(key, value) {
				return
			}
		}
	}
}

// stringSize measures the string that valid JSON begins with.
func stringSize(text []byte) int {
	at := len(`"`)
	for text[at] != '"' {
		if text[at] == '\\' {
			at++
		}
		at++
	}
	return at + len(`"`)
}

// valueSize measures the value that the rest of a valid object begins with.
func valueSize(text []byte) int {
	depth := 0
	for at := 0; ; at++ {
		c := text[at]
		switch {
		case depth == 0 && (c == ',' || c == '}'):
			return at
		case c == '"':
			at += stringSize(text[at:]) - 1
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']':
			depth--
		}
	}
}
