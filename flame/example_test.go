package flame_test

import (
	"fmt"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

func ExampleFold() {
	fold := flame.Fold{OnEnd: func(s *flame.Span) { fmt.Println(s.Title(), s.Outcome, s.Duration()) }}
	for _, e := range []event.Event{
		{Label: event.Label{Type: "cognet:tick:start"}, Seq: 0, Ns: 0, Tick: 1, Ref: event.None},
		{Label: event.Label{Type: "cognet:phase:start", Phase: "think"}, Seq: 1, Ns: 1e6, Tick: 1, Ref: 0},
		{Label: event.Label{Type: "cognet:phase:interrupted", Phase: "think"}, Seq: 2, Ns: 5e6, Tick: 1, Ref: 1},
	} {
		fold.Add(&e)
	}
	fold.Close()
	// Output:
	// think interrupted 4ms
	// tick 1 unfinished 5ms
}
