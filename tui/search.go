package tui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A search goes through the whole log in slices, between which the screen stays alive.
type search struct {
	field  field
	typing bool
	text   string

	// A search is under way if running. It has come from origin to at, and may have gone round the end.
	running, back, wrapped bool
	origin, at             int64
	round                  int
	// match is the event that was last found, and matched the span that it led to.
	match, matched int64
}

// searchSlice is how long a search runs before it reports.
const searchSlice = 30 * time.Millisecond

// A stretch is a part of the log that has been searched.
type stretch struct {
	found []event.Event
	// next is where to go on. Past the beginning it is event.None; past the other end, one more than the last seq.
	next int64
	err  error
}

// searchAWhile searches until it has found something, has used up its time or has passed an end.
func searchAWhile(log *sessionlog.Reader, text string, from, lastSeq int64, back bool, limit int) stretch {
	s := stretch{next: from}
	deadline := time.Now().Add(searchSlice)
	for len(s.found) == 0 && s.err == nil && s.next >= 0 && s.next <= lastSeq && time.Now().Before(deadline) {
		s.found, s.next, s.err = log.Search(text, s.next, back, limit)
		if !back && (s.next == event.None || s.next > lastSeq) {
			s.next = lastSeq + 1
		}
	}
	s.found = slices.DeleteFunc(s.found, func(e event.Event) bool { return e.Seq > lastSeq })
	return s
}

// searched is one slice of a search.
type searched struct {
	stretch
	round int
}

func percent(part, whole int64) string { return plain.Number(min(100*part/max(whole, 1), 100)) + "%" }

func (f *search) open() bool { return f.typing || f.running }

func (f *search) begin() {
	f.cancel()
	f.typing = true
}

func (f *search) cancel() {
	f.typing, f.running, f.round = false, false, f.round+1
	f.field.set("")
}

func (f *search) draw(s scene, filtering bool, width int) string {
	l := newLine(width).put(s.heading, " / ")
	if f.typing {
		placeholder := map[bool]string{true: "filter by type or text", false: "search names, errors and logs"}[filtering]
		return f.field.draw(l, s.theme, placeholder, true, width-32).flush(run{s.dim, "enter go · esc cancel"}).String()
	}
	all := s.trace.LastSeq() + 1
	covered := f.at - f.origin
	if f.back {
		covered = -covered
	}
	if f.wrapped {
		covered += all
	}
	return l.within(s.plain, f.text, width/2).put(s.dim, "  searching "+percent(covered, all)).flush(run{s.dim, "esc cancel the search"}).String()
}

func (s *session) typeSearch(msg tea.KeyMsg) intent {
	f := &s.search
	if msg.Type != tea.KeyEnter {
		f.field.update(msg)
		return nil
	}
	text := f.field.text()
	f.field.commit()
	if f.typing = false; s.view == eventsView {
		s.events.setFilter(text)
		return nil
	}
	if text != "" {
		f.text, f.matched = text, event.None
	}
	return s.seek(false)
}

// seek starts looking for the next match from the selection.
func (s *session) seek(back bool) intent {
	f := &s.search
	if f.text == "" {
		s.notice = "Search with / first."
		return nil
	}
	if f.origin = s.selected.Seq; f.matched == s.selected.Seq {
		f.origin = f.match
	}
	f.running, f.back, f.wrapped, f.round = true, back, false, f.round+1
	f.at = f.origin + map[bool]int64{true: -1, false: 1}[back]
	return s.searchOn()
}

func (s *session) searchOn() task {
	f, reader, latest := s.search, s.reader, s.trace.LastSeq()
	return func(outside) result {
		result := searched{round: f.round}
		result.stretch = searchAWhile(reader, f.text, f.at, latest, f.back, 16)
		return func() intent { return s.searched(result) }
	}
}

func (s *session) searched(result searched) intent {
	f, latest := &s.search, s.trace.LastSeq()
	if result.round != f.round {
		return nil
	}
	for _, e := range result.found {
		// A stimulus lies in no span; it leads to the wake that it started.
		span := or(s.owner(e), s.child(s.trace.Root(), e.Seq, 1))
		if exists(span) && !repeats(e, span.Name, f.text) {
			f.running, f.match, f.matched = false, e.Seq, span.Seq
			s.showInstance(span)
			s.notice = "Found in " + strings.TrimPrefix(e.Type, "cognet:") + map[bool]string{true: ", after going round"}[f.wrapped] + ". n goes on."
			return nil
		}
	}
	f.at = result.next
	atEnd := f.at < 0 || f.at > latest
	switch {
	case result.err != nil:
		f.running, s.notice = false, result.err.Error()
	case f.wrapped && (atEnd || f.back == (f.at < f.origin) && f.at != f.origin):
		f.running, s.notice = false, "Nothing holds “"+f.text+"”."
	case atEnd:
		f.wrapped, f.at = true, map[bool]int64{true: latest, false: 0}[f.back]
	}
	if !f.running {
		return nil
	}
	return s.searchOn()
}

// repeats reports whether e is an end that matches by name, as its start does.
func repeats(e event.Event, name, text string) bool {
	return e.IsEnd() && e.Ref != event.None && strings.Contains(strings.ToLower(name), strings.ToLower(text))
}
