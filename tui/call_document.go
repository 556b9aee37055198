package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/markdown"
	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/prompt"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// glimpsedLines is how much of a long new message is shown until it is opened.
	glimpsedLines = 8
	// A changed message of more than largeMessage bytes is compared only on request.
	largeMessage = 256 << 10
)

// A callDocument is a model call as a [document].
type callDocument struct {
	*theme
	sent *request
	came *reply
	rows []outlineRow
	// sections are those that have been made, until the reply changes.
	sections map[foldedItem]*section

	folds       map[int64]fold
	changesOnly bool
}

type foldedItem struct {
	item int64
	fold fold
}

// documentOf has every row folded as usual.
func (s source) documentOf(call flame.Span) callDocument {
	d := kept[callDocument](s)
	sent, came := s.requestOf(call), s.replyOf(call)
	if d.sent != sent || d.came != came {
		*d = callDocument{theme: s.theme, sent: sent, came: came, rows: rowsOfCall(sent, came), sections: map[foldedItem]*section{}}
	}
	return *d
}

func (d callDocument) nearest(item int64, back bool) *section {
	at, step := rowFrom(d.rows, item), 1
	if back {
		step = -1
	}
	if back && (at == len(d.rows) || d.rows[at].item > item) {
		at--
	}
	for ; at >= 0 && at < len(d.rows); at += step {
		if d.shows(d.rows[at]) {
			return d.section(d.rows[at])
		}
	}
	return nil
}

func (d callDocument) shows(row outlineRow) bool {
	if row.group != 0 && d.folds[row.group] != opened {
		return false
	}
	return !d.changesOnly || row.kind >= replyRule || d.isChange(row)
}

func (d callDocument) isChange(row outlineRow) bool {
	return row.kind == leftOutGroup || row.kind == leftOutRow || d.statusOf(row) != prompt.Kept
}

func (d callDocument) statusOf(row outlineRow) prompt.Status {
	if row.kind != messageRow {
		return prompt.Kept
	}
	return d.sent.Fates[row.from].Status
}

// firstNews is where the reader opens: on the first message that is new, or else on the reply.
func (d callDocument) firstNews() int64 {
	for _, row := range d.rows {
		isStanding := row.kind == messageRow && roleOf(d.sent.messages[row.from]) == "system"
		if row.kind == replyRule || d.statusOf(row) == prompt.New && !isStanding {
			return row.item
		}
	}
	return 0
}

func (d callDocument) replyStart() int64 {
	return d.rows[slices.IndexFunc(d.rows, func(row outlineRow) bool { return row.kind == replyRule })].item
}

func (d callDocument) foldOf(row outlineRow) fold {
	status := d.statusOf(row)
	switch {
	case d.folds[row.item] != asUsual:
		return d.folds[row.item]
	case status == prompt.Changed && len(d.sent.messages[row.from]) > largeMessage:
		return closed
	case status != prompt.Kept || row.kind == callRow:
		return glimpsed
	default:
		return closed
	}
}

// nextFold is what Enter makes of a row.
func (d callDocument) nextFold(row outlineRow) fold {
	now := d.foldOf(row)
	isChanged := d.statusOf(row) == prompt.Changed
	switch {
	case now == closed && isChanged:
		return glimpsed
	case now == closed, now == glimpsed && (isChanged || exceeds(d.beginningOf(row), glimpsedLines)):
		return opened
	default:
		return closed
	}
}

// textOf gives all the words of a row, to be searched or copied.
func (d callDocument) textOf(row outlineRow) string {
	switch row.kind {
	case optionsRow:
		return optionsOf(d.sent, d.came)
	case toolsRow:
		return toolsOf(d.sent)
	case leftOutRow, messageRow:
		return decodeMessage(d.messageOf(row)).text
	case thinkingRow:
		return d.came.Reasoning
	case wordsRow:
		return d.came.Text
	case callRow:
		return callText(d.came.Calls[row.from])
	case endingRow:
		return endingOf(d.came)
	default:
		return ""
	}
}

func (d callDocument) beginningOf(row outlineRow) string {
	if row.kind == leftOutRow || row.kind == messageRow {
		return decodeBeginning(d.messageOf(row)).text
	}
	return d.textOf(row)
}

func (d callDocument) messageOf(row outlineRow) string {
	if row.kind == leftOutRow {
		return d.sent.before[row.from]
	}
	return d.sent.messages[row.from]
}

// find returns the nearest row past an item that holds a text. What was left out is no part of this call.
func (d callDocument) find(sought match.Text, item int64, back bool) (row outlineRow, found bool) {
	at, step := rowFrom(d.rows, item+1), 1
	if back {
		at, step = rowFrom(d.rows, item)-1, -1
	}
	for ; at >= 0 && at < len(d.rows); at += step {
		row = d.rows[at]
		text := d.textOf(row)
		if row.kind != leftOutRow && sought.In(text) || row.kind == wordsRow && sought.In(markdown.Plain(text)) {
			return row, true
		}
	}
	return outlineRow{}, false
}

// optionsOf lists what a request has besides its model, its messages and its tools.
func optionsOf(sent *request, came *reply) string {
	var lines []string
	gjson.Parse(sent.rest).ForEach(func(key, value gjson.Result) bool {
		isShownElsewhere := key.Str == "model" || key.Str == "tools" || key.Str == "messages" && value.IsArray() || payload.IsBookkeeping(key.Str)
		if !isShownElsewhere {
			lines = append(lines, cmp.Or(fieldLabels[key.Str], key.Str)+" "+value.String())
		}
		return true
	})
	for _, change := range came.Sent {
		lines = append(lines, "sent "+change)
	}
	return strings.Join(lines, "\n")
}

func toolsOf(sent *request) string {
	var tools []string
	for _, tool := range gjson.Get(sent.rest, "tools").Array() {
		text := tool.Get("name").String() + ": " + tool.Get("description").String() + "\n" + tool.Get("input").Raw
		tools = append(tools, strings.TrimSpace(text))
	}
	return strings.Join(tools, "\n\n")
}

// endingOf says how a reply ended, unless that was in the ordinary way.
func endingOf(came *reply) string {
	glyph := plain.Glyph(came.outcome) + " "
	switch {
	case came.outcome == event.Failed && came.failure != nil:
		return glyph + plain.Failure(came.failure)
	case came.outcome == event.Running && came.Text == "":
		return glyph + "waiting for the reply"
	case came.outcome == event.Unfinished:
		return glyph + "Its end was never written: the process died, or the log stops."
	case came.outcome != event.Complete:
		return glyph + came.outcome.String()
	case came.undecoded != "":
		return "The reply was passed on, but not decoded: " + came.undecoded + "."
	case came.Refused:
		return "The model refused."
	case came.Text == "" && len(came.Calls) == 0:
		return "The reply was empty."
	default:
		return ""
	}
}
