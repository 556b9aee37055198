package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A table has a row for each path of names.
type table struct {
	scope
	rows    []*flame.Total
	warning string
	sorted  int // the column
	scroll  scroller
	// at is the row that the cursor stays on as the order changes.
	at      trail
	byUsage usageTable
}

const tableName = "Table"

// A listed scope is one as the table sizes it.
type listed struct{ scope }

func (c listed) rowsNeeded() int {
	rows, warning := 1, 0
	for _, total := range c.all {
		rows += int(min(total.Count, 1)) + int(min(total.Hook, 1))
		warning = max(warning, min(len(fragmented(total)), 1))
	}
	return rows + warning
}

func (t *table) weighed() view { return &t.byUsage }

type tableColumn struct {
	title string
	width int
	value func(*flame.Total) int64
	// counted columns are numbers, and the others times. outcome colours a count.
	counted bool
	outcome event.Outcome
}

var tableColumns = []tableColumn{
	{title: "total", width: 8, value: func(t *flame.Total) int64 { return int64(t.Time) }},
	{title: "self", width: 8, value: func(t *flame.Total) int64 { return int64(t.Self) }},
	{title: "count", width: 7, value: func(t *flame.Total) int64 { return t.Count }, counted: true},
	{title: "p50", width: 7, value: func(t *flame.Total) int64 { return int64(t.Percentile(50)) }},
	{title: "p99", width: 7, value: func(t *flame.Total) int64 { return int64(t.Percentile(99)) }},
	{title: "max", width: 7, value: func(t *flame.Total) int64 { return int64(t.Max) }},
	{title: "✗", width: 4, value: func(t *flame.Total) int64 { return t.Failed }, counted: true, outcome: event.Failed},
	{title: "■", width: 4, value: func(t *flame.Total) int64 { return t.Interrupted }, counted: true, outcome: event.Interrupted},
}

const (
	hooksRow = "(tick hooks)"
	// manyNames is how many different names under one parent, most of them hardly used, earn a warning.
	manyNames = 24
)

var keySort = bind("o", "sort the table", "o")

func (*table) traits() viewTraits {
	return viewTraits{name: tableName, keys: []key.Binding{keySort}, totals: true, ownDetails: true}
}

func (*table) hints(s scene) []string {
	return append([]string{"o", "sort", "enter", "slowest"}, scopeHint(s)...)
}

func (t *table) key(scene, tea.KeyMsg) intent {
	t.sortByNext()
	return nil
}

func (t *table) reading() reading {
	read := t.read
	return newReading(func(s source, width, height int) listed { return listed{read(s, width, height)} }, t.take)
}

func (t *table) take(totals listed) {
	if !totals.sameAs(t.scope) {
		t.scope = totals.scope
		t.build()
	}
}

func (t *table) build() {
	t.rows, t.warning = t.rows[:0], ""
	for _, total := range t.all {
		if total.Count > 0 {
			t.rows = append(t.rows, total)
		}
		if total.Hook > 0 {
			t.rows = append(t.rows, &flame.Total{Name: hooksRow, Parent: total, Time: total.Hook, Self: total.Hook})
		}
		t.warning = cmp.Or(t.warning, fragmented(total))
	}
	value := tableColumns[t.sorted].value
	slices.SortStableFunc(t.rows, func(a, b *flame.Total) int { return cmp.Compare(value(b), value(a)) })
	i := slices.IndexFunc(t.rows, func(row *flame.Total) bool {
		return len(t.at) > 0 && row.Name == t.at[len(t.at)-1].name && slices.Equal(trailOf(row), t.at)
	})
	if i >= 0 {
		t.scroll.cursor = i
	}
}

// fragmented warns of names that vary from call to call.
func fragmented(total *flame.Total) string {
	const advice = " Keep names stable, and log what varies."
	if total.Overflow() {
		return "Paths past the first 10,000 are totalled as (other)." + advice
	}
	rare := 0
	for _, child := range total.Children {
		if child.Count <= 2 {
			rare++
		}
	}
	if rare < manyNames || rare*2 < len(total.Children) {
		return ""
	}
	return plain.Number(len(total.Children)) + " names in " + total.Name + " fragment the graph." + advice
}

func (t *table) sortByNext() {
	t.sorted, t.at, t.scroll.cursor = (t.sorted+1)%len(tableColumns), nil, 0
	t.build()
}

func (t *table) current() *flame.Total {
	if t.scroll.cursor >= len(t.rows) {
		return nil
	}
	row := t.rows[t.scroll.cursor]
	if row.Kind != event.NoSpan {
		return row
	}
	return row.Parent // the hooks are described with their ticks
}

// headRows is how many lines stand above the rows.
func (t *table) headRows() int { return 1 + min(len(t.warning), 1) }

func (t *table) draw(s scene, width, height int) (lines []string) {
	if t.warning != "" {
		lines = append(lines, newLine(width).put(s.code, " ! "+t.warning).String())
	}
	// A wide screen gets air between the columns; a narrow one gives up the histogram, then the last columns.
	air := min(max(width-90, 0)/20, 3)
	bins := min(max((width-60)/3, 0), 16)
	nameWidth := min(max(width-56-bins-air*len(tableColumns), 14), 56)
	head := newLine(width).to("", 1).left(s.dim, "name", nameWidth)
	for i, column := range tableColumns {
		if i == t.sorted {
			head.right(s.heading, "↓"+column.title, column.width+air)
		} else {
			head.right(s.dim, column.title, column.width+air)
		}
	}
	lines = append(lines, head.within(s.dim, "  spread", bins+2).String())

	from, to := t.scroll.show(len(t.rows), height-len(lines))
	for i, row := range t.rows[from:to] {
		text, dim, ink := s.plain, s.dim, s.named(row.Kind, row.Name).ink
		selected := from+i == t.scroll.cursor
		if selected {
			text = s.pointer(s.focused)
			dim, ink = text, text
		}
		l := newLine(width).to(text, 1).within(text, row.Name, nameWidth-1)
		parent := row.Parent
		if parent != nil && parent.Kind > event.Tick && l.used+7 < nameWidth {
			l.within(dim, " in "+parent.Name, nameWidth-l.used)
		}
		l.to(text, nameWidth+1)
		for _, column := range tableColumns {
			value, tint := column.value(row), text
			figure := plain.Duration(time.Duration(value))
			switch {
			case value == 0 && (column.counted || row.Count == 0):
				figure, tint = "·", dim
			case column.counted:
				figure = plain.Number(value)
				if len(figure) >= column.width+air {
					figure = brief(value)
				}
				if column.outcome != event.Running && !selected {
					tint = s.outcome[column.outcome]
				}
			}
			l.right(tint, figure, column.width+air)
		}
		lines = append(lines, l.fill(text, " ", 2).put(ink, sparkline(row, min(bins, l.room()))).to(text, width).String())
	}
	return lines
}

// sparkline is a histogram of durations, from the quickest to the slowest.
func sparkline(total *flame.Total, bins int) (text string) {
	if bins < 4 || total.Count < 2 {
		return ""
	}
	counts := total.Histogram(bins)
	for _, n := range counts {
		if n == 0 {
			text += " "
		} else {
			text += heights[n*5/slices.Max(counts)] // short of the row above
		}
	}
	return text
}

// move goes through the rows. Enter goes to the slowest instance.
func (t *table) move(_ scene, m motion) intent {
	if m == enter {
		total := t.current()
		return lookup(func(s source) intent { return s.showSlowest(total) })
	}
	if t.scroll.move(m, len(t.rows)) && len(t.rows) > 0 {
		t.at = trailOf(t.rows[t.scroll.cursor])
	}
	return nil
}

// click picks a row. On the titles it sorts by the next column.
func (t *table) click(_ scene, _, y int) intent {
	if y == t.headRows()-1 {
		t.sortByNext()
	} else if t.scroll.pick(y-t.headRows(), len(t.rows)) {
		t.at = trailOf(t.rows[t.scroll.cursor])
	}
	return nil
}

func (t *table) describe() description { return describeTotal(t.current()) }
