package tui

import (
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// worldView lists what existed when the selected tick ended.
type worldView struct {
	stamp  stamp
	moment flame.Span
	facts  []flame.Fact
	// partial means that the gate has removed writes that came shortly before.
	partial bool
	scroll  scroller
}

func (w *worldView) draw(s scene, width, height int) []string {
	if w.stamp.renew(s, 0, 0) && exists(s.selected) {
		w.moment = or(s.enclosing(event.Tick), s.selected)
		// An entity needs a row of its own only if it has no components.
		facts := s.trace.World(w.moment.EndSeq)
		w.partial = !s.trace.WorldIsWhole(w.moment.EndSeq)
		w.facts = w.facts[:0]
		for i, fact := range facts {
			if fact.Component != "" || i+1 == len(facts) || facts[i+1].Entity != fact.Entity {
				w.facts = append(w.facts, fact)
			}
		}
	}
	if len(w.facts) == 0 && w.partial {
		return s.hint("What the world held here is gone: --keep has removed the ticks before.", width)
	}
	if len(w.facts) == 0 {
		return s.hint("The world is empty here. Entities and components show once a brain uses it, as flock does.", width)
	}
	name := min(max(width/6, 10), 24)
	const tick = 13
	head := newLine(width).to("", 1).left(s.dim, "entity", name).left(s.dim, "component", name).left(s.dim, "written in", tick+name)
	lines := []string{head.put(s.dim, map[bool]string{true: "value", false: "value (needs --values)"}[s.load.Options.Values]).String()}
	warns := w.partial && height > 2
	if warns {
		height--
	}
	from, to := w.scroll.show(len(w.facts), height-1)
	for i, fact := range w.facts[from:to] {
		text, dim, entity, when := s.plain, s.dim, s.bold, s.dim
		if fact.Seq >= w.moment.Seq {
			when = s.accent
		}
		if from+i == w.scroll.cursor {
			text = s.pointer(s.focused)
			dim, entity, when = text, text, text
		}
		l := newLine(width).to(text, 1)
		if i == 0 || w.facts[from+i-1].Entity != fact.Entity {
			l.within(entity, fact.Entity, name-1)
		}
		l.to(text, 1+name).left(text, fact.Component, name).left(when, written(fact), tick).left(dim, fact.Phase, name)
		lines = append(lines, l.put(text, valueOf(s, fact)).to(text, width).String())
	}
	if warns {
		lines = append(lines, newLine(width).put(s.dim, " There may have been more: --keep has removed ticks before this one.").String())
	}
	return lines
}

func written(fact flame.Fact) string {
	if fact.Seq == event.None {
		return "(gone)"
	}
	if fact.Wake == 0 {
		return "the load"
	}
	return "tick " + plain.Number(fact.Tick)
}

func valueOf(s scene, fact flame.Fact) string {
	if fact.Seq == event.None {
		return "(removed by --keep)"
	}
	if fact.Component == "" || !s.load.Options.Values {
		return ""
	}
	e, ok := s.trace.Event(fact.Seq)
	if !ok {
		return "(removed by --keep)"
	}
	return e.Text()
}

// move goes through the list, or sideways through the ticks. Enter goes to the write.
func (w *worldView) move(s scene, m motion) intent {
	step := map[motion]int{left: -1, right: 1}[m]
	switch tick := s.enclosing(event.Tick); {
	case step != 0 && exists(tick):
		return s.neighbour(tick, step)
	case step != 0 && exists(s.selected):
		return s.lastChild(s.lineage[0])
	case m == enter && w.scroll.cursor < len(w.facts):
		if e, ok := s.trace.Event(w.facts[w.scroll.cursor].Seq); ok {
			return s.owner(e)
		}
	}
	w.scroll.move(m, len(w.facts))
	return nothing
}

func (w *worldView) click(_ scene, _, y int) intent {
	if y <= w.scroll.height {
		w.scroll.pick(y-1, len(w.facts))
	}
	return nothing
}

func (w *worldView) describe(s scene) []paragraph {
	if w.scroll.cursor >= len(w.facts) {
		return nil
	}
	fact := w.facts[w.scroll.cursor]
	name := strings.TrimSuffix(fact.Entity+"."+fact.Component, ".")
	if fact.Seq == event.None {
		return []paragraph{
			{label: run{s.bold, name}},
			s.aside("It was there earlier. --keep has removed the ticks in which it may have been written or removed since."),
		}
	}
	place := written(fact)
	if fact.Wake > 0 {
		place = "wake " + plain.Number(fact.Wake) + ", " + place
	}
	if fact.Phase != "" {
		place += ", phase " + fact.Phase
	}
	return []paragraph{
		{label: run{s.bold, name + " "}, text: run{s.dim, "· event " + plain.Number(fact.Seq)}},
		s.says(map[bool]string{true: "added in", false: "written in"}[fact.Component == ""], place),
		{text: run{s.plain, valueOf(s, fact)}},
	}
}

func (w *worldView) note(scene) string {
	if len(w.facts) == 0 {
		return ""
	}
	return "after " + title(w.moment)
}
