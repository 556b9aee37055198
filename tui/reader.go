package tui

import (
	"slices"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/prompt"
	"github.com/brainflame/brainflame/runtime/event"
)

// A reader shows one model call on the whole screen: what it was sent, what was new in that, and what came back.
type reader struct {
	isOpen bool
	page
}

// A page is a call as it is being read.
type page struct {
	pager
	call int64
	// folds is replaced and never changed.
	folds       map[int64]fold
	changesOnly bool
	// heading is drawn already.
	heading []string
}

// readCall opens the reader. If it has a row, that is opened, and the match in it is shown.
type readCall struct {
	call flame.Span
	row  *outlineRow
}

func (readCall) isIntent() {}

func (r *reader) open(asked readCall) {
	if !r.isOpen || r.call != asked.call.Seq {
		r.page = page{call: asked.call.Seq, changesOnly: r.isOpen && r.changesOnly}
	}
	r.isOpen = true
	if asked.row != nil {
		r.changesOnly = false
		r.folds = withFold(r.folds, asked.row.group, opened)
		r.folds = withFold(r.folds, asked.row.item, opened)
		r.show(asked.row.item, showMatch)
	}
}

func (p page) document(s source) callDocument {
	d := s.documentOf(s.span(p.call))
	d.folds = p.folds
	d.changesOnly = p.changesOnly
	return d
}

func (r *reader) reading() reading {
	return newReading(r.read, func(p page) { r.page = p })
}

func (p page) read(s source, width, height int) page {
	call := s.span(p.call)
	if !exists(call) {
		return page{call: p.call, heading: s.hint("This model call is not in the trace any more.", width)}
	}
	d := p.document(s)
	isFirstReading := p.heading == nil && p.showing == showNothing
	p.heading = callHeading(s, call, d, width)
	t := typesetter{s, d, width}
	p.pager = p.pager.read(t, max(height-len(p.heading)-1, 0))
	if isFirstReading {
		p.showNews(t, d.firstNews())
	}
	p.heading = append(p.heading, p.sentRule(s, d.sent, width))
	return p
}

// showNews scrolls only as far as it takes to show what is new, and the reply behind it.
func (p *page) showNews(t typesetter, news int64) {
	p.cursor = news
	if len(p.below) > 0 {
		p.goTo(t, place{item: news})
	}
}

// usualStops are the protocols' words for a reply that ended as it should. The details have those too.
var usualStops = []string{"", "stop", "tool_calls", "end_turn", "tool_use", "completed"}

// callHeading takes a second row if its figures do not fit beside its name.
func callHeading(s source, call flame.Span, d callDocument, width int) []string {
	name := []run{{s.heading, " model call " + plain.Number(d.sent.number)}, {s.dim, " of " + plain.Number(inside.Of(s.trace).CallsBefore(s.lastSeq+1))}}
	if call.Wake > 0 {
		name = append(name, run{s.dim, " · wake " + plain.Number(call.Wake)})
	}
	model := s.captionOf(call).model
	if model != "" {
		name = append(name, run{s.dim, " · "}, run{s.bold, model})
	}
	timing := []run{{s.outcome[call.Outcome], "   " + plain.Glyph(call.Outcome) + " " + plain.Duration(call.Duration())}}
	if d.came.FirstTokenMs > 0 {
		timing = append(timing, run{s.dim, " · first token " + plain.Duration(milliseconds(d.came.FirstTokenMs))})
	}
	var spent []string
	if d.came.used.Counted > 0 {
		spent = append(spent, d.came.used.InAndOut())
	}
	if d.came.used.CostUSD != nil {
		spent = append(spent, d.came.used.CostText())
	}
	if !slices.Contains(usualStops, d.came.StopReason) && call.Outcome == event.Complete {
		spent = append(spent, "stop reason "+d.came.StopReason)
	}
	figures := strings.Join(spent, " · ")
	l := newLine(width).runs(name...).runs(timing...)
	if figures == "" || textWidth(figures)+4 <= l.room() {
		return []string{l.put(s.plain, "   "+figures).String()}
	}
	return []string{l.String(), newLine(width).put(s.plain, " "+figures).String()}
}

func (p page) sentRule(s source, sent *request, width int) string {
	if sent.err != nil {
		return s.rule("Sent: "+sent.err.Error(), "", false, width)
	}
	title := "Sent: " + plain.Count(len(sent.messages), "message") + ", " + plain.Number(sent.Count(prompt.New)) + " new"
	if sent.Count(prompt.Changed) > 0 {
		title += ", " + plain.Number(sent.Count(prompt.Changed)) + " changed"
	}
	if len(sent.LeftOut) > 0 {
		title += ", " + plain.Number(len(sent.LeftOut)) + " left out"
	}
	var notes []string
	if len(p.above) > 0 {
		notes = append(notes, "↑ more")
	}
	if p.changesOnly {
		notes = append(notes, "d everything")
	} else {
		notes = append(notes, "d changes only")
	}
	return s.rule(title, strings.Join(notes, " · "), false, width)
}

func (r *reader) draw(s scene, width, _ int) []string {
	return append(r.heading[:len(r.heading):len(r.heading)], r.pager.draw(s, width, true)...)
}

func (r *reader) move(_ scene, m motion) intent {
	here, exists := r.current()
	switch {
	case !exists:
	case m == enter:
		return r.refold(here, callDocument.nextFold)
	case m == left:
		return r.refold(here, func(callDocument, outlineRow) fold { return closed })
	case m == right:
		return r.refold(here, func(callDocument, outlineRow) fold { return opened })
	}
	r.pager.move(m)
	return nil
}

func (r *reader) refold(here textLine, to func(callDocument, outlineRow) fold) intent {
	if !here.folds {
		return nil
	}
	return r.withRow(here, func(d callDocument, row outlineRow) intent {
		next := to(d, row)
		return doing(func() {
			r.folds = withFold(r.folds, row.item, next)
			r.holdStill(here)
		})
	})
}

// withRow calls a function on the trace's goroutine.
func (r *reader) withRow(here textLine, do func(callDocument, outlineRow) intent) lookup {
	shown := r.page
	return func(s source) intent {
		d := shown.document(s)
		return do(d, d.rows[min(rowFrom(d.rows, here.item), len(d.rows)-1)])
	}
}

func (r *reader) turnWheel(_ scene, m motion, _ int) intent {
	r.roll(m)
	return nil
}

// click folds the row that has the cursor already.
func (r *reader) click(s scene, _, y int) intent {
	y -= len(r.heading)
	if y < 0 || y >= len(r.lines) {
		return nil
	}
	if r.lines[y].item == r.cursor {
		return r.move(s, enter)
	}
	r.cursor = r.lines[y].item
	return nil
}

func (r *reader) toggleChanges() {
	r.changesOnly = !r.changesOnly
	r.top = documentStart
}

// copyRow copies the row under the cursor, or from a group all of its messages as JSON.
func (r *reader) copyRow() intent {
	here, exists := r.current()
	if !exists {
		return nil
	}
	return r.withRow(here, func(d callDocument, row outlineRow) intent {
		switch row.kind {
		case keptGroup, leftOutGroup:
			return setClipboard("["+strings.Join(d.sent.messages, ",\n")+"]", "all that was sent, as JSON")
		case replyRule, wordsRow:
			return setClipboard(d.came.Text, "the reply")
		default:
			return setClipboard(d.textOf(row), "the text")
		}
	})
}
