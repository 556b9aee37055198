package testkit

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A script numbers and times the events that a generator makes.
type script struct {
	yield   func(event.Event, error) bool
	seq, ns int64
	stopped bool
}

func (s *script) add(e event.Event) event.Event {
	e.Seq, e.Ns, e.Ms = s.seq, s.ns, 1_798_000_000_000+s.ns/1e6
	s.seq++
	s.stopped = s.stopped || !s.yield(e, nil)
	return e
}

// inSpan makes an event with the stamp of the span that parent starts.
func inSpan(parent event.Event, typ, extra string) event.Event {
	parent.Type, parent.Ref, parent.Extra = typ, parent.Seq, []byte(extra)
	return parent
}

var nowhere = event.Event{Seq: event.None}

// start takes a phase's or a system's name, or a wake's or a tick's number.
func (s *script) start(parent event.Event, kind event.Kind, name string, number int) event.Event {
	e := inSpan(parent, kind.Type(event.Running), "")
	switch kind {
	case event.Wake:
		e.Wake = number
	case event.Tick:
		e.Tick = number
	case event.Phase:
		e.Phase, e.System = name, ""
	default:
		e.System = name
	}
	return s.add(e)
}

func (s *script) end(start event.Event, outcome event.Outcome) {
	kind, _ := start.Span()
	e := inSpan(start, kind.Type(outcome), map[event.Outcome]string{event.Failed: `{"error":{"code":"UNKNOWN","message":"the needle"}}`}[outcome])
	e.Duration = time.Duration(s.ns - start.Ns)
	s.add(e)
}

// Ticks describes a session at 125 Hz with ten spans, and so twenty events, a tick.
type Ticks struct {
	// Count ticks are shared among wakes of at most PerWake.
	Count, PerWake int
	// These are places among all the ticks, from 1. A failed or an interrupted one ends its wake.
	Failed, Interrupted, Slow int
}

// Events makes the session.
func (c Ticks) Events(yield func(event.Event, error) bool) {
	s := &script{yield: yield}
	s.end(s.add(inSpan(nowhere, "cognet:load:start", `{"name":"made","mode":"continuous","hz":125}`)), event.Complete)
	for n, number := 0, 1; n < c.Count; number++ {
		wake, outcome := s.start(nowhere, event.Wake, "", number), event.Complete
		for t := 1; t <= c.PerWake && n < c.Count && outcome == event.Complete; t++ {
			if n++; s.stopped {
				return
			}
			s.ns += 8e6 - s.ns%8e6
			tick := s.start(wake, event.Tick, "", t)
			for _, names := range [][]string{{"sense", "look", "listen"}, {"think", "recall", "score"}, {"act", "speak", "move"}} {
				phase := s.start(tick, event.Phase, names[0], 0)
				for _, name := range names[1:] {
					system := s.start(phase, event.System, name, 0)
					if s.ns += 20_000 + (s.seq*7919)%30_000; name == "move" {
						outcome = max(outcome, map[int]event.Outcome{c.Failed: event.Failed, c.Interrupted: event.Interrupted}[n])
						s.ns += map[int]int64{c.Slow: 900e6}[n]
					}
					s.end(system, outcome)
				}
				s.end(phase, outcome)
			}
			s.end(tick, outcome)
		}
		s.end(wake, outcome)
	}
}

// Random makes about n events with all that a log can hold: overlapping wakes, fan-out,
// spans that outlive their parents or never end, every outcome, logs and world writes.
func Random(seed uint64, n int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		s, random := &script{yield: yield}, rand.New(rand.NewPCG(seed, 1))
		var open []event.Event
		exists, depth, count, lost := map[string]bool{}, map[int64]int{}, 0, 0
		for s.seq < n && !s.stopped {
			s.ns += random.Int64N(1 << random.IntN(24))
			at := len(open) - 1 // mostly the innermost
			if at > 0 && random.IntN(6) == 0 {
				at = random.IntN(at)
			}
			switch roll := random.IntN(100); {
			case at < 0 || roll == 0 && len(open) < 3 && s.seq < 2000:
				count++
				open = append(open, s.start(nowhere, event.Wake, "", count))
			case roll < 48 && len(open) < 10 && depth[open[at].Seq] < 5:
				parent, _ := open[at].Span()
				count++
				open = append(open, s.start(open[at], min(parent+1, event.System), string(rune('a'+random.IntN(3))), count))
				depth[s.seq-1] = depth[open[at].Seq] + 1
			case roll < 56:
				e := inSpan(open[at], event.EntityAdd, "")
				if e.Entity = fmt.Sprint("e", random.IntN(20)); exists[e.Entity] {
					e.Type = event.EntityRemove
				}
				exists[e.Entity] = !exists[e.Entity]
				s.add(e)
			case roll < 60:
				s.add(inSpan(open[at], event.LogInfo, `{"value":"note"}`))
			case open[at].Ref != event.None || len(open) == 1 && random.IntN(20) == 0 || len(open) > 1 && lost < 6 && random.IntN(30) == 0:
				s.end(open[at], max(event.Complete, map[int]event.Outcome{0: event.Failed, 1: event.Interrupted}[random.IntN(400)]))
				ended, before := open[at], len(open)
				open = slices.DeleteFunc(open, func(e event.Event) bool { return e.Seq == ended.Seq || ended.Ref == event.None && e.Wake == ended.Wake })
				lost += before - len(open) - 1
			}
		}
	}
}

// Store makes a session of events in dir, and returns its path.
func Store(t testing.TB, dir string, events iter.Seq2[event.Event, error]) string {
	t.Helper()
	path, err := sessionlog.Import(dir, "made", events)
	Check(t, err)
	return path
}
