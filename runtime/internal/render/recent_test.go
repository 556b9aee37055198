package render

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/runtime/event"
)

func randomHistory(random *rand.Rand, exchanges int) (history []event.Event) {
	add := func(typ, format string, id int) {
		text := strings.Repeat("é", random.IntN(1<<random.IntN(12)))
		history = append(history, event.Event{Label: event.Label{Type: typ}, Extra: fmt.Appendf(nil, format, id, text)})
	}
	for i := range exchanges {
		add(event.Stimulus, `{"content":"%d%s"}`, i)
		for range random.IntN(4) {
			add(event.Output, `{"chunk":{"of":"%d"},"content":%q}`, i)
		}
		if random.IntN(2) == 0 {
			add(event.Action, `{"id":"%d","content":%q}`, i)
			add(event.ActionResult, `{"for":"%d","content":%q}`, i)
		}
	}
	return history
}

func TestLeavingOutOldExchangesChangesNothingThatIsShown(t *testing.T) {
	shortened := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		history := randomHistory(random, 40)
		budget := 1 + random.IntN(6000)
		kept, skipped := recent(Events(history), budget, new(runs))
		all, _ := recent(Events(history), math.MaxInt, new(runs))
		if skipped > 0 {
			shortened++
		}
		got, _ := newest(turnsOf(kept), budget)
		want, _ := newest(turnsOf(all), budget)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the last %d of %d entries show something else", seed, len(kept), len(history))
		}
	}
	if shortened < 150 {
		t.Errorf("only %d histories were shortened", shortened)
	}
}

// The short history is the baseline. It fills the budget too.
func BenchmarkRender(b *testing.B) {
	for _, exchanges := range []int{1000, 10_000} {
		history := randomHistory(rand.New(rand.NewPCG(1, 1)), exchanges)
		b.Run(fmt.Sprint("exchanges=", exchanges), func(b *testing.B) {
			for b.Loop() {
				_, _ = Messages(b.Context(), Input{History: Events(history)})
			}
		})
	}
}
