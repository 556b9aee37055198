package script

import (
	"container/heap"
	"time"
)

type timer struct {
	id      int64
	delayMs int64
	due     time.Time
	job
	// order counts the timers that were set before it, and index is its place in the heap.
	order int64
	index int
}

// A timerQueue holds the timers that have yet to fire. The zero value is empty.
type timerQueue struct {
	heap  timerHeap
	byID  map[int64]*timer
	added int64
}

// add takes a timer whose id is not in the queue.
func (q *timerQueue) add(t *timer) {
	if q.byID == nil {
		q.byID = map[int64]*timer{}
	}
	t.order = q.added
	q.added++
	q.byID[t.id] = t
	heap.Push(&q.heap, t)
}

// remove does nothing if there is no such timer.
func (q *timerQueue) remove(id int64) {
	t := q.byID[id]
	if t == nil {
		return
	}
	delete(q.byID, id)
	heap.Remove(&q.heap, t.index)
}

// next returns the timer that is due first, or nil. Of those due together, it is the one set first.
func (q *timerQueue) next() *timer {
	if len(q.heap) == 0 {
		return nil
	}
	return q.heap[0]
}

// firstWith returns the first to be due of those with a delay, or nil.
func (q *timerQueue) firstWith(delayMs int64) (first *timer) {
	for i, t := range q.heap {
		switch {
		case t.delayMs != delayMs:
		case i == 0:
			return t
		case first == nil || q.heap.Less(i, first.index):
			first = t
		}
	}
	return first
}

// HasDelay implements rerun.Timers.
func (q *timerQueue) HasDelay(ms int64) bool { return q.firstWith(ms) != nil }

// FirstDue implements rerun.Timers.
func (q *timerQueue) FirstDue() time.Time {
	if len(q.heap) == 0 {
		return time.Time{}
	}
	return q.heap[0].due
}

// A timerHeap is a heap.Interface.
type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	if h[i].due.Equal(h[j].due) {
		return h[i].order < h[j].order
	}
	return h[i].due.Before(h[j].due)
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index = i
	h[j].index = j
}

func (h *timerHeap) Push(value any) {
	t := value.(*timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return t
}
