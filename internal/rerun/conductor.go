package rerun

import (
	"time"
)

// How long the conductor waits for a step, beside twice the time that it took in the record.
const (
	// shortPatience is for when others wait their turn, and nothing in the process is at work.
	shortPatience = 200 * time.Millisecond
	// leastPatience takes its place once the order has been left.
	leastPatience = 10 * time.Millisecond
	longPatience  = 5 * time.Second
	// longestSleep bounds how long a brain in Go is taken to wait on a clock of its own, beside other work.
	longestSleep = time.Second
)

// How long a process that is never quiet is given to take in one step before the next.
const (
	leastSettling = 2 * time.Millisecond
	mostSettling  = 100 * time.Millisecond
)

// Conduct gives the host the steps from outside, until stop is called. Call it before the load.
func (p *Pass) Conduct(host Host) (stop func()) {
	p.mu.Lock()
	p.host = host
	p.mu.Unlock()
	stopping := make(chan struct{})
	go func() {
		defer close(p.ended)
		c := conductor{Pass: p, stopping: stopping, pause: time.NewTimer(0)}
		for c.takeHead() {
		}
		if p.HasStopped() { // perhaps by the host of an earlier pass, or before this one had any
			<-p.over
			host.Unload()
		}
	}()
	return func() {
		close(stopping)
		<-p.ended
	}
}

type conductor struct {
	*Pass
	stopping <-chan struct{}
	pause    *time.Timer
	// isStopping is set once stopping has been seen closed.
	isStopping bool
}

// takeHead sees the first step through, and reports whether to go on.
func (c *conductor) takeHead() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance()
	if c.head == len(c.steps) || c.mode == stopped || c.isStopping {
		return false
	}
	s := c.steps[c.head]
	if c.mode == following && s.isRacing && !s.kind.isAct() && s.kind != abort {
		c.unlocked(func() { settle(c.settlingFor(s)) })
	}
	switch s.kind {
	case delivery:
		c.delivering = s
		c.unlocked(func() { c.host.Deliver(*s.event) })
		c.delivering = nil
		c.markDone(s)
	case abort:
		c.giveAbort(s)
	case unload:
		c.unlocked(c.host.Unload)
		c.markDone(s)
	default:
		c.await(s)
	}
	return true
}

// settlingFor is no longer than the record had, so that a busy process still skips the waiting.
func (c *conductor) settlingFor(s *step) time.Duration {
	if s.index == 0 {
		return leastSettling
	}
	return min(max(time.Duration(s.ns-c.steps[s.index-1].ns), leastSettling), mostSettling)
}

// await returns when a step is done, or has been passed by.
func (c *conductor) await(s *step) {
	if s.kind != cancel {
		s.grant()
	}
	if s.kind == timer {
		c.unlocked(c.wakeScript)
	}
	c.poll(func(waited time.Duration, isQuiet bool) bool { return s.isDone || c.givesUp(s, waited, isQuiet) })
	if s.isDone {
		return
	}
	s.grant()
	c.head = s.index + 1
	c.isStuck = true
	if s.kind.isAct() {
		c.isImpatient = true
		close(c.passedBy)
		c.passedBy = make(chan struct{})
	}
}

func (c *conductor) givesUp(s *step, waited time.Duration, isQuiet bool) bool {
	expected := max(s.ownTime, min(s.sinceWake, longestSleep))
	switch {
	case s.kind.isGate():
		return false
	case c.mode == live, s.effect != nil && s.kind != request && !s.effect.request.isClaimed:
		return true
	case s.kind == timer:
		return isQuiet && waited > leastSettling || waited > longPatience
	case s.kind.isAct() && c.isStuck:
		return true
	case s.kind == cancel:
		return isQuiet && waited > shortPatience+2*expected || waited > longPatience+2*expected
	case !isQuiet || c.waiters == 0:
		return waited > longPatience+2*expected
	case c.isImpatient:
		return waited > leastPatience+2*s.ownTime
	default:
		return waited > shortPatience+2*expected
	}
}

func (c *conductor) giveAbort(s *step) {
	defer s.grant()
	defer c.markDone(s)
	c.poll(func(waited time.Duration, isQuiet bool) bool {
		switch {
		case c.mode == live:
			return c.isHurried || !c.Load.IsContinuous() || s.event == nil
		case c.isHurried:
			return true
		case c.crossings < s.count:
			return waited > longPatience+2*s.ownTime || isQuiet && waited > shortPatience+2*min(s.sinceWake, longestSleep)
		default:
			return isQuiet || waited > max(s.ownTime, c.settlingFor(s))
		}
	})
	switch {
	case c.mode == live && !c.Load.IsContinuous() && s.event != nil: // a live wake runs to its end
	case isShutdown(s):
		c.unlocked(c.host.Unload)
	default:
		c.unlocked(c.host.Interrupt)
	}
}

// poll asks isOver, with the mutex held, until that says yes or the pass has stopped. Looking
// at the scheduler has a cost, so it does that only once a moment has passed.
func (c *conductor) poll(isOver func(waited time.Duration, isQuiet bool) bool) {
	const shortestPause, longestPause = 200 * time.Microsecond, 20 * time.Millisecond
	began := c.host.Now()
	pause := shortestPause
	quiet := false
	for c.mode != stopped && !c.isStopping && !isOver(c.host.Now().Sub(began), quiet) {
		if c.mode == following && (quiet || c.host.Now().Sub(began) > mostSettling) {
			c.mayFireAny = true
			c.unlocked(c.wakeScriptIfDue)
		}
		c.pause.Reset(pause)
		c.unlocked(func() {
			quiet = false
			select {
			case <-c.nudge:
			case <-c.stopping:
				c.isStopping = true
			case <-c.pause.C:
				quiet = isQuiet()
				pause = min(pause+pause/4, longestPause)
			}
		})
	}
}
