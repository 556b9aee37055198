package index

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// LargePayload is the size over which the index keeps an excerpt of a payload.
	LargePayload = 64 << 10
	// ExcerptLimit is the limit that such an excerpt is abridged to.
	ExcerptLimit = 48 << 10
)

// What an excerpt may take past its limit, so that small fields survive behind a large one.
const (
	// topSlack is for the keys of the payload itself, and nestedSlack for those of each
	// object in it, down to keyedDepth.
	topSlack    = 5 << 10
	nestedSlack = 1 << 10
	keyedDepth  = 3
	// vitalSlack is for each of the vitalKeys, once topSlack is used up.
	vitalSlack = 512
	// A string keeps openingBytes while the excerpt is within openingSlack of its limit,
	// which is enough for an error's message. One of shortValue is never cut.
	openingBytes = 256
	openingSlack = 2 << 10
	shortValue   = 96
)

// vitalKeys tie an entry to others, or say how it ended.
var vitalKeys = []string{`"chunk"`, `"error"`, `"for"`, `"id"`}

// Abridge returns JSON of the same shape as payload, in at most about limit + 8 KiB. A
// payload within the limit is returned as it is.
//
// Once limit bytes are used up, long strings are cut and end with a line that says how much
// is missing, and arrays and deep objects lose their tails. The objects near the top keep their
// keys. If payload is not JSON, the result may not be either.
func Abridge(payload []byte, limit int) []byte {
	if len(payload) <= limit {
		return payload
	}
	a := abridger{scanner: scanner{rest: payload}, limit: max(limit, 0)}
	a.out = make([]byte, 0, min(len(payload), a.limit+nestedSlack))
	a.value(a.limit + topSlack)
	return a.out
}

// Excerpted returns what stands for a payload on a screen: itself, unless it is large.
func Excerpted(payload []byte) []byte {
	if len(payload) <= LargePayload {
		return payload
	}
	return Abridge(payload, ExcerptLimit)
}

type abridger struct {
	scanner
	out   []byte
	limit int
	// depth counts the arrays and objects that are open in out.
	depth int
}

// used counts the brackets that have still to be closed, too.
func (a *abridger) used() int { return len(a.out) + a.depth }

// value copies the next value. If that is an object, it takes keys until ceiling bytes are used.
func (a *abridger) value(ceiling int) {
	switch a.peek() {
	case '"':
		a.text()
	case '{':
		a.object(ceiling)
	case '[':
		a.array()
	default:
		a.literal()
	}
}

func (a *abridger) literal() {
	literal := a.takeLiteral()
	if len(literal) > max(a.limit-a.used(), shortValue) {
		literal = []byte("0") // a part of a number would be another number all the same
	}
	a.out = append(a.out, literal...)
}

func (a *abridger) text() {
	quoted := a.takeString()
	room := max(a.limit-a.used(), 0)
	if a.used() < a.limit+openingSlack {
		room = max(room, openingBytes)
	}
	if len(quoted) <= max(room, shortValue)+len(`""`) {
		a.out = append(a.out, quoted...)
		return
	}
	content := quoted[1 : len(quoted)-1]
	kept := edgeBefore(content, room)
	a.out = append(a.out, quoted[:1+kept]...)
	a.out = append(a.out, `\n… and `...)
	a.out = append(a.out, plain.Size(int64(len(content)-kept))...)
	a.out = append(a.out, " more, which `brainflame events` prints\""...)
}

// edgeBefore returns the last place, up to end, at which a string's content can be cut.
func edgeBefore(content []byte, end int) int {
	for end > 0 && !utf8.RuneStart(content[end]) {
		end--
	}
	for at := 0; ; {
		plainBytes := bytes.IndexByte(content[at:end], '\\')
		if plainBytes < 0 {
			return end
		}
		start := at + plainBytes
		at = start + escapeLength(content[start:])
		if at > end {
			return start
		}
	}
}

// escapeLength takes a surrogate pair for one escape.
func escapeLength(escape []byte) int {
	const unit = len(`\u0000`)
	if len(escape) < unit || escape[1] != 'u' {
		return len(`\n`)
	}
	isHigh := (escape[2] == 'd' || escape[2] == 'D') && bytes.IndexByte([]byte("89abAB"), escape[3]) >= 0
	if isHigh && bytes.HasPrefix(escape[unit:], []byte(`\u`)) {
		return 2 * unit
	}
	return unit
}

func (a *abridger) array() {
	ceiling := a.limit
	if a.depth < keyedDepth && a.endsWithin(shortValue) {
		ceiling = a.used() + 2*shortValue
	}
	a.open()
	for a.nextItem() && a.used() < ceiling {
		a.separate()
		a.value(ceiling)
	}
	a.close(']')
}

func (a *abridger) object(ceiling int) {
	a.open()
	var owed []string
	if a.depth == 1 {
		owed = slices.Clone(vitalKeys)
	}
	for a.nextItem() && a.peek() == '"' {
		key := a.takeKey()
		vital := slices.Index(owed, string(key))
		switch {
		case vital >= 0:
			owed = slices.Delete(owed, vital, vital+1)
			a.member(key, max(a.nestedCeiling(ceiling), a.used()+vitalSlack))
		case a.used()+len(key) < ceiling:
			a.member(key, a.nestedCeiling(ceiling))
		case a.depth == 1:
			a.skipValue()
		default:
			a.close('}')
			return
		}
	}
	a.close('}')
}

// nestedCeiling is the ceiling for an object that is the next member of one with the given ceiling.
func (a *abridger) nestedCeiling(ceiling int) int {
	if a.depth >= keyedDepth {
		return a.limit
	}
	return max(a.limit, min(ceiling, max(a.used(), a.limit)+nestedSlack))
}

func (a *abridger) member(key []byte, ceiling int) {
	a.separate()
	a.out = append(a.out, key...)
	a.out = append(a.out, ':')
	a.value(ceiling)
}

func (a *abridger) open() {
	a.out = append(a.out, a.take(1)...)
	a.depth++
}

func (a *abridger) separate() {
	last := a.out[len(a.out)-1]
	if last != '[' && last != '{' {
		a.out = append(a.out, ',')
	}
}

// close drops whatever is left of the innermost array or object.
func (a *abridger) close(bracket byte) {
	a.skipToClose()
	a.out = append(a.out, bracket)
	a.depth--
}
