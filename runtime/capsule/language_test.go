package capsule_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestSearchTakesJavaScriptsExpressions(t *testing.T) {
	t.Parallel()
	workspace := Files(t, map[string]string{"a.txt": "price: $42\nhello hello\nÉcole\n42 (a.b)\nno\u00a0break\nx😀\n"})
	var cases [][2]string
	for query, lines := range map[string]string{
		`/(?<=\$)\d+/`:    `[1]`,
		`/^(?!.*\$).*\d/`: `[4]`,
		`/(\w+) \1/`:      `[2]`,
		`/^\p{Lu}/u`:      `[3]`,
		`/école/i`:        `[3]`,
		`/o\sb/`:          `[5]`,
		`/\w😀/`:           `[6]`,
		`/[el]/g`:         `[1,2,3,5]`,
		`/\d/y`:           `[4]`,
		`"(A.B)"`:         `[4]`,
	} {
		cases = append(cases, [2]string{`files.search(` + query + `).map(match => match.line)`, lines})
	}
	check(t, workspace, cases)
}

func TestALimitKillsASearchThatBacktracks(t *testing.T) {
	t.Parallel()
	workspace := Files(t, map[string]string{"a.txt": strings.Repeat("a", 60) + "!"})
	got, _ := run(t, workspace, 500*time.Millisecond, `files.search(/^(a|a?a)+\1$/)`)
	Holds(t, got, "timeout: ")
}

func TestTheEnginesErrorsNameTheLine(t *testing.T) {
	t.Parallel()
	got, _ := run(t, ".", time.Minute, "type A = 1\n\nconst a = /\\p{Nonsense}/u", "type A = 1\n\nnull.x", "function last() {}")
	Holds(t, got[0], "SyntaxError: Invalid regular expression", "on line 3")
	Holds(t, got[1], "TypeError", "on line 3")
	Equal(t, got[2], "")
}
