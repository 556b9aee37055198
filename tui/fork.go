package tui

import (
	"errors"
	"strings"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A forker is a launcher that can run a wake again.
type forker interface {
	// Fork makes a session with what came before a wake, and returns that wake's messages. The brain is not started.
	Fork(path string, wake int) (brain steer.Brain, messages []string, err error)
}

// whyNoFork says why the selection cannot be run again. It is empty if it can.
func (s scene) whyNoFork() notice {
	switch {
	case s.info.Status == sessionlog.Imported:
		return "An imported session has no brain here to run again."
	case s.watched():
		return notForAProgram
	case s.isRemote():
		return "A remote program has no brain here to run again."
	case !exists(s.enclosing(event.Wake)):
		return "Select a wake to run again."
	default:
		return ""
	}
}

// fork runs the selected wake again, in a new session.
func (s *session) fork() intent {
	refusal := s.whyNoFork()
	if refusal != "" {
		return refusal
	}
	wake := s.enclosing(event.Wake)
	s.notice = notice("Forking at " + title(wake) + "…")
	f := forking{
		standIn: standIn{s.draw(s.width, s.height)},
		theme:   s.theme, path: s.info.Path, wake: wake.Wake, unloadOld: s.unload,
	}
	s.notice = ""
	if s.runsAWake() {
		return ask(s.theme, s, "Stop the running wake and fork at "+title(wake)+"?", push{f})
	}
	return push{f}
}

// forking lies on a session's screen while its fork is made. If that fails, the session is as it was.
//
// A session whose brain runs here is then left, and the fork takes its place. Any other stays beneath.
type forking struct {
	standIn
	theme *theme
	path  string
	wake  int
	// unloadOld is nil unless this process runs the old brain.
	unloadOld func() error
}

func (f forking) enter() intent {
	return task(func(out outside) result {
		launcher, canFork := out.launcher.(forker)
		if !canFork {
			return just(fail{errors.New("this program runs no brains: use `brainflame fork`")})
		}
		brain, messages, err := launcher.Fork(f.path, f.wake)
		if err != nil {
			return just(fail{err})
		}
		next := opening{standIn: f.standIn, open: func(out outside) (screen, error) { return f.open(out, brain, messages) }}
		if f.unloadOld == nil {
			return just(become{next})
		}
		return just(supplant{next})
	})
}

// open unloads the old brain first, so that the new one's load finds all that it has stored.
func (f forking) open(out outside, brain steer.Brain, messages []string) (screen, error) {
	var unloadErr error
	if f.unloadOld != nil {
		unloadErr = f.unloadOld()
	}
	if out.ctx.Err() != nil { // the user has quit meanwhile
		return nil, errors.Join(out.ctx.Err(), brain.Close())
	}
	opened, err := openSession(f.theme, out, brain.Path(), brain)
	if err != nil {
		_ = brain.Close() // err says what matters
		return nil, err
	}
	if len(messages) > 0 {
		opened.message.set(strings.Join(messages, "\n"))
		opened.focus = inInput
	}
	if unloadErr != nil {
		opened.notice = notice(unloadErr.Error())
	}
	return opened, nil
}
