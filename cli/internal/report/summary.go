package report

import (
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
)

// Subject says which session, or which wake of it, the report is of.
func (r *Report) Subject() string {
	if r.IsOneWake() {
		return fmt.Sprintf("wake %d of session", r.Scope.Wake)
	}
	return "session"
}

// Circumstances gives when the session began, in UTC, and how it stands.
func (r *Report) Circumstances() string {
	return dotted("Started "+r.Info.Started.UTC().Format("2 January 2006, 15:04 UTC"), string(r.Info.Status))
}

// Origin says where a fork or a rerun came from, and is otherwise empty.
func (r *Report) Origin() string { return inside.Of(r.Info).Origin() }

// Outcomes says how the wakes ended, as in "8 complete, 1 failed".
func (r *Report) Outcomes() string {
	if r.IsOneWake() {
		return r.Scope.Outcome.String()
	}
	var parts []string
	add := func(n int64, word string) {
		if n > 0 {
			parts = append(parts, plain.Number(n)+" "+word)
		}
	}
	info := r.Info
	add(info.Complete, "complete")
	add(info.Failed, "failed")
	add(info.Interrupted, "interrupted")
	open := info.Wakes - info.Complete - info.Failed - info.Interrupted
	if open > 0 && r.Trace.Extent().Live && r.Trace.Status().Awake {
		add(1, "running")
		open--
	}
	add(open, "unfinished")
	return strings.Join(parts, ", ")
}

// UsageTable has a head, a row for each model, and for several a total.
func (r *Report) UsageTable() [][]string {
	rows := [][]string{{"Model", "Calls", "Input", "Cached", "Output", "Reasoning", "Cost"}}
	add := func(name string, u usage.Usage) {
		// Where there are none of these, a server may just not have said.
		part := func(tokens int64) string {
			if tokens == 0 {
				return "-"
			}
			return u.TokensText(tokens)
		}
		rows = append(rows, []string{
			name, plain.Number(u.Calls), u.TokensText(u.Input), part(u.Cached), u.TokensText(u.Output), part(u.Reasoning), u.CostText(),
		})
	}
	for _, model := range r.Models {
		add(model.Name, model.Usage)
	}
	if len(r.Models) > 1 {
		add("Total", r.Usage)
	}
	return rows
}

// Unpriced explains the marks in the table, if it has any.
func (r *Report) Unpriced() string {
	if r.Usage.Unpriced == 0 && r.Usage.Counted == r.Usage.Calls {
		return ""
	}
	text := "A ? is unknown, and a + follows a sum that leaves calls out."
	if r.Usage.Unpriced > 0 {
		text += " No cost is known for " + plain.Count(r.Usage.Unpriced, "call") + "."
	}
	if r.Usage.Unpriced > 0 && r.Usage.Counted > 0 && r.Prices == nil {
		text += " Export with --prices FILE to price tokens."
	}
	return text
}
