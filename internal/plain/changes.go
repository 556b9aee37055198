package plain

import "strings"

// changeContext is how many bytes are shown on each side of what has changed.
const changeContext = 160

// Alike returns how many bytes two texts begin with alike, and how many of the rest they end with.
func Alike(a, b string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for tail < shorter-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// AroundChanges cuts off most of what two texts begin and end with alike.
func AroundChanges(before, after string) (string, string) {
	head, tail := Alike(before, after)
	cut := func(text string) string {
		start, end := max(head-changeContext, 0), min(len(text)-tail+changeContext, len(text))
		shown := strings.ToValidUTF8(text[start:end], "")
		if start > 0 {
			shown = "…" + shown
		}
		if end < len(text) {
			shown += "…"
		}
		return strings.TrimRight(shown, "\n")
	}
	return cut(before), cut(after)
}
