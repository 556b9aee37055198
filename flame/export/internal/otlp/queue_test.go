package otlp_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/brainflame/brainflame/flame/export/internal/otlp"
	. "github.com/brainflame/brainflame/internal/testkit"
)

// A backend answers as a test says, in no time. These tests run on synctest's clock.
type backend struct {
	*otlp.Queue
	answer  func(spans []*tracepb.Span) otlp.Answer
	began   time.Time
	times   []time.Duration
	counts  []int
	got     []uint64
	reports []string
	added   uint64
}

func newBackend(answer func([]*tracepb.Span) otlp.Answer) *backend {
	b := &backend{answer: answer, began: time.Now()}
	b.Queue = otlp.NewQueue(b, func(report string) { b.reports = append(b.reports, report) })
	return b
}

// inTurn gives each answer once, and then accepts.
func inTurn(answers ...otlp.Answer) func([]*tracepb.Span) otlp.Answer {
	return func([]*tracepb.Span) (next otlp.Answer) {
		if len(answers) > 0 {
			next, answers = answers[0], answers[1:]
		}
		return next
	}
}

func (b *backend) Host() string { return "host" }

func (b *backend) Post(_ context.Context, spans []*tracepb.Span) otlp.Answer {
	b.times = append(b.times, time.Since(b.began))
	b.counts = append(b.counts, len(spans))
	answer := b.answer(spans)
	for _, span := range spans {
		if answer.Verdict == otlp.Accepted {
			b.got = append(b.got, span.StartTimeUnixNano)
		}
	}
	return answer
}

// add numbers spans from 1.
func (b *backend) add(count, size int) {
	for range count {
		b.added++
		b.Add(&tracepb.Span{Name: strings.Repeat("x", size), StartTimeUnixNano: b.added})
	}
}

func TestABackendThatIsAwayIsTriedEverLessOftenAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(func([]*tracepb.Span) otlp.Answer { return otlp.Answer{Verdict: otlp.TryAgain, Cause: "503"} })
		b.add(2, 10)
		Holds(t, b.Flush(t.Context()), "cannot send spans to host: 503")
		pause := 200 * time.Millisecond
		for i := 1; i < len(b.times); i++ {
			waited := b.times[i] - b.times[i-1]
			Equal(t, waited >= pause/2 && waited <= pause, true)
			pause = min(2*pause, 2*time.Second)
		}
		Equal(t, time.Since(b.began) >= 6*time.Second && time.Since(b.began) <= 8*time.Second, true)

		b.answer = inTurn()
		Check(t, b.Flush(t.Context()))
		Equal(t, []any{b.got, b.Lost, b.reports}, []any{[]uint64{1, 2}, int64(0), []string{}})
	})
}

func TestRetryAfterIsHonouredAcrossFlushes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(inTurn(otlp.Answer{Verdict: otlp.TryAgain, Wait: time.Minute}, otlp.Answer{Verdict: otlp.TryAgain, Cause: "429", Wait: time.Hour}))
		b.add(1, 10)
		Holds(t, b.Flush(t.Context()), "429 (it asks for a wait of 1h00m)")
		Equal(t, time.Since(b.began), time.Minute)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := b.Flush(ctx)
		Holds(t, err, "429")
		Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		Equal(t, time.Since(b.began), time.Minute+time.Second)

		Check(t, b.Flush(t.Context()))
		Equal(t, b.times, []time.Duration{0, time.Minute, time.Minute + time.Hour})
	})
}

func TestRefusalsAreReportedOnceAndNeverSentAgain(t *testing.T) {
	b := newBackend(inTurn(
		otlp.Answer{Verdict: otlp.Refused, Cause: "401", Message: "request a"},
		otlp.Answer{Verdict: otlp.Refused, Cause: "401", Message: "request b"},
		otlp.Answer{Verdict: otlp.Refused, Cause: "400"},
		otlp.Answer{Rejected: 1, Message: "1 too old"},
		otlp.Answer{Rejected: 99, Message: "99 too old"},
		otlp.Answer{Message: "soon to close"},
	))
	for range 7 {
		b.add(2, 10)
		Check(t, b.Flush(t.Context()))
	}
	Equal(t, b.counts, slices.Repeat([]int{2}, 7))
	Equal(t, b.Lost, 9)
	Equal(t, b.reports, []string{
		"the OTLP backend at host refuses spans: 401: request a",
		"the OTLP backend at host refuses spans: 400",
		"the OTLP backend at host rejected 1 span in a partial success: 1 too old",
		"the OTLP backend at host warns: soon to close",
	})
}

func TestReportsHaveAnEnd(t *testing.T) {
	b := newBackend(func(spans []*tracepb.Span) otlp.Answer { return otlp.Answer{Message: spans[0].Name} })
	for size := range 50 {
		b.add(1, size)
		Check(t, b.Flush(t.Context()))
	}
	Equal(t, len(b.reports), 10)
}

func TestABatchThatIsTooLargeIsHalvedForGood(t *testing.T) {
	b := newBackend(func(spans []*tracepb.Span) otlp.Answer {
		if len(spans) > 2 || slices.ContainsFunc(spans, func(s *tracepb.Span) bool { return len(s.Name) > 10 }) {
			return otlp.Answer{Verdict: otlp.TooLarge, Cause: "413"}
		}
		return otlp.Answer{}
	})
	b.add(8, 10)
	Check(t, b.Flush(t.Context()))
	b.add(1, 1000)
	b.add(4, 10)
	Check(t, b.Flush(t.Context()))
	Equal(t, b.counts, []int{8, 4, 2, 2, 2, 2, 1, 2, 2})
	Equal(t, fmt.Sprint(b.got), "[1 2 3 4 5 6 7 8 10 11 12 13]")
	Equal(t, []any{b.Lost, b.reports}, []any{int64(1), []string{"the OTLP backend at host refuses spans: 413"}})
}

func TestManySpansAtOnceGoInSeveralRequests(t *testing.T) {
	b := newBackend(inTurn())
	b.add(12, 100<<10)
	Equal(t, b.IsFull(), true)
	Check(t, b.Flush(t.Context()))
	Equal(t, b.counts, []int{5, 5, 2})
	Equal(t, b.IsFull(), false)
}
