package tui

import (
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
	stamp stamp
	// unfolded holds the spans that the user has opened. Those above the selection are open anyway.
	unfolded map[int64]bool
	rows     []treeRow
	scroll   scroller
}

type treeRow struct {
	span  flame.Span
	level int
	open  bool
	// For a group, span is its member nearest to the listed ones, and from and to bound its seqs.
	group    bool
	earlier  bool
	from, to int64
	label    []run
}

func (t *tree) build(s scene, height int) {
	t.rows = t.rows[:0]
	t.list(s, s.trace.Root(), 0, height)
	t.scroll.cursor = slices.IndexFunc(t.rows, func(r treeRow) bool { return !r.group && r.span.Seq == s.selected.Seq })
}

// list adds parent's children, and theirs where they are unfolded.
func (t *tree) list(s scene, parent flame.Span, level, height int) {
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
	before := s.trace.Children(parent, anchor, true, reach+2)
	// Two more than will be listed are asked for, since a group of one would be silly.
	var earlier, later flame.Span
	if len(before) == reach+2 {
		earlier, before = before[reach], before[:reach]
	}
	listed := max(2*reach+1-len(before), reach+1)
	after := s.trace.Children(parent, anchor-1, false, listed+2)
	if len(after) == listed+2 {
		later, after = after[listed], after[:listed]
	}
	slices.Reverse(before)

	if exists(earlier) {
		t.rows = append(t.rows, group(s, treeRow{span: earlier, level: level, earlier: true, from: parent.Seq + 1, to: earlier.EndSeq}))
	}
	for _, child := range append(before, after...) {
		above := level < len(s.lineage)-1 && s.lineage[level].Seq == child.Seq
		open := child.Nested && (above || t.unfolded[child.Seq] || child.Seq == s.selected.Seq && s.following)
		if t.rows = append(t.rows, treeRow{span: child, level: level, open: open}); open {
			t.list(s, child, level+1, height)
		}
	}
	if exists(later) {
		t.rows = append(t.rows, group(s, treeRow{span: later, level: level, from: later.Seq, to: parent.EndSeq - int64(min(level, 1))}))
	}
}

func group(s scene, row treeRow) treeRow {
	text := map[bool]string{true: "earlier", false: "later"}[row.earlier]
	number := map[event.Kind]int{event.Wake: row.span.Wake, event.Tick: row.span.Tick}[row.span.Kind]
	switch {
	case number > 1 && row.earlier:
		text = row.span.Name + "s 1–" + plain.Number(number)
	case number > 0 && !row.earlier:
		text = row.span.Name + "s from " + plain.Number(number)
	}
	row.group, row.label = true, []run{{s.dim, "  ⋯ " + text}}
	failures, interruptions := s.trace.Trouble(row.from, row.to)
	for _, count := range []wakeCount{{event.Failed, failures}, {event.Interrupted, interruptions}} {
		if count.n > 0 {
			row.label = append(row.label, run{s.outcome[count.outcome], "  " + plain.Glyph(count.outcome) + " " + plain.Number(count.n)})
		}
	}
	return row
}

func (t *tree) draw(s scene, width, height int) []string {
	if !exists(s.selected) {
		return nil
	}
	if t.stamp.renew(s, width, height) {
		t.build(s, height)
	}
	// A row of context is kept on both sides of the cursor.
	cursor := t.scroll.cursor
	for _, peek := range []int{cursor + min(height/3, 3), cursor - 1, cursor} {
		t.scroll.cursor = peek
		t.scroll.show(len(t.rows), height)
	}
	from, to := t.scroll.show(len(t.rows), height)
	// Deep trees are shifted left, so that names stay readable.
	shift := max(len(s.lineage)-width/6, 0)
	var lines []string
	for i, row := range t.rows[from:to] {
		l, indent := newLine(width), " "+strings.Repeat("  ", max(row.level-shift, 0))
		if row.group {
			lines = append(lines, l.put("", indent).runs(row.label...).String())
			continue
		}
		span, text, dim, tint := row.span, s.plain, s.dim, s.outcome[row.span.Outcome]
		if from+i == cursor {
			if text = s.pointer(s.focused); s.focused {
				dim, tint = text, text
			}
		}
		if from+i == cursor && s.focused && span.Outcome != event.Complete && span.Outcome != event.Running {
			text, dim, tint = s.states[span.Outcome].fill, s.states[span.Outcome].fill, s.states[span.Outcome].fill
		}
		fold := "  "
		if span.Nested {
			fold = map[bool]string{true: "▾ ", false: "▸ "}[row.open]
		}
		const figure = 9
		l.put(dim, indent+fold).put(tint, plain.Glyph(span.Outcome)+" ").within(text, title(span), l.room()-figure)
		if word := "  " + span.Outcome.String(); span.Outcome > event.Complete && len(word)+figure <= l.room() {
			l.put(tint, word)
		}
		lines = append(lines, l.to(dim, width-figure).right(dim, plain.Duration(span.Duration())+" ", figure).String())
	}
	return lines
}

func (t *tree) fold(span flame.Span, open bool) {
	if t.unfolded == nil {
		t.unfolded = map[int64]bool{}
	}
	t.unfolded[span.Seq], t.stamp = open, stamp{}
}

func (t *tree) move(s scene, m motion) intent {
	if !exists(s.selected) {
		return nothing
	}
	t.build(s, t.scroll.height)
	if t.scroll.cursor < 0 {
		return nothing
	}
	row := t.rows[t.scroll.cursor]
	switch m {
	case up, down:
		// What is open above the selection stays open when the cursor leaves it, or rows would jump.
		for _, ancestor := range s.lineage[:len(s.lineage)-1] {
			t.fold(ancestor, true)
		}
		if row.open {
			t.fold(row.span, true)
		}
		t.scroll.move(m, len(t.rows))
		next := t.rows[t.scroll.cursor]
		if next.group && m == up && !next.earlier {
			return s.lastChild(s.parent(next.span))
		}
		if next.group && m == down && next.earlier {
			return s.firstChild(s.parent(next.span))
		}
		return next.span
	case left:
		if t.fold(row.span, false); !row.open {
			parent := s.span(row.span.Parent)
			t.fold(parent, true)
			return parent
		}
	case right:
		if t.fold(row.span, true); row.open {
			return s.firstChild(row.span)
		}
	case pageUp, pageDown:
		return s.sibling(row.span, map[motion]int{pageUp: -1, pageDown: 1}[m]*max(t.scroll.height, 10))
	case first:
		return s.firstChild(s.parent(row.span))
	case last:
		return s.lastChild(s.parent(row.span))
	}
	return nothing
}

// click selects a span, folds or unfolds the selected one, or goes to the middle of a group.
func (t *tree) click(s scene, _, y int) intent {
	if !t.scroll.pick(y, len(t.rows)) {
		return nothing
	}
	row := t.rows[t.scroll.cursor]
	t.stamp = stamp{}
	switch {
	case row.group:
		return or(s.child(s.parent(row.span), (row.from+row.to)/2, 1), row.span)
	case row.span.Seq == s.selected.Seq:
		t.fold(row.span, !row.open)
	}
	return row.span
}
