package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// diff is the screen that compares two sessions: a differential flame graph over a list of the changes.
type diff struct {
	simpleScreen
	*theme
	graph
	before, after sessionlog.Info
	changes       []flame.Change
	of            map[*flame.Total]flame.Change
	list          scroller
	listAt        int
}

// graphAt is the screen's row where the graph begins.
const graphAt = 3

func comparing(t *theme, before, after sessionlog.Info) screen {
	return opening{open: func(out outside) (screen, error) {
		changes, err := folders.DiffWith(out.reading(), before.Path, after.Path)
		if err != nil {
			return nil, err
		}
		return newDiff(t, before, after, changes), nil
	}}
}

func newDiff(t *theme, before, after sessionlog.Info, changes []flame.Change) *diff {
	d := &diff{theme: t, before: before, after: after, changes: changes, of: map[*flame.Total]flame.Change{}}
	d.roots = []*flame.Total{changes[0].Total}
	for _, change := range changes {
		d.of[change.Total] = change
	}
	return d
}

func (d *diff) input(msg tea.Msg) intent {
	switch msg := msg.(type) {
	case tea.MouseMsg:
		switch {
		case !isClick(msg):
			d.steer(wheel(msg))
		case msg.Y < d.listAt:
			d.pick(msg.X, msg.Y-graphAt)
		case d.list.pick(msg.Y-d.listAt, len(d.changes)):
			d.graph.cursor, d.zooms = trailOf(d.changes[d.list.cursor].Total), nil
		}
	case tea.KeyMsg:
		switch {
		case key.Matches(msg, keyEscape) && d.zoomed():
			d.unzoom()
		case key.Matches(msg, keyEscape, keyBack):
			return goBack{}
		case key.Matches(msg, keyHelp):
			return showHelp(d.theme, diffKeys)
		default:
			d.steer(motions[msg.String()])
		}
	}
	return nil
}

// paintOf takes a twentieth for a change, and a quarter for a large one.
func (d *diff) paintOf(change flame.Change) paint {
	step := 0
	for _, edge := range []float64{-20, -5, 5, 25} {
		if change.Percent() > edge {
			step++
		}
	}
	return d.change[step]
}

func (d *diff) draw(width, height int) []string {
	name := func(s sessionlog.Info) string { return s.Brain + " · " + s.ID }
	legend := newLine(width).put(d.dim, " time per "+d.changes[0].Kind.String()+"  ")
	for i, word := range []string{"much quicker", "quicker", "the same", "slower", "much slower"} {
		if !d.mono {
			legend.put(d.change[i].fill, " "+word+" ")
		}
	}
	lines := []string{
		newLine(width).put(d.heading, " compare  ").put(d.bold, name(d.before)).put(d.dim, "  →  ").put(d.bold, name(d.after)).String(),
		legend.String(), newLine(width).String(),
	}
	lines = append(lines, d.render(width, max(height/2-graphAt, 1), func(l *line, total *flame.Total, width int, picked bool) {
		change := d.of[total]
		label := total.Name
		if picked {
			label = "▸ " + label
		}
		d.bar(l, bar{paint: d.paintOf(change), picked: picked, label: label, figure: plain.Growth(change.Percent()), texture: " "}, width)
	})...)

	nameWidth := min(max(width-46, 12), 60)
	lines = append(lines, newLine(width).String(), d.rule("Changes", "", false, width), newLine(width).to("", 1).left(d.dim, "path", nameWidth).
		right(d.dim, "before", 10).right(d.dim, "after", 10).right(d.dim, "change", 10).right(d.dim, "failures", 14).String())
	d.listAt, d.list.cursor = len(lines), slices.IndexFunc(d.changes, func(c flame.Change) bool { return c.Total == d.current() })
	from, to := d.list.show(len(d.changes), height-len(lines)-1)
	for i, c := range d.changes[from:to] {
		text, growth, failures := d.plain, d.dim, d.dim
		switch {
		case c.Percent() < -5:
			growth = d.added + d.bold
		case c.Percent() > 5:
			growth = d.code + d.bold
		}
		if c.FailedAfter > c.FailedBefore {
			failures = d.outcome[event.Failed]
		}
		if from+i == d.list.cursor {
			text = d.pointer(true)
			growth, failures = text, text
		}
		l := newLine(width).to(text, 1).left(text, strings.Repeat("  ", len(c.Path())-1)+c.Name, nameWidth)
		l.right(text, plain.Duration(c.Before), 10).right(text, plain.Duration(c.After), 10).right(growth, plain.Growth(c.Percent()), 10)
		lines = append(lines, l.right(failures, fmt.Sprintf("%d → %d", c.FailedBefore, c.FailedAfter), 14).to(text, width).String())
	}
	escape := "back"
	if d.zoomed() {
		escape = "zoom out"
	}
	return append(frame(lines, width, height-1), d.hints(width, "esc", escape, "arrows", "move", "enter", "zoom", "?", "keys").String())
}
