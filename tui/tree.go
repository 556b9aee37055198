package tui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A tree lists the spans around the selection.
//
// It never holds a long run of siblings. It lists the few near the selection, and
// one row stands for all those before them and one for all those after. Moving
// slides that window, so a million ticks cost what ten do, and the selection's
// ancestors stay in sight.
type tree struct {
	outline
	scroll scroller
}

// An outline is the tree's rows.
type outline struct {
	stamp stamp
	// unfolded holds the spans that the user has opened. Those above the selection are open
	// anyway. It is replaced and never changed.
	unfolded map[int64]bool
	rows     []treeRow
}

type treeRow struct {
	span    flame.Span
	caption caption
	level   int
	open    bool
	// For a group, span is its member nearest to the listed ones, and from and to bound its seqs.
	group, earlier          bool
	from, to                int64
	failures, interruptions int64
}

func (o outline) rowsNeeded() int { return len(o.rows) }

func (t *tree) reading() reading {
	return newReading(t.read, func(o outline) { t.outline = o })
}

func (o outline) read(s source, width, height int) outline {
	if o.stamp == s.stamp(width, height) {
		return o
	}
	o.stamp = s.stamp(width, height)
	o.rows = nil
	if exists(s.selected) {
		o.list(s, s.trace.Root(), 0, height)
	}
	return o
}

// list adds parent's children, and theirs where they are unfolded.
func (o *outline) list(s source, parent flame.Span, level, height int) {
	anchor := parent.Seq
	onPath := level < len(s.lineage) && (level == 0 || s.lineage[level-1].Seq == parent.Seq)
	if onPath {
		anchor = s.lineage[level].Seq
	}
	// Siblings of the selection get the most room; those of its ancestors, a glance.
	reach := min(max(height/2-level, 2), 12)
	if onPath && level < len(s.lineage)-1 {
		reach = max(reach/3, 1)
	}
	before, earlier := nearest(s, parent, anchor, true, reach)
	after, later := nearest(s, parent, anchor-1, false, max(2*reach+1-len(before), reach+1))
	slices.Reverse(before)

	if exists(earlier) {
		o.addGroup(s, treeRow{span: earlier, level: level, earlier: true, from: parent.Seq + 1, to: earlier.EndSeq})
	}
	for _, child := range append(before, after...) {
		above := level < len(s.lineage)-1 && s.lineage[level].Seq == child.Seq
		followed := child.Seq == s.selected.Seq && s.following
		open := child.Nested && (above || followed || o.unfolded[child.Seq])
		o.rows = append(o.rows, treeRow{span: child, caption: s.captionOf(child), level: level, open: open})
		if open {
			o.list(s, child, level+1, height)
		}
	}
	if exists(later) {
		o.addGroup(s, treeRow{span: later, level: level, from: later.Seq, to: parent.EndSeq - int64(min(level, 1))})
	}
}

// nearest returns about n of parent's children on one side of a seq, and the first of the rest.
func nearest(s source, parent flame.Span, from int64, back bool, n int) (listed []flame.Span, rest flame.Span) {
	// Two more are asked for, since a group of one would be silly.
	listed = s.trace.Children(parent, from, back, n+2)
	if len(listed) < n+2 {
		return listed, nothing
	}
	return listed[:n], listed[n]
}

func (o *outline) addGroup(s source, row treeRow) {
	row.group = true
	row.failures, row.interruptions = s.trace.Trouble(row.from, row.to)
	o.rows = append(o.rows, row)
}

// selectedRow returns -1 if the selection is not listed.
func (o *outline) selectedRow(s scene) int {
	return slices.IndexFunc(o.rows, func(r treeRow) bool { return !r.group && r.span.Seq == s.selected.Seq })
}

func (t *tree) draw(s scene, width, height int) (lines []string) {
	// A row of context is kept on both sides of the cursor.
	cursor := t.selectedRow(s)
	for _, peek := range []int{cursor + min(height/3, 3), cursor - 1, cursor} {
		t.scroll.cursor = peek
		t.scroll.show(len(t.rows), height)
	}
	from, to := t.scroll.show(len(t.rows), height)
	// Deep trees are shifted left, so that names stay readable.
	shift := max(len(s.lineage)-width/6, 0)
	for i := from; i < to; i++ {
		row := t.rows[i]
		indent := " " + strings.Repeat("  ", max(row.level-shift, 0))
		if row.group {
			lines = append(lines, row.drawGroup(s, indent, width))
		} else {
			lines = append(lines, row.drawSpan(s, indent, width, i == cursor))
		}
	}
	return lines
}

func (row treeRow) drawGroup(s scene, indent string, width int) string {
	number := 0
	switch row.span.Kind {
	case event.Wake:
		number = row.span.Wake
	case event.Tick:
		number = row.span.Tick
	}
	text := "later"
	switch {
	case row.earlier && number > 1:
		text = row.span.Name + "s 1–" + plain.Number(number)
	case row.earlier:
		text = "earlier"
	case number > 0:
		text = row.span.Name + "s from " + plain.Number(number)
	}
	l := newLine(width).put("", indent).put(s.dim, "  ⋯ "+text)
	for _, count := range []wakeCount{{event.Failed, row.failures}, {event.Interrupted, row.interruptions}} {
		if count.n > 0 {
			l.put(s.outcome[count.outcome], "  "+plain.Glyph(count.outcome)+" "+plain.Number(count.n))
		}
	}
	return l.String()
}

func (row treeRow) drawSpan(s scene, indent string, width int, selected bool) string {
	const figure = 9
	span := row.span
	troubled := span.Outcome > event.Complete
	text, dim, tint := s.plain, s.dim, s.outcome[span.Outcome]
	failures := s.outcome[event.Failed]
	breakpoint := s.code
	if selected {
		text = s.pointer(s.focused)
	}
	if selected && s.focused {
		if troubled {
			text = s.states[span.Outcome].fill
		}
		dim = text
		tint = text
		failures = text
		breakpoint = text
	}
	fold := "  "
	switch {
	case row.open:
		fold = "▾ "
	case span.Nested:
		fold = "▸ "
	}
	glyph := run{tint, plain.Glyph(span.Outcome) + " "}
	if row.caption.denied {
		glyph = run{dim, "⊘ "}
	}
	l := newLine(width).put(dim, indent+fold).runs(glyph)
	l.within(text, title(span), l.room()-figure)
	if s.breakpointOn(span, row.caption.model) != "" {
		l.within(breakpoint, " "+breakpointMark, l.room()-figure)
	}
	word := "  " + span.Outcome.String()
	if troubled && len(word)+figure <= l.room() {
		l.put(tint, word)
	}
	l.within(failures, row.caption.mark(), l.room()-figure)
	words := strings.Trim(cmp.Or(row.caption.asked, row.caption.model+" · "+row.caption.remark), " ·")
	if words != "" && l.room()-figure > 4 {
		l.within(dim, "  "+words, l.room()-figure)
	}
	return l.to(dim, width-figure).right(dim, plain.Duration(span.Duration())+" ", figure).String()
}

// fold opens or closes spans.
func (t *tree) fold(open bool, spans ...flame.Span) {
	unfolded := map[int64]bool{}
	maps.Copy(unfolded, t.unfolded)
	for _, span := range spans {
		unfolded[span.Seq] = open
	}
	t.unfolded = unfolded
	t.stamp = stamp{}
}

func (t *tree) move(s scene, m motion) intent {
	t.scroll.cursor = t.selectedRow(s)
	if t.scroll.cursor < 0 {
		return pick{nothing}
	}
	row := t.rows[t.scroll.cursor]
	ancestors := s.lineage[:len(s.lineage)-1]
	switch m {
	case up, down:
		// What is open above the selection stays open when the cursor leaves it, or rows would jump.
		t.fold(true, ancestors...)
		if row.open {
			t.fold(true, row.span)
		}
		return t.step(m)
	case left:
		t.fold(false, row.span)
		if !row.open && len(ancestors) > 0 {
			parent := ancestors[len(ancestors)-1]
			t.fold(true, parent)
			return pick{parent}
		}
	case right:
		t.fold(true, row.span)
		if row.open {
			return pickFound(func(s source) flame.Span { return s.firstChild(row.span) })
		}
	case pageUp, pageDown:
		places := m.sign() * max(t.scroll.height, 10)
		return pickFound(func(s source) flame.Span { return s.sibling(row.span, places) })
	case first, last:
		return pickFound(func(s source) flame.Span { return s.farthestSibling(row.span, m.sign()) })
	}
	return pick{nothing}
}

// step goes to the next row. A group that is entered from its far side gives the member there.
func (t *tree) step(m motion) intent {
	t.scroll.move(m, len(t.rows))
	next := t.rows[t.scroll.cursor]
	if next.group && next.earlier == (m == down) {
		return pickFound(func(s source) flame.Span { return s.farthestSibling(next.span, -m.sign()) })
	}
	return pick{next.span}
}

// click selects a span, folds or unfolds the selected one, or goes to the middle of a group.
func (t *tree) click(s scene, _, y int) intent {
	if !t.scroll.pick(y, len(t.rows)) {
		return nil
	}
	row := t.rows[t.scroll.cursor]
	if row.group {
		return pickFound(func(s source) flame.Span {
			return or(s.child(s.parent(row.span), (row.from+row.to)/2, 1), row.span)
		})
	}
	if row.span.Seq == s.selected.Seq {
		t.fold(!row.open, row.span)
	}
	return pick{row.span}
}
