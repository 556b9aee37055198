package tui

import (
	"slices"
	"strconv"
	"time"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	// rowMargin is the room for a row's mark.
	rowMargin = 3
	// widestHomeColumn cuts a long id or name.
	widestHomeColumn = 17
)

// A homeColumn is one in the table of sessions. The label and the first message take what those leave.
type homeColumn struct {
	heading  string
	isNumber bool
	// needs is the width of the narrowest screen that has room for it.
	needs int
	// appliesTo, if set, has the column left out unless some session has a use for it.
	appliesTo func(listedSession) bool
	cell      func(*theme, listedSession) []run
	width     int
}

var homeColumns = []homeColumn{
	{heading: "id", needs: 70, cell: func(t *theme, s listedSession) []run { return []run{{t.dim, s.ID}} }},
	{heading: "brain", cell: func(t *theme, s listedSession) []run { return []run{{t.plain, s.Brain}} }},
	{heading: "age", isNumber: true, cell: func(t *theme, s listedSession) []run { return []run{{t.dim, ago(s.Started)}} }},
	{heading: "length", isNumber: true, needs: 100, cell: lengthCell},
	{heading: "size", isNumber: true, needs: 120, cell: func(t *theme, s listedSession) []run { return []run{{t.dim, plain.Size(s.Bytes)}} }},
	{heading: "status", cell: statusCell},
	{heading: "wakes", cell: wakesCell},
	{heading: "failures", isNumber: true, appliesTo: mayHaveFailures, cell: failuresCell},
	{heading: "cost", isNumber: true, appliesTo: hasModelCalls, cell: costCell},
}

func lengthCell(t *theme, s listedSession) []run {
	return []run{{t.dim, plain.Duration(s.Length.Round(time.Millisecond))}}
}

func statusCell(t *theme, s listedSession) []run {
	switch s.Status {
	case sessionlog.Live:
		return []run{{t.outcome[event.Running], "▶ live"}}
	case sessionlog.Died:
		return []run{{t.outcome[event.Unfinished], "░ died"}}
	default:
		return []run{{t.dim, string(s.Status)}}
	}
}

type wakeCount struct {
	outcome event.Outcome
	n       int64
}

func wakeCounts(s sessionlog.Info) []wakeCount {
	return []wakeCount{{event.Complete, s.Complete}, {event.Interrupted, s.Interrupted}, {event.Failed, s.Failed}}
}

func wakesCell(t *theme, s listedSession) (cell []run) {
	for _, count := range wakeCounts(s.Info) {
		if count.n == 0 {
			continue
		}
		if len(cell) > 0 {
			cell = append(cell, run{t.plain, " "})
		}
		cell = append(cell, run{t.outcome[count.outcome], plain.Glyph(count.outcome) + " " + brief(count.n)})
	}
	return cell
}

func mayHaveFailures(s listedSession) bool { return s.Failures > 0 || s.UsageErr != nil }

func failuresCell(t *theme, s listedSession) []run {
	switch {
	case s.UsageErr != nil:
		return []run{{t.dim, usage.Unknown}}
	case s.Failures > 0:
		return []run{{t.outcome[event.Failed], brief(s.Failures)}}
	default:
		return nil
	}
}

func hasModelCalls(s listedSession) bool { return s.Usage != nil && s.Usage.Calls > 0 }

func costCell(t *theme, s listedSession) []run {
	switch {
	case s.UsageErr != nil:
		return []run{{t.dim, usage.Unknown}}
	case hasModelCalls(s):
		return []run{{t.plain, s.Usage.CostText()}}
	default:
		return nil
	}
}

func messageCell(t *theme, s listedSession) (cell []run) {
	for _, part := range []run{{t.heading, s.Label}, {t.dim, inside.Of(s).Origin()}, {t.plain, s.FirstMessage}} {
		if part.text == "" {
			continue
		}
		if len(cell) > 0 {
			cell = append(cell, run{t.dim, " · "})
		}
		cell = append(cell, part)
	}
	return cell
}

// A homeTable is the columns of one frame.
type homeTable struct {
	*theme
	columns    []homeColumn
	gap, width int
	hasLabels  bool
}

// tableFor fits the columns to the rows in sight. They only grow, or they would jump about as the list scrolls.
func (h *home) tableFor(inSight []listedSession, width int) homeTable {
	table := homeTable{theme: h.theme, gap: 1, width: width}
	if width >= 100 {
		table.gap = 2
	}
	table.hasLabels = slices.ContainsFunc(h.listing.sessions, func(s listedSession) bool { return s.Label != "" })
	for _, column := range homeColumns {
		if width < column.needs || column.appliesTo != nil && !slices.ContainsFunc(h.listing.sessions, column.appliesTo) {
			continue
		}
		column.width = max(h.columnWidths[column.heading], len(column.heading))
		for _, s := range inSight {
			column.width = max(column.width, min(runsWidth(column.cell(h.theme, s)), widestHomeColumn))
		}
		h.columnWidths[column.heading] = column.width
		table.columns = append(table.columns, column)
	}
	return table
}

func (t homeTable) head() string {
	l := newLine(t.width).to("", rowMargin)
	for _, column := range t.columns {
		t.putCell(l, column, []run{{t.dim, column.heading}}, t.plain)
	}
	if t.hasLabels {
		l.put(t.dim, "label · ")
	}
	return l.put(t.dim, "first message").String()
}

func (t homeTable) row(s listedSession, selected bool, mark string) string {
	l, blank, _ := t.listRow(t.width, selected, mark)
	for _, column := range t.columns {
		t.putCell(l, column, t.inRow(column.cell(t.theme, s), selected), blank)
	}
	return l.runs(t.inRow(messageCell(t.theme, s), selected)...).to(blank, t.width).String()
}

// inRow gives the selected row one style.
func (t homeTable) inRow(cell []run, selected bool) []run {
	if selected {
		for i := range cell {
			cell[i].style = t.cursor
		}
	}
	return cell
}

func (t homeTable) putCell(l *line, column homeColumn, cell []run, blank style) {
	end := l.used + column.width
	if column.isNumber {
		l.to(blank, end-runsWidth(cell))
	}
	for _, part := range cell {
		l.within(part.style, part.text, end-l.used)
	}
	l.to(blank, end+t.gap)
}

// brief gives a count in at most four characters.
func brief(n int64) string {
	switch {
	case n >= 1e6:
		return strconv.FormatInt(n/1e6, 10) + "M"
	case n >= 1e4:
		return strconv.FormatInt(n/1e3, 10) + "k"
	default:
		return strconv.FormatInt(n, 10)
	}
}

func ago(when time.Time) string {
	switch d := time.Since(when); {
	case d < time.Minute:
		return "now"
	case d < time.Hour:
		return strconv.Itoa(int(d.Minutes())) + "m"
	case d < 48*time.Hour:
		return strconv.Itoa(int(d.Hours())) + "h"
	default:
		return strconv.Itoa(int(d.Hours()/24)) + "d"
	}
}
