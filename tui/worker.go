package tui

import "sync"

// A worker is a goroutine that owns a T, and does jobs with it in the order that they were given.
// This handle has no way to the T.
type worker[T any] struct {
	mu      sync.Mutex
	jobs    []func(T) result
	hasJobs chan struct{}
}

// startWorker works until out's screen is closed and its jobs are done, and then calls release.
func startWorker[T any](out outside, owned T, release func()) *worker[T] {
	w := &worker[T]{hasJobs: make(chan struct{}, 1)}
	out.running.Go(func() {
		defer release()
		for open := true; open; {
			select {
			case <-w.hasJobs:
			case <-out.ctx.Done():
				open = false
			}
			for _, job := range w.takeJobs() {
				out.reply(job(owned))
			}
		}
	})
	return w
}

// submit never waits.
func (w *worker[T]) submit(job func(T) result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = append(w.jobs, job)
	select {
	case w.hasJobs <- struct{}{}:
	default:
	}
}

func (w *worker[T]) takeJobs() []func(T) result {
	w.mu.Lock()
	defer w.mu.Unlock()
	jobs := w.jobs
	w.jobs = nil
	return jobs
}
