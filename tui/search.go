package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// searchSlice is how long a search runs before it reports.
const searchSlice = 30 * time.Millisecond

// A search goes through the whole log in slices, and shows how far it has got.
type search struct {
	field  field
	typing bool
	text   string

	// A search is under way if running. It has come from origin to at, and may have gone round
	// the end, which is lastSeq.
	running, back, wrapped bool
	origin, at, lastSeq    int64
	// round changes with each search, which tells the slices of an earlier one.
	round int
	// match is the event that was last found, and matched the span that it led to.
	match, matched int64
}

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

func (f *search) open() bool { return f.typing || f.running }

func (f *search) begin() {
	f.cancel()
	f.typing = true
}

func (f *search) cancel() {
	f.typing = false
	f.running = false
	f.round++
	f.field.set("")
}

// enter ends the typing, and returns what was typed.
func (f *search) enter() string {
	text := f.field.text()
	f.field.commit()
	f.typing = false
	return text
}

func (f *search) draw(s scene, filtering bool, width int) string {
	l := newLine(width).put(s.heading, " / ")
	if f.typing {
		placeholder := "search names, errors and logs"
		if filtering {
			placeholder = "filter by type or text"
		}
		return f.field.draw(l, s.theme, placeholder, true, width-32).flush(run{s.dim, "enter go · esc cancel"}).String()
	}
	all := f.lastSeq + 1
	covered := f.at - f.origin
	if f.back {
		covered = -covered
	}
	if f.wrapped {
		covered += all
	}
	l.within(s.plain, f.text, width/2).put(s.dim, "  searching "+percent(covered, all))
	return l.flush(run{s.dim, "esc cancel the search"}).String()
}

func percent(part, whole int64) string { return plain.Number(min(100*part/max(whole, 1), 100)) + "%" }

// find starts on a text, or on the last one again if it is empty.
func (f *search) find(s scene, text string) intent {
	if text != "" {
		f.text = text
		f.matched = event.None
	}
	return f.next(s, false)
}

// next starts looking for the next match from the selection.
func (f *search) next(s scene, back bool) intent {
	if f.text == "" {
		return notice("Search with / first.")
	}
	f.origin = s.selected.Seq
	if f.matched == s.selected.Seq {
		f.origin = f.match
	}
	f.at = f.origin + 1
	if back {
		f.at = f.origin - 1
	}
	f.lastSeq = s.lastSeq
	f.running = true
	f.back = back
	f.wrapped = false
	f.round++
	return f.nextSlice()
}

func (f *search) nextSlice() logSearch {
	asked := *f
	// unlessStale drops what comes of a search that has been cancelled or replaced.
	unlessStale := func(then result) result {
		return func() intent {
			if asked.round != f.round {
				return nil
			}
			return then()
		}
	}
	return func(log *sessionlog.Reader) result {
		searched := searchAWhile(log, asked.text, asked.at, asked.lastSeq, asked.back, 16)
		goOn := unlessStale(func() intent { return f.goOn(searched) })
		if len(searched.found) == 0 {
			return goOn
		}
		return unlessStale(just(lookup(func(s source) intent {
			for _, e := range searched.found {
				span := s.ownerOrNext(e)
				if exists(span) && !repeats(e, span.Name, asked.text) {
					return unlessStale(func() intent { return f.arrive(e, span) })
				}
			}
			return goOn
		})))
	}
}

func (f *search) arrive(e event.Event, span flame.Span) intent {
	f.running = false
	f.match = e.Seq
	f.matched = span.Seq
	where := strings.TrimPrefix(e.Type, "cognet:")
	if f.wrapped {
		where += ", after going round"
	}
	return several{showSpan{span}, notice("Found in " + where + ". n goes on.")}
}

// goOn takes a stretch without a match.
func (f *search) goOn(searched stretch) intent {
	f.at = searched.next
	atEnd := f.at < 0 || f.at > f.lastSeq
	pastOrigin := f.back && f.at < f.origin || !f.back && f.at > f.origin
	switch {
	case searched.err != nil:
		f.running = false
		return notice(searched.err.Error())
	case f.wrapped && (atEnd || pastOrigin):
		f.running = false
		return notice("Nothing holds “" + f.text + "”.")
	case atEnd && f.back:
		f.wrapped = true
		f.at = f.lastSeq
	case atEnd:
		f.wrapped = true
		f.at = 0
	}
	return f.nextSlice()
}

// repeats reports whether e is an end that matches by name, as its start does.
func repeats(e event.Event, name, text string) bool {
	return e.IsEnd() && e.Ref != event.None && strings.Contains(strings.ToLower(name), strings.ToLower(text))
}
