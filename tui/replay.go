package tui

import (
	"fmt"
	"math"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A replay rewinds the trace and moves its end forward again, so that every pane
// shows the wake as it did when it was live. The zero value is no replay.
type replay struct {
	on, playing bool
	wake        flame.Span
	// speed is a power of two: 0 is real time.
	speed int
	// The replay has reached the event seq and the time now, as of the wall clock's at. Until
	// its first frame, at is zero.
	seq, now int64
	at       time.Time
}

const (
	slowestReplay, fastestReplay = -16, 10
	// A wake that would flash by is slowed until it takes this long.
	shortestReplay = time.Second
)

func (s *session) startReplay() intent {
	wake := s.enclosing(event.Wake)
	if s.replay.on && wake.Seq == s.replay.wake.Seq {
		wake = s.replay.wake // the one on screen stops short
	}
	s.endReplay()
	if !exists(wake) {
		return notice("Select a wake to replay.")
	}
	from := wake
	if s.continuous() { // its wake may be a day long
		from = or(s.enclosing(event.Tick), wake)
	}
	r := replay{on: true, playing: true, wake: wake, seq: from.Seq, now: from.Start}
	for r.speed > slowestReplay && wake.Duration()<<-r.speed < shortestReplay {
		r.speed--
	}
	s.replay = r
	s.follow()
	return nil
}

func (s *session) endReplay() {
	if s.replay.on {
		s.replay = replay{}
		s.following = false
	}
}

func (s *session) controlReplay(pressed string) lookup {
	return func(from source) intent {
		controlled := from.replay.advanced(from).controlled(from, pressed)
		return doing(func() {
			if s.replay.on { // a message may have ended it meanwhile
				s.replay = controlled
				s.following = true
			}
		})
	}
}

// advanced returns the replay as it stands now.
func (r replay) advanced(s source) replay {
	if r.playing && !r.at.IsZero() {
		r.now += int64(math.Ldexp(float64(time.Since(r.at)), r.speed))
		r.now = min(r.now, r.wake.End)
		r.playing = r.now < r.wake.End
		r.seq = min(max(s.seqAt(r.now), r.seq), r.wake.EndSeq)
	}
	r.at = time.Now()
	return r
}

// controlled returns the replay after one of its keys.
func (r replay) controlled(s source, pressed string) replay {
	switch pressed {
	case " ":
		r.playing = !r.playing
		if r.playing && r.seq >= r.wake.EndSeq {
			r.seq = r.wake.Seq
			r.now = r.wake.Start
		}
	case "<":
		r.speed = max(r.speed-1, slowestReplay)
	case ">":
		r.speed = min(r.speed+1, fastestReplay)
	case ",":
		r.step(s, -1)
	case ".":
		r.step(s, 1)
	}
	return r
}

func (r *replay) step(s source, by int64) {
	r.playing = false
	to := max(min(r.seq+by, r.wake.EndSeq), r.wake.Seq)
	e, ok := s.eventNear(to, by < 0)
	if ok {
		r.seq = e.Seq
		r.now = e.Ns
	}
}

func (r replay) describe() string {
	state := "‖"
	if r.playing {
		state = "▶"
	}
	speed := fmt.Sprintf("%d×", 1<<max(r.speed, 0))
	if r.speed < 0 {
		speed = fmt.Sprintf("1/%d×", 1<<-r.speed)
	}
	return fmt.Sprintf("%s replay %s %s", state, speed, plain.Duration(time.Duration(r.now-r.wake.Start)))
}
