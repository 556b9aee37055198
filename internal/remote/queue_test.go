package remote

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// spanOf names a span after its number. A parent of 0 is none.
func spanOf(trace, number, parent uint64) *Record {
	r := &Record{Name: fmt.Sprint("s", number), Start: uint64(noon.UnixNano()), End: uint64(noon.UnixNano()) + 1000}
	binary.BigEndian.PutUint64(r.Trace[:], trace)
	binary.BigEndian.PutUint64(r.ID[:], number)
	binary.BigEndian.PutUint64(r.Parent[:], parent)
	return r
}

// A testQueue has its times count from noon.
type testQueue struct {
	*Queue
	t        *testing.T
	timeline Timeline
	requests int
}

func newTestQueue(t *testing.T) *testQueue {
	q := &testQueue{Queue: NewQueue(t.TempDir()), t: t, timeline: Timeline{Seq: event.None}}
	t.Cleanup(q.Close)
	return q
}

func (q *testQueue) check(err error) {
	q.t.Helper()
	if err != nil {
		q.t.Fatal(err)
	}
}

func (q *testQueue) add(at time.Duration, records ...*Record) {
	var b Batch
	for _, r := range records {
		b.Add(r)
	}
	q.requests++
	q.check(q.Add(&b, fmt.Append(nil, q.requests), noon.Add(at)))
}

// writes takes what is due, and compares the spans that start in it.
func (q *testQueue) writes(at time.Duration, want string) (receipt Receipt) {
	q.t.Helper()
	var got string
	d := q.Take(noon.Add(at), false)
	if d != nil {
		got = q.starts(d.Events(&q.timeline))
		d.Done()
		receipt = d.Receipt
	}
	if got != want {
		q.t.Errorf("at %v it writes %q, not %q", at, got, want)
	}
	return receipt
}

func (q *testQueue) starts(events func(func(event.Event, error) bool)) string {
	var names []string
	for e, err := range events {
		q.check(err)
		name, isStart := strings.CutSuffix(strings.TrimPrefix(e.Type, "kernel:"), ":start")
		if strings.Contains(string(e.Extra), `"continued":true`) {
			name = "continued"
		}
		if isStart {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestATraceWaitsAMomentAfterItsRoot(t *testing.T) {
	q := newTestQueue(t)
	q.add(0, spanOf(1, 1, 0))
	q.writes(afterRoot/2, "")
	q.add(afterRoot/2, spanOf(1, 2, 1))
	q.writes(afterRoot, "")
	q.writes(2*afterRoot, "run s1 s2")
}

func TestATraceWithoutARootIsWrittenOnceItIsQuietAndGoesOnInAnotherWake(t *testing.T) {
	q := newTestQueue(t)
	q.add(0, spanOf(1, 2, 1))
	q.writes(forRoot-time.Second, "")
	q.writes(forRoot, "run (missing parent) s2")
	q.add(time.Hour, spanOf(1, 2, 1), spanOf(1, 3, 2), spanOf(1, 1, 0))
	q.writes(time.Hour+afterRoot, "continued s3 s1")
}

func TestATraceThatIsNeverQuietIsWrittenInParts(t *testing.T) {
	q := newTestQueue(t)
	want := "run (missing parent)"
	for n := range uint64(longestWait / (forRoot / 2)) {
		at := time.Duration(n) * forRoot / 2
		q.writes(at, "")
		q.add(at, spanOf(1, n+2, 1))
		want += fmt.Sprint(" s", n+2)
	}
	q.writes(longestWait, want)
}

func TestAModelCallWaitsForTheLogsThatHoldItsMessages(t *testing.T) {
	q := newTestQueue(t)
	call := spanOf(1, 1, 0)
	call.Scope = "@opentelemetry/instrumentation-openai"
	call.Attributes = Attributes{{"gen_ai.operation.name", Value{Text: "chat"}}}
	q.add(0, call)
	q.writes(5*time.Second, "")
	log := spanOf(1, 0, 1)
	log.Events = []Event{{Name: choiceEvent, Body: Value{Text: "Hello."}}}
	q.add(5*time.Second, log)
	q.writes(5*time.Second+afterRoot, "run engine")
}

func TestAfterAKillOnlyWhatHasNoReceiptIsWritten(t *testing.T) {
	q := newTestQueue(t)
	q.add(0, spanOf(1, 1, 0), spanOf(2, 3, 2))
	receipt := q.writes(afterRoot, "run s1")
	q.add(afterRoot, spanOf(2, 2, 0), spanOf(2, 3, 2))
	q.add(afterRoot, spanOf(3, 4, 0))
	files, err := filepath.Glob(filepath.Join(q.stage.dir, "*"))
	q.check(err)
	q.check(os.Truncate(files[0], q.stage.End()-1)) // the last batch was being written

	stage, err := OpenStage(q.stage.dir)
	q.check(err)
	defer stage.Close()
	backlog, err := stage.Backlog([]Receipt{receipt})
	q.check(err)
	got := q.starts(backlog.Events(&q.timeline))
	if got != "run s2 s3" {
		t.Errorf("it writes %q", got)
	}
}

func TestTheStageKeepsNothingOfWhatIsWritten(t *testing.T) {
	q := newTestQueue(t)
	const count = 3
	for trace := range uint64(count) {
		large := spanOf(trace+1, 1, 0)
		large.Attributes = Attributes{{"text", Value{Text: strings.Repeat("x", segmentSize)}}}
		q.add(0, large)
	}
	q.writes(afterRoot, strings.Join(slices.Repeat([]string{"run s1"}, count), " "))
	files, err := os.ReadDir(q.stage.dir)
	q.check(err)
	if len(files) != 1 || q.Waiting() != 0 {
		t.Errorf("%d files and %d spans are left, where only the latest file should be", len(files), q.Waiting())
	}
}
