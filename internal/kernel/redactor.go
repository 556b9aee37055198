package kernel

import "strings"

// A Redactor cuts the secrets from a text that comes in pieces, by holding back an end that
// may be the beginning of one.
type Redactor struct {
	Secrets
	// tail is that end. The first shown bytes of it have been let through.
	tail  string
	shown int
}

// harmless is how much of a key's beginning is let through inside a word, so that not every
// word which ends in "s" waits for the next.
const harmless = 3

// Add takes the next piece, and returns what can be shown now.
func (r *Redactor) Add(piece string) string {
	if len(r.Secrets) == 0 {
		return piece
	}
	text := r.tail + piece
	clean := r.Redact(text)
	from := 0
	for from < r.shown && from < len(clean) && clean[from] == text[from] {
		from++
	}
	begins := r.beginning(clean)
	upTo := begins
	if len(clean)-begins <= harmless && begins > 0 && isLetter(clean[begins-1]) {
		upTo = len(clean)
	}
	upTo = max(upTo, from)
	begins = max(begins-1, 0) // the letter before it is needed next time
	r.tail = clean[begins:]
	r.shown = upTo - begins
	return clean[from:upTo]
}

// End returns what was held back. Much of a key is hidden as a whole one is.
func (r *Redactor) End() string {
	held := r.tail[r.shown:]
	r.tail, r.shown = "", 0
	for _, h := range r.Secrets {
		if len(held) >= minSecret && strings.Contains(h.text, held) {
			return h.mark
		}
	}
	return held
}

// beginning returns where the longest end of text starts that a key begins with.
func (r *Redactor) beginning(text string) int {
	begins := len(text)
	for _, h := range r.Secrets {
		for i := max(len(text)-len(h.text)+1, 0); i < begins; i++ {
			if strings.HasPrefix(h.text, text[i:]) {
				begins = i
			}
		}
	}
	return begins
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
