package script

import (
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/runtime/engine"
)

// A conversation crosses to the script and back at every turn. A message that is only words
// does so without JSON, which the script's engine is slow at.

// messagesFor gives the messages as an array. One that is more than words stands there as its JSON.
func (m *machine) messagesFor(messages []engine.Message) *goja.Object {
	items := make([]any, len(messages))
	for i, message := range messages {
		if len(message.Calls) > 0 || message.For != "" || message.Kept != "" {
			items[i] = encode(message)
			continue
		}
		object := m.vm.NewObject()
		m.check(object.Set("role", message.Role))
		m.check(object.Set("content", message.Content))
		items[i] = object
	}
	return m.vm.NewArray(items...)
}

// messagesOf reads an array of messages.
func (m *machine) messagesOf(array *goja.Object, toJSON func(goja.Value) string) (messages []engine.Message) {
	for i := range lengthOf(array) {
		item := array.Get(strconv.Itoa(i))
		role := field(item, "role")
		content := field(item, "content")
		if goja.IsString(role) && goja.IsString(content) && !hasAny(item, "calls", "for", "kept", "toJSON") {
			messages = append(messages, engine.Message{Role: role.String(), Content: content.String()})
		} else {
			messages = append(messages, decode[engine.Message](m, "kernel.stream", toJSON(item)))
		}
	}
	return messages
}

func lengthOf(array *goja.Object) int { return int(array.Get("length").ToInteger()) }

// field returns nil unless the value is an object that has it.
func field(value goja.Value, name string) goja.Value {
	object, isObject := value.(*goja.Object)
	if !isObject {
		return nil
	}
	return object.Get(name)
}

func hasAny(value goja.Value, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return field(value, name) != nil })
}
