package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// worldView lists what existed when the selected tick ended.
type worldView struct {
	simpleView
	worldPage
	// history is nil unless it is shown in place of the list.
	history *history
}

// A worldPage is the world at one moment, with the values of the rows on screen.
type worldPage struct {
	moment flame.Span
	// facts are of the moment's end, with the gate as far as gated.
	facts []flame.Fact
	gated int64
	// partial means that the gate has removed writes that came shortly before.
	partial bool
	scroll  scroller
	// writes holds the event behind each row from scroll.top on. One that is gone has no type.
	writes []event.Event
	// past is the write under the history's cursor. rows is what the history needs, or 0 without one.
	past event.Event
	rows int
	// wanted names the row that the cursor is to go to.
	wanted event.Label
}

func (*worldView) traits() viewTraits { return viewTraits{name: "World"} }

func (w *worldView) hints(scene) []string {
	if w.history != nil {
		return []string{"enter", "go to the write", "backspace", "the world"}
	}
	return []string{"← →", "tick", "enter", "history"}
}

func (w *worldView) zoomed() bool { return w.history != nil }
func (w *worldView) unzoom()      { w.history = nil }

func (w *worldView) pointAt(there arrival) {
	w.wanted = there.label
}

// A history is of one moment, so it closes when the selection goes elsewhere.
func (w *worldView) reveal() { w.unzoom() }
func (w *worldView) follow() { w.unzoom() }

func (w *worldView) fetch(scene) logSearch {
	if w.history == nil {
		return nil
	}
	return w.history.fetch()
}

func (p worldPage) rowsNeeded() int {
	const forAHint = 2
	return max(p.rows, len(p.facts)+forAHint)
}

func (w *worldView) reading() reading {
	take := func(page worldPage) { w.worldPage = page }
	page := w.worldPage
	page.rows = 0
	if w.history == nil {
		return newReading(page.read, take)
	}
	page.rows = w.history.rowsNeeded()
	seq := event.None
	if len(w.history.writes) > 0 {
		seq = w.history.writes[w.history.scroll.cursor].Seq
	}
	return newReading(func(s source, _, _ int) worldPage {
		page.past, _ = s.trace.Event(seq)
		return page
	}, take)
}

func (p worldPage) read(s source, _, height int) worldPage {
	if !exists(s.selected) {
		return p
	}
	moment := or(s.enclosing(event.Tick), s.selected)
	if !exists(p.moment) || moment.EndSeq != p.moment.EndSeq || s.logged.Gated != p.gated {
		p.facts = withoutBareEntities(s.trace.World(moment.EndSeq))
		p.partial = !inside.Of(s.trace).WorldIsWhole(moment.EndSeq)
		p.gated = s.logged.Gated
	}
	p.moment = moment
	p.writes = nil
	at := slices.IndexFunc(p.facts, func(f flame.Fact) bool { return f.Entity == p.wanted.Entity && f.Component == p.wanted.Component })
	if at >= 0 {
		p.scroll.cursor = at
	}
	p.wanted = event.Label{}
	if len(p.facts) == 0 {
		return p
	}
	rows := height - 1
	if p.warns(height) {
		rows--
	}
	from, _ := p.scroll.show(len(p.facts), rows)
	for _, fact := range p.facts[from:min(from+p.scroll.height, len(p.facts))] {
		var write event.Event
		if fact.Seq != event.None {
			write, _ = s.trace.Event(fact.Seq)
		}
		p.writes = append(p.writes, write)
	}
	return p
}

// withoutBareEntities leaves an entity a row of its own only if it has no components.
func withoutBareEntities(facts []flame.Fact) (rows []flame.Fact) {
	for i, fact := range facts {
		if fact.Component != "" || i+1 == len(facts) || facts[i+1].Entity != fact.Entity {
			rows = append(rows, fact)
		}
	}
	return rows
}

func (p worldPage) warns(height int) bool { return p.partial && height > 2 }

func (w *worldView) draw(s scene, width, height int) []string {
	if w.history != nil {
		return w.history.draw(s, width, height)
	}
	if len(w.facts) == 0 && w.partial {
		return s.hint("What the world held here is gone: --keep has removed the ticks before.", width)
	}
	if len(w.facts) == 0 {
		return s.hint("The world is empty here. Entities and components show once a brain uses it, as flock does.", width)
	}
	const tick = 13
	name := min(max(width/6, 10), 24)
	head := newLine(width).to("", 1).left(s.dim, "entity", name).left(s.dim, "component", name).left(s.dim, "written in", tick)
	lines := []string{head.left(s.dim, "by", name).put(s.dim, valueTitle(s)).String()}
	for i, write := range w.writes {
		row := w.scroll.top + i
		fact := w.facts[row]
		text, dim, entity, when := s.plain, s.dim, s.bold, s.dim
		if fact.Seq >= w.moment.Seq {
			when = s.accent
		}
		if row == w.scroll.cursor {
			text = s.pointer(s.focused)
			dim, entity, when = text, text, text
		}
		l := newLine(width).to(text, 1)
		if i == 0 || w.facts[row-1].Entity != fact.Entity {
			l.within(entity, fact.Entity, name-1)
		}
		l.to(text, 1+name).left(text, fact.Component, name).left(when, written(fact), tick).left(dim, cmp.Or(writerOf(write), fact.Phase), name)
		lines = append(lines, l.put(text, valueOf(s, fact, forOneLine(write))).to(text, width).String())
	}
	if w.warns(height) {
		lines = append(lines, newLine(width).put(s.dim, " There may have been more: --keep has removed ticks before this one.").String())
	}
	return lines
}

func valueTitle(s scene) string {
	if s.load.Options.Values {
		return "value"
	}
	return "value (needs --values)"
}

func writerOf(write event.Event) string { return cmp.Or(write.System, write.Phase) }

func factName(entity, component string) string { return strings.TrimSuffix(entity+"."+component, ".") }

func whenWritten(wake, tick int) string {
	switch {
	case wake == 0:
		return "the load"
	case tick == 0:
		return "wake " + plain.Number(wake)
	default:
		return "wake " + plain.Number(wake) + ", tick " + plain.Number(tick)
	}
}

func written(fact flame.Fact) string {
	switch {
	case fact.Seq == event.None:
		return "(gone)"
	case fact.Tick == 0:
		return whenWritten(fact.Wake, 0)
	default:
		return "tick " + plain.Number(fact.Tick)
	}
}

func valueOf(s scene, fact flame.Fact, write event.Event) string {
	switch {
	case fact.Seq != event.None && (fact.Component == "" || !s.load.Options.Values):
		return ""
	case write.Type == "":
		return "(removed by --keep)"
	default:
		return payload.EntryOf(write).Text
	}
}

// move goes through the list, or sideways through the ticks. Enter opens a row's history.
func (w *worldView) move(s scene, m motion) intent {
	if m == back {
		w.unzoom()
	}
	if w.history != nil {
		return w.history.move(m)
	}
	sideways := m == left || m == right
	tick := s.enclosing(event.Tick)
	switch {
	case sideways && exists(tick):
		return pickFound(func(s source) flame.Span { return s.neighbour(tick, m.sign()) })
	case sideways && exists(s.selected):
		return pickFound(func(s source) flame.Span { return s.lastChild(s.lineage[0]) })
	case m == enter && w.scroll.cursor < len(w.facts):
		fact := w.facts[w.scroll.cursor]
		w.history = &history{entity: fact.Entity, component: fact.Component, moment: title(w.moment), next: w.moment.EndSeq}
	}
	w.scroll.move(m, len(w.facts))
	return pick{nothing}
}

func openOwnerOf(seq int64) lookup {
	return func(s source) intent {
		e, ok := s.trace.Event(seq)
		if !ok || !exists(s.owner(e)) {
			return pick{nothing}
		}
		return openSpan{s.owner(e)}
	}
}

func (w *worldView) click(_ scene, _, y int) intent {
	if w.history != nil {
		w.history.scroll.pick(y-w.history.listAt, len(w.history.writes))
	} else if y <= w.scroll.height {
		w.scroll.pick(y-1, len(w.facts))
	}
	return nil
}

func (w *worldView) describe() description {
	if len(w.facts) == 0 {
		return nil
	}
	fact := w.facts[w.scroll.cursor]
	write := w.writes[w.scroll.cursor-w.scroll.top]
	if w.history != nil && w.past.Type != "" {
		write = w.past
		fact.Seq, fact.Wake, fact.Tick, fact.Phase = write.Seq, write.Wake, write.Tick, write.Phase
	}
	return func(s scene, whole func(event.Event) event.Event) []paragraph {
		if write.Type == "" {
			return describeFact(s, fact, write)
		}
		return describeFact(s, fact, whole(write))
	}
}

func describeFact(s scene, fact flame.Fact, write event.Event) []paragraph {
	name := factName(fact.Entity, fact.Component)
	if fact.Seq == event.None {
		return []paragraph{
			{label: run{s.bold, name}},
			s.aside("It was there earlier. --keep has removed the ticks in which it may have been written or removed since."),
		}
	}
	place := whenWritten(fact.Wake, fact.Tick)
	if fact.Phase != "" {
		place += ", phase " + fact.Phase
	}
	if write.System != "" {
		place += ", system " + write.System
	}
	how := "written in"
	switch {
	case write.Type == event.ComponentRemove || write.Type == event.EntityRemove:
		how = "removed in"
	case fact.Component == "":
		how = "added in"
	}
	return []paragraph{
		{label: run{s.bold, name + " "}, text: run{s.dim, "· event " + plain.Number(fact.Seq)}},
		s.says(how, place),
		{text: run{s.plain, valueOf(s, fact, write)}},
	}
}

func (w *worldView) note(scene) string {
	if w.history != nil {
		return w.history.note()
	}
	if len(w.facts) == 0 {
		return ""
	}
	return "after " + title(w.moment)
}
