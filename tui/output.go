package tui

import (
	"math"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// The pane reads this much of the output's end, and keeps so many lines as more comes.
	outputBytes = 512 << 10
	outputLines = 5000
	// longestLine is where a line is broken that the program never ends.
	longestLine = 4 << 10
)

// A printout is the end of a watched program's output, as lines. The trace's goroutine keeps it.
type printout struct {
	// next is the first seq that it has not read.
	next  int64
	lines []printedLine
	// dropped counts the lines before those. isCut means that there are any, counted or not.
	dropped int
	isCut   bool
}

// A printedLine may end in what was typed after it, as after a prompt.
type printedLine struct {
	text, typed      string
	isError, isEnded bool
}

func (p *printout) update(s source) {
	if s.lastSeq+1 < p.next { // a replay has gone back
		*p = printout{}
	}
	if s.lastSeq+1 == p.next {
		return
	}
	logs, all, _ := inside.Of(s.reader).LatestLogs(p.next-1, s.lastSeq+1, outputBytes) // the trace reports a file that cannot be read
	p.next = s.lastSeq + 1
	if !all {
		p.drop(len(p.lines))
	}
	for _, e := range logs {
		p.add(e)
	}
	if len(p.lines) > 2*outputLines {
		p.drop(len(p.lines) - outputLines)
	}
}

func (p *printout) drop(lines int) {
	p.lines = slices.Delete(p.lines, 0, lines)
	p.dropped += lines
	p.isCut = true
}

func (p *printout) add(e event.Event) {
	printed := payload.PrintedOf(e)
	if printed.Stream == "" {
		return
	}
	if printed.Ends {
		printed.Value = "^D\n"
	}
	for text := range strings.Lines(printed.Value) {
		if len(p.lines) == 0 || p.lines[len(p.lines)-1].isEnded {
			p.lines = append(p.lines, printedLine{isError: printed.Stream == payload.Stderr})
		}
		line := &p.lines[len(p.lines)-1]
		text, line.isEnded = strings.CutSuffix(text, "\n")
		if printed.Stream == payload.Stdin {
			line.typed = text
		} else {
			line.text += text
		}
		line.isEnded = line.isEnded || len(line.text) > longestLine
	}
}

// rows wraps the line. Stderr is dim and not red, since most of it is no failure.
func (l printedLine) rows(t *theme, width int) (rows [][]run) {
	tint := t.plain
	if l.isError {
		tint = t.dim
	}
	text := plain.Screen(l.text)
	if l.typed != "" && textWidth(text+l.typed) <= width {
		return [][]run{{{tint, text}, {t.bold, l.typed}}}
	}
	if text != "" || l.typed == "" {
		for _, row := range wrap(text, width) {
			rows = append(rows, []run{{tint, row}})
		}
	}
	if l.typed != "" {
		for _, row := range wrap(l.typed, width) {
			rows = append(rows, []run{{t.bold, row}})
		}
	}
	return rows
}

// An output is the pane for it.
type output struct{ outputPage }

// An outputPage is the part that is on screen.
type outputPage struct {
	// last is the number of the line at the bottom, or atTheEnd.
	last int
	// The rows are of the lines from first to shown. latest is the output's last.
	first, shown, latest int
	rows                 [][]run
}

const atTheEnd = math.MaxInt

func newOutput() *output { return &output{outputPage{last: atTheEnd}} }

func (o *output) follow() { o.last = atTheEnd }

func (o *output) reading() reading {
	return newReading(o.read, func(page outputPage) { o.outputPage = page })
}

func (o outputPage) read(s source, width, height int) outputPage {
	p := kept[printout](s)
	p.update(s)
	rowsOf := func(at int) [][]run {
		rows := p.lines[at].rows(s.theme, width-2)
		if at == 0 && p.isCut {
			return slices.Concat([][]run{{{s.dim, "… view 4 has the earlier output"}}}, rows)
		}
		return rows
	}
	last := min(max(o.last-p.dropped, 0), len(p.lines)-1)
	first := last + 1
	var rows [][]run
	for first > 0 && len(rows) < height {
		first--
		rows = slices.Concat(rowsOf(first), rows)
	}
	rows = rows[max(len(rows)-height, 0):]
	for last+1 < len(p.lines) && len(rows) < height { // it is scrolled to the top
		last++
		rows = append(rows, rowsOf(last)...)
	}
	page := outputPage{last: atTheEnd, first: p.dropped + first, shown: p.dropped + last, latest: p.dropped + len(p.lines) - 1, rows: rows}
	if page.shown < page.latest {
		page.last = page.shown
	}
	return page
}

func (o *output) draw(s scene, width, _ int) (lines []string) {
	if len(o.rows) == 0 {
		return []string{newLine(width).put(s.dim, " Nothing has been printed.").String()}
	}
	for _, row := range o.rows {
		lines = append(lines, newLine(width).to("", 1).runs(row...).String())
	}
	return lines
}

func (o *output) note() string {
	if o.shown < o.latest {
		return "↓ " + plain.Count(o.latest-o.shown, "more line")
	}
	return ""
}

func (o *output) move(_ scene, m motion) intent {
	lines, _ := m.vertical(max(o.shown-o.first, 1), o.latest+1)
	o.last = max(o.shown+lines, 0)
	return nil
}

func (*output) click(scene, int, int) intent { return nil }

// copyOutput copies as much as the pane keeps.
func copyOutput(s source) intent {
	var text strings.Builder
	for _, line := range kept[printout](s).lines {
		text.WriteString(plain.Screen(line.text) + line.typed + "\n")
	}
	return setClipboard(text.String(), "the output")
}
