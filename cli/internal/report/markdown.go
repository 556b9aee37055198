package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/internal/plain"
)

// A bug report has room for less than a session may hold.
const (
	longestPastedMessage  = 16 << 10
	longestPastedToolText = 4 << 10
)

// Markdown gives the report in GitHub's dialect. What the session holds stands only in code blocks,
// code spans and escaped cells, where no reader takes it for markup, a link or a mention.
func (r *Report) Markdown() []byte {
	var d document
	d.block("# %s: %s %s", codeSpan(r.Info.Brain), r.Subject(), codeSpan(r.Info.ID))
	if r.Info.Label != "" {
		d.block("Labelled %s", codeSpan(r.Info.Label))
	}
	wakes := r.Outcomes()
	if !r.IsOneWake() && r.Info.Wakes > 0 {
		wakes = plain.Count(r.Info.Wakes, "wake") + ": " + wakes
	}
	d.block("%s", dotted(r.Circumstances(), codeSpan(r.Origin()), wakes, spent(r.Usage)))
	for _, note := range r.Notes {
		d.block("> %s", escaped(note))
	}
	if len(r.Failures) > 0 {
		d.block("## Failures")
	}
	for _, failure := range r.Failures {
		d.block("**✗ failed** in %s", codeSpan(failure.Place))
		d.fenced("text", strings.TrimRight(failure.Message+"\n\n"+failure.Stack, "\n"))
	}
	if len(r.Turns) > 0 {
		d.block("## Conversation")
	}
	for _, turn := range r.Turns {
		d.turn(turn)
	}
	if r.Usage.Calls > 0 {
		d.block("## Usage")
		d.table(r.UsageTable())
		d.block("%s", r.Unpriced())
	}
	return d.Bytes()
}

type document struct{ bytes.Buffer }

// block adds a paragraph or a heading, unless that is empty.
func (d *document) block(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if text == "" {
		return
	}
	if d.Len() > 0 {
		d.WriteString("\n")
	}
	d.WriteString(text + "\n")
}

func (d *document) turn(turn *Turn) {
	if turn.IsWake() {
		d.block("### %s: %s %s", turn.Title(), turn.State().Glyph(), turn.State())
		d.block("%s", dotted(turn.Figures(), turn.Caught()))
	} else {
		d.block("### %s", turn.Title())
	}
	for _, step := range turn.Steps {
		d.step(step)
	}
	d.block("%s", turn.Ending)
}

func (d *document) step(step *Step) {
	switch step.Kind {
	case Message:
		d.block("**User**")
		d.fenced("text", Abridged(step.Text, longestPastedMessage))
	case Reply:
		d.block("**Reply**")
		d.fenced("markdown", Abridged(step.Text, longestPastedMessage))
	case Notice:
		d.block("**Notice**")
		d.fenced("text", Abridged(step.Text, longestPastedMessage))
	case ToolUse:
		d.tool(step.Tool)
	case ModelCall:
		d.call(step.Call)
	case Thrown:
		d.block("**✗ failed** in %s: %s", codeSpan(step.Failure.Place), codeSpan(firstWords(step.Failure.Message, 200)))
	}
}

func (d *document) tool(tool *Tool) {
	d.block("**Tool** %s", dotted(codeSpan(tool.Name), tool.State.Glyph()+" "+string(tool.State), tool.Took()))
	if tool.Arguments != "" {
		d.fenced(tool.Language, Abridged(tool.Arguments, longestPastedToolText))
	}
	if tool.Result != "" {
		d.block("Result:")
		d.fenced("text", Abridged(tool.Result, longestPastedToolText))
	}
	if tool.Error != "" {
		d.block("Reason:")
		d.fenced("text", Abridged(tool.Error, longestPastedToolText))
	}
}

func (d *document) call(call *Call) {
	state := call.State().Glyph() + " " + string(call.State())
	d.block("*Model call %d* · %s", call.Number, dotted(codeSpan(call.Model), state, call.Timing(), spent(call.Usage)))
	if call.Error != "" {
		d.fenced("text", Abridged(call.Error, longestPastedToolText))
	}
}

// fenced makes its fence longer than any run of backticks in the text, which thus cannot close it.
func (d *document) fenced(language, text string) {
	text = strings.TrimSuffix(plain.Text(text), "\n")
	fence := strings.Repeat("`", max(3, longestBackticks(text)+1))
	d.block("%s%s\n%s\n%s", fence, language, text, fence)
}

// table aligns all but the first column to the right. Only that column has a user's text.
func (d *document) table(rows [][]string) {
	var lines []string
	for i, row := range rows {
		lines = append(lines, "| "+escaped(row[0])+" | "+strings.Join(row[1:], " | ")+" |")
		if i == 0 {
			lines = append(lines, "|---|"+strings.Repeat("--:|", len(row)-1))
		}
	}
	d.block("%s", strings.Join(lines, "\n"))
}

func codeSpan(text string) string {
	text = strings.TrimSpace(plain.Line(text))
	if text == "" {
		return ""
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	marks := strings.Repeat("`", longestBackticks(text)+1)
	return marks + " " + text + " " + marks
}

func longestBackticks(text string) (longest int) {
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// escaped is for a cell, where readers differ on what a pipe does inside a code span.
func escaped(text string) string {
	var out strings.Builder
	for _, r := range plain.Line(text) {
		if strings.ContainsRune("\\`*_~[]<>|&!#$@:", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return strings.ReplaceAll(out.String(), "www.", `www\.`) // which would begin a link
}
