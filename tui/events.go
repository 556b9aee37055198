package tui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	// eventPage is how many rows the list keeps ready on each side of its cursor.
	eventPage = 128
	// searchSlice is how long a search in the background runs before it reports.
	searchSlice = 30 * time.Millisecond
)

// An eventList is the raw log around the selected span. With a filter its rows may
// lie far apart, so they are then looked for in the background.
type eventList struct {
	filter string
	rows   []event.Event
	// low and high are where the rows' stretch of the log would be extended from.
	low, high int64
	// at is the seq that the cursor is on, or next to.
	at int64
	// selected is the selection that at was last in step with.
	selected int64
	started  bool
	// round tells a stale result, and busy that one is awaited.
	round  int
	busy   bool
	scroll scroller
}

// fetched is a stretch of the log that has been searched.
type fetched struct {
	round int
	back  bool
	found []event.Event
	next  int64
	err   error
}

func (l *eventList) setFilter(text string) {
	l.filter = text
	l.restart(l.at)
}

func (l *eventList) restart(at int64) {
	l.rows, l.at, l.low, l.high = nil, at, at-1, max(at, 0)
	l.round, l.busy, l.started = l.round+1, false, true
}

// sync moves the cursor to where the selection has gone.
func (l *eventList) sync(s scene) {
	at, latest := l.at, s.trace.LastSeq()
	switch {
	case s.following && (s.trace.Extent().Live || latest < s.trace.Extent().LastSeq):
		at = latest
	case !l.started || l.selected != s.selected.Seq:
		at = s.selected.Seq
	}
	at = min(at, latest) // a replay may have gone back past it
	if l.selected = s.selected.Seq; !l.started || at < l.low || at > l.high+32*eventPage || l.high > latest+1 ||
		l.filter == "" && at > l.high+eventPage || len(l.rows) > 32*eventPage {
		l.restart(at)
	}
	l.at = at
}

func (l *eventList) place() int {
	i, _ := slices.BinarySearchFunc(l.rows, l.at, func(e event.Event, seq int64) int { return cmp.Compare(e.Seq, seq) })
	return i
}

// wanted returns the work that would bring the next rows, or nil if there are enough.
func (l *eventList) wanted(s scene) func() fetched {
	result, from, latest := fetched{round: l.round}, l.high, s.trace.LastSeq()
	switch at := l.place(); {
	case l.high <= latest && len(l.rows)-at < eventPage:
	case l.low >= 0 && at < eventPage:
		result.back, from = true, l.low
	default:
		return nil
	}
	reader, filter := s.reader, l.filter
	return func() fetched {
		result.found, result.next, result.err = searchAWhile(reader, filter, from, latest, result.back, eventPage)
		return result
	}
}

// searchAWhile searches until it has found something, has used up its time or has
// passed an end. Past the beginning, next is event.None; past the other, latest+1.
func searchAWhile(reader *sessionlog.Reader, text string, from, latest int64, back bool, limit int) (found []event.Event, next int64, err error) {
	for began := time.Now(); len(found) == 0 && err == nil && from >= 0 && from <= latest && time.Since(began) < searchSlice; {
		if found, from, err = reader.Search(text, from, back, limit); !back && (from == event.None || from > latest) {
			from = latest + 1
		}
	}
	return slices.DeleteFunc(found, func(e event.Event) bool { return e.Seq > latest }), from, err
}

func (l *eventList) fetch(s scene, visible bool) intent {
	if !visible || l.filter == "" {
		return nil
	}
	l.sync(s)
	work := l.wanted(s)
	if work == nil || l.busy {
		return nil
	}
	l.busy = true
	return task(func(outside) result {
		found := work()
		return func() intent {
			l.take(found)
			return l.fetch(s, visible)
		}
	})
}

func (l *eventList) take(result fetched) {
	if result.round != l.round {
		return
	}
	if l.busy = false; result.back {
		slices.Reverse(result.found)
		l.rows, l.low = append(result.found, l.rows...), result.next
		l.scroll.top += len(result.found)
	} else {
		l.rows, l.high = append(l.rows, result.found...), result.next
	}
	l.busy = result.err != nil // nothing more is asked for; the trace reports a file that cannot be read
}

func (l *eventList) draw(s scene, width, height int) (lines []string) {
	l.sync(s)
	for work := l.wanted(s); l.filter == "" && work != nil && !l.busy; work = l.wanted(s) {
		l.take(work())
	}
	if len(l.rows) == 0 && l.filter != "" {
		return s.hint(map[bool]string{true: "Searching…", false: "No event holds “" + l.filter + "”."}[l.wanted(s) != nil], width)
	}
	// A cursor that has jumped gets some of what led up to it.
	if at := l.place(); at < l.scroll.top || at > l.scroll.top+height || l.scroll.height == 0 {
		l.scroll.top = max(at-height/3, 0)
	}
	l.scroll.cursor = l.place()
	from, to := l.scroll.show(len(l.rows), height)
	seqWidth := len(plain.Number(s.trace.LastSeq())) + 1
	for i, e := range l.rows[from:to] {
		kind, outcome := e.Span()
		text, dim, tint, mark := s.plain, s.dim, s.plain, " "
		switch {
		case outcome == event.Failed || outcome == event.Interrupted:
			tint, mark = s.outcome[outcome], plain.Glyph(outcome)
		case e.IsEntry():
			tint = s.heading
		case kind == event.NoSpan:
			tint = s.accent
		}
		gutter := run{s.accent, " "}
		if e.Seq >= s.selected.Seq && e.Seq <= s.selected.EndSeq {
			gutter.text = "▎"
		}
		if from+i == l.scroll.cursor {
			text = s.pointer(s.focused)
			if dim = text; mark == " " || s.focused {
				tint = text
			}
		}
		typ, about := e.Type, summary(e)
		if width < 100 {
			typ = strings.TrimPrefix(typ, "cognet:")
		}
		if kind == event.Tick || kind == event.Wake {
			about = strings.TrimSpace(title(flame.Span{Kind: kind, Wake: e.Wake, Tick: e.Tick}) + "  " + about)
		}
		row := newLine(width).runs(gutter).right(dim, plain.Number(e.Seq), seqWidth).put(dim, time.UnixMilli(e.Ms).Format("  15:04:05.000 "))
		lines = append(lines, row.left(tint, mark+" "+typ, min(max(width/3-4, 22), 32)).put(text, " "+about).to(text, width).String())
	}
	return lines
}

// choose puts the cursor on a row, and returns the span that the selection follows it to.
func (l *eventList) choose(s scene, row int) flame.Span {
	if row < 0 || row >= len(l.rows) {
		return nothing
	}
	owner := or(s.owner(l.rows[row]), s.selected)
	l.at, l.selected = l.rows[row].Seq, owner.Seq
	return owner
}

func (l *eventList) move(s scene, m motion) intent {
	if l.sync(s); m == first || m == last {
		l.restart(map[motion]int64{first: 0, last: s.trace.LastSeq()}[m])
		e, _ := s.trace.Event(l.at)
		owner := or(s.owner(e), s.selected)
		l.selected = owner.Seq
		return owner
	}
	l.scroll.cursor = l.place()
	l.scroll.move(m, len(l.rows))
	return l.choose(s, l.scroll.cursor)
}

func (l *eventList) click(s scene, _, y int) intent { return l.choose(s, l.scroll.top+y) }

func (l *eventList) describe(s scene) []paragraph {
	if len(l.rows) == 0 {
		return []paragraph{}
	}
	return describeEvent(s, l.rows[min(l.place(), len(l.rows)-1)])
}

func (l *eventList) note(s scene) string {
	switch {
	case l.filter == "":
		return ""
	case l.busy && l.wanted(s) != nil:
		return "“" + l.filter + "” " + percent(l.high-l.low, s.trace.LastSeq()+2)
	default:
		return "“" + l.filter + "”"
	}
}

func percent(part, whole int64) string { return plain.Number(min(100*part/max(whole, 1), 100)) + "%" }

func describeEvent(s scene, e event.Event) []paragraph {
	var data bytes.Buffer
	_ = json.Indent(&data, e.Data(), "", "  ") // it was JSON when it was written
	return []paragraph{
		{label: run{s.bold, e.Type + " "}, text: run{s.dim, "· event " + plain.Number(e.Seq) + " · " + time.UnixMilli(e.Ms).Format("15:04:05.000")}},
		{text: run{s.plain, data.String()}},
	}
}
