package script

import (
	"fmt"
	"strconv"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/render"
)

// render is air.render.
func (m *machine) render(context string, entries *goja.Object, toJSON func(goja.Value) string) *goja.Object {
	input := decode[render.Input](m, "air.render", context)
	input.History = &history{machine: m, entries: entries, toJSON: toJSON}
	messages, err := render.Messages(m.current.ctx, input)
	m.check(err)
	return m.messagesFor(messages)
}

// A history reads a script's array of entries where it is. Encoding it all would cost a long
// chat many times the rest of its turn.
type history struct {
	machine *machine
	entries *goja.Object
	toJSON  func(goja.Value) string
}

func (h *history) Len() int { return lengthOf(h.entries) }

func (h *history) at(i int) goja.Value { return h.entries.Get(strconv.Itoa(i)) }

func (h *history) Type(i int) string {
	typ := field(h.at(i), "type")
	if goja.IsString(typ) {
		return typ.String()
	}
	return h.event(i).Type
}

func (h *history) Seq(i int) int64 { return h.event(i).Seq }

func (h *history) Identity(i int) any {
	object, _ := h.at(i).(*goja.Object)
	return object
}

// Entry takes plain words, which nearly all entries are, straight from the script's memory.
func (h *history) Entry(i int) payload.Entry {
	data := field(h.at(i), "data")
	content := field(data, "content")
	chunk := field(data, "chunk")
	of := field(chunk, "of")
	switch {
	case !goja.IsString(content), hasAny(data, "id", "for", "from"), chunk != nil && !goja.IsString(of):
		return payload.EntryOf(h.event(i))
	case chunk == nil:
		return payload.Entry{Text: content.String()}
	default:
		isFinal := h.machine.vm.ToValue(true).StrictEquals(field(chunk, "final"))
		return payload.Entry{Text: content.String(), Chunk: &payload.Chunk{Of: of.String(), Final: isFinal}}
	}
}

func (h *history) event(i int) (e event.Event) {
	if err := e.UnmarshalJSON([]byte(h.toJSON(h.at(i)))); err != nil {
		h.machine.check(fmt.Errorf("air.render cannot use entry %d of the history: %w", i, err))
	}
	return e
}
