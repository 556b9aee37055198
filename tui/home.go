package tui

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/sessionlog"
)

// home lists the brains to launch and the sessions to open.
type home struct {
	*theme
	launcher launcher
	offers   []steer.Offer
	listing  listing
	// visit counts the times that the screen was entered, so that only the latest keeps listing.
	visit int

	inSessions      bool
	brains, history scroller
	filter          field
	filtering       bool
	marked          *sessionlog.Info
	problem         string
	// brainsAt and historyAt are the rows that the lists were last drawn from.
	brainsAt, historyAt int
}

// A listing is the data folder at one moment.
type listing struct {
	visit      int
	changed    time.Time // of the folder
	sessions   []sessionlog.Info
	unreadable []error
	err        error
}

// done reports the end of something that ran in the background.
type done struct{ err error }

func newHome(t *theme, launcher launcher) *home {
	return &home{theme: t, launcher: launcher, filter: newField()}
}

func (h *home) keys() []keyGroup { return homeKeys }

func (h *home) complain(err error) { h.problem = err.Error() }

func (h *home) enter() tea.Cmd {
	h.visit++
	h.offers = h.launcher.Offers()
	return h.list(listing{visit: h.visit}, 0)
}

// list looks at the folder again after a while. Unless files have come or gone it
// reads only the live sessions, so that an idle screen costs next to nothing.
func (h *home) list(before listing, after time.Duration) tea.Cmd {
	dir := h.launcher.DataDir()
	return func() tea.Msg {
		time.Sleep(after)
		now := before
		if stat, err := os.Stat(filepath.Join(dir, "sessions")); err == nil {
			now.changed = stat.ModTime()
		}
		if after == 0 || !now.changed.Equal(before.changed) {
			now.sessions, now.unreadable, now.err = sessionlog.List(dir)
			return now
		}
		now.sessions = slices.Clone(before.sessions)
		for i, info := range now.sessions {
			if info.Status != sessionlog.Live {
				continue
			}
			if info, err := sessionlog.Stat(info.Path); err == nil {
				now.sessions[i] = info
			}
		}
		return now
	}
}

func (h *home) matches(fields ...string) bool {
	return strings.Contains(strings.ToLower(strings.Join(fields, " ")), strings.ToLower(h.filter.text()))
}

func (h *home) shownOffers() []steer.Offer {
	return slices.DeleteFunc(slices.Clone(h.offers), func(o steer.Offer) bool { return !h.matches(o.Name, o.Description) })
}

func (h *home) shownSessions() []sessionlog.Info {
	if h.filter.text() == "" {
		return h.listing.sessions
	}
	return slices.DeleteFunc(slices.Clone(h.listing.sessions), func(s sessionlog.Info) bool {
		return !h.matches(s.ID, s.Brain, s.FirstMessage, string(s.Status))
	})
}

func (h *home) selected() (sessionlog.Info, bool) {
	if shown := h.shownSessions(); h.inSessions && h.history.cursor < len(shown) {
		return shown[h.history.cursor], true
	}
	return sessionlog.Info{}, false
}

func (h *home) update(msg tea.Msg) any {
	switch msg := msg.(type) {
	case listing:
		if msg.visit != h.visit {
			return nil
		}
		// The cursor stays on its session, or a key could act on one that has just slid under it.
		was, ok := h.selected()
		h.listing = msg
		if at := slices.IndexFunc(h.shownSessions(), func(s sessionlog.Info) bool { return s.Path == was.Path }); ok && at >= 0 {
			h.history.cursor = at
		}
		return h.list(msg, time.Second)
	case done:
		if msg.err != nil {
			h.complain(msg.err)
		}
		return h.enter()
	case tea.MouseMsg:
		return h.mouse(msg)
	case tea.KeyMsg:
		if h.problem = ""; h.filtering {
			h.typeFilter(msg)
			return nil
		}
		return h.key(msg)
	}
	return nil
}

func (h *home) typeFilter(msg tea.KeyMsg) {
	switch msg.Type {
	case tea.KeyEsc:
		h.filtering = false
		h.filter.set("")
	case tea.KeyEnter, tea.KeyTab, tea.KeyDown, tea.KeyUp:
		h.filtering = false
	default:
		h.filter.update(msg)
	}
	h.brains.cursor, h.history.cursor = 0, 0
	if brains, sessions := len(h.shownOffers()), len(h.shownSessions()); (brains == 0) != (sessions == 0) {
		h.inSessions = brains == 0
	}
}

func (h *home) key(msg tea.KeyMsg) any {
	info, onSession := h.selected()
	switch {
	case key.Matches(msg, keyEscape):
		h.filter.set("")
		h.marked = nil
	case key.Matches(msg, keyBack):
		return goBack{}
	case key.Matches(msg, keyHelp):
		return showHelp{}
	case key.Matches(msg, keyList):
		h.inSessions = !h.inSessions
	case key.Matches(msg, keyFilter):
		h.filtering = true
	case key.Matches(msg, keyOpen):
		return h.choose()
	case onSession && key.Matches(msg, keyResume):
		return resumeSession{info.Path}
	case onSession && key.Matches(msg, keyMark):
		return h.mark(info)
	case onSession && key.Matches(msg, keyDelete):
		dir := h.launcher.DataDir()
		return ask{"Delete session " + info.ID + " of " + info.Brain + "?", tea.Cmd(func() tea.Msg {
			return done{sessionlog.Remove(dir, info.Path)}
		})}
	default:
		h.move(motions[msg.String()])
	}
	return nil
}

func (h *home) choose() any {
	if info, ok := h.selected(); ok {
		return openSession{info.Path}
	}
	if offers := h.shownOffers(); !h.inSessions && h.brains.cursor < len(offers) {
		return launchBrain{offers[h.brains.cursor].Ref}
	}
	return nil
}

func (h *home) mark(info sessionlog.Info) any {
	other := h.marked
	switch h.marked = nil; {
	case other == nil:
		h.marked = &info
	case other.Path == info.Path:
	case other.Started.After(info.Started):
		return compare{info, *other}
	default:
		return compare{*other, info}
	}
	return nil
}

// move runs on from the end of one list into the other.
func (h *home) move(m motion) {
	brains, sessions := len(h.shownOffers()), len(h.shownSessions())
	switch {
	case !h.inSessions && m == down && h.brains.cursor >= brains-1 && sessions > 0:
		h.inSessions, h.history.cursor = true, 0
	case h.inSessions && m == up && h.history.cursor == 0 && brains > 0:
		h.inSessions, h.brains.cursor = false, brains-1
	case h.inSessions:
		h.history.move(m, sessions)
	default:
		h.brains.move(m, brains)
	}
}

// mouse selects a row, and opens one that is already selected.
func (h *home) mouse(msg tea.MouseMsg) any {
	if !isClick(msg) {
		h.move(wheel(msg))
		return nil
	}
	inSessions := msg.Y >= h.historyAt
	list, y, rows := &h.brains, msg.Y-h.brainsAt, len(h.shownOffers())
	if inSessions {
		list, y, rows = &h.history, msg.Y-h.historyAt, len(h.shownSessions())
	}
	was := list.cursor
	if y >= list.height || !list.pick(y, rows) {
		return nil
	}
	if inSessions == h.inSessions && list.cursor == was {
		return h.choose()
	}
	h.inSessions = inSessions
	return nil
}
