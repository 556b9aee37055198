package sessionlog

import (
	"encoding/json"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/plain"
)

// addGap appends a gap event that has not come through the spool, under a new label.
func (a *appender) addGap(seq, label int64, g journal.Gap) error {
	e := g.Event()
	if err := a.define(label, e.Label); err != nil {
		return err
	}
	return a.add(&record{seq: seq, ns: a.state.lastNs, label: label, extra: e.Extra})
}

// addLoss appends a gap for events that were destroyed. Its label's id is -1 minus its seq,
// which no live spool hands out, and which lets readLoss find it without a search.
func (a *appender) addLoss(seq int64, g journal.Gap) error {
	return a.addGap(seq, -1-seq, g)
}

// readLoss says in words what the session has lost, if anything.
func readLoss(db *conn) (string, error) {
	var total journal.Gap
	err := db.query("SELECT extra FROM labels CROSS JOIN log ON seq = -1 - id WHERE id < 0", func(r row) bool {
		var g journal.Gap
		_ = json.Unmarshal(r.bytes(0), &g) // addLoss wrote it
		total.Events += g.Events
		total.Uncounted = total.Uncounted || g.Uncounted
		return true
	})
	switch {
	case total.Uncounted && total.Events == 0:
		return "its spool was damaged, and its latest events may be lost", err
	case total.Uncounted:
		return "damage to its files has cost it at least " + plain.Count(total.Events, "event"), err
	case total.Events > 0:
		return "damage to its files has cost it " + plain.Count(total.Events, "event"), err
	}
	return "", err
}
