package rerun

import (
	"runtime/metrics"
	"time"
)

// A brain in Go tells nobody when it has taken in a result, and two results that came a second
// apart must not reach it as a race. So the conductor asks Go's scheduler. Its counts are rough
// and cover the whole process, so every wait for quiet has a limit.

// isQuiet reports whether the caller is the only goroutine at work.
func isQuiet() bool {
	counts := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	// A goroutine that moves between threads can slip through one count.
	for range 3 {
		metrics.Read(counts)
		if counts[0].Value.Uint64()+counts[1].Value.Uint64() > 1 {
			return false
		}
	}
	return true
}

func settle(limit time.Duration) {
	deadline := time.Now().Add(limit)
	for !isQuiet() && time.Now().Before(deadline) {
		time.Sleep(50 * time.Microsecond)
	}
}
