package engine_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
)

// A step is a part of a conversation, in any protocol. These rules read a body without package wire.
type step struct {
	// kind is "user", "assistant", "call", "result" or "thinking".
	kind string
	id   string
	// isWhole means that it is not blank, and that a call's arguments are an object.
	isWhole bool
}

func hasWords(content gjson.Result) bool {
	if content.IsArray() {
		content = content.Get("0.text")
	}
	return strings.TrimSpace(content.Str) != ""
}

func isObjectText(arguments gjson.Result) bool {
	return gjson.Valid(arguments.Str) && gjson.Parse(arguments.Str).IsObject()
}

func chatSteps(body gjson.Result) (steps []step) {
	for _, message := range body.Get("messages").Array() {
		role, calls, hasText := message.Get("role").Str, message.Get("tool_calls").Array(), hasWords(message.Get("content"))
		switch {
		case role == "tool":
			steps = append(steps, step{"result", message.Get("tool_call_id").Str, hasText})
		case role != "system" && (hasText || len(calls) == 0):
			steps = append(steps, step{role, "", hasText})
		}
		for _, call := range calls {
			steps = append(steps, step{"call", call.Get("id").Str, isObjectText(call.Get("function.arguments"))})
		}
	}
	return steps
}

func responsesSteps(body gjson.Result) (steps []step) {
	for _, item := range body.Get("input").Array() {
		role := item.Get("role").Str
		switch item.Get("type").Str {
		case "function_call":
			steps = append(steps, step{"call", item.Get("call_id").Str, isObjectText(item.Get("arguments"))})
		case "function_call_output":
			steps = append(steps, step{"result", item.Get("call_id").Str, hasWords(item.Get("output"))})
		case "reasoning":
			steps = append(steps, step{"thinking", "", item.Get("encrypted_content").Str != ""})
		default:
			if role != "system" {
				steps = append(steps, step{role, "", hasWords(item.Get("content"))})
			}
		}
	}
	return steps
}

func anthropicSteps(body gjson.Result) (steps []step) {
	for _, message := range body.Get("messages").Array() {
		role, content := message.Get("role").Str, message.Get("content")
		if !content.IsArray() || len(content.Array()) == 0 {
			steps = append(steps, step{role, "", hasWords(content)})
			continue
		}
		for _, block := range content.Array() {
			switch block.Get("type").Str {
			case "tool_use":
				steps = append(steps, step{"call", block.Get("id").Str, role == "assistant" && block.Get("input").IsObject()})
			case "tool_result":
				steps = append(steps, step{"result", block.Get("tool_use_id").Str, role == "user" && hasWords(block.Get("content"))})
			case "thinking":
				steps = append(steps, step{"thinking", "", block.Get("signature").Str != ""})
			default:
				steps = append(steps, step{role, "", hasWords(block.Get("text"))})
			}
		}
	}
	return steps
}

// mayFollow is as strict as the strictest server.
var mayFollow = map[string][]string{
	"start":     {"user"},
	"user":      {"thinking", "assistant", "call", "end"},
	"thinking":  {"assistant", "call"},
	"assistant": {"call", "user"},
	"call":      {"call", "result"},
	"result":    {"result", "thinking", "assistant", "call", "end"},
}

var plainID = regexp.MustCompile(`^[\w-]+$`)

func takesID(protocol *wire.Protocol, id string) bool {
	return id != "" && len(id) <= 64 && (protocol != wire.Anthropic || plainID.MatchString(id))
}

// faultIn says why a server might refuse a request, or gives "".
func faultIn(request model.Request) string {
	stepsOf := map[*wire.Protocol]func(gjson.Result) []step{wire.Chat: chatSteps, wire.Responses: responsesSteps, wire.Anthropic: anthropicSteps}
	previous := "start"
	var owed, used []string
	for i, s := range append(stepsOf[request.Protocol](gjson.Parse(request.Body)), step{kind: "end", isWhole: true}) {
		switch {
		case !s.isWhole:
			return fmt.Sprintf("step %d, a %s, is blank or malformed", i, s.kind)
		case !slices.Contains(mayFollow[previous], s.kind):
			return fmt.Sprintf("step %d is a %s after a %s", i, s.kind, previous)
		case s.kind == "result" && len(owed) > 0 && s.id == owed[0]:
			owed = owed[1:]
		case s.kind == "result", previous == "result" && len(owed) > 0:
			return fmt.Sprintf("step %d stands where the results of %q must", i, owed)
		case s.kind == "call" && (slices.Contains(used, s.id) || !takesID(request.Protocol, s.id)):
			return fmt.Sprintf("step %d has the id %q", i, s.id)
		case s.kind == "call":
			owed = append(owed, s.id)
			used = append(used, s.id)
		}
		previous = s.kind
	}
	return ""
}
