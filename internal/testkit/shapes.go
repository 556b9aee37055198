package testkit

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// These make the sessions that are not tidy: an agent that does one thing very often or at great length.

func agentDoing(body func(s *script)) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		s := &script{yield: yield}
		s.loadAgent()
		body(s)
	}
}

// LargeOutputs is one wake with n outputs of almost 4 MiB.
func LargeOutputs(n int) iter.Seq2[event.Event, error] {
	return agentDoing(func(s *script) {
		t := s.beginTurn(1, "Say a lot.")
		for range n {
			s.wait(300 * time.Millisecond)
			s.add(inSpan(t.phase, event.Output, `{"content":"`+strings.Repeat("word ", 838_000)+`end"}`))
		}
		s.endTurn(t, event.Complete, "")
	})
}

// ChunkedReply is one wake with a reply of n numbered words, a chunk each.
func ChunkedReply(n int) iter.Seq2[event.Event, error] {
	return agentDoing(func(s *script) {
		t := s.beginTurn(1, "Say it slowly.")
		for i := 1; i <= n; i++ {
			s.wait(time.Millisecond)
			s.add(inSpan(t.phase, event.Output, fmt.Sprintf(`{"content":"w%d ","chunk":{"of":"a","final":%t}}`, i, i == n)))
		}
		s.endTurn(t, event.Complete, "")
	})
}

// ManyWakes is n questions and their answers.
func ManyWakes(n int) iter.Seq2[event.Event, error] {
	return agentDoing(func(s *script) {
		for i := 1; i <= n && !s.stopped; i++ {
			t := s.beginTurn(i, fmt.Sprint("question ", i, "?"))
			s.add(inSpan(t.phase, event.Output, fmt.Sprintf(`{"content":"answer %d."}`, i)))
			s.endTurn(t, event.Complete, "")
		}
	})
}

// OpenSpans is a wake that has begun n systems, of which every tenth holds another, and ended none.
func OpenSpans(n int) iter.Seq2[event.Event, error] {
	return agentDoing(func(s *script) {
		t := s.beginTurn(1, "Do it all at once.")
		for i := range n {
			s.wait(3 * time.Microsecond)
			system := s.start(t.phase, event.System, "wait", 0)
			if i%10 == 0 {
				s.wait(time.Microsecond)
				s.start(system, event.System, "inner", 0)
			}
		}
		s.add(inSpan(t.phase, event.LogInfo, `{"value":"all begun"}`))
	})
}

// Crowds is wakes that each begin forty systems, one after another. They end with the given
// outcome in that order too, or are left open if that is event.Running.
func Crowds(wakes int, outcome event.Outcome) iter.Seq2[event.Event, error] {
	return agentDoing(func(s *script) {
		for number := 1; number <= wakes; number++ {
			t := s.beginTurn(number, "All together.")
			var systems []event.Event
			for range 40 {
				s.wait(20 * time.Millisecond)
				systems = append(systems, s.start(t.phase, event.System, "wait", 0))
			}
			for _, system := range systems {
				s.wait(20 * time.Millisecond)
				if outcome != event.Running {
					s.end(system, outcome)
				}
			}
			s.endTurn(t, event.Complete, "")
		}
	})
}

// Bouncing is one wake in which the system "collide" sets a ball's speed at each tick. In tick lost, x is NaN.
func Bouncing(ticks, lost int) iter.Seq2[event.Event, error] {
	return agentDoing(func(s *script) {
		wake := s.start(nowhere, event.Wake, "", 1)
		s.write(wake, event.EntityAdd, "ball7", "", "")
		s.write(wake, event.ComponentAdd, "ball7", "colour", `"red"`)
		for number := 1; number <= ticks && !s.stopped; number++ {
			tick := s.start(wake, event.Tick, "", number)
			phase := s.start(tick, event.Phase, "physics", 0)
			system := s.start(phase, event.System, "collide", 0)
			x := fmt.Sprint(number)
			if number == lost {
				x = `"NaN"`
			}
			s.write(system, event.ComponentUpdate, "ball7", "vel", fmt.Sprintf(`{"x":%s,"y":%d}`, x, number%8-4))
			s.wait(time.Millisecond)
			for _, start := range []event.Event{system, phase, tick} {
				s.end(start, event.Complete)
			}
		}
		s.end(wake, event.Complete)
	})
}
