package watch

import (
	"sync"
	"time"
)

const (
	// maxQueued bounds the bytes of the copies that wait for the recorder.
	maxQueued = 64 << 20
	// jobOverhead is about what a job takes besides its copy.
	jobOverhead = 256
)

// A queue has work done by one goroutine, in order. Adding to it never waits.
type queue struct {
	mu      sync.Mutex
	jobs    []job
	bytes   int
	isOver  bool
	changed chan struct{}
}

type job struct {
	work  func()
	bytes int
}

func newQueue() *queue { return &queue{changed: make(chan struct{}, 1)} }

// add takes work that must be done.
func (q *queue) add(work func()) { q.offer(0, work) }

// offer takes work on a copy of so many bytes, and reports false if there is no room for that.
func (q *queue) offer(bytes int, work func()) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isOver || bytes > 0 && q.bytes+bytes > maxQueued {
		return false
	}
	q.push(job{work, bytes + jobOverhead})
	return true
}

func (q *queue) push(j job) {
	q.jobs = append(q.jobs, j)
	q.bytes += j.bytes
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

// after adds work in a while.
func (q *queue) after(wait time.Duration, work func()) *time.Timer {
	return time.AfterFunc(wait, func() { q.add(work) })
}

// finish adds the last work.
func (q *queue) finish(work func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.push(job{work: work})
	q.isOver = true
}

// run returns when the last work is done.
func (q *queue) run() {
	for isOver := false; !isOver; {
		<-q.changed
		q.mu.Lock()
		jobs := q.jobs
		q.jobs = nil
		isOver = q.isOver
		q.mu.Unlock()
		for i, j := range jobs {
			j.work()
			jobs[i] = job{}
			q.mu.Lock()
			q.bytes -= j.bytes
			q.mu.Unlock()
		}
	}
}
