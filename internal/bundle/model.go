package bundle

import (
	"regexp"
	"strings"
)

var namesModel = regexp.MustCompile(`[{,]\s*"?model"?\s*[:,}]`)

// NeedsModel reports whether the code calls kernel.stream without naming a model of its own. It goes
// by the text, and so only serves for advice.
func (b *Bundle) NeedsModel() bool {
	for _, afterCall := range strings.Split(b.Code, "kernel.stream(")[1:] {
		if !namesModel.MatchString(argumentsIn(afterCall)) {
			return true
		}
	}
	return false
}

// argumentsIn cuts the code that follows an opening parenthesis at the one that closes it.
func argumentsIn(code string) string {
	depth := 0
	for i, r := range code {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth == 0:
			return code[:i]
		case r == ')':
			depth--
		}
	}
	return code
}
