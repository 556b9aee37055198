package render

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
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

func TestRememberedRunsFollowAHistoryThatIsChanged(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 2))
		history := randomHistory(random, 10)
		var known runs
		for range 30 {
			got, _ := recent(Events(history), math.MaxInt, &known)
			var want []entry
			for i := range history {
				want = append(want, entry{history[i].Type, Events(history).Entry(i)})
			}
			if !reflect.DeepEqual(turnsOf(got), turnsOf(want)) {
				t.Fatalf("seed %d: what is remembered differs from the history", seed)
			}
			i := random.IntN(len(history))
			switch random.IntN(3) {
			case 0:
				history = append(history, history[i])
			case 1:
				history[i].Extra = bytes.ReplaceAll(history[i].Extra, []byte("é"), []byte("e"))
			default:
				history = slices.Delete(history, i, i+1)
			}
		}
	}
}

// counted is a history that counts what is read of it.
type counted struct {
	Events
	reads int
}

func (c *counted) Type(i int) string {
	c.reads++
	return c.Events.Type(i)
}

func TestALaterRenderReadsNeitherOldEntriesNorOldChunks(t *testing.T) {
	history := &counted{}
	add := func(typ, extra string) {
		history.Events = append(history.Events, event.Event{Label: event.Label{Type: typ}, Seq: int64(history.Len()), Extra: []byte(extra)})
	}
	record := testkit.Run(t, testkit.Once(func(ctx context.Context) error {
		for range 200 {
			add(event.Stimulus, `{"content":"?"}`)
			for range 99 {
				add(event.Output, `{"content":"w","chunk":{"of":"a"}}`)
			}
			add(event.Output, `{"content":"","chunk":{"of":"a","final":true}}`)
			history.reads = 0
			if _, err := Messages(ctx, Input{History: history}); err != nil {
				return err
			}
		}
		return nil
	}), runtime.Options{Budget: 5000})
	if history.reads > 400 {
		t.Errorf("the last render read %d of %d entries", history.reads, history.Len())
	}
	warnings := record.Find("log:warning")
	testkit.Equal(t, len(warnings), 150)
	testkit.Equal(t, string(warnings[0].Extra),
		`{"notice":"history","value":"history is left out, to fit a budget of 5,000 bytes: the oldest 1 of 51 exchanges. --budget allows more"}`)
	testkit.Equal(t, string(warnings[149].Extra), `{"value":"history is left out, to fit a budget of 5,000 bytes: the oldest 150 of 200 exchanges"}`)
}

func TestAWarningCountsWhatIsCutFromTheLatestExchange(t *testing.T) {
	history := Events{{Label: event.Label{Type: event.Stimulus}, Extra: fmt.Appendf(nil, `{"content":%q}`, strings.Repeat("x", 700))}}
	for i := range 9 {
		history = append(history,
			event.Event{Label: event.Label{Type: event.Action}, Extra: fmt.Appendf(nil, `{"id":"%d","content":%q}`, i, strings.Repeat("x", 99))},
			event.Event{Label: event.Label{Type: event.ActionResult}, Extra: fmt.Appendf(nil, `{"for":"%d","content":"1"}`, i)})
	}
	record := testkit.Run(t, testkit.Once(func(ctx context.Context) error {
		_, err := Messages(ctx, Input{History: history, Budget: 1000})
		_, _ = Messages(ctx, Input{History: history, Budget: 1000})
		return err
	}), runtime.Options{})
	testkit.Equal(t, record.Lines("log"), []string{
		"log:warning history is left out, to fit a budget of 1,000 bytes: 5 earlier steps, and 200 bytes from long messages",
	})
}
