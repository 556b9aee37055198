package report

import (
	"strings"
	"testing"
)

func TestTangledMarkdownIsShownAsWritten(t *testing.T) {
	for name, source := range map[string]string{
		"brackets":          strings.Repeat("[a](", 3000),
		"emphasis":          strings.Repeat("*a _b ", 2000),
		"deep quotes":       strings.Repeat(">", 5000) + " a",
		"deep lists":        strings.Repeat("- ", 500) + "a",
		"a wide table":      strings.Repeat("|a", 300) + "\n" + strings.Repeat("|-", 300) + "\n" + strings.Repeat("b\n", 300),
		"one address often": "[a]: /" + strings.Repeat("x", 300) + "\n\n" + strings.Repeat("[a] ", 900),
		"a very long reply": strings.Repeat("**a** word\n\n", 30_000),
	} {
		got := string(prose(source))
		if got != asWritten(source) {
			t.Errorf("%s: %d bytes should be shown as they are, and became %d: %.100q", name, len(source), len(got), got)
		}
	}
}

func TestALongReplyIsStillLaidOut(t *testing.T) {
	const paragraphs = 3000
	got := strings.Count(string(prose(strings.Repeat("**a** word\n\n", paragraphs))), "<strong>a</strong>")
	if got != paragraphs {
		t.Errorf("%d of %d paragraphs were laid out", got, paragraphs)
	}
}
