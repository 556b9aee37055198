package tui

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/brainflame/brainflame/internal/plain"
)

// A paragraph is a piece of the details: a label, then text that wraps under itself.
type paragraph struct {
	label, text run
	// clipped keeps each line whole or cuts it, as code and stacks need.
	clipped bool
	// brief, if set, is shown in place of a clipped text that does not fit.
	brief string
	// listed text is facts with " · " between them, which is where it wraps.
	listed bool
}

// details describes the selected span, or what a view's own cursor is on.
type details struct {
	stamp      stamp
	other      []paragraph
	paragraphs []paragraph
	lines      []string
	subject    string
	top, shown int
}

func (d *details) show(other []paragraph) {
	if other != nil || d.other != nil {
		d.stamp = stamp{}
	}
	d.other = other
}

func (d *details) draw(s scene, width, height int) []string {
	if selected := d.stamp.selected; d.stamp.renew(s, width, 0) {
		if d.paragraphs = d.other; d.other == nil {
			d.paragraphs = describeSpan(s)
		}
		d.lines = typeset(d.paragraphs, width)
		if subject := plainText(d.other[:min(len(d.other), 1)]); subject != d.subject || d.other == nil && selected != s.selected.Seq {
			d.subject, d.top = subject, 0
		}
	}
	d.shown, d.top = height, max(min(d.top, len(d.lines)-height), 0)
	lines := append([]string(nil), d.lines[d.top:min(d.top+height, len(d.lines))]...)
	if more := len(d.lines) - d.top - height; more > 0 && height > 3 {
		lines[height-1] = newLine(width).put(s.dim, " ↓ "+plain.Count(more+1, "more line")).String()
	}
	return lines
}

func typeset(paragraphs []paragraph, width int) (lines []string) {
	for _, p := range paragraphs {
		indent := min(textWidth(p.label.text), width/2) + 1
		parts := wrap(p.text.text, width-indent-1)
		if p.brief != "" && len(parts) > 1 {
			parts = wrap(p.brief, maxWrapped)
		} else if p.clipped {
			parts = wrap(p.text.text, maxWrapped)
		} else if p.listed {
			parts = wrap(breakList(p.text.text, width-indent-1), width-indent-1)
		}
		for i, part := range parts {
			l := newLine(width).to("", 1)
			if i == 0 {
				l.within(p.label.style, p.label.text, indent-1)
			}
			lines = append(lines, l.to("", indent).put(p.text.style, part).String())
		}
	}
	return lines
}

func breakList(text string, width int) string {
	facts := strings.Split(text, " · ")
	lines := facts[:1:1]
	for _, fact := range facts[1:] {
		if longer := lines[len(lines)-1] + " · " + fact; textWidth(longer) <= width {
			lines[len(lines)-1] = longer
		} else {
			lines = append(lines, "· "+fact)
		}
	}
	return strings.Join(lines, "\n")
}

func plainText(paragraphs []paragraph) string {
	var text strings.Builder
	for _, p := range paragraphs {
		text.WriteString(plain.Text(p.label.text+p.text.text) + "\n")
	}
	return text.String()
}

func (d *details) move(_ scene, m motion) intent {
	delta, _ := m.vertical(max(d.shown-1, 1), len(d.lines))
	d.top = max(d.top+delta, 0)
	return nothing
}

func (d *details) click(scene, int, int) intent { return nothing }

// described returns the details as text, whether or not their pane is on screen.
func (s *session) described() string {
	if other := s.describeView(); other != nil {
		return plainText(other)
	}
	return plainText(describeSpan(s.scene))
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
