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
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/kernel"
)

// A World holds entities. The zero value is empty and ready; it is safe for
// concurrent use, and its events are in the order of its writes.
type World struct {
	mu       sync.Mutex
	entities map[string]*entity
	added    int
	watchers map[string][]*watcher // by component; the slices are never changed in place
}

type entity struct {
	order      int
	components map[string]any
}

type watcher struct {
	notify func(ctx context.Context, entity string, value any, present bool)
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
		}
		w.added++
		e = &entity{order: w.added, components: map[string]any{}}
		w.entities[name] = e
		record(ctx, event.Label{Type: event.EntityAdd, Entity: kernel.Name(name)}, nil)
	}
	return e
}

// Remove removes an entity, its components first. Removing an absent one does nothing.
func (w *World) Remove(ctx context.Context, name string) {
	w.mu.Lock()
	var watchers []*watcher
	if e := w.entities[name]; e != nil {
		for _, component := range slices.Sorted(maps.Keys(e.components)) {
			record(ctx, label(event.ComponentRemove, name, component), nil)
			watchers = append(watchers, w.watchers[component]...)
		}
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

// Query returns the entities that pass every filter, oldest first.
func (w *World) Query(filters ...Filter) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var names []string
	for name, e := range w.entities {
		if !slices.ContainsFunc(filters, func(f Filter) bool {
			_, has := e.components[f.component]
			return has != f.wanted
		}) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(w.entities[a].order, w.entities[b].order) })
	return names
}

// A Component names a value of type T that entities may have.
type Component[T any] string

// Get returns the entity's value, and whether it has one.
func (c Component[T]) Get(w *World, name string) (value T, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e := w.entities[name]; e != nil {
		value, ok = e.components[string(c)].(T)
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
	if _, has := e.components[string(c)]; has {
		typ = event.ComponentUpdate
	}
	e.components[string(c)] = boxed
	record(ctx, label(typ, name, string(c)), data)
	watchers := w.watchers[string(c)]
	w.mu.Unlock()
	notify(ctx, watchers, name, boxed, true)
}

// Remove takes the value from the entity. Removing an absent one does nothing.
func (c Component[T]) Remove(ctx context.Context, w *World, name string) {
	w.mu.Lock()
	var watchers []*watcher
	if e := w.entities[name]; e != nil {
		if _, has := e.components[string(c)]; has {
			delete(e.components, string(c))
			record(ctx, label(event.ComponentRemove, name, string(c)), nil)
			watchers = w.watchers[string(c)]
		}
	}
	w.mu.Unlock()
	notify(ctx, watchers, name, nil, false)
}

// Watch calls fn after each write of the component, on the writer's goroutine and
// with its context, until stop is called. For a removal, present is false.
func (c Component[T]) Watch(w *World, fn func(ctx context.Context, entity string, value T, present bool)) (stop func()) {
	added := &watcher{func(ctx context.Context, entity string, value any, present bool) {
		typed, _ := value.(T)
		fn(ctx, entity, typed, present)
	}}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchers == nil {
		w.watchers = map[string][]*watcher{}
	}
	w.watchers[string(c)] = append(slices.Clone(w.watchers[string(c)]), added)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers[string(c)] = slices.DeleteFunc(slices.Clone(w.watchers[string(c)]), func(x *watcher) bool { return x == added })
	}
}

func notify(ctx context.Context, watchers []*watcher, entity string, value any, present bool) {
	for _, w := range watchers {
		w.notify(ctx, entity, value, present)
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
