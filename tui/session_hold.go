package tui

import (
	"time"
	"unicode"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/steer"
)

// A borrowedFocus is one that a hold has taken from the empty input, so that its keys work at once.
type borrowedFocus struct {
	isOut   bool
	takenAt time.Time
	// hold is the seq of the latest that has had its chance to take it.
	hold int64
	// lastUsed is the time of the latest key that moved the brain on while it was out.
	lastUsed time.Time
}

// whyNotHeld says why the keys of holding can do nothing now. It is empty if they can.
func (s *session) whyNotHeld() notice {
	switch {
	case s.watched():
		return notForAProgram
	case s.listens():
		return cannotStop
	case !s.live():
		return "This session has ended. R runs a wake again."
	case s.replay.on:
		return "End the replay first."
	default:
		return ""
	}
}

func (s *session) togglePause() intent {
	refusal := s.whyNotHeld()
	switch {
	case refusal != "":
		return refusal
	case s.hold.exists():
		return s.moveOn(steer.Resume{})
	case s.breakpoints.Pausing || s.status.Paused:
		return order{steer.Resume{}}
	case !s.status.Loaded:
		return notice("The brain is not loaded.")
	default:
		return order{steer.Pause{}}
	}
}

// step is taken while the last is still under way too. The brain counts them.
func (s *session) step(toTick bool) intent {
	switch {
	case s.watched():
		return notForAProgram
	case !s.live():
		return notice("This session has ended. r replays a wake, step by step.")
	case !s.isOrWillBeHeld():
		return notice("The brain is not held. p holds it.")
	case !s.status.Awake:
		return notice("No wake is running. The next will be held.")
	default:
		return s.moveOn(steer.Step{ToTick: toTick})
	}
}

// moveOn follows the brain to where a command takes it.
func (s *session) moveOn(command steer.Command) intent {
	if s.borrowed.isOut {
		s.borrowed.lastUsed = time.Now()
	}
	if !s.following {
		s.follow()
	}
	return order{command}
}

// followHold borrows the focus for a new hold, and gives it back once the wake has gone on.
func (s *session) followHold() {
	if s.focus != inView && s.focus != inApproval {
		s.borrowed.isOut = false
	}
	switch {
	case s.replay.on:
	case s.hold.exists() && s.hold.seq != s.borrowed.hold:
		s.borrowed.hold = s.hold.seq
		s.borrowFocus()
	case s.borrowed.isOut && s.focus == inView && (!s.status.Awake || !s.isOrWillBeHeld()):
		s.borrowed.isOut = false
		if !s.asks() {
			s.focus = inInput
		}
	}
}

func (s *session) borrowFocus() {
	isTyping := s.message.text() != "" || time.Since(s.message.editedAt) < typingPause
	if s.focus != inInput || isTyping {
		return
	}
	s.focus = inView
	s.borrowed.isOut = true
	s.borrowed.takenAt = time.Now()
}

// beginsAMessage reports whether a key is a letter that came too soon after the focus was borrowed to be a command.
func (s *session) beginsAMessage(pressed tea.KeyMsg) bool {
	isLetter := pressed.Type == tea.KeyRunes && unicode.IsLetter(pressed.Runes[0])
	isSudden := s.borrowed.isOut && s.focus == inView && time.Since(s.borrowed.takenAt) < reactionTime
	return isLetter && isSudden && !key.Matches(pressed, keyPause, keyBreak)
}

// overshoots reports whether a key belongs to a run of steps that has outlasted the hold. It is still a command.
func (s *session) overshoots(pressed tea.KeyMsg) bool {
	isInARun := time.Since(s.borrowed.lastUsed) < typingPause
	return s.focus == inInput && s.message.text() == "" && isInARun && key.Matches(pressed, keyPause, keyStepOn)
}

// holdHints are the footer's, for outside the input.
func (s *session) holdHints() []string {
	switch {
	case s.whyNotHeld() != "":
		return nil
	case s.hold.exists():
		return []string{".", "step", ">", "next tick", "p", "let go", "b", "breakpoint"}
	case s.breakpoints.Pausing:
		return []string{"p", "do not hold"}
	default:
		return nil
	}
}
