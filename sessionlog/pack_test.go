package sessionlog_test

import (
	"math"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestATraceReadsEachEventAsTheStreamDoes(t *testing.T) {
	path := Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		for i, size := range []int{0, 1, 127, 128, 64<<10 - 12, 64 << 10, 70_000} {
			e := event.Event{Label: event.Label{Type: event.LogInfo}, Ref: event.None, Wake: i, Tick: 1 << (4 * i)}
			e.Seq = int64(i) << 32 // far apart, as an import's may be
			e.Ns = int64(i) * (math.MaxInt64 >> 8)
			e.Ms = 1_798_000_000_000 - int64(i) // a wall clock that goes back
			if size > 0 {
				e.Extra = []byte(`{"value":"` + strings.Repeat("x", size) + `"}`)
			}
			yield(e, nil)
		}
	})
	_, trace := Open(t, path)
	for _, want := range Read(t, path).Events {
		got, _ := trace.Event(want.Seq)
		Equal(t, got, want)
	}
	Equal(t, trace.Counts().Events, 7)
	Check(t, trace.Err())
}
