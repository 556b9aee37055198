package tui

import (
	"strings"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// findStride is how many events one call of Find looks at: a few milliseconds' work.
const findStride = 4096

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
	// further counts the presses of n that came while it was running.
	further int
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
		placeholder := "search messages, prompts, names and values"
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

// seek makes a text the one that is looked for, unless it is empty.
func (f *search) seek(text string) {
	if strings.TrimSpace(text) != "" {
		f.text = text
		f.matched = event.None
	}
}

// next starts looking for the next match from the selection.
func (f *search) next(s scene, back bool) intent {
	if f.running && f.back == back {
		f.further++
		return nil
	}
	f.origin = s.selected.Seq
	if f.matched == s.selected.Seq {
		f.origin = f.match
	}
	f.further = 0
	f.lastSeq = s.lastSeq
	f.back = back
	return f.from(f.origin)
}

func (f *search) from(origin int64) intent {
	f.origin = origin
	f.at = past(origin, f.back)
	f.running = true
	f.wrapped = false
	f.round++
	return f.nextSlice()
}

func findHits(log *sessionlog.Reader, text string, from, lastSeq int64, back bool) stretch[match.Hit] {
	look := func(from int64) ([]match.Hit, int64, error) { return inside.Of(log).Find(text, from, back, findStride) }
	return searchAWhile(look, func(hit match.Hit) int64 { return hit.Seq }, from, lastSeq, back)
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
		searched := findHits(log, asked.text, asked.at, asked.lastSeq, asked.back)
		goOn := unlessStale(func() intent { return f.goOn(searched) })
		if len(searched.found) == 0 {
			return goOn
		}
		return unlessStale(just(lookup(func(s source) intent {
			for _, hit := range searched.found {
				there := s.arrivalAt(goal{hit.Seq, asked.text})
				if exists(there.span) {
					return unlessStale(func() intent { return f.arrive(hit, there) })
				}
			}
			return goOn
		})))
	}
}

func (f *search) arrive(hit match.Hit, there arrival) intent {
	if f.further > 0 {
		f.further--
		return f.from(hit.Seq)
	}
	f.running = false
	where := strings.TrimPrefix(hit.Type, "cognet:")
	if f.wrapped {
		where += ", after going round"
	}
	return several{there, notice("Found in " + where + ": " + hit.Text)}
}

// goOn takes a slice without a match.
func (f *search) goOn(searched stretch[match.Hit]) intent {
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
