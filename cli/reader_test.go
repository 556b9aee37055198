package cli_test

import (
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

func TestACallIsReadAsItStreamsAndEscapeClosesItFirst(t *testing.T) {
	u := newUser(t)
	u.serve(model.Hangs("Well, ", func() {}))
	s := u.show("run", "zero", "-m", "one")
	s.press("", "Well,")
	s.press(tab+"m", "model call 1 of 1", "+ ▾ user", "Well,", "▶ running", "esc close")
	s.press(escape, "wake 1 ▶ running", "esc interrupt")
	s.press(escape, "wake 1 ■ interrupted")
	s.press("m", "Well,", "■ interrupted", "esc close")
	red, _ := s.hues()
	Equal(t, red, 0)
}

func TestAnApprovalIsAnsweredFromUnderAModelCall(t *testing.T) {
	u := newUser(t)
	u.serve(model.Uses("shell", `{"command":"echo hi"}`), model.Says("Done.", 0))
	s := u.show("run", "zero", "-m", "one")
	s.press("", "Allow shell", "enter answer")
	s.press(tab+tab+"m", "model call 1 of 1", "Allow shell", "tab to the approval")
	s.press(tab, "enter answer")
	s.press("y"+enter, "model call 1 of 2", "esc close")
	s.press("m", "model call 2 of 2", "Done.")
	s.press("q", "Timeline")
}
