package tui

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/prompt"
	"github.com/brainflame/brainflame/runtime/event"
)

// callMargin has room for two marks and a role.
const callMargin = 16

func (d callDocument) section(row outlineRow) *section {
	key := foldedItem{row.item, d.foldOf(row)}
	if d.sections[key] != nil {
		return d.sections[key]
	}
	c := &section{item: row.item, look: look{margin: 3}}
	switch row.kind {
	case replyRule:
		c.look = look{isRule: true, title: []run{{d.bold, " Reply "}}}
		c.addLine("", "")
	case wordsRow:
		c.addMarkdown(d.came.Text)
	case endingRow:
		d.addEnding(c)
	case keptGroup, leftOutGroup:
		d.addGroup(c, row, key.fold)
	default:
		d.addFolded(c, row, key.fold)
	}
	d.sections[key] = c
	return c
}

func (d callDocument) addEnding(c *section) {
	tint := d.dim
	if d.came.outcome == event.Failed || d.came.outcome == event.Interrupted {
		tint = d.outcome[d.came.outcome]
	}
	c.addText(tint, endingOf(d.came))
}

func arrow(isOpen bool) string {
	if isOpen {
		return "▾ "
	}
	return "▸ "
}

func (d callDocument) addGroup(c *section, row outlineRow, shown fold) {
	mark, size := "  ", 0
	text := plain.Count(row.to-row.from, "earlier message")
	for _, message := range d.sent.messages[row.from:row.to] {
		size += len(message)
	}
	if row.kind == leftOutGroup {
		mark = "- "
		text = plain.Count(len(d.sent.LeftOut), "message") + " left out since call " + plain.Number(d.sent.numberBefore)
		for _, was := range d.sent.LeftOut {
			size += len(d.sent.before[was])
		}
	}
	c.look = look{margin: 5, folds: true, aside: []run{{d.dim, plain.Size(int64(size))}}}
	c.title = []run{{d.code, mark}, {d.dim, strings.TrimSpace(arrow(shown == opened))}}
	c.addLine(d.dim, text)
}

func (d callDocument) addFolded(c *section, row outlineRow, shown fold) {
	status := d.statusOf(row)
	name, tint := d.nameOf(row)
	textOf := d.beginningOf
	if shown == opened {
		textOf = d.textOf
	}
	text := textOf(row)
	size := len(text)
	if row.kind == leftOutRow || row.kind == messageRow {
		size = sizeOf(d.messageOf(row))
	}
	isLong := exceeds(text, glimpsedLines)
	isWhole := shown == opened || shown == glimpsed && !isLong && status != prompt.Changed
	c.look = look{margin: callMargin, folds: true}
	c.title = []run{d.markOf(row), {d.dim, arrow(isWhole)}, name}
	if isLong && shown != glimpsed {
		c.aside = []run{{d.dim, plain.Size(int64(size))}}
	}
	if status == prompt.Changed {
		c.aside = append(c.aside, run{d.code, " changed"})
	}
	switch {
	case isWhole:
		c.addText(tint, text)
	case shown == closed:
		c.addLine(d.dim, d.summaryOf(row, text))
	case status == prompt.Changed:
		c.addChanges(d.theme, decodeMessage(d.sent.before[d.sent.Fates[row.from].Was]).text, d.textOf(row))
	default:
		c.addGlimpse(tint, text, glimpsedLines-1)
		c.addLine(d.accent, moreText(size))
	}
	if len(c.parts) == 0 { // only what does not show has changed
		c.addLine(d.dim, firstWords(text))
	}
}

func (d callDocument) markOf(row outlineRow) run {
	switch {
	case row.kind == leftOutRow:
		return run{d.code, "- "}
	case d.statusOf(row) == prompt.New:
		return run{d.added, "+ "}
	case d.statusOf(row) == prompt.Changed:
		return run{d.code, "~ "}
	default:
		return run{d.dim, "  "}
	}
}

// nameOf gives what stands in a row's margin, and the style of its text.
func (d callDocument) nameOf(row outlineRow) (name run, tint style) {
	switch row.kind {
	case optionsRow:
		return run{d.dim, "options"}, d.plain
	case toolsRow:
		return run{d.dim, "tools"}, d.plain
	case thinkingRow:
		return run{d.dim, "thinking"}, d.dim
	case callRow:
		return run{d.code, "calls"}, d.code
	}
	role := cmp.Or(roleOf(d.messageOf(row)), "message")
	tints := map[string]style{"user": d.bold, "assistant": d.heading, "tool": d.code}
	return run{cmp.Or(tints[role], d.dim), role}, d.plain
}

// summaryOf is the one line of a row that is closed.
func (d callDocument) summaryOf(row outlineRow, text string) string {
	switch {
	case row.kind == toolsRow:
		var names []string
		for _, name := range gjson.Get(d.sent.rest, "tools.#.name").Array() {
			names = append(names, name.String())
		}
		return strings.Join(names, ", ")
	case row.kind == optionsRow:
		return strings.ReplaceAll(text, "\n", " · ")
	case row.kind == thinkingRow && d.came.used.Reasoning > 0:
		return plain.Count(d.came.used.Reasoning, "token") + " · " + firstWords(text)
	default:
		return firstWords(text)
	}
}
