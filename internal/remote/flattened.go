package remote

import (
	"cmp"
	"slices"
	"strings"
)

// maxKeyParts bounds the nesting that a key can spell.
const maxKeyParts = 12

type leaf struct {
	path  []string
	value Value
}

// listUnder returns as JSON the list that attributes such as KEY.0.message.role spell, or "" if there are none.
func listUnder(k key, attributes Attributes) string {
	var leaves []leaf
	for _, a := range attributes {
		if k.spells(a) {
			leaves = append(leaves, leaf{strings.SplitN(a.Key[len(k.name):], ".", maxKeyParts), a.Value})
		}
	}
	if leaves == nil {
		return ""
	}
	// Shorter parts come first, which puts 2 before 10.
	slices.SortStableFunc(leaves, func(a, b leaf) int {
		return slices.CompareFunc(a.path, b.path, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	})
	return string(appendBranch(nil, leaves, 0))
}

// appendBranch writes sorted leaves whose paths agree up to a depth.
func appendBranch(b []byte, leaves []leaf, depth int) []byte {
	if len(leaves[0].path) == depth {
		return appendValue(b, leaves[0].value)
	}
	brackets := "{}"
	isList := strings.Trim(leaves[0].path[depth], "0123456789") == ""
	if isList {
		brackets = "[]"
	}
	b = append(b, brackets[0])
	for len(leaves) > 0 {
		name := leaves[0].path[depth]
		size := 1
		for size < len(leaves) && leaves[size].path[depth] == name {
			size++
		}
		if !isList {
			b = append(appendString(b, name), ':')
		}
		b = append(appendBranch(b, leaves[:size], depth+1), ',')
		leaves = leaves[size:]
	}
	b[len(b)-1] = brackets[1]
	return b
}
