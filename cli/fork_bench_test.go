package cli_test

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// BenchmarkFork goes on at the last turn of a long chat with zero, whose replies have 90 streamed
// words. It reports the time from the start of the process to that of the wake, and to the model's
// getting its call. The baselines are a resume, which copies nothing, and a copy of each event.
func BenchmarkFork(b *testing.B) {
	const turns = 2000
	u := newUser(b)
	var replies, calledAt atomic.Int64
	u.serve(func(w http.ResponseWriter, r *http.Request) {
		calledAt.Store(time.Now().UnixNano())
		model.Says(strings.Repeat(fmt.Sprintf("%04d ", replies.Add(1)), 90), 0)(w, r)
	})
	var messages strings.Builder
	for turn := range turns {
		fmt.Fprintf(&messages, "This is message %04d, which has about fifty bytes.\n", turn)
	}
	Equal(b, u.start(messages.String(), "run", "zero").status(), 0)
	chat, err := sessionlog.Find(u.data(), "last")
	Check(b, err)

	measure := func(b *testing.B, command func() []string) {
		var toWake, toCall time.Duration
		for b.Loop() {
			args := command()
			began := time.Now()
			u.out(args...)
			toWake += latestWakeStart(b, u).Sub(began)
			toCall += time.Unix(0, calledAt.Load()).Sub(began)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(toWake.Seconds()*1000/float64(b.N), "ms-to-wake")
		b.ReportMetric(toCall.Seconds()*1000/float64(b.N), "ms-to-call")
	}
	b.Run("fork", func(b *testing.B) {
		measure(b, func() []string { return []string{"fork", chat, "--wake", strconv.Itoa(turns)} })
	})
	b.Run("baseline=resume", func(b *testing.B) {
		measure(b, func() []string {
			copied := filepath.Join(u.data(), "sessions", "copy.db")
			Check(b, os.WriteFile(copied, bytesOf(b, chat), 0o600))
			return []string{"run", "--resume", copied, "-m", "again"}
		})
	})
	b.Run("baseline=copy-each-event", func(b *testing.B) {
		reader, _ := Open(b, chat)
		for b.Loop() {
			Store(b, b.TempDir(), reader.Events(event.None))
		}
	})
}

func latestWakeStart(b *testing.B, u *user) (started time.Time) {
	path, err := sessionlog.Find(u.data(), "last")
	Check(b, err)
	reader, err := sessionlog.Open(path)
	Check(b, err)
	defer reader.Close()
	latest, err := reader.Highlights(event.None, math.MaxInt64, 200)
	Check(b, err)
	starts := Record{Events: latest}.Find("run:start")
	return time.UnixMilli(starts[len(starts)-1].Ms)
}
