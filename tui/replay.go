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
// shows the wake as it did when it was live.
type replay struct {
	wake    flame.Span
	playing bool
	// speed is a power of two: 0 is real time.
	speed int
	// The replay has reached the event seq and the time now, as of the wall clock's at.
	seq, now int64
	at       time.Time
}

const (
	slowestReplay, fastestReplay = -16, 10
	// A wake that would flash by is slowed until it takes this long.
	shortestReplay = time.Second
)

func (s *session) startReplay() {
	if s.replay != nil {
		s.endReplay()
	}
	wake := s.enclosing(event.Wake)
	if !exists(wake) {
		s.notice = "Select a wake to replay."
		return
	}
	from := wake
	if s.continuous() { // its wake may be a day long
		from = or(s.enclosing(event.Tick), wake)
	}
	r := &replay{wake: wake, playing: true, seq: from.Seq, now: from.Start, at: time.Now()}
	for r.speed > slowestReplay && wake.Duration()<<-r.speed < shortestReplay {
		r.speed--
	}
	s.replay, s.following = r, true
	s.timeline.unzoom()
	r.show(s.scene)
	s.traceChanged()
	s.stopWatch()
}

func (s *session) endReplay() {
	s.trace.Rewind(math.MaxInt64)
	s.following, s.replay = false, nil
	s.traceChanged()
	s.stopWatch()
}

func (r *replay) show(s scene) {
	s.trace.Rewind(r.seq)
	s.trace.SetNow(r.now)
}

func (r *replay) advance(s scene) {
	if r.playing {
		r.now += int64(math.Ldexp(float64(time.Since(r.at)), r.speed))
		if r.at = time.Now(); r.now >= r.wake.End {
			r.playing, r.now = false, r.wake.End
		}
		r.seq = min(max(s.seqAt(r.now), r.seq), r.wake.EndSeq)
	}
	r.show(s)
}

func (r *replay) control(s scene, pressed string) {
	r.advance(s)
	switch r.at = time.Now(); pressed {
	case " ":
		if r.playing = !r.playing; r.playing && r.seq >= r.wake.EndSeq {
			r.seq, r.now = r.wake.Seq, r.wake.Start
		}
	case "<", ">":
		r.speed = max(min(r.speed+map[string]int{"<": -1, ">": 1}[pressed], fastestReplay), slowestReplay)
	default:
		r.playing = false
		to := max(min(r.seq+map[string]int64{",": -1, ".": 1}[pressed], r.wake.EndSeq), r.wake.Seq)
		if e, ok := s.eventNear(to, pressed == ","); ok {
			r.seq, r.now = e.Seq, e.Ns
		}
	}
	r.show(s)
}

func (r *replay) describe() string {
	state, speed := "‖", fmt.Sprintf("%d×", 1<<max(r.speed, 0))
	if r.playing {
		state = "▶"
	}
	if r.speed < 0 {
		speed = fmt.Sprintf("1/%d×", 1<<-r.speed)
	}
	return fmt.Sprintf("%s replay %s %s", state, speed, plain.Duration(time.Duration(r.now-r.wake.Start)))
}
