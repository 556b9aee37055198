package tui

import (
	"cmp"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
)

// listedWakes is how many of the heaviest the table has.
const listedWakes = 10

// A usageTable stands in for the table: the heaviest wakes, then the paths that call models, then the models.
type usageTable struct {
	simpleView
	ledger
	scroll scroller
}

type ledger struct {
	weighing
	rows []ledgerRow
}

type ledgerRow struct {
	spender
	// group is set on the first row of each.
	group string
}

func (*usageTable) traits() viewTraits {
	return viewTraits{name: tableName, totals: true, ownDetails: true}
}

func (*usageTable) hints(s scene) []string {
	return append([]string{"enter", "go there"}, scopeHint(s)...)
}

func (l ledger) rowsNeeded() int { return 1 + len(l.rows) }

func (t *usageTable) reading() reading {
	return newReading(t.read, func(l ledger) { t.ledger = l })
}

func (l ledger) read(s source, _, _ int) ledger {
	if l.weighing == s.weighing() {
		return l
	}
	l = ledger{weighing: s.weighing()}
	if l.wake == flame.AllWakes {
		wakes := s.wakesByWeight()
		wakes = wakes[:min(len(wakes), listedWakes)]
		for i, wake := range wakes {
			wakes[i].name = "wake " + plain.Number(wake.wake)
			span, found := inside.Of(s.trace).Numbered(s.trace.Root(), wake.wake)
			if found {
				wakes[i].within = s.captionOf(span).asked
			}
		}
		l.add("wakes", wakes)
	}

	var paths, models []spender
	totals, _ := s.trace.Totals(l.wake)
	byTotal := inside.Of(s.trace).UsageOf(totals, l.wake)
	for total, tallies := range byTotal {
		path := total.Path()
		within := strings.Join(path[:max(len(path)-2, 0)], " › ")
		paths = append(paths, spender{name: cmp.Or(total.Parent, total).Name, within: within, used: s.prices.Apply(tallies), total: total})
	}
	for model, tally := range inside.Of(s.trace).Usage(l.wake) {
		models = append(models, spender{name: cmp.Or(model, unnamedModel), used: s.prices.Apply(usage.ByModel{model: tally})})
	}
	l.add("callers", paths)
	l.add("models", models)
	return l
}

const unnamedModel = "(no name)"

func (l *ledger) add(group string, spenders []spender) {
	for _, one := range l.weight.heaviestFirst(spenders) {
		l.rows = append(l.rows, ledgerRow{one, group})
		group = ""
	}
}

type usageColumn struct {
	title string
	width int
	// from is the width of the screen from which it shows.
	from int
	text func(usage.Usage) string
}

var usageColumns = []usageColumn{
	{"calls", 6, 60, func(u usage.Usage) string { return plain.Number(u.Calls) }},
	{"in", 12, 100, func(u usage.Usage) string { return u.TokensText(u.Input) }},
	{"cached", 12, 120, func(u usage.Usage) string { return partOfTokens(u.Cached) }},
	{"out", 10, 100, func(u usage.Usage) string { return u.TokensText(u.Output) }},
	{"reasoning", 11, 140, func(u usage.Usage) string { return partOfTokens(u.Reasoning) }},
	{byTokens.String(), 12, 0, byTokens.text},
	{byCost.String(), 11, 0, byCost.text},
}

// partOfTokens gives no 0, since a server may just not have said.
func partOfTokens(n int64) string {
	if n == 0 {
		return "·"
	}
	return plain.Number(n)
}

func (t *usageTable) draw(s scene, width, height int) []string {
	if len(t.rows) == 0 {
		return s.hint("No model was called here.", width)
	}
	const groupWidth = 9
	barWidth := min(max(width-74, 0), 8) + min(max(width-150, 0), 24)
	nameEnd := width - barWidth - 2
	var columns []usageColumn
	for _, column := range usageColumns {
		if width >= column.from {
			columns = append(columns, column)
			nameEnd -= column.width
		}
	}
	nameEnd = min(nameEnd, 80)
	head := newLine(width).to("", nameEnd)
	for _, column := range columns {
		if column.title == t.weight.String() {
			head.right(s.heading, "↓"+column.title, column.width)
		} else {
			head.right(s.dim, column.title, column.width)
		}
	}
	lines := []string{head.String()}

	from, to := t.scroll.show(len(t.rows), height-1)
	var heaviest float64
	for i, row := range t.rows[:to] {
		if row.group != "" {
			heaviest = t.weight.of(row.used)
		}
		if i < from {
			continue
		}
		text, dim, group, ink := s.plain, s.dim, s.bold, s.calm[0].ink
		if i == t.scroll.cursor {
			text = s.pointer(s.focused)
			dim, group, ink = text, text, text
		}
		l := newLine(width).to(text, 1).left(group, row.group, groupWidth).within(text, row.name, nameEnd-groupWidth-1)
		l.within(dim, "  "+row.within, nameEnd-l.used).to(text, nameEnd)
		for _, column := range columns {
			l.right(text, column.text(row.used), column.width)
		}
		if t.weight.of(row.used) > 0 {
			l.fill(text, " ", 1).fill(ink, "▬", int(float64(barWidth)*t.weight.of(row.used)/heaviest+0.5))
		}
		lines = append(lines, l.to(text, width).String())
	}
	return lines
}

func (t *usageTable) move(_ scene, m motion) intent {
	t.scroll.move(m, len(t.rows))
	if m != enter || len(t.rows) == 0 {
		return nil
	}
	row := t.rows[t.scroll.cursor]
	return lookup(func(s source) intent {
		switch {
		case row.wake > 0:
			return s.inWake(row.wake, func(wake flame.Span) intent { return showSpan{wake} })
		case row.total != nil:
			return s.showSlowest(row.total)
		default:
			return nil
		}
	})
}

func (t *usageTable) click(_ scene, _, y int) intent {
	t.scroll.pick(y-1, len(t.rows))
	return nil
}

func (t *usageTable) describe() description {
	if t.scroll.cursor >= len(t.rows) {
		return describeNothing
	}
	return describeSpender(t.rows[t.scroll.cursor].spender)
}
