package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// batchBytes is under the 1 MiB that nginx takes by default, and well under a collector's limit.
	batchBytes = 512 << 10
	// The pause before a request is sent again doubles between these.
	firstPause, longestPause = 200 * time.Millisecond, 2 * time.Second
	// A flush gives up on a request after awayPatience, or after askedPatience if the backend says when to come back.
	awayPatience, askedPatience = 8 * time.Second, 2 * time.Minute
	// maxReports ends the reports of a backend that words each differently.
	maxReports = 10
)

// A Poster makes single requests, as a [Client] does.
type Poster interface {
	Post(context.Context, []*tracepb.Span) Answer
	Host() string
}

// A Queue holds spans until a backend has accepted them, or refused them for good.
type Queue struct {
	// Lost counts the spans that were refused.
	Lost int64

	poster   Poster
	report   func(string)
	reported map[string]bool

	spans []*tracepb.Span
	sizes []int
	size  int
	// limit is the size of a request, which a 413 lowers.
	limit int

	// While the backend is away, setback says why, and no request is made before resume.
	setback error
	resume  time.Time
	pause   time.Duration
}

// NewQueue makes a queue that reports each reason for a refusal, and each of a backend's warnings, once.
func NewQueue(poster Poster, report func(string)) *Queue {
	return &Queue{poster: poster, report: report, reported: map[string]bool{}, limit: batchBytes}
}

// Add puts a span at the end.
func (q *Queue) Add(span *tracepb.Span) {
	size := proto.Size(span)
	q.spans = append(q.spans, span)
	q.sizes = append(q.sizes, size)
	q.size += size
}

// IsFull reports whether it is time for a flush.
func (q *Queue) IsFull() bool { return q.size >= batchBytes }

// Flush empties the queue. If the backend stays away or ctx ends, it keeps what is left for the next flush.
func (q *Queue) Flush(ctx context.Context) error {
	for len(q.spans) > 0 {
		count, size := q.nextBatch()
		answer, err := q.post(ctx, q.spans[:count])
		if err != nil {
			return fmt.Errorf("cannot send spans to %s: %w", q.poster.Host(), err)
		}
		if answer.Verdict == TooLarge && count > 1 {
			q.limit = size / 2
			continue
		}
		q.account(answer, int64(count))
		clear(q.spans[:count])
		q.spans = q.spans[count:]
		q.sizes = q.sizes[count:]
		q.size -= size
	}
	return nil
}

// nextBatch takes at least one span.
func (q *Queue) nextBatch() (count, size int) {
	for count < len(q.sizes) && (count == 0 || size+q.sizes[count] <= q.limit) {
		size += q.sizes[count]
		count++
	}
	return count, size
}

// post repeats a request until the answer is another than [TryAgain].
func (q *Queue) post(ctx context.Context, spans []*tracepb.Span) (Answer, error) {
	began := time.Now()
	for {
		select {
		case <-time.After(time.Until(q.resume)):
		case <-ctx.Done():
			return Answer{}, q.stoppedBy(ctx)
		}
		answer := q.poster.Post(ctx, spans)
		if answer.Verdict != TryAgain {
			q.setback = nil
			q.pause = 0
			return answer, nil
		}
		if ctx.Err() != nil {
			return Answer{}, q.stoppedBy(ctx)
		}
		q.backOff(answer)
		patience := awayPatience
		if answer.Wait > 0 {
			patience = askedPatience
		}
		if q.resume.Sub(began) > patience {
			return Answer{}, q.setback
		}
	}
}

func (q *Queue) backOff(answer Answer) {
	q.pause = min(max(2*q.pause, firstPause), longestPause)
	jittered := q.pause/2 + rand.N(q.pause/2)
	q.resume = time.Now().Add(max(jittered, answer.Wait))
	q.setback = errors.New(answer.Reason())
	if answer.Wait > 0 {
		q.setback = fmt.Errorf("%w (it asks for a wait of %s)", q.setback, plain.Round(answer.Wait))
	}
}

func (q *Queue) stoppedBy(ctx context.Context) error {
	if q.setback == nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w; %w", q.setback, context.Cause(ctx))
}

// account counts and reports what a request's last answer has cost.
func (q *Queue) account(answer Answer, count int64) {
	backend := "the OTLP backend at " + q.poster.Host()
	switch {
	case answer.Verdict != Accepted:
		q.Lost += count
		q.reportOnce(answer.Cause, backend+" refuses spans: "+answer.Reason())
	case answer.Rejected > 0:
		q.Lost += min(answer.Rejected, count)
		rejected := plain.Count(answer.Rejected, "span")
		q.reportOnce("rejected "+withoutDigits(answer.Message), backend+" rejected "+rejected+" in a partial success: "+cmp.Or(answer.Message, "it gave no reason"))
	case answer.Message != "":
		q.reportOnce("warned "+withoutDigits(answer.Message), backend+" warns: "+answer.Message)
	}
}

func (q *Queue) reportOnce(kind, text string) {
	if !q.reported[kind] && len(q.reported) < maxReports {
		q.reported[kind] = true
		q.report(text)
	}
}

// withoutDigits makes messages equal that differ only in a count or a time.
func withoutDigits(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), "")
}
