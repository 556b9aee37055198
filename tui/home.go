package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/sessionlog"
)

// home lists the brains to launch and the sessions to open.
type home struct {
	simpleScreen
	*theme
	listing listing
	search  *folderSearch
	// shown are the sessions that the search lets through.
	shown []listedSession
	// visit changes as the screen is entered and left, so that only the latest visit keeps listing.
	visit int

	inSessions      bool
	brains, history scroller
	filter          field
	filtering       bool
	// filteredFromSessions is the list that the cursor was in when the typing began.
	filteredFromSessions bool
	marked               *sessionlog.Info
	problem              string
	// brainsAt and historyAt are the rows that the lists were last drawn from.
	brainsAt, historyAt int
	// columnWidths are by heading.
	columnWidths map[string]int
}

func newHome(t *theme) *home {
	return &home{theme: t, filter: newField(), search: newFolderSearch(""), columnWidths: map[string]int{}}
}

func (h *home) notify(text notice) { h.problem = string(text) }

// ready holds the first keys until there are brains to choose from.
func (h *home) ready(tea.Msg) bool { return h.listing.hasOffers }

func (h *home) enter() intent {
	h.visit++
	visit := h.visit
	before := h.listing.folder
	return task(func(out outside) result {
		offers := out.launcher.Offers()
		out.reply(func() intent {
			h.listing.offers = offers
			h.listing.hasOffers = true
			if visit != h.visit {
				return nil
			}
			return h.search.start(h.sift) // leaving has stopped it, and sessions may have grown
		})
		return h.listed(visit, before.relisted(out.launcher.DataDir()))
	})
}

// listed is the result of a look at the folder. It has the totals read, and another look taken after a while.
func (h *home) listed(visit int, now folder) result {
	return func() intent {
		if visit != h.visit {
			return nil
		}
		h.listing.folder = now
		h.sift()
		return task(func(out outside) result {
			if !now.isWhole() {
				return h.listed(visit, now.withMoreTotals(out.prices))
			}
			if !waitFor(out.ctx, relistEvery) {
				return nil
			}
			return h.listed(visit, now.again(out.launcher.DataDir()))
		})
	}
}

// sift works out which sessions are shown. It keeps the cursor on its session, or a key could
// act on one that has just slid under it.
func (h *home) sift() {
	was, onSession := h.selected()
	h.shown = h.search.among(h.listing.sessions)
	at := slices.IndexFunc(h.shown, func(s listedSession) bool { return s.Path == was.Path })
	if onSession && at >= 0 && !h.filtering {
		h.history.cursor = at
	}
}

// open leaves for another screen.
func (h *home) open(next screen) intent {
	h.visit++
	h.search.stop()
	return push{next}
}

func (h *home) shownOffers() []steer.Offer {
	return slices.DeleteFunc(slices.Clone(h.listing.offers), func(o steer.Offer) bool { return !h.search.sought.In(o.Name + " " + o.Description) })
}

func (h *home) selected() (listedSession, bool) {
	if h.inSessions && h.history.cursor < len(h.shown) {
		return h.shown[h.history.cursor], true
	}
	return listedSession{}, false
}

func (h *home) input(msg tea.Msg) intent {
	switch msg := msg.(type) {
	case tea.MouseMsg:
		return h.mouse(msg)
	case tea.KeyMsg:
		h.problem = ""
		if !h.filtering {
			return h.key(msg)
		}
		return h.typeFilter(msg)
	}
	return nil
}

func (h *home) typeFilter(msg tea.KeyMsg) intent {
	switch msg.Type {
	case tea.KeyEsc:
		h.filtering = false
		h.filter.set("")
	case tea.KeyEnter, tea.KeyTab, tea.KeyDown, tea.KeyUp:
		h.filtering = false
	default:
		h.filter.update(msg)
	}
	searching := h.searchForFilter()
	h.brains.cursor = 0
	h.history.cursor = 0
	hasBrains := len(h.shownOffers()) > 0
	mayHaveSessions := len(h.shown) > 0 || h.search.running()
	h.inSessions = !hasBrains || h.filteredFromSessions && mayHaveSessions
	return searching
}

// searchForFilter puts a new search in the old one's place, if the text has changed.
func (h *home) searchForFilter() intent {
	text := strings.TrimSpace(h.filter.text())
	if text == h.search.text {
		return nil
	}
	h.search.stop()
	h.search = newFolderSearch(text)
	h.sift()
	return h.search.start(h.sift)
}

func (h *home) key(msg tea.KeyMsg) intent {
	info, onSession := h.selected()
	switch {
	case key.Matches(msg, keyEscape):
		h.filter.set("")
		h.marked = nil
		return h.searchForFilter()
	case key.Matches(msg, keyBack):
		return goBack{}
	case key.Matches(msg, keyHelp):
		return showHelp(h.theme, homeKeys)
	case key.Matches(msg, keyList):
		h.inSessions = !h.inSessions
	case key.Matches(msg, keyFilter):
		h.filtering = true
		h.filteredFromSessions = h.inSessions
	case key.Matches(msg, keyOpen):
		return h.choose()
	case onSession && key.Matches(msg, keyResume):
		return h.open(launching(h.theme, "", info.Path))
	case onSession && key.Matches(msg, keyMark):
		return h.mark(info.Info)
	case onSession && key.Matches(msg, keyLabel):
		return askForLabel(h.theme, h, info.Info)
	case onSession && key.Matches(msg, keyDelete):
		return ask(h.theme, h, "Delete session "+info.ID+" of "+info.Brain+"?", remove(info.Path))
	default:
		h.move(motions[msg.String()])
	}
	return nil
}

func remove(path string) task {
	return func(out outside) result {
		return just(filesChanged{sessionlog.Remove(out.launcher.DataDir(), path)})
	}
}

func (h *home) choose() intent {
	info, onSession := h.selected()
	offers := h.shownOffers()
	switch {
	case onSession:
		return h.open(h.openingOf(info))
	case !h.inSessions && h.brains.cursor < len(offers):
		return h.open(launching(h.theme, offers[h.brains.cursor].Ref, ""))
	default:
		return nil
	}
}

// openingOf opens a session on the event that the search has found in it, if any.
func (h *home) openingOf(s listedSession) screen {
	found, _ := h.search.matchIn(s)
	if found.isInside {
		return openingAt(h.theme, s.Path, goal{seq: found.Seq, sought: h.search.text})
	}
	return openingSession(h.theme, s.Path)
}

func (h *home) mark(info sessionlog.Info) intent {
	other := h.marked
	h.marked = nil
	switch {
	case other == nil:
		h.marked = &info
	case other.Path == info.Path:
	case other.Started.After(info.Started):
		return h.open(comparing(h.theme, info, *other))
	default:
		return h.open(comparing(h.theme, *other, info))
	}
	return nil
}

// move runs on from the end of one list into the other.
func (h *home) move(m motion) {
	brains, sessions := len(h.shownOffers()), len(h.shown)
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
func (h *home) mouse(msg tea.MouseMsg) intent {
	if !isClick(msg) {
		h.move(wheel(msg))
		return nil
	}
	inSessions := msg.Y >= h.historyAt
	list, y, rows := &h.brains, msg.Y-h.brainsAt, len(h.shownOffers())
	if inSessions {
		list, y, rows = &h.history, (msg.Y-h.historyAt)/h.linesPerSession(), len(h.shown)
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
