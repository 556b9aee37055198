package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestTheDiffShowsTheWholeChange(t *testing.T) {
	root := Files(t, map[string]string{"lf": "a\nb\n", "crlf": "a\r\nb\r\n", "wide": "\xff\xfea\x00\n\x00"})
	for _, c := range []struct{ path, content, want string }{
		{"new", "a\n", "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+a\n"},
		{"new", "", "--- /dev/null\n+++ b/new\n"},
		{"crlf", "a\nx\n", "--- a/crlf\n+++ b/crlf\n@@ -1,2 +1,2 @@\n a\n-b\n+x\n"},
		{"lf", "a\nb\r\n", "--- a/lf\n+++ b/lf\n@@ -1,2 +1,2 @@\n a\n-b\n+b\r\n"},
		{"lf", "a\nb", "--- a/lf\n+++ b/lf\n@@ -1,2 +1,2 @@\n a\n-b\n+b\n\\ No newline at end of file\n"},
		{"wide", "é\n", "--- a/wide\n+++ b/wide\n@@ -1 +1 @@\n-a\n+é\n"},
	} {
		change, err := PlanWrite(root, c.path, c.content)
		Check(t, err)
		Equal(t, change.Diff(), c.want)
	}
}

// numbered gives different lines, of which one in every so many has the word "old".
func numbered(lines, every int) string {
	var text strings.Builder
	for i := range lines {
		word := "the"
		if i%every == 0 {
			word = "old"
		}
		fmt.Fprintf(&text, "%s line %06d\n", word, i)
	}
	return text.String()
}

func TestTheDiffOfManyEditsHasOnlyThem(t *testing.T) {
	root := Files(t, map[string]string{"f": numbered(5000, 10)})
	change, err := PlanEdit(root, "f", "old", "new", true)
	Check(t, err)
	diff := change.Diff()
	Equal(t, strings.Count(diff, "\n+new"), 500)
	Equal(t, strings.Count(diff, "\n-"), 500)
}

func TestADiffBeyondItsBudgetIsStillRight(t *testing.T) {
	before := numbered(fileLimit/16, 7)
	after := strings.ReplaceAll(before, "old", "new")
	patched, err := udiff.Apply(before, lineEdits(before, after))
	Check(t, err)
	if patched != after {
		t.Error("the edits do not lead to the new text")
	}
}

func BenchmarkDiff(b *testing.B) {
	for name, text := range map[string]string{
		"one":       numbered(fileLimit/16, fileLimit),
		"scattered": numbered(fileLimit/16, 7),
		"alike":     strings.Repeat("old\n\n\n\n\n", fileLimit/8),
		"one line":  strings.Repeat("old ", fileLimit/4),
	} {
		b.Run(name, func(b *testing.B) {
			change, err := PlanEdit(Files(b, map[string]string{"f": text}), "f", "old", "new", true)
			Check(b, err)
			for b.Loop() {
				change.Diff()
			}
		})
	}
}
