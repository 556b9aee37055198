// Package world is an entity-component store whose every write is part of the trace.
//
// An entity is a name. A [Component] is a typed value that an entity may have.
//
//	var position = world.Component[Point]("position")
//
//	var w world.World
//	position.Set(ctx, &w, "bird-1", Point{3, 4})
//	for _, bird := range w.Query(world.With(position)) { … }
//
// Writes take the brain's context, which stamps their events with the tick and
// the phase. Values are recorded only if the user asks for that.
package world

import (
	"cmp"
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime/event"
)

// A World holds entities. The zero value is empty and ready; it is safe for
// concurrent use, and its events are in the order of its writes.
type World struct {
	mu       sync.Mutex
	entities map[string]*entity
	added    int
	// everyone lists the entities, and holders those that have each component. Unlike
	// a map, a list takes no longer to go through for having once been large.
	everyone list.List
	holders  map[string]*list.List
	watchers map[string]*watcherList // by component
}

type entity struct {
	name       string
	order      int
	inEveryone *list.Element
	components map[string]holding
}

// A holding is one entity's component.
type holding struct {
	value     any
	inHolders *list.Element
}

func (e *entity) passes(filters []Filter) bool {
	for _, filter := range filters {
		_, has := e.components[filter.component]
		if has != filter.wanted {
			return false
		}
	}
	return true
}

// Add adds an entity. Adding one that exists does nothing.
func (w *World) Add(ctx context.Context, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(ctx, name)
}

func (w *World) add(ctx context.Context, name string) *entity {
	e := w.entities[name]
	if e == nil {
		if w.entities == nil {
			w.entities = map[string]*entity{}
			w.holders = map[string]*list.List{}
		}
		w.added++
		e = &entity{name: name, order: w.added, components: map[string]holding{}}
		e.inEveryone = w.everyone.PushBack(e)
		w.entities[name] = e
		record(ctx, event.Label{Type: event.EntityAdd, Entity: kernel.Name(name)}, nil)
	}
	return e
}

// give sets a component, and reports whether the entity had it before.
func (w *World) give(e *entity, component string, value any) bool {
	held, had := e.components[component]
	if !had {
		if w.holders[component] == nil {
			w.holders[component] = list.New()
		}
		held.inHolders = w.holders[component].PushBack(e)
	}
	held.value = value
	e.components[component] = held
	return had
}

// take removes a component that the entity has.
func (w *World) take(e *entity, component string) {
	holders := w.holders[component]
	holders.Remove(e.components[component].inHolders)
	if holders.Len() == 0 {
		delete(w.holders, component)
	}
	delete(e.components, component)
}

// Remove removes an entity, its components first. Removing an absent one does nothing.
func (w *World) Remove(ctx context.Context, name string) {
	w.mu.Lock()
	var watchers []watcher
	if e := w.entities[name]; e != nil {
		for _, component := range slices.Sorted(maps.Keys(e.components)) {
			w.take(e, component)
			record(ctx, label(event.ComponentRemove, name, component), nil)
			watchers = append(watchers, w.watchers[component].snapshot()...)
		}
		w.everyone.Remove(e.inEveryone)
		delete(w.entities, name)
		record(ctx, event.Label{Type: event.EntityRemove, Entity: kernel.Name(name)}, nil)
	}
	w.mu.Unlock()
	notify(ctx, watchers, name, nil, false)
}

// Has reports whether the entity exists.
func (w *World) Has(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.entities[name] != nil
}

// A Filter is one condition of a query.
type Filter struct {
	component string
	wanted    bool
}

// With selects the entities that have c.
func With[T any](c Component[T]) Filter { return Filter{string(c), true} }

// Without selects the entities that lack c.
func Without[T any](c Component[T]) Filter { return Filter{string(c), false} }

// Query returns the entities that pass every filter, oldest first. It looks only at
// those that have the rarest component of its [With] filters; with none, at all.
func (w *World) Query(filters ...Filter) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var found []*entity
	for element := w.candidates(filters).Front(); element != nil; element = element.Next() {
		e := element.Value.(*entity)
		if e.passes(filters) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entity) int { return cmp.Compare(a.order, b.order) })
	var names []string
	for _, e := range found {
		names = append(names, e.name)
	}
	return names
}

// candidates returns the shortest list that has every entity which can pass.
func (w *World) candidates(filters []Filter) *list.List {
	shortest := &w.everyone
	for _, filter := range filters {
		if !filter.wanted {
			continue
		}
		holders := w.holders[filter.component]
		if holders == nil {
			return list.New()
		}
		if holders.Len() < shortest.Len() {
			shortest = holders
		}
	}
	return shortest
}

// A Component names a value of type T that entities may have.
type Component[T any] string

// Get returns the entity's value, and whether it has one.
func (c Component[T]) Get(w *World, name string) (value T, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e := w.entities[name]; e != nil {
		value, ok = e.components[string(c)].value.(T)
	}
	return value, ok
}

// Set gives the entity a value, adding the entity if it is new.
func (c Component[T]) Set(ctx context.Context, w *World, name string, value T) {
	var boxed any = value
	// A value's marshaler is the brain's code and may read the world, so it runs before the lock.
	data := recorded(ctx, boxed)
	w.mu.Lock()
	e, typ := w.add(ctx, name), event.ComponentAdd
	had := w.give(e, string(c), boxed)
	if had {
		typ = event.ComponentUpdate
	}
	record(ctx, label(typ, name, string(c)), data)
	watchers := w.watchers[string(c)].snapshot()
	w.mu.Unlock()
	notify(ctx, watchers, name, boxed, true)
}

// Remove takes the value from the entity. Removing an absent one does nothing.
func (c Component[T]) Remove(ctx context.Context, w *World, name string) {
	w.mu.Lock()
	var watchers []watcher
	if e := w.entities[name]; e != nil {
		if _, has := e.components[string(c)]; has {
			w.take(e, string(c))
			record(ctx, label(event.ComponentRemove, name, string(c)), nil)
			watchers = w.watchers[string(c)].snapshot()
		}
	}
	w.mu.Unlock()
	notify(ctx, watchers, name, nil, false)
}

// Watch calls fn after each write of the component, on the writer's goroutine and
// with its context, until stop is called. For a removal, present is false.
func (c Component[T]) Watch(w *World, fn func(ctx context.Context, entity string, value T, present bool)) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchers == nil {
		w.watchers = map[string]*watcherList{}
	}
	watchers := w.watchers[string(c)]
	if watchers == nil {
		watchers = new(watcherList)
		w.watchers[string(c)] = watchers
	}
	added := watchers.add(func(ctx context.Context, entity string, value any, present bool) {
		typed, _ := value.(T)
		fn(ctx, entity, typed, present)
	})
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		watchers.remove(added)
	}
}

func label(typ, entity, component string) event.Label {
	return event.Label{Type: typ, Entity: kernel.Name(entity), Component: kernel.Name(component)}
}

// recorded returns the payload for a value: nil unless the user asked for values.
func recorded(ctx context.Context, value any) any {
	span, err := kernel.From(ctx, "world")
	if err != nil || !span.Load().Options.Values {
		return nil
	}
	return span.Load().Payload(map[string]any{"value": value})
}

// record writes a world event. A world used outside a loaded brain, as in a unit
// test, works the same and records nothing.
func record(ctx context.Context, label event.Label, data any) {
	if span, err := kernel.From(ctx, "world"); err == nil {
		_ = span.Record(label, data, journal.Telemetry)
	}
}
