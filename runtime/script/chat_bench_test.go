package script_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brainflame/brainflame/brains"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/script"
)

// BenchmarkLongChat gives the CPU time of a turn of 500 bytes late in a chat, and as its
// baseline around turn 20. It counts the log's work, and the little that the server does.
func BenchmarkLongChat(b *testing.B) {
	typescript, err := script.Compile("../../brains/zero-ts")
	Check(b, err)
	all := brains.All()
	for _, brain := range []runtime.Brain{all[len(all)-1], typescript} {
		for _, chunks := range []int{1, 90} {
			b.Run(fmt.Sprintf("%s/chunks=%d", brain.Name, chunks), func(b *testing.B) { timeChat(b, brain, chunks) })
		}
	}
}

func timeChat(b *testing.B, brain runtime.Brain, chunks int) {
	var replies atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		const chunk = "data: {\"choices\":[{\"delta\":{\"content\":\"%s\"}}]}\n\n"
		words := strings.Repeat(fmt.Sprintf("%04d ", replies.Add(1)%10_000), 90/chunks)
		_, _ = io.WriteString(w, strings.Repeat(fmt.Sprintf(chunk, words), chunks)+"data: [DONE]\n\n")
	}))
	defer server.Close()
	var early, late time.Duration
	for b.Loop() {
		rig := Start(b, brain, runtime.Options{Model: "m", BaseURL: server.URL})
		turn := 0
		talkUntil := func(last int) (perTurn time.Duration) {
			before, turns := cpuTime(b), last-turn
			for ; turn < last; turn++ {
				rig.Converse(fmt.Sprintf("%50d", turn))
			}
			return (cpuTime(b) - before) / time.Duration(turns)
		}
		talkUntil(5)
		early += talkUntil(35)
		talkUntil(1900)
		late += talkUntil(2100)
		rig.NothingShed()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(early.Seconds()*1e3/float64(b.N), "cpu-ms/turn-20")
	b.ReportMetric(late.Seconds()*1e3/float64(b.N), "cpu-ms/turn-2000")
}
