package script

import (
	"context"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/runtime/world"
)

// A held value is a component's, as the brain set it. It is encoded only if values are recorded.
type held struct {
	value goja.Value
	m     *machine
}

func (h held) MarshalJSON() ([]byte, error) {
	encoded, err := h.m.export("stringify", h.value)
	if err != nil || goja.IsUndefined(encoded) {
		return []byte("null"), err
	}
	return []byte(encoded.String()), nil
}

func (h held) orUndefined() goja.Value {
	if h.value == nil {
		return goja.Undefined()
	}
	return h.value
}

func (m *machine) worldHost() map[string]any {
	w := &m.world
	component := func(name goja.Value) world.Component[held] { return world.Component[held](name.String()) }
	return map[string]any{
		"add":    func(entity string) { w.Add(m.current.ctx, entity) },
		"remove": func(entity string) { w.Remove(m.current.ctx, entity) },
		"has":    w.Has,
		"drop":   func(entity string, name goja.Value) { component(name).Remove(m.current.ctx, w, entity) },
		"put": func(in goja.FunctionCall) goja.Value {
			component(in.Argument(1)).Set(m.current.ctx, w, in.Argument(0).String(), held{in.Argument(2), m})
			return goja.Undefined()
		},
		"take": func(in goja.FunctionCall) goja.Value {
			h, _ := component(in.Argument(1)).Get(w, in.Argument(0).String())
			return h.orUndefined()
		},
		"holds": func(entity string, name goja.Value) bool {
			_, ok := component(name).Get(w, entity)
			return ok
		},
		"query": func(wanted, unwanted []world.Component[held]) []string {
			var filters []world.Filter
			for _, c := range wanted {
				filters = append(filters, world.With(c))
			}
			for _, c := range unwanted {
				filters = append(filters, world.Without(c))
			}
			return append([]string{}, w.Query(filters...)...)
		},
		"watch": func(name goja.Value, watcher goja.Callable) func() {
			return component(name).Watch(w, func(_ context.Context, entity string, h held, _ bool) {
				if _, err := watcher(nil, m.vm.ToValue(entity), h.orUndefined()); err != nil {
					panic(err) // goja's way to throw it on, at the write
				}
			})
		},
	}
}
