package tui

import (
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

func (h *home) draw(width, height int) []string {
	if !h.listing.hasOffers {
		return nil
	}
	lines := h.masthead(width, height)
	offers, sessions := h.shownOffers(), h.shownSessions()
	var problems []string
	if h.problem != "" {
		for _, text := range wrap(h.problem, width-2) {
			problems = append(problems, newLine(width).to("", 1).put(h.outcome[event.Failed], text).String())
		}
	}
	room := height - len(lines) - len(problems) - 5

	lines = append(lines, h.rule("Brains", "", !h.inSessions, width))
	h.brainsAt = len(lines)
	nameWidth := 0
	for _, offer := range offers {
		nameWidth = min(max(nameWidth, textWidth(offer.Name)+3), 26)
	}
	from, to := h.brains.show(len(offers), min(len(offers), max(room*3/5, 1)))
	for i, offer := range offers[from:to] {
		l, text, dim := h.listRow(width, !h.inSessions && from+i == h.brains.cursor, " ")
		if text == h.plain {
			text = h.bold
		}
		lines = append(lines, l.left(text, offer.Name, nameWidth).put(dim, offer.Description).to(dim, width).String())
	}
	if len(offers) == 0 {
		lines = append(lines, h.hint("  No brain matches. `brainflame init my-brain` starts a new one.", width)...)
	}

	note := ""
	if n := len(h.listing.unreadable); n > 0 {
		note = plain.Count(n, "file") + " unreadable: `brainflame sessions` says why"
	} else if len(sessions) > 0 {
		note = plain.Count(len(sessions), "session")
	}
	lines = append(lines, newLine(width).String(), h.rule("Sessions", note, h.inSessions, width))
	lines = append(lines, h.sessionRows(sessions, width, height-len(lines)-len(problems)-1, len(lines))...)
	lines = append(frame(lines, width, height-1-len(problems)), problems...)
	return append(frame(lines, width, height-1), h.footer(width))
}

// masthead is a small flame graph beside the name, where there is room for one.
func (h *home) masthead(width, height int) []string {
	const tagline = "Watch a brain think. Interrupt it. Find out what it did."
	if height < 20 || h.mono {
		return []string{newLine(width).to("", 1).put(h.heading, "brainflame").put(h.dim, "  "+tagline).String()}
	}
	lines := []string{newLine(width).String()}
	for depth, bars := range [][]int{{14}, {5, 9}, {-1, 3, -1, 4, 2, -1, 2}} {
		l := newLine(width).to("", 3)
		for i, n := range bars {
			if n < 0 {
				l.fill("", " ", -n)
			} else {
				l.fill(h.calm[(2*depth+i)%5].ink, "▆", n-1).fill("", " ", 1)
			}
		}
		lines = append(lines, l.to("", 20).runs([]run{{h.heading, "brainflame"}, {h.dim, tagline}, {}}[depth]).String())
	}
	return append(lines, newLine(width).String())
}

// listRow starts a row, and returns the styles for its text.
func (t *theme) listRow(width int, selected bool, mark string) (l *line, text, dim style) {
	if !selected {
		return newLine(width).to("", 1).put(t.heading, mark).to("", rowMargin), t.plain, t.dim
	}
	if mark == " " {
		mark = "▸"
	}
	return newLine(width).put(t.cursor, " "+mark+" "), t.cursor, t.cursor
}

func (h *home) sessionRows(sessions []listedSession, width, height, at int) []string {
	h.historyAt = at + 1
	switch {
	case h.listing.err != nil:
		return h.hint("  "+h.listing.err.Error(), width)
	case len(sessions) == 0 && h.filter.text() != "":
		return h.hint("  No session matches. Escape clears the filter.", width)
	case len(sessions) == 0 && h.listing.listed:
		return h.hint("  None yet. Press Enter to launch a brain; all that it does is kept here.", width)
	case len(sessions) == 0:
		return nil
	}
	from, to := h.history.show(len(sessions), height-1)
	table := h.tableFor(sessions[from:to], width)
	lines := []string{table.head()}
	for i, s := range sessions[from:to] {
		mark := " "
		if h.marked != nil && h.marked.Path == s.Path {
			mark = "◆"
		}
		selected := h.inSessions && from+i == h.history.cursor
		lines = append(lines, table.row(s, selected, mark))
	}
	return lines
}

func (h *home) footer(width int) string {
	switch {
	case h.filtering:
		l := newLine(width).put(h.heading, " / ")
		return h.filter.draw(l, h.theme, "filter", true, width-32).flush(run{h.dim, "enter keep · esc clear"}).String()
	case h.marked != nil:
		return h.hints(width, "m", "on another session compares the two", "esc", "unmark").String()
	}
	pairs := []string{"enter", "launch", "tab", "sessions"}
	if h.inSessions {
		pairs = []string{"enter", "open", "r", "resume", "m", "compare", "d", "delete", "tab", "brains"}
	}
	if text := h.filter.text(); text != "" {
		pairs = append([]string{"esc", "clear “" + text + "”"}, pairs...)
	}
	return h.hints(width, append(pairs, "/", "filter", "?", "keys", "q", "quit")...).String()
}
