package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/steer"
)

// A standIn is what a screen needs that only waits for the next, as keys do.
type standIn struct {
	// shown may be nil, which leaves the frame before.
	shown []string
}

func (standIn) resize(int, int)          {}
func (standIn) notify(notice)            {}
func (standIn) ready(tea.Msg) bool       { return false }
func (standIn) input(tea.Msg) intent     { return nil }
func (s standIn) draw(int, int) []string { return slices.Clone(s.shown) }

// opening stands in for a screen whose files are being read.
type opening struct {
	standIn
	open func(outside) (screen, error)
}

func (o opening) enter() intent {
	return task(func(out outside) result {
		opened, err := o.open(out)
		if err != nil {
			return just(fail{err})
		}
		return just(become{opened})
	})
}

// openingSession shows a session that is past, or live in another process.
func openingSession(t *theme, path string) screen {
	return opening{open: func(out outside) (screen, error) { return openSession(t, out, path, nil) }}
}

// openingAt is openingSession on one event.
func openingAt(t *theme, path string, at goal) screen {
	return opening{open: func(out outside) (screen, error) {
		opened, err := openSession(t, out, path, nil)
		if err != nil {
			return nil, err
		}
		opened.goal = &at
		return opened, nil
	}}
}

// openingBrain starts a brain that has its session already.
func openingBrain(t *theme, brain steer.Brain) screen {
	return opening{open: func(out outside) (screen, error) { return openSession(t, out, brain.Path(), brain) }}
}

// launching starts a brain in a new session, or in the session file at resume.
func launching(t *theme, ref, resume string) screen {
	return opening{open: func(out outside) (screen, error) {
		if resume != "" {
			if err := out.rebuildFirst(resume); err != nil {
				return nil, err
			}
		}
		brain, err := out.launcher.Launch(ref, resume)
		if err != nil {
			return nil, err
		}
		opened, err := openSession(t, out, brain.Path(), brain)
		if err != nil {
			_ = brain.Close() // err says what matters
		}
		return opened, err
	}}
}
