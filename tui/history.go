package tui

import (
	"slices"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	// maxHistory is how many of a component's writes are listed, and historyPage how many are read at a time.
	maxHistory  = 10_000
	historyPage = 1_000
)

// A history is the writes to one component up to a moment, newest first. They may lie far
// apart in the log, so the search's goroutine looks for them.
type history struct {
	entity, component string
	// moment names the span whose end it goes back from.
	moment string
	writes []write
	series []*series
	// next is where the search goes on, or event.None.
	next       int64
	isFetching bool
	err        error

	scroll scroller
	// listAt is the pane's row where the writes begin.
	listAt int
}

type write struct {
	event.Event
	text    string
	numbers []number
}

func decodeWrite(e event.Event) write {
	w := write{Event: e, text: payload.EntryOf(forOneLine(e)).Text, numbers: numbersIn(e.Extra)}
	w.Extra = nil // the details read it again
	if e.Type == event.ComponentRemove || e.Type == event.EntityRemove {
		w.text = "(removed)"
	}
	return w
}

func (h *history) wantsMore() bool {
	return h.next != event.None && len(h.writes) < maxHistory && h.err == nil
}

func (h *history) fetch() logSearch {
	if h.isFetching || !h.wantsMore() {
		return nil
	}
	h.isFetching = true
	entity, component, from := h.entity, h.component, h.next
	limit := min(historyPage, maxHistory-len(h.writes))
	return func(log *sessionlog.Reader) result {
		found, next, err := inside.Of(log).Writes(entity, component, from, limit)
		writes := make([]write, len(found))
		for i, e := range found {
			writes[i] = decodeWrite(e)
		}
		return doing(func() {
			h.isFetching = false
			h.next = next
			h.err = err
			h.add(writes)
		})
	}
}

func (h *history) add(writes []write) {
	for _, w := range writes {
		for _, n := range w.numbers {
			at := slices.IndexFunc(h.series, func(s *series) bool { return s.path == n.path })
			if at < 0 && len(h.series) < maxSeries {
				at = len(h.series)
				h.series = append(h.series, &series{path: n.path})
			}
			if at >= 0 {
				h.series[at].add(len(h.writes), n.value)
			}
		}
		w.numbers = nil
		h.writes = append(h.writes, w)
	}
}

func (h *history) note() string {
	switch {
	case h.err != nil:
		return h.err.Error()
	case h.wantsMore():
		return "looking back…"
	case h.next != event.None:
		return "last " + plain.Count(len(h.writes), "write") + " to " + h.moment
	default:
		return plain.Count(len(h.writes), "write") + " to " + h.moment
	}
}

func (h *history) rowsNeeded() int {
	if h.wantsMore() {
		return allRows
	}
	return len(h.series) + 2 + len(h.writes)
}

func (h *history) draw(s scene, width, height int) (lines []string) {
	sparks := h.series[:min(len(h.series), max(height-3, 0)*2/3)]
	nameWidth := textWidth(h.component)
	for _, one := range sparks {
		nameWidth = max(nameWidth, textWidth(h.component+one.path))
	}
	nameWidth = min(nameWidth, width/4) + 2
	for _, one := range sparks {
		l := newLine(width).to("", 1).left(s.bold, h.component+one.path, nameWidth)
		lines = append(lines, one.draw(l, s.theme, len(h.writes), h.scroll.cursor).String())
	}
	if len(sparks) < len(h.series) && height > 2 {
		lines = append(lines, newLine(width).put(s.dim, " and more numbers; z makes room").String())
	}
	const tick = 20
	by := min(max(width/6, 10), 24)
	head := newLine(width).to("", 1).left(s.dim, "written in", tick).left(s.dim, "by", by).put(s.dim, valueTitle(s))
	lines = append(lines, head.String())
	h.listAt = len(lines)
	from, to := h.scroll.show(len(h.writes), height-len(lines))
	for i := from; i < to; i++ {
		w := h.writes[i]
		text, dim := s.plain, s.dim
		if i == h.scroll.cursor {
			text = s.pointer(s.focused)
			dim = text
		}
		l := newLine(width).to(text, 1).left(dim, whenWritten(w.Wake, w.Tick), tick).left(dim, writerOf(w.Event), by)
		lines = append(lines, l.put(text, w.text).to(text, width).String())
	}
	return lines
}

// move goes through the writes. Enter goes to one.
func (h *history) move(m motion) intent {
	switch {
	case len(h.writes) == 0:
		return nil
	case m == enter:
		return openOwnerOf(h.writes[h.scroll.cursor].Seq)
	case m == left: // as on the sparklines, where time goes to the right
		m = down
	case m == right:
		m = up
	}
	h.scroll.move(m, len(h.writes))
	return nil
}
