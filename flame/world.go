package flame

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Fact is an entity, or a component of one, with the write that last touched it.
type Fact struct {
	Entity string
	// Component is empty for the entity itself.
	Component string
	// Seq is the write; Wake, Tick and Phase are its stamp. It is event.None where the gate
	// has removed what would tell: there may have been later writes, or a removal.
	Seq        int64
	Wake, Tick int
	Phase      string
}

type factKey struct{ entity, component string }

type factChange struct {
	Fact
	removed bool
	// born means that it did not exist before this stretch, so that its removal
	// leaves nothing to remember. Short-lived entities thus cost no room.
	born bool
}

// A worldChange is the net effect of a stretch of events on the world.
type worldChange struct {
	// reset means that a load emptied the world first.
	reset bool
	facts map[factKey]factChange
}

func (w *worldChange) apply(e *event.Event) {
	w.put(factChange{
		Fact:    Fact{Entity: e.Entity, Component: e.Component, Seq: e.Seq, Wake: e.Wake, Tick: e.Tick, Phase: e.Phase},
		removed: e.Type == event.EntityRemove || e.Type == event.ComponentRemove,
		born:    e.Type == event.EntityAdd || e.Type == event.ComponentAdd,
	})
}

func (w *worldChange) put(change factChange) {
	key := factKey{change.Entity, change.Component}
	if before, ok := w.facts[key]; ok {
		change.born = before.born
	}
	if change.removed && change.born {
		delete(w.facts, key)
		return
	}
	if w.facts == nil {
		w.facts = map[factKey]factChange{}
	}
	w.facts[key] = change
}

func (w *worldChange) merge(later worldChange) {
	if later.reset {
		*w = worldChange{reset: true}
	}
	for _, change := range later.facts {
		w.put(change)
	}
}

// sorted lists the changes by entity, with shorter names first so that bird-2 comes before bird-10.
func (w *worldChange) sorted() []factChange {
	return slices.SortedFunc(maps.Values(w.facts), func(a, b factChange) int {
		return cmp.Or(cmp.Compare(len(a.Entity), len(b.Entity)), cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Component, b.Component))
	})
}

// code leaves out the names that repeat those of the change before.
func (w *worldChange) code(c *codec) {
	c.flag(&w.reset)
	changes := w.sorted()
	var before Fact
	list(c, &changes, func(change *factChange, c *codec) {
		c.textAfter(&change.Entity, before.Entity)
		c.textAfter(&change.Component, before.Component)
		c.textAfter(&change.Phase, before.Phase)
		offset(c, &change.Seq, before.Seq)
		offset(c, &change.Wake, before.Wake)
		offset(c, &change.Tick, before.Tick)
		c.flag(&change.removed)
		c.flag(&change.born)
		before = change.Fact
		if c.reading {
			w.put(*change)
		}
	})
}

// World returns what existed once the event at seq had happened: each entity,
// followed by its components. Just after ticks that the gate has removed, it may lack what
// was added in them.
func (t *Trace) World(seq int64) []Fact {
	at := t.locate(seq)
	if t.worldBefore.index != at.index || t.worldBefore.change == nil {
		var sum worldChange
		t.walk(false, func(n node) step {
			if n.lastBlock() >= at.index {
				return n.descendOr(stop)
			}
			sum.merge(readPart(t, partWorld, n, (*worldChange).code))
			return next
		})
		t.worldBefore.index, t.worldBefore.change = at.index, &sum
	}
	world := worldChange{facts: maps.Clone(t.worldBefore.change.facts)}
	b := t.block(at)
	for i := range b.spans {
		if s := &b.spans[i]; s.Kind == event.Load && s.Seq <= seq {
			world.facts, world.reset = nil, true
			at.firstSeq = s.Seq
		}
	}
	for i := range b.notes {
		if e := &b.notes[i]; e.Entity != "" && e.Seq >= at.firstSeq && e.Seq <= seq {
			world.apply(e)
		}
	}
	if hole := t.latestHole(b, seq); hole >= at.firstSeq {
		t.bridge(&world, at, hole, seq)
	}
	var facts []Fact
	for _, change := range world.sorted() {
		// A brain that emits these events itself may remove an entity and not its components.
		if !change.removed && !world.facts[factKey{entity: change.Entity}].removed {
			facts = append(facts, change.Fact)
		}
	}
	return facts
}

// WorldIsWhole reports whether [Trace.World] is sure to list all that existed at seq.
func (t insideTrace) WorldIsWhole(seq int64) bool {
	return t.latestHole(t.block(t.locate(seq)), seq) == event.None
}

// latestHole returns the last seq, up to the given one, that the gate has removed from a block.
func (t *Trace) latestHole(b *block, seq int64) int64 {
	if seq > b.lastSeq && b.lastSeq < t.extent.Gated {
		return seq
	}
	for _, hole := range slices.Backward(b.holes) {
		if hole[0] <= min(seq, t.extent.Gated) {
			return min(hole[1], seq)
		}
	}
	return event.None
}

// bridge corrects a world at seq that was made without the writes in a block's holes. The
// block's rollup has each fact's last write there. If that came by seq, it is the answer.
func (t *Trace) bridge(world *worldChange, block node, hole, seq int64) {
	net := readPart(t, partWorld, block, (*worldChange).code)
	end := readPart(t, partSeed, block, (*seed).code)
	reloaded := end.load > seq // then the rollup is of a later world
	for key, known := range world.facts {
		_, touched := net.facts[key]
		// One that was added and removed in the block has left nothing in the rollup.
		if known.Seq < hole && !known.removed && (touched || reloaded || known.Seq >= block.firstSeq) {
			world.facts[key] = factChange{Fact: Fact{Entity: key.entity, Component: key.component, Seq: event.None}}
		}
	}
	for _, last := range net.facts {
		if last.Seq <= seq && !reloaded {
			last.born = false
			world.put(last)
		}
	}
}
