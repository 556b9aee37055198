package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
)

const ctrlZ = "\x1a"

// showInShell runs the product as a job of an interactive shell.
func (u *user) showInShell(args string) screen {
	product := u.command()
	shell := exec.Command("/bin/sh", "-i")
	shell.Dir = product.Dir
	shell.Env = append(product.Env, "PS1=shell> ", "PRODUCT="+product.Path)
	terminal, err := pilot.Start(shell, 110, 32)
	Check(u.t, err)
	u.t.Cleanup(terminal.Close)
	s := screen{terminal, u.t}
	s.press("", "shell>")
	s.Type(`"$PRODUCT" ` + args + enter)
	return s
}

func TestCtrlZSuspendsUntilFg(t *testing.T) {
	s := newUser(t).showInShell("run faulty")
	s.press("", "Message faulty")
	s.press("caug"+ctrlZ, "Stopped")
	Check(t, s.Until("the shell's modes", s.Restored))
	s.press("fg"+enter, "Timeline")
	s.press("ht"+enter, "carried on")
	s.press(pilot.CtrlC, "session ")
}

func TestCtrlZWithoutAShellChangesNothing(t *testing.T) {
	s := newUser(t).show("run", "faulty")
	s.press("", "Message faulty")
	s.Type(ctrlZ)
	// It is given up only for a moment, which polling its modes could miss.
	Check(t, s.Until("the screen to be left and taken again", func() bool {
		_, afterLeaving, _ := strings.Cut(s.Raw(), "\x1b[?1049l")
		return strings.Contains(afterLeaving, "\x1b[?1049h")
	}))
	s.press("", "Message faulty")
	s.press("caught"+enter, "carried on")
}

func TestKeysInTheEditorAreNotForTheBrain(t *testing.T) {
	u := newUser(t)
	Check(t, os.WriteFile(filepath.Join(u.dir, "b.ts"), []byte("loop(() => null.boom)"), 0o644))
	u.env = []string{`EDITOR=echo editing; read line; echo "got $line"; read line; :`}
	s := u.showInShell("run b.ts -m one")
	s.press("", "wake 1 ✗ failed")
	s.press(tab+"e", "editing")
	s.press(ctrlZ, "Stopped")
	s.press("fg"+enter+"this"+enter, "got this")
	s.press(pilot.CtrlC, "Timeline")
	s.press("\x1b[Ztwo"+enter, "wake 2 ✗ failed") // Shift-Tab
	s.press(pilot.CtrlC, "session ")
}

func TestTheTerminalsBackgroundChoosesTheColoursAndTypesNothing(t *testing.T) {
	s := newUser(t).show("run", "faulty", "-m", "hang")
	s.press("", "▶ running")
	Check(t, s.Until("the question", func() bool { return strings.Contains(s.Raw(), "\x1b]11;?") }))
	before := s.Cells()[0][1].Style.Fg
	s.press("he\x1b]11;rgb:ffff/ffff/ffff\x1b\\llo", "❯ hello", "▶ running")
	Check(t, s.Until("another colour", func() bool { return s.Cells()[0][1].Style.Fg != before }))
	onWhite := s.Cells()[0][1].Style.Fg
	s.Type("\x1b]11;rgb:0000/0000/0000\a")
	Check(t, s.Until("a third colour", func() bool { return s.Cells()[0][1].Style.Fg != onWhite }))
}
