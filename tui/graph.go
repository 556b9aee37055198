package tui

import (
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

// A trail names a total by its path, so that it is found again when the totals are made afresh.
type trail []crumb

type crumb struct {
	kind event.Kind
	name string
}

func trailOf(total *flame.Total) trail {
	if total == nil {
		return nil
	}
	return append(trailOf(total.Parent), crumb{total.Kind, total.Name})
}

// find returns the total that the trail leads to, or the last on the way that exists.
func (t trail) find(roots []*flame.Total) (found *flame.Total) {
	for _, c := range t {
		i := slices.IndexFunc(roots, func(total *flame.Total) bool { return total.Kind == c.kind && total.Name == c.name })
		if i < 0 {
			break
		}
		found, roots = roots[i], roots[i].Children
	}
	return found
}

// A graph is a flame graph of totals, with a cursor and zoom. The merged view and
// the comparison are both one; they differ in how they paint a box.
type graph struct {
	roots  []*flame.Total
	cursor trail
	zooms  []trail
	// cells holds the total in each column of each row, as last drawn.
	cells  [][]*flame.Total
	scroll scroller
}

func (g *graph) zoomed() bool { return len(g.zooms) > 0 }

func (g *graph) unzoom() { g.zooms = nil }

func (g *graph) current() *flame.Total {
	if found := g.cursor.find(g.roots); found != nil || len(g.roots) == 0 {
		return found
	}
	return g.roots[max(slices.IndexFunc(g.roots, func(t *flame.Total) bool { return t.Kind == event.Wake }), 0)]
}

// render calls box for each run of columns that one total takes.
func (g *graph) render(width, height int, box func(l *line, total *flame.Total, width int, picked bool)) (lines []string) {
	roots, current := g.roots, g.current()
	if g.zoomed() {
		if focus := g.zooms[len(g.zooms)-1].find(roots); focus != nil {
			roots = []*flame.Total{focus}
		}
	}
	g.cells = nil
	for _, b := range flame.Merged(roots, width-2) {
		for len(g.cells) <= b.Row {
			g.cells = append(g.cells, make([]*flame.Total, width-2))
		}
		for x := b.From; x < min(b.To, width-2); x++ {
			g.cells[b.Row][x] = b.Total
		}
		if b.Total == current {
			g.scroll.cursor = b.Row
		}
	}
	from, to := g.scroll.show(len(g.cells), height)
	for _, row := range g.cells[from:to] {
		l := newLine(width).to("", 1)
		for x := 0; x < len(row); {
			n := 1
			for x+n < len(row) && row[x+n] == row[x] {
				n++
			}
			if row[x] == nil {
				l.fill("", " ", n)
			} else {
				box(l, row[x], n, row[x] == current)
			}
			x += n
		}
		lines = append(lines, l.String())
	}
	return lines
}

func (g *graph) steer(m motion) {
	current := g.current()
	if current == nil {
		return
	}
	siblings := g.roots
	if current.Parent != nil {
		siblings = current.Parent.Children
	}
	next, at := current, slices.Index(siblings, current)
	switch m {
	case up:
		next = current.Parent
	case down:
		if len(current.Children) > 0 {
			next = slices.MaxFunc(current.Children, func(a, b *flame.Total) int { return int(a.Time - b.Time) })
		}
	case left, right, first, last:
		at += map[motion]int{left: -1, right: 1, first: -len(siblings), last: len(siblings)}[m]
		next = siblings[max(min(at, len(siblings)-1), 0)]
	case enter, zoomIn:
		if here := trailOf(current); !g.zoomed() || !slices.Equal(here, g.zooms[len(g.zooms)-1]) {
			g.zooms = append(g.zooms, here)
		}
	case back, zoomOut:
		g.zooms = g.zooms[:max(len(g.zooms)-1, 0)]
	}
	if next != nil {
		g.cursor = trailOf(next)
	}
	// A cursor that leaves what is zoomed to takes the zoom with it.
	for n := len(g.zooms); n > 0 && !slices.Equal(g.zooms[n-1], g.cursor[:min(len(g.zooms[n-1]), len(g.cursor))]); n-- {
		g.zooms = g.zooms[:n-1]
	}
}

func (g *graph) pick(x, y int) {
	if y += g.scroll.top; y >= 0 && y < len(g.cells) && x >= 1 && x <= len(g.cells[y]) && g.cells[y][x-1] != nil {
		g.cursor = trailOf(g.cells[y][x-1])
	}
}
