package mcp

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/brainflame/brainflame/internal/plain"
)

const (
	logLineLimit = 2000 // bytes
	// A server may log logBurst lines at once, and then logRate each second.
	logBurst = 500
	logRate  = 5
	// drainTime is the longest wait for the last lines of a server that has ended.
	drainTime = 100 * time.Millisecond
)

// A serverLog passes lines on from a goroutine of its own. It leaves out
// those of a flood, and those for which a slow reader leaves no room.
type serverLog struct {
	name  string
	write func(server, line string)

	mu       sync.Mutex
	limiter  *rate.Limiter
	queue    chan string // made for the first line
	drained  chan struct{}
	leftOut  int // since the last line that was queued
	isClosed bool
}

func newServerLog(name string, write func(server, line string)) *serverLog {
	return &serverLog{name: name, write: write, limiter: rate.NewLimiter(logRate, logBurst)}
}

// add never waits.
func (l *serverLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.write == nil || l.isClosed {
		return
	}
	if l.queue == nil {
		l.queue = make(chan string, logBurst+2)
		l.drained = make(chan struct{})
		go l.drain()
	}
	// There is always room for a line, the note before it, and the note at the close.
	if len(l.queue) >= logBurst || !l.limiter.Allow() {
		l.leftOut++
		return
	}
	l.noteLeftOut()
	l.queue <- line
}

func (l *serverLog) noteLeftOut() {
	if l.leftOut > 0 {
		l.queue <- fmt.Sprintf("[%s left out]", plain.Count(l.leftOut, "line"))
		l.leftOut = 0
	}
}

func (l *serverLog) drain() {
	for line := range l.queue {
		l.write(l.name, line)
	}
	close(l.drained)
}

// close lets no more lines through after it returns, apart from one that the reader is slow over.
func (l *serverLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasOpen := !l.isClosed
	l.isClosed = true
	if !wasOpen || l.queue == nil {
		return
	}
	l.noteLeftOut()
	close(l.queue)
	waitFor(l.drained, drainTime)
	for range l.queue {
	}
}
