package air_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/air"
	"github.com/brainflame/brainflame/runtime/event"
)

func entry(typ, format string, args ...any) event.Event {
	return event.Event{Label: event.Label{Type: typ}, Extra: fmt.Appendf(nil, format, args...)}
}

func ExampleRender() {
	messages, _ := air.Render(air.Context{Base: "Be brief.", History: []event.Event{
		entry(event.Stimulus, `{"content":"Add them."}`),
		entry(event.Output, `{"content":"Let me","chunk":{"of":"a"}}`),
		entry(event.Action, `{"id":"1","content":"2 + 3"}`),
		entry(event.Stimulus, `{"content":"Well?"}`),
	}})
	for _, m := range messages {
		fmt.Printf("%s %q\n", m.Role, m.Content)
		for _, call := range m.Calls {
			fmt.Println("  runs", call.Content)
		}
	}
	// Output:
	// system "Be brief."
	// user "Add them."
	// assistant "Let me\n[this reply was interrupted]"
	//   runs 2 + 3
	// tool "[no result: the run was interrupted]"
	// user "Well?"
}

func TestAnyHistoryGivesAValidConversationWithinTheBudget(t *testing.T) {
	const budget = 3000
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var history []event.Event
		asked := ""
		for i := range random.IntN(60) {
			text := fmt.Sprint("<", i, ">", strings.Repeat("é", random.IntN(1<<random.IntN(13))))
			history = append(history, []event.Event{
				entry(event.Stimulus, `{"content":%q}`, text),
				entry(event.Output, `{"content":%q}`, text),
				entry(event.Output, `{"content":%q,"chunk":{"of":"%d","final":%t}}`, text, i/5, i%2 == 0),
				entry(event.Action, `{"id":"%d","content":%q}`, i, text),
				entry(event.ActionResult, `{"for":"%d","content":%q}`, i-random.IntN(4), text),
			}[random.IntN(5)])
			if history[i].Type == event.Stimulus {
				asked = fmt.Sprint("<", i, ">")
			}
		}
		messages, err := air.Render(air.Context{History: history, Budget: budget})
		Check(t, err)
		var all strings.Builder
		var owed []string
		for i, m := range messages {
			switch {
			case i == 0 && m.Role != "user", i > 0 && m.Role != "tool" && m.Role == messages[i-1].Role, m.Content == "" && len(m.Calls) == 0:
				t.Fatalf("seed %d: message %d is out of turn, or empty", seed, i)
			case (m.Role == "tool") != (len(owed) > 0), m.Role == "tool" && m.For != owed[0]:
				t.Fatalf("seed %d: message %d does not answer %v", seed, i, owed)
			case m.Role == "tool":
				owed = owed[1:]
			}
			all.WriteString(m.Content)
			for _, call := range m.Calls {
				owed = append(owed, call.ID)
				all.WriteString(call.Content)
			}
		}
		if Holds(t, all.String(), asked); len(owed) > 0 || all.Len() > budget*11/10 {
			t.Fatalf("seed %d: %d bytes, and no result for %v", seed, all.Len(), owed)
		}
	}
}
