package js

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// sensitivities are the values of a collator's option, and what each ignores.
var sensitivities = map[string][]collate.Option{
	"base":    {collate.Loose},
	"accent":  {collate.IgnoreCase, collate.IgnoreWidth},
	"case":    nil,
	"variant": nil,
}

type comparison = func(a, b string) int

func collator(locale, sensitivity string, numeric bool) comparison {
	compare := collate.New(language.Make(locale), sensitivities[sensitivity]...).CompareString
	if sensitivity == "case" {
		compare = withoutAccents(collate.New(language.Make(locale), collate.Loose).CompareString, compare)
	}
	if numeric {
		compare = byNumbers(compare)
	}
	return compare
}

// withoutAccents stands in for collate.IgnoreDiacritics, which still tells a from á when case counts.
func withoutAccents(byLetter, byAll comparison) comparison {
	strip := func(text string) string { return accents.ReplaceAllString(norm.NFD.String(text), "") }
	return func(a, b string) int { return cmp.Or(byLetter(a, b), byAll(strip(a), strip(b))) }
}

// byNumbers gives the numbers one width. collate.Numeric puts those with zeros out of order.
func byNumbers(compare comparison) comparison {
	return func(a, b string) int {
		width := 0
		for _, digits := range digitRun.FindAllString(a+" "+b, -1) {
			width = max(width, len(digits))
		}
		pad := func(digits string) string { return strings.Repeat("0", width-len(digits)) + digits }
		return compare(digitRun.ReplaceAllStringFunc(a, pad), digitRun.ReplaceAllStringFunc(b, pad))
	}
}

var (
	digitRun = regexp.MustCompile(`\d+`)
	accents  = regexp.MustCompile(`[\x{300}-\x{36f}]`)
)

func changeCase(text, locale string, upper bool) string {
	if upper {
		return cases.Upper(language.Make(locale)).String(text)
	}
	return cases.Lower(language.Make(locale)).String(text)
}

// mayHoldSurrogate reports whether JSON may hold half of a surrogate pair: as an escape,
// or as itself, which has become U+FFFD on its way here.
func mayHoldSurrogate(json string) bool {
	return strings.Contains(json, `\ud`) || strings.Contains(json, `\uD`) || strings.Contains(json, "\uFFFD")
}
