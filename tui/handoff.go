package tui

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/brainflame/brainflame/runtime/event"
)

// copyDetails copies a view's description, or without one that of the selected span, whether
// or not their pane is on screen.
func copyDetails(describe description) lookup {
	return func(s source) intent {
		log, err := s.openWhole()
		if err != nil {
			return notice(err.Error())
		}
		defer log.Close() //nolint:errcheck // read only
		whole := func(e event.Event) event.Event {
			e, _ = readWhole(log, e)
			return e
		}
		if describe == nil {
			return setClipboard(plainText(describeSpan(s, whole)), "the details")
		}
		return setClipboard(plainText(describe(s.scene, whole)), "the details")
	}
}

// setClipboard asks the terminal to, which works over SSH too.
func setClipboard(text, what string) task {
	return func(out outside) result {
		_, err := out.terminal.out.WriteString(ansi.SetSystemClipboard(text))
		if err != nil {
			return just(notice(err.Error()))
		}
		return just(notice("Copied " + what + "."))
	}
}

// stackFrame matches "at name (/path:line)" and "at /path:line", with or without a column.
var stackFrame = regexp.MustCompile(`(?m)^\s*at (?:.*? \()?(/.+?):(\d+)(?::\d+)?\)?$`)

// editFailingLine opens the innermost line of the selected span's stack that is on this machine.
func editFailingLine(s source) intent {
	end, _ := s.trace.Event(s.selected.EndSeq)
	failure := end.Failure()
	if failure == nil || !end.IsEnd() {
		return notice("This span has no error. f goes to the next that has.")
	}
	for _, frame := range stackFrame.FindAllStringSubmatch(failure.Stack, -1) {
		stat, err := os.Stat(frame[1])
		if err == nil && stat.Mode().IsRegular() {
			return inForeground(editorCommand(frame[1], frame[2]))
		}
	}
	return notice("The error names no file that is on this machine.")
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
