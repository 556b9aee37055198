package bundle

import (
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// Mend changes esbuild's output where goja would give a wrong answer. Every line keeps
// its number, so a source map still holds.
func Mend(code string) string {
	return mendRegexps(MendGenerators(code))
}

// MendGenerators corrects esbuild's form of async generators, in which one that is being
// closed leaves its finally block at the first await.
func MendGenerators(code string) string {
	return strings.Replace(code, `resume(k === "return" ? k : "next", v[1]`, `resume(k === "return" && v[1] ? k : "next", v[1]`, 1)
}

func mendRegexps(code string) string {
	if !NeedsMending(code) {
		return code
	}
	program, err := parser.ParseFile(nil, "", code, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return code // whoever compiles it reports this
	}
	// A literal goes straight to the engine, and the constructor is the prelude's.
	literals := regexpLiterals(reflect.ValueOf(program.Body), nil)
	slices.SortFunc(literals, func(a, b *ast.RegExpLiteral) int { return int(a.Idx - b.Idx) })
	var mended strings.Builder
	copied := 0
	for _, literal := range slices.Compact(literals) {
		start := int(literal.Idx) - 1
		mended.WriteString(code[copied:start] + "new globalThis.RegExp(" + literal.Literal + ")")
		copied = start + len(literal.Literal)
	}
	return mended.String() + code[copied:]
}

// regexpLiterals appends the literals under a node that need mending. goja has no walker for its trees.
func regexpLiterals(node reflect.Value, found []*ast.RegExpLiteral) []*ast.RegExpLiteral {
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		literal, ok := reflect.TypeAssert[*ast.RegExpLiteral](node)
		if ok && NeedsMending(literal.Pattern) {
			return append(found, literal)
		}
		return regexpLiterals(node.Elem(), found)
	case reflect.Slice:
		for _, item := range node.Seq2() {
			found = regexpLiterals(item, found)
		}
	case reflect.Struct:
		for i := range node.NumField() {
			// DeclarationList repeats nodes of the body.
			if node.Type().Field(i).Name != "DeclarationList" {
				found = regexpLiterals(node.Field(i), found)
			}
		}
	}
	return found
}

// NeedsMending reports whether a text may hold a regular expression that goja gets wrong:
// one with a surrogate, with a group in a lookaround, or with a kind of group that JavaScript does not have.
func NeedsMending(text string) bool {
	return holdsSurrogate(text) || holdsOddGroup(text)
}

// holdsSurrogate takes an escape from \ud000 up, or a character beyond U+FFFF, whose first byte is as a rule 0xF0.
func holdsSurrogate(text string) bool {
	for _, start := range []string{`\ud`, `\uD`, "\xf0"} {
		if strings.Contains(text, start) {
			return true
		}
	}
	return false
}

func holdsOddGroup(text string) bool {
	for {
		before, rest, found := strings.Cut(text, "(?")
		if !found || rest == "" {
			return false
		}
		text = rest
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		switch {
		case backslashes%2 == 1:
		case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "<="):
			if holdsGroup(rest) {
				return true
			}
		case !strings.Contains(":!<", rest[:1]):
			return true
		}
	}
}

// holdsGroup reports whether a capturing group opens before the bracket that is open closes.
func holdsGroup(pattern string) bool {
	depth, inClass := 1, false
	for at := 0; at < len(pattern) && depth > 0; at++ {
		rest := pattern[at:]
		switch {
		case rest[0] == '\\':
			at++
		case inClass || rest[0] == '[':
			inClass = rest[0] != ']'
		case rest[0] == ')':
			depth--
		case rest[0] == '(':
			opens := func(start string) bool { return strings.HasPrefix(rest, start) }
			if !slices.ContainsFunc([]string{"(?:", "(?=", "(?!", "(?<=", "(?<!"}, opens) {
				return true
			}
			depth++
		}
	}
	return false
}
