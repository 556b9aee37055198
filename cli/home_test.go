package cli_test

import (
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestLaunchingABrainWithNoModelSaysHowToSetOne(t *testing.T) {
	u := newUser(t)
	u.write("asker.ts", "loop(async () => { for await (const _ of kernel.stream({ messages: [] })) {} })")
	for _, brain := range []string{"zero", "asker"} {
		s := u.showAt(80, 24)
		s.press("", "Brains")
		s.press("/"+brain+enter+enter, "ready", "no model is set", "BRAINFLAME_MODEL", "OPENAI_API_KEY")
		s.Type(ctrlC)
		s.ends(0)
	}
}

func TestALaunchWarnsOnlyOfWhatIsMissing(t *testing.T) {
	u := newUser(t)
	for _, c := range []struct {
		args     []string
		warnings int
	}{
		{[]string{"run", "zero", "--model", "small"}, 1},
		{[]string{"run", "zero", "--model", "small", "--base-url", "http://127.0.0.1:1/v1"}, 0},
		{[]string{"run", "planner"}, 0},
	} {
		s := u.show(c.args...)
		s.press("", "ready")
		if c.warnings > 0 {
			s.press("", "no server is set for small")
		}
		s.Type(ctrlC)
		s.ends(0)
		Equal(t, len(u.last().Find("log:warning")), c.warnings)
	}
}
