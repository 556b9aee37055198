package remote

import (
	"cmp"
	"container/heap"
	"errors"
	"hash/maphash"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// How long a trace waits after its latest record.
const (
	// afterRoot covers the children that are sent just behind their root.
	afterRoot = time.Second
	// forLogs is for a model call whose messages come as logs, which SDKs send every five seconds.
	forLogs = 6 * time.Second
	// forRoot has to outlast a slow model call, during which a program sends nothing.
	forRoot = 30 * time.Second
	// longestWait counts from its first record, and shows a trace that is never quiet.
	longestWait = 5 * time.Minute
)

const (
	// With maxWaiting records, or maxWaitingBytes of the stage, the queue is full. Some way before that, traces stop waiting.
	maxWaiting      = 250_000
	maxWaitingBytes = 2 << 30
	// maxTaken is how many records make one transaction, unless one trace has more.
	maxTaken = 8192
	// remembered is how many of the latest requests, records and traces are sure to be known when they come again.
	remembered = 200_000
)

// ErrFull means that a batch should be sent again later.
var ErrFull = errors.New("spans are coming faster than they can be written")

// A Queue holds the traces that are arriving until each is whole. Its methods are safe for
// concurrent use, but only one goroutine may take from it.
type Queue struct {
	stage *Stage

	mu      sync.Mutex
	waiting map[uint64]*waitingTrace
	byDue   dueTraces
	// records and spans count what is not in the session yet, even if it has been taken.
	records, spans int
	// pinned counts, by segment, the traces that begin there. The stage has nothing before kept.
	pinned map[int64]int
	kept   int64

	requests, seen, written recent
	// hasSeenLogs means that some program sends its messages as logs.
	hasSeenLogs bool
}

type waitingTrace struct {
	entries      []entry
	key          uint64
	segment      int64
	arrived, due time.Time
	place        int // in byDue
	start        int64
	traits       traits
	// silentCalls counts its model calls without a prompt, and replies the logs that hold a reply, which comes last.
	silentCalls, replies int32
	hasRoot              bool
	isSequel             bool
}

// NewQueue keeps its stage in an empty folder.
func NewQueue(dir string) *Queue {
	return &Queue{stage: &Stage{dir: dir}, waiting: map[uint64]*waitingTrace{}, pinned: map[int64]int{}}
}

// Close leaves the stage's files.
func (q *Queue) Close() { q.stage.Close() }

// Waiting counts the spans that have been accepted, and are not in the session yet.
func (q *Queue) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.spans
}

// IsFull lets a caller refuse a request before it has decoded that.
func (q *Queue) IsFull() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.holds(1)
}

// holds reports whether it has a share of all that it can take.
func (q *Queue) holds(share float64) bool {
	return float64(q.records) >= share*maxWaiting || float64(q.stage.End()-q.kept) >= share*maxWaitingBytes
}

func recordKey(trace, id uint64) uint64 { return maphash.Comparable(seed, [...]uint64{trace, id}) }

// Add takes the batch that was decoded from a request's body. Unless it fails, the batch outlives the process.
func (q *Queue) Add(b *Batch, body []byte, now time.Time) error {
	request := maphash.Bytes(seed, body)
	q.mu.Lock()
	defer q.mu.Unlock()
	if b.Len() == 0 || q.requests.has(request) {
		return nil
	}
	if q.holds(1) {
		return ErrFull
	}
	for i := range b.entries {
		e := &b.entries[i]
		if q.seen.has(recordKey(e.trace, e.id)) {
			e.traits |= isRepeat
			b.seal(e)
		}
	}
	at, err := q.stage.Append(b)
	if err != nil {
		return err
	}
	q.requests.add(request)
	segment := q.stage.segmentAt(at).start
	for _, e := range b.entries {
		if !e.traits.has(isRepeat) {
			e.at += at
			q.admit(e, segment, now)
		}
	}
	return nil
}

func (q *Queue) admit(e entry, segment int64, now time.Time) {
	if !e.traits.has(isOpen) { // whose end may yet come
		q.seen.add(recordKey(e.trace, e.id))
	}
	t := q.waiting[e.trace]
	if t == nil {
		t = &waitingTrace{key: e.trace, segment: segment, arrived: now, due: now, isSequel: q.written.has(e.trace)}
		t.hasRoot = q.written.has(rooted(e.trace))
		q.waiting[e.trace] = t
		q.pinned[segment]++
		heap.Push(&q.byDue, t)
	}
	t.entries = append(t.entries, e)
	t.traits |= e.traits
	q.records++
	if !e.traits.has(isLog) {
		q.spans++
		t.hasRoot = t.hasRoot || e.parent == 0 && !e.traits.has(isOpen)
	}
	if e.traits.has(awaitsLogs) {
		t.silentCalls++
	}
	if e.traits.has(isReplyLog) {
		t.replies++
		q.hasSeenLogs = true
	}
	due := q.dueOf(t, now)
	if !due.Equal(t.due) {
		t.due = due
		heap.Fix(&q.byDue, t.place)
	}
}

// rooted is the key under which a trace is remembered if its root has been written.
func rooted(trace uint64) uint64 { return ^trace }

func (q *Queue) dueOf(t *waitingTrace, now time.Time) time.Time {
	wait := afterRoot
	switch {
	case t.key == noTrace:
		return t.arrived.Add(afterRoot)
	case !t.hasRoot:
		wait = forRoot
	case t.replies < t.silentCalls && (q.hasSeenLogs || t.traits.has(sendsLogs)):
		wait = forLogs
	}
	return now.Add(min(wait, t.arrived.Add(longestWait).Sub(now)))
}

// A Delivery is traces that have been taken from the queue, to be written in one transaction.
type Delivery struct {
	queue  *Queue
	traces []*waitingTrace
	Receipt
}

// Take returns the traces that are due, or with flush any at all. It returns nil if there are none.
func (q *Queue) Take(now time.Time, flush bool) *Delivery {
	const crowded = 0.8
	q.mu.Lock()
	defer q.mu.Unlock()
	flush = flush || q.holds(crowded)
	d := &Delivery{queue: q, Receipt: Receipt{UpTo: q.stage.End()}}
	for taken := 0; taken < maxTaken && len(q.byDue) > 0 && (flush || !q.byDue[0].due.After(now)); {
		t := heap.Pop(&q.byDue).(*waitingTrace)
		delete(q.waiting, t.key)
		q.written.add(t.key)
		if t.hasRoot {
			q.written.add(rooted(t.key))
		}
		taken += len(t.entries)
		d.traces = append(d.traces, t)
		d.Traces = little.AppendUint64(d.Traces, t.key)
	}
	if d.traces == nil {
		return nil
	}
	return d
}

// Events may be ranged over again, if a transaction has failed.
func (d *Delivery) Events(timeline *Timeline) iter.Seq2[event.Event, error] {
	return ahead(func(yield func(event.Event, error) bool) {
		for _, t := range d.traces {
			t.start = startOf(t.entries)
		}
		slices.SortStableFunc(d.traces, func(a, b *waitingTrace) int { return cmp.Compare(a.start, b.start) })
		w := newWriter(timeline, d.queue.stage, yield)
		var entries []entry
		for _, t := range d.traces {
			entries = append(entries[:0], t.entries...)
			isWritten := func(id uint64) bool { return t.isSequel && d.queue.isWritten(t.key, id) }
			if err := w.write(entries, t.isSequel, isWritten); err != nil {
				w.finish(err)
				return
			}
		}
	})
}

func (q *Queue) isWritten(trace, id uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.seen.has(recordKey(trace, id))
}

// Spans counts those that it has.
func (d *Delivery) Spans() (spans int) {
	for _, t := range d.traces {
		for i := range t.entries {
			if !t.entries[i].traits.has(isLog) {
				spans++
			}
		}
	}
	return spans
}

// Done follows the commit. It frees the stage, and returns the place before which no receipt is needed any more.
func (d *Delivery) Done() int64 {
	q := d.queue
	spans := d.Spans()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.spans -= spans
	for _, t := range d.traces {
		q.records -= len(t.entries)
		q.pinned[t.segment]--
		if q.pinned[t.segment] == 0 {
			delete(q.pinned, t.segment)
		}
	}
	q.kept = q.stage.dropWhile(func(start int64) bool { return q.pinned[start] == 0 })
	return q.kept
}

// recent remembers the latest keys in bounded memory.
type recent struct{ newer, older map[uint64]struct{} }

func (r *recent) has(key uint64) bool {
	_, isNewer := r.newer[key]
	_, isOlder := r.older[key]
	return isNewer || isOlder
}

func (r *recent) add(key uint64) {
	if len(r.newer) >= remembered {
		clear(r.older)
		r.newer, r.older = r.older, r.newer
	}
	if r.newer == nil {
		r.newer = map[uint64]struct{}{}
	}
	r.newer[key] = struct{}{}
}

// dueTraces is a heap.
type dueTraces []*waitingTrace

func (h dueTraces) Len() int           { return len(h) }
func (h dueTraces) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h dueTraces) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place = i
	h[j].place = j
}

func (h *dueTraces) Push(t any) {
	t.(*waitingTrace).place = len(*h)
	*h = append(*h, t.(*waitingTrace))
}

func (h *dueTraces) Pop() any {
	last := (*h)[len(*h)-1]
	(*h)[len(*h)-1] = nil
	*h = (*h)[:len(*h)-1]
	return last
}
