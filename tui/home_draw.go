package tui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

func (h *home) draw(width, height int) []string {
	if !h.listing.hasOffers {
		return nil
	}
	lines := h.masthead(width, height)
	offers := h.shownOffers()
	problems := h.skippedLines(width)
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

	lines = append(lines, newLine(width).String(), h.rule("Sessions", h.sessionsNote(), h.inSessions, width))
	lines = append(lines, h.sessionRows(width, height-len(lines)-len(problems)-1, len(lines))...)
	lines = append(frame(lines, width, height-1-len(problems)), problems...)
	return append(frame(lines, width, height-1), h.footer(width))
}

func (h *home) sessionsNote() string {
	count := plain.Count(len(h.shown), "session")
	switch {
	case h.search.running():
		return "searching · " + count + " so far"
	case h.search.text != "":
		return "found in " + plain.Number(int64(len(h.shown))) + " of " + plain.Count(len(h.listing.sessions), "session")
	case len(h.listing.unreadable) > 0:
		return plain.Count(len(h.listing.unreadable), "file") + " unreadable: `brainflame sessions` says why"
	case len(h.shown) > 0:
		return count
	default:
		return ""
	}
}

// skippedLines name the first few sessions that the search could not read.
func (h *home) skippedLines(width int) (lines []string) {
	const mostLines = 3
	texts := h.search.skipped
	if len(texts) > mostLines {
		rest := "Skipped " + plain.Count(len(texts)-(mostLines-1), "more session") + ", which `brainflame search` names"
		texts = append(slices.Clone(texts[:mostLines-1]), rest)
	}
	for _, text := range texts {
		lines = append(lines, newLine(width).put(h.code, " ! "+text).String())
	}
	return lines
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

// linesPerSession has room for the matching line during a search.
func (h *home) linesPerSession() int {
	if h.search.text != "" {
		return 2
	}
	return 1
}

func (h *home) sessionRows(width, height, at int) []string {
	h.historyAt = at + 1
	sessions := h.shown
	switch {
	case h.listing.err != nil:
		return h.hint("  "+h.listing.err.Error(), width)
	case len(sessions) == 0 && (h.search.running() || !h.listing.listed):
		return nil
	case len(sessions) == 0 && h.search.text != "":
		return h.hint("  No session matches. Escape clears the search.", width)
	case len(sessions) == 0:
		return h.hint("  None yet. Press Enter to launch a brain, or run: brainflame watch -- COMMAND", width)
	}
	from, to := h.history.show(len(sessions), (height-1)/h.linesPerSession())
	table := h.tableFor(sessions[from:to], width)
	lines := []string{table.head()}
	for i, s := range sessions[from:to] {
		mark := " "
		if h.marked != nil && h.marked.Path == s.Path {
			mark = "◆"
		}
		selected := h.inSessions && from+i == h.history.cursor
		lines = append(lines, table.row(s, selected, mark))
		if h.search.text != "" {
			found, _ := h.search.matchIn(s)
			lines = append(lines, h.matchingLine(found, width))
		}
	}
	return lines
}

// matchingLine says where the match is, and shows it in its line.
func (h *home) matchingLine(found sessionMatch, width int) string {
	where := strings.TrimPrefix(found.Type, "cognet:")
	if found.Wake > 0 {
		where = "wake " + strconv.Itoa(found.Wake) + " · " + where
	}
	l := newLine(width).to("", rowMargin).put(h.dim, "└ ").within(h.dim, where, width/2).put("", "  ")
	text := withMatchInSight(plain.Line(found.Text), h.search.sought, l.room())
	return l.runs(marked([]run{{h.plain, text}}, h.search.sought, h.match)...).String()
}

// withMatchInSight cuts the beginning off a line whose first match would not fit in so many columns.
func withMatchInSight(text string, sought match.Text, columns int) string {
	const ellipses = 2
	start, end := sought.Index(text)
	if start <= 0 {
		return text
	}
	excess := textWidth(text[:end]) + ellipses - columns
	if excess <= 0 {
		return text
	}
	// A wide character that the cut would halve stays, so there is a column to spare.
	return "…" + ansi.TruncateLeft(text[:start], excess+1, "") + text[start:]
}

func (h *home) footer(width int) string {
	switch {
	case h.filtering:
		l := newLine(width).put(h.heading, " / ")
		return h.filter.draw(l, h.theme, "search brains, and inside sessions", true, width-32).flush(run{h.dim, "enter choose · esc clear"}).String()
	case h.marked != nil:
		return h.hints(width, "m", "on another session compares the two", "esc", "unmark").String()
	}
	pairs := []string{"enter", "launch", "tab", "sessions", "/", "search", "?", "keys"}
	if h.inSessions {
		pairs = []string{"enter", "open", "/", "search", "r", "resume", "l", "label", "m", "compare", "d", "delete", "?", "keys", "tab", "brains"}
	}
	if h.search.text != "" {
		text, _ := fit(h.search.text, 16)
		pairs = append([]string{"esc", "clear “" + text + "”"}, pairs...)
	}
	return h.hints(width, append(pairs, "q", "quit")...).String()
}
