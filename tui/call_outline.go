package tui

import (
	"sort"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/prompt"
)

// A fold is how much of a row is shown.
type fold uint8

const (
	// asUsual stands for whichever of the others suits the row.
	asUsual fold = iota
	closed
	glimpsed
	opened
)

// An outlineRow is one section of a model call.
type outlineRow struct {
	item int64
	kind rowKind
	// from is the place of its message or call. A group has the messages up to before to.
	from, to int
	// group is the item of the row that hides it until that is opened, or 0.
	group int64
}

type rowKind uint8

const (
	optionsRow rowKind = iota
	toolsRow
	leftOutGroup
	leftOutRow
	keptGroup
	messageRow
	replyRule
	thinkingRow
	wordsRow
	callRow
	endingRow
)

// leastGroup is how many messages that were sent before are worth folding into one row.
const leastGroup = 3

// rowsOfCall lists all the rows that a call can have. An item stays the same as the reply grows.
func rowsOfCall(sent *request, came *reply) (rows []outlineRow) {
	var item int64
	add := func(isThere bool, row outlineRow) int64 {
		item++
		row.item = item
		if isThere {
			rows = append(rows, row)
		}
		return item
	}
	add(optionsOf(sent, came) != "", outlineRow{kind: optionsRow})
	add(gjson.Get(sent.rest, "tools.0").Exists(), outlineRow{kind: toolsRow})
	standing := 0
	for standing < len(sent.messages) && roleOf(sent.messages[standing]) == "system" {
		add(true, outlineRow{kind: messageRow, from: standing})
		standing++
	}
	leftOut := add(len(sent.LeftOut) > 0, outlineRow{kind: leftOutGroup})
	for _, was := range sent.LeftOut {
		add(true, outlineRow{kind: leftOutRow, from: was, group: leftOut})
	}
	for from := standing; from < len(sent.messages); {
		to := from
		for to < len(sent.messages) && sent.Fates[to].Status == prompt.Kept {
			to++
		}
		var group int64
		if to-from >= leastGroup {
			group = add(true, outlineRow{kind: keptGroup, from: from, to: to})
		}
		for to = max(to, from+1); from < to; from++ {
			add(true, outlineRow{kind: messageRow, from: from, group: group})
		}
	}
	add(true, outlineRow{kind: replyRule})
	add(came.Reasoning != "", outlineRow{kind: thinkingRow})
	add(came.Text != "", outlineRow{kind: wordsRow})
	for i := range came.Calls {
		add(true, outlineRow{kind: callRow, from: i})
	}
	add(endingOf(came) != "", outlineRow{kind: endingRow})
	return rows
}

// rowFrom returns the place of the first row at or after an item.
func rowFrom(rows []outlineRow, item int64) int {
	return sort.Search(len(rows), func(i int) bool { return rows[i].item >= item })
}
