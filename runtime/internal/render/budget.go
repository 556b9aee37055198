package render

import (
	"slices"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const leftOut = "[earlier messages are left out]"

var shownTypes = []string{event.Output, event.Stimulus, event.Action, event.ActionTool, event.ActionResult}

// recent reads the history back to an exchange that cannot fit. It also returns how many entries are older.
func recent(history History, budget int, known *runs) (entries []entry, skipped int) {
	known.beginRender()
	size, exchange := 0, 0
	skipped = history.Len()
	for skipped > 0 && size <= budget {
		skipped--
		typ := history.Type(skipped)
		if !slices.Contains(shownTypes, typ) {
			continue
		}
		e := entry{typ, history.Entry(skipped)}
		if e.isOfRun() {
			run := known.endingAt(history, skipped, e)
			e.Text = run.text
			skipped -= len(run.identities) - 1
		}
		entries = append(entries, e)
		if typ != event.ActionResult { // which may answer no call
			exchange += len(e.Text) + len(e.Arguments)
		}
		if typ == event.Stimulus {
			size += min(exchange, budget/2) // which is the least that a longer one is cut to
			exchange = 0
		}
	}
	slices.Reverse(entries)
	return entries, skipped
}

func (t turn) texts() (texts []*string) {
	for i := range t {
		texts = append(texts, &t[i].Content)
	}
	for i := range t[0].Calls {
		texts = append(texts, &t[0].Calls[i].Content, (*string)(&t[0].Calls[i].Arguments))
	}
	return texts
}

// newest returns the latest turns that fit the budget, starting with one of the user's.
func newest(turns []turn, budget int) (shown []turn, omitted omission) {
	asked := len(turns) - 1
	for asked >= 0 && !turns[asked].fromUser() {
		asked--
	}
	room := budget
	if asked >= 0 {
		size, cut := plain.Fit(turns[asked].texts(), budget/2)
		room -= size
		omitted.bytes += cut
	}
	from := len(turns)
	for ; from > 0; from-- {
		if from-1 == asked {
			continue
		}
		size, cut := plain.Fit(turns[from-1].texts(), budget/2)
		room -= size
		if room < 0 && from < len(turns) {
			break
		}
		omitted.bytes += cut
	}
	omitted.count(turns, from, asked)
	shown = turns[from:]
	switch {
	case asked >= 0 && asked < from:
		shown = slices.Concat([]turn{turns[asked]}, shown)
	case len(shown) > 0 && (from > 0 || !shown[0].fromUser()):
		shown = slices.Concat([]turn{{{Role: "user", Content: leftOut}}}, shown)
	}
	return shown, omitted
}
