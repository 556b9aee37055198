package index

import "bytes"

// A scanner finds the edges of JSON's values without decoding them, which for a long
// string is a search for one byte. It checks nothing, but gets to the end of any input.
type scanner struct{ rest []byte }

func (s *scanner) take(n int) []byte {
	n = min(n, len(s.rest))
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

// peek passes over white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for len(s.rest) > 0 && s.rest[0] <= ' ' {
		s.rest = s.rest[1:]
	}
	if len(s.rest) == 0 {
		return 0
	}
	return s.rest[0]
}

// nextItem passes over a comma, and reports whether the array or object has more.
func (s *scanner) nextItem() bool {
	if s.peek() == ',' {
		s.take(1)
	}
	next := s.peek()
	return next != ']' && next != '}' && next != 0
}

// takeString returns a string with its quotes.
func (s *scanner) takeString() []byte {
	for end := 1; ; {
		distance := bytes.IndexByte(s.rest[end:], '"')
		if distance < 0 {
			return s.take(len(s.rest))
		}
		end += distance + 1
		backslashes := 0
		for s.rest[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return s.take(end)
		}
	}
}

// takeKey returns a key with its quotes, and passes over its colon.
func (s *scanner) takeKey() []byte {
	key := s.takeString()
	if s.peek() == ':' {
		s.take(1)
	}
	return key
}

// takeLiteral returns a number, true, false or null.
func (s *scanner) takeLiteral() []byte {
	end := 1
	for end < len(s.rest) && !endsLiteral(s.rest[end]) {
		end++
	}
	return s.take(end)
}

func endsLiteral(b byte) bool { return b <= ' ' || b == ',' || b == ']' || b == '}' }

func (s *scanner) skipValue() {
	switch s.peek() {
	case '"':
		s.takeString()
	case '{', '[':
		s.take(1)
		s.skipToClose()
	default:
		s.takeLiteral()
	}
}

// skipToClose passes over the rest of the array or object that it is in.
func (s *scanner) skipToClose() {
	for depth := 1; depth > 0 && len(s.rest) > 0; {
		switch s.rest[0] {
		case '"':
			s.takeString()
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		s.rest = s.rest[1:]
	}
}

// endsWithin reports whether the next value takes fewer than n bytes.
func (s *scanner) endsWithin(n int) bool {
	ahead := scanner{rest: s.rest[:min(n, len(s.rest))]}
	ahead.skipValue()
	return len(ahead.rest) > 0
}
