package rerun

import (
	"time"
)

// script is what a pass keeps for a brain in TypeScript.
type script struct {
	// rouse has the script look at its timers. It is nil for a brain in Go.
	rouse func()
	// due is when the first of those timers is, or zero.
	due time.Time
	// mayFireAny means that the rerun waits for the brain, which may wait for a timer that the record lacks.
	mayFireAny bool

	// The next date is in the load's dates at nextDates, in that one's readings at nextReading, and has been given repeated times.
	nextDates, nextReading int
	repeated               int64
	lastDateMs             int64
	lastDateAt             time.Time
}

// HostScript says that the brain runs on one thread, which rouse wakes. That thread is never
// made to wait for an entry's turn, since it is the one that would have to bring that about.
func (p *Pass) HostScript(rouse func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rouse = rouse
}

func (p *Pass) wakeScript() {
	p.mu.Lock()
	rouse := p.rouse
	p.mu.Unlock()
	if rouse != nil {
		rouse()
	}
}

func (p *Pass) wakeScriptIfDue() {
	p.mu.Lock()
	isDue := !p.due.IsZero() && !p.due.After(p.host.Now())
	p.mu.Unlock()
	if isDue {
		p.wakeScript()
	}
}

// Timers are a script's that have yet to fire.
type Timers interface {
	// FirstDue returns the zero time if there is none.
	FirstDue() time.Time
	HasDelay(ms int64) bool
}

// NextTimer says which to fire: the first with a delay if isTurn, else any that is due if
// followsClock, and else none until the script is roused.
func (p *Pass) NextTimer(timers Timers) (delayMs int64, isTurn, followsClock bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode != following {
		return 0, false, true
	}
	p.due = timers.FirstDue()
	if p.head < len(p.steps) {
		s := p.steps[p.head]
		if s.kind == timer && s.isGranted && timers.HasDelay(s.count) {
			p.markDone(s)
			return s.count, true, false
		}
	}
	return 0, false, p.mayFireAny
}

// Date gives the next that the script read. Past those of its tick, time goes on from the last.
func (p *Pass) Date() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode == live {
		return time.Now()
	}
	var readings [][2]int64
	if p.nextDates < len(p.Load.dates) {
		readings = p.Load.dates[p.nextDates].readings
	}
	if p.nextReading >= len(readings) {
		return time.UnixMilli(p.lastDateMs).Add(time.Since(p.lastDateAt))
	}
	reading := readings[p.nextReading]
	p.repeated++
	if p.repeated >= reading[1] {
		p.nextReading++
		p.repeated = 0
	}
	p.lastDateMs = reading[0]
	p.lastDateAt = time.Now()
	return time.UnixMilli(p.lastDateMs)
}

// PassDates goes on to those that were read after a place that [EndOf] has given.
func (p *Pass) PassDates(end Place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; p.nextDates < len(p.Load.dates); p.nextDates++ {
		until := p.Load.dates[p.nextDates].until
		if until.Wake > end.Wake || until.Wake == end.Wake && until.Tick > end.Tick {
			break
		}
	}
	p.nextReading = 0
	p.repeated = 0
}
