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
	// maxEventRows is how many it holds before it starts afresh.
	maxEventRows = 32 * eventPage
)

// An eventList is the raw log around the selected span. With a filter its rows may
// lie far apart, so they are then looked for by the search's goroutine.
type eventList struct {
	simpleView
	eventRows
	// fetching is the round that a search is under way for, or 0.
	fetching int
}

// eventRows are a stretch of the log. Its rows are replaced and never changed.
type eventRows struct {
	filter string
	rows   []event.Event
	// low and high are where the stretch would be extended from.
	low, high int64
	// at is the seq that the cursor is on, or next to.
	at int64
	// selected is the selection that at was last in step with.
	selected int64
	// round counts the fresh starts, which tells a stale search.
	round int
	// unreadable stops the search. The banner says why.
	unreadable bool
	scroll     scroller
}

func (*eventList) traits() viewTraits { return viewTraits{name: "Events", ownDetails: true} }

func (*eventList) hints(scene) []string { return []string{"/", "filter"} }

func (l *eventList) filterText() string { return l.filter }

func (l *eventList) setFilter(text string) {
	l.filter = text
	l.restart(l.at)
}

func (l *eventList) pointAt(there arrival) {
	l.at = there.seq
	l.selected = there.span.Seq
}

func (r *eventRows) restart(at int64) {
	r.rows = nil
	r.at = at
	r.low = at - 1
	r.high = max(at, 0)
	r.unreadable = false
	r.round++
}

func (l *eventList) reading() reading {
	return newReading(l.read, func(rows eventRows) { l.eventRows = rows })
}

func (r eventRows) read(s source, _, _ int) eventRows {
	r.goToSelection(s.scene)
	for r.filter == "" {
		from, back, wanted := r.nextWanted(s.scene)
		if !wanted {
			break
		}
		r.add(searchEvents(s.reader, "", from, s.lastSeq, back), back)
	}
	return r
}

// goToSelection moves the cursor to where the selection has gone.
func (r *eventRows) goToSelection(s scene) {
	at := r.at
	switch {
	case s.following && (s.logged.Live || s.lastSeq < s.logged.LastSeq):
		at = s.lastSeq
	case r.round == 0 || r.selected != s.selected.Seq:
		at = s.selected.Seq
	}
	at = min(at, s.lastSeq) // a replay may have gone back past it
	reach := int64(eventPage)
	if r.filter != "" {
		reach = maxEventRows
	}
	elsewhere := at < r.low || at > r.high+reach
	if r.round == 0 || elsewhere || r.high > s.lastSeq+1 || len(r.rows) > maxEventRows {
		r.restart(at)
	}
	r.at = at
	r.selected = s.selected.Seq
}

// cursorRow is len(r.rows) if the cursor is past them all.
func (r *eventRows) cursorRow() int {
	i, _ := slices.BinarySearchFunc(r.rows, r.at, func(e event.Event, seq int64) int { return cmp.Compare(e.Seq, seq) })
	return i
}

// nextWanted says where to look for more rows, unless there are enough.
func (r *eventRows) nextWanted(s scene) (from int64, back, wanted bool) {
	cursor := r.cursorRow()
	switch {
	case r.unreadable:
		return 0, false, false
	case r.high <= s.lastSeq && len(r.rows)-cursor < eventPage:
		return r.high, false, true
	default:
		return r.low, true, r.low >= 0 && cursor < eventPage
	}
}

func (r *eventRows) add(searched stretch[event.Event], back bool) {
	r.unreadable = searched.err != nil
	if back {
		slices.Reverse(searched.found)
		r.rows = slices.Concat(searched.found, r.rows)
		r.low = searched.next
		r.scroll.top += len(searched.found)
	} else {
		r.rows = slices.Concat(r.rows, searched.found)
		r.high = searched.next
	}
}

func (l *eventList) searching() bool { return l.fetching == l.round && l.round > 0 }

func (l *eventList) fetch(s scene) logSearch {
	from, back, wanted := l.nextWanted(s)
	if !wanted || l.searching() {
		return nil
	}
	round, filter := l.round, l.filter
	l.fetching = round
	return func(log *sessionlog.Reader) result {
		searched := searchEvents(log, filter, from, s.lastSeq, back)
		return doing(func() {
			if round == l.round {
				l.fetching = 0
				l.add(searched, back)
			}
		})
	}
}

func (l *eventList) draw(s scene, width, height int) (lines []string) {
	if len(l.rows) == 0 && l.searching() {
		return s.hint("Searching…", width)
	}
	if len(l.rows) == 0 && l.filter != "" {
		return s.hint("No event holds “"+l.filter+"”.", width)
	}
	// A cursor that has jumped gets some of what led up to it.
	cursor := l.cursorRow()
	if cursor < l.scroll.top || cursor > l.scroll.top+height || l.scroll.height == 0 {
		l.scroll.top = max(cursor-height/3, 0)
	}
	l.scroll.cursor = cursor
	from, to := l.scroll.show(len(l.rows), height)
	for i := from; i < to; i++ {
		lines = append(lines, drawEvent(s, forOneLine(l.rows[i]), width, i == l.scroll.cursor))
	}
	return lines
}

func drawEvent(s scene, e event.Event, width int, underCursor bool) string {
	kind, outcome := e.Span()
	text, dim, tint := s.plain, s.dim, s.plain
	mark := " "
	switch {
	case outcome == event.Failed || outcome == event.Interrupted:
		tint = s.outcome[outcome]
		mark = plain.Glyph(outcome)
	case e.IsEntry():
		tint = s.heading
	case kind == event.NoSpan:
		tint = s.accent
	}
	if underCursor {
		text = s.pointer(s.focused)
		dim = text
	}
	if underCursor && (mark == " " || s.focused) {
		tint = text
	}
	gutter := " "
	if e.Seq >= s.selected.Seq && e.Seq <= s.selected.EndSeq {
		gutter = "▎"
	}
	typ := e.Type
	if width < 100 {
		typ = strings.TrimPrefix(typ, "cognet:")
	}
	about := summary(e)
	if kind == event.Tick || kind == event.Wake {
		about = strings.TrimSpace(title(flame.Span{Kind: kind, Wake: e.Wake, Tick: e.Tick}) + "  " + about)
	}
	l := newLine(width).put(s.accent, gutter).right(dim, plain.Number(e.Seq), len(plain.Number(s.lastSeq))+1)
	l.put(dim, time.UnixMilli(e.Ms).Format("  15:04:05.000 "))
	l.left(tint, mark+" "+typ, min(max(width/3-4, 22), 32))
	return l.put(text, " "+about).to(text, width).String()
}

// goTo puts the cursor on the event that find returns, and has the selection follow it there.
func (l *eventList) goTo(find func(source) event.Event, then func(flame.Span) intent) lookup {
	return func(s source) intent {
		owner := or(s.owner(find(s)), s.selected)
		return result(func() intent {
			l.selected = owner.Seq
			return then(owner)
		})
	}
}

func pickSpan(span flame.Span) intent { return pick{span} }

func (l *eventList) goToRow(row int, then func(flame.Span) intent) intent {
	e := l.rows[row]
	l.at = e.Seq
	return l.goTo(func(source) event.Event { return e }, then)
}

func (l *eventList) goToSeq(seq int64) intent {
	l.restart(seq)
	return l.goTo(func(s source) event.Event {
		e, _ := s.trace.Event(seq)
		return e
	}, pickSpan)
}

func (l *eventList) move(s scene, m motion) intent {
	switch {
	case m == first:
		return l.goToSeq(0)
	case m == last:
		return l.goToSeq(s.lastSeq)
	case len(l.rows) == 0:
		return pick{nothing}
	}
	l.scroll.cursor = l.cursorRow()
	l.scroll.move(m, len(l.rows))
	if m == enter && exists(s.selected) {
		return l.goToRow(l.scroll.cursor, func(span flame.Span) intent { return openSpan{span} })
	}
	return l.goToRow(l.scroll.cursor, pickSpan)
}

func (l *eventList) click(_ scene, _, y int) intent {
	row := l.scroll.top + y
	if row >= len(l.rows) {
		return nil
	}
	return l.goToRow(row, pickSpan)
}

func (l *eventList) describe() description {
	if len(l.rows) == 0 {
		return describeNothing
	}
	e := l.rows[min(l.cursorRow(), len(l.rows)-1)]
	return func(s scene, whole func(event.Event) event.Event) []paragraph {
		var data bytes.Buffer
		_ = json.Indent(&data, whole(e).Data(), "", "  ") // it was JSON when it was written
		when := time.UnixMilli(e.Ms).Format("15:04:05.000")
		return []paragraph{
			{label: run{s.bold, e.Type + " "}, text: run{s.dim, "· event " + plain.Number(e.Seq) + " · " + when}},
			{text: run{s.plain, data.String()}},
		}
	}
}

func (l *eventList) note(s scene) string {
	switch {
	case l.filter == "":
		return ""
	case l.searching():
		return "“" + l.filter + "” " + percent(l.high-l.low, s.lastSeq+2)
	default:
		return "“" + l.filter + "”"
	}
}

func searchEvents(log *sessionlog.Reader, text string, from, lastSeq int64, back bool) stretch[event.Event] {
	look := func(from int64) ([]event.Event, int64, error) { return log.Search(text, from, back, eventPage) }
	return searchAWhile(look, func(e event.Event) int64 { return e.Seq }, from, lastSeq, back)
}
