package plain

import (
	"slices"
	"strings"
)

// Fit cuts the middles from the longest texts, so that together they have about limit bytes.
// It returns how many they have, and how many it took out.
func Fit(texts []*string, limit int) (size, cut int) {
	// The short ones go first, and leave what they do not need to the long ones.
	slices.SortFunc(texts, func(a, b *string) int { return len(*a) - len(*b) })
	for i, text := range texts {
		share := max(limit-size, 0) / (len(texts) - i)
		if len(*text) > share {
			cut += len(*text) - share
			*text = strings.ToValidUTF8((*text)[:share/2]+"\n[… cut …]\n"+(*text)[len(*text)-share/2:], "")
		}
		size += len(*text)
	}
	return size, cut
}
