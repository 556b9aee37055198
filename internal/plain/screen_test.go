package plain_test

import (
	"testing"

	"github.com/brainflame/brainflame/internal/plain"
)

func TestScreenKeepsWhatATerminalWouldShow(t *testing.T) {
	for printed, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b[2K\x1b[?25l": "red",
		"10%\r50%\rdone\r\nnext\r":             "done\nnext",
		"\x1b]0;title\aa \x1b]8;;x\x1b\\link":  "a link",
		"\x1b(Bplain\x1b7\a":                   "plain\uFFFD",
	} {
		got := plain.Screen(printed)
		if got != want {
			t.Errorf("%q gives %q, not %q", printed, got, want)
		}
	}
}
