package rerun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// mostListed bounds the messages and the tools that a diff shows.
const mostListed = 3

// A cause is one way in which two model calls differ.
type cause struct {
	words, hint string
	lines       []string
}

func (d *Difference) compareModelCalls(was, now []byte) {
	before, _ := payload.ModelCallOf(event.Event{Extra: was}) // what does not fit shows as a change
	after, _ := payload.ModelCallOf(event.Event{Extra: now})
	isListed := func(name string, _ gjson.Result) bool { return name == "messages" || name == "tools" }
	causes := slices.Concat(
		compareMessages(before.Messages, after.Messages),
		compareTools(before.Tools, after.Tools),
		compareOptions(without(was, isListed), without(now, isListed)),
	)
	if len(causes) == 0 {
		causes = []cause{{words: "its form has changed", lines: jsonChanges(was, now)}}
	}
	var words []string
	for _, c := range causes[:min(len(causes), mostListed)] {
		words = append(words, c.words)
		d.lines = append(d.lines, c.lines...)
		d.hint = cmp.Or(d.hint, c.hint)
	}
	d.Summary += ": " + strings.Join(words, ", and ")
}

func compareOptions(before, after []byte) []cause {
	lines := jsonChanges(before, after)
	switch {
	case len(lines) == 0:
		return nil
	case gjson.GetBytes(before, "model").Str != gjson.GetBytes(after, "model").Str:
		return []cause{{words: "it names another model", lines: lines}}
	default:
		return []cause{{words: "its options have changed", lines: lines}}
	}
}

func compareMessages(before, after []payload.Message) (causes []cause) {
	first := 0
	for first < min(len(before), len(after)) && isSameMessage(before[first], after[first]) {
		first++
	}
	total := len(after)
	before, after = before[first:], after[first:]
	if first == 0 && len(before) > 0 && len(after) > 0 && before[0].Role == "system" && after[0].Role == "system" {
		causes = []cause{changedMessage(before[0], after[0], 1, total)}
		before, after = before[1:], after[1:]
		first++
	}
	for len(before) > 0 && len(after) > 0 && isSameMessage(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	switch {
	case len(before) == 0 && len(after) == 0:
		return causes
	case len(before) > 0 && len(after) > 0 && before[0].Role == after[0].Role && !isSameMessage(before[0], after[0]):
		return append(causes, changedMessage(before[0], after[0], first+1, total))
	}
	listed := cause{
		words: fmt.Sprintf("it has %s where the record has %d", plain.Count(total, "message"), total-len(after)+len(before)),
		hint:  "The history is what the brain gives air.render, as far as --budget lets it.",
		lines: slices.Concat([]string{fmt.Sprintf("@ from message %d", first+1)}, listMessages("- ", before), listMessages("+ ", after)),
	}
	return append(causes, listed)
}

func isSameMessage(a, b payload.Message) bool {
	return a.Role == b.Role && a.Content == b.Content && a.For == b.For && a.Failed == b.Failed && a.Kept == b.Kept &&
		slices.EqualFunc(a.Calls, b.Calls, func(a, b payload.Call) bool {
			return a.ID == b.ID && a.Name == b.Name && a.Content == b.Content && a.Kept == b.Kept && a.Arguments.Equal(b.Arguments)
		})
}

func changedMessage(before, after payload.Message, number, total int) cause {
	c := cause{words: fmt.Sprintf("a message of the %s's has changed", plain.Line(after.Role))}
	if after.Role == "system" {
		c.words = "its system message has changed"
		c.hint = "The system message holds base.md, or the file of --base, and the state that the brain renders."
	}
	lines := changes(before.Content, after.Content)
	if before.Content == after.Content {
		lines = jsonChanges(encode(before), encode(after))
	}
	c.lines = append([]string{fmt.Sprintf("@ message %d of %d, %s", number, total, plain.Line(after.Role))}, lines...)
	return c
}

func listMessages(mark string, messages []payload.Message) (lines []string) {
	for _, m := range messages[:min(len(messages), mostListed)] {
		text := m.Content
		for _, call := range m.Calls {
			name, arguments := call.Function()
			text += " " + name + " " + string(arguments)
		}
		lines = append(lines, shortened(mark+plain.Line(m.Role+": "+text)))
	}
	if len(messages) > mostListed {
		lines = append(lines, fmt.Sprintf("%s… and %d more", mark, len(messages)-mostListed))
	}
	return lines
}

func compareTools(before, after []payload.Tool) (causes []cause) {
	for _, tool := range before {
		name := plain.Line(tool.Name)
		i := slices.IndexFunc(after, func(other payload.Tool) bool { return other.Name == tool.Name })
		if i < 0 {
			causes = append(causes, cause{words: "the tool " + name + " is no longer offered", lines: marked("- ", name+": "+tool.Description)})
			continue
		}
		lines := jsonChanges(encode(tool), encode(after[i]))
		if len(lines) > 0 {
			causes = append(causes, cause{words: "the tool " + name + " has changed", lines: append([]string{"@ tool " + name}, lines...)})
		}
	}
	for _, tool := range after {
		name := plain.Line(tool.Name)
		if !slices.Contains(namesOf(before), tool.Name) {
			causes = append(causes, cause{words: "the tool " + name + " is new", lines: marked("+ ", name+": "+tool.Description)})
		}
	}
	if len(causes) == 0 && !slices.Equal(namesOf(before), namesOf(after)) {
		lines := changes(strings.Join(namesOf(before), ", "), strings.Join(namesOf(after), ", "))
		return []cause{{words: "its tools are in another order", lines: lines}}
	}
	return causes
}

func namesOf(tools []payload.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // it was read from JSON
	return encoded
}
