package tui

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// described returns the details as text, whether or not their pane is on screen.
func (s *session) described() string {
	if other := s.describeView(); other != nil {
		return plainText(other)
	}
	return plainText(describeSpan(s.scene, asRead))
}

// copyDetails asks the terminal to set the clipboard, which works over SSH too.
func (s *session) copyDetails() {
	s.notice = "Copied the details."
	if _, err := s.terminal.out.WriteString(ansi.SetSystemClipboard(s.described())); err != nil {
		s.notice = err.Error()
	}
}

// stackFrame matches "at name (/path:line)" and "at /path:line", with or without a column.
var stackFrame = regexp.MustCompile(`(?m)^\s*at (?:.*? \()?(/.+?):(\d+)(?::\d+)?\)?$`)

// edit opens the innermost line of the selected span's stack that is on this machine.
func (s *session) edit() intent {
	end, _ := s.trace.Event(s.selected.EndSeq)
	failure := end.Failure()
	if failure == nil || !end.IsEnd() {
		s.notice = "This span has no error. f goes to the next that has."
		return nil
	}
	for _, frame := range stackFrame.FindAllStringSubmatch(failure.Stack, -1) {
		if stat, err := os.Stat(frame[1]); err == nil && stat.Mode().IsRegular() {
			editor := editorCommand(frame[1], frame[2])
			editor.Stdin, editor.Stdout, editor.Stderr = s.terminal.in, s.terminal.out, s.terminal.out
			return runEditor{editor}
		}
	}
	s.notice = "The error names no file that is on this machine."
	return nil
}

// editorCommand lets the shell split the editor's setting, as git does. The path is only ever an argument.
func editorCommand(path, line string) *exec.Cmd {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), strings.TrimSpace(os.Getenv("VISUAL")), "vi")
	args := []string{"+" + line, path}
	switch filepath.Base(strings.Fields(editor)[0]) {
	case "code", "codium", "cursor":
		args = []string{"--goto", path + ":" + line}
	case "subl", "zed", "hx":
		args = []string{path + ":" + line}
	}
	return exec.Command("/bin/sh", append([]string{"-c", editor + ` "$@"`, "sh"}, args...)...)
}
