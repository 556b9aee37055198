package tui

import (
	"maps"
	"math"
	"slices"

	"github.com/brainflame/brainflame/internal/match"
)

// A document is a list of sections, in the order of their items, that may be too long to lay out.
type document interface {
	// nearest returns the section at an item, or else the next one, forwards or back. It is nil at an end.
	nearest(item int64, back bool) *section
}

// A place is a line of a document.
type place struct {
	item       int64
	part, line int
}

var (
	documentStart = place{}
	documentEnd   = place{item: math.MaxInt64}
)

// A textLine is a line that has been laid out.
type textLine struct {
	place
	*look
	runs []run
}

func (l textLine) isFirst() bool { return l.part == l.gaps && l.line == 0 }

// A typesetter lays a document's lines out, on the trace's goroutine.
type typesetter struct {
	source
	document
	width int
}

// linesFrom returns the first n lines from a place on, as far as there are any.
func (t typesetter) linesFrom(from place, n int) (lines []textLine) {
	if from == documentEnd {
		return nil
	}
	for c := t.nearest(from.item, false); c != nil; c = t.nearest(c.item+1, false) {
		if c.item != from.item {
			from = place{item: c.item}
		}
		for i := from.part; i < len(c.parts); i++ {
			for y, runs := range t.linesOf(c, i, t.width) {
				if i > from.part || y >= from.line {
					lines = append(lines, textLine{place{c.item, i, y}, &c.look, runs})
				}
				if len(lines) == n {
					return lines
				}
			}
		}
	}
	return lines
}

// linesBefore returns the last n lines before a place, as far as there are any.
func (t typesetter) linesBefore(end place, n int) (lines []textLine) {
	defer func() { slices.Reverse(lines) }()
	for c := t.nearest(end.item, true); c != nil; c = t.nearest(c.item-1, true) {
		if c.item != end.item {
			end = place{item: c.item, part: len(c.parts)}
		}
		for i := min(end.part, len(c.parts)-1); i >= 0; i-- {
			for y, runs := range slices.Backward(t.linesOf(c, i, t.width)) {
				if i < end.part || y < end.line {
					lines = append(lines, textLine{place{c.item, i, y}, &c.look, runs})
				}
				if len(lines) == n {
					return lines
				}
			}
		}
	}
	return lines
}

// A pager is the part of a document that is on screen, with a cursor on one of its items.
type pager struct {
	// top is the first line. At documentEnd, the pager keeps to the end as the document grows.
	top    place
	cursor int64
	// shift and showing are what a key has asked of the next reading.
	shift   int
	showing showing

	lines []textLine
	// above and below have the next line off the screen, if there is one.
	above, below []textLine
	height       int
}

// showing says what has to come on screen.
type showing uint8

const (
	showNothing showing = iota
	// showStart and showEnd show all of the cursor's section or, if that is too tall, one end of it.
	showStart
	showEnd
	showMatch
)

func (p pager) read(t typesetter, height int) pager {
	p.height = height
	p.fill(t)
	switch {
	case height == 0:
	case p.shift != 0:
		p.scroll(t)
	case p.showing == showMatch:
		p.revealMatch(t)
	case p.showing != showNothing:
		p.revealCursor(t)
	}
	p.shift = 0
	p.showing = showNothing
	return p
}

// fill lays the screen out from its top. Near the end it takes earlier lines too.
func (p *pager) fill(t typesetter) {
	lines := t.linesFrom(p.top, p.height+1)
	shown := min(len(lines), p.height)
	p.below = lines[shown:]
	earlier := t.linesBefore(p.top, p.height-shown+1)
	hidden := max(len(earlier)-(p.height-shown), 0)
	p.above = earlier[:hidden]
	p.lines = slices.Concat(earlier[hidden:], lines[:shown])
}

func (p *pager) goTo(t typesetter, top place) {
	p.top = top
	p.fill(t)
}

func (p *pager) scroll(t typesetter) {
	if len(p.lines) == 0 {
		return
	}
	top := p.lines[0].place
	if p.shift < 0 {
		earlier := t.linesBefore(top, -p.shift)
		if len(earlier) > 0 {
			p.goTo(t, earlier[0].place)
		}
		return
	}
	later := t.linesFrom(top, p.shift+1)
	p.goTo(t, later[len(later)-1].place)
}

func (p *pager) revealCursor(t typesetter) {
	isCursor := func(l textLine) bool { return l.item == p.cursor }
	isCut := slices.ContainsFunc(p.above, isCursor) || slices.ContainsFunc(p.below, isCursor)
	if slices.ContainsFunc(p.lines, isCursor) && !isCut {
		return
	}
	start := place{item: p.cursor}
	ending := t.linesBefore(place{item: p.cursor + 1}, p.height)
	isTall := len(ending) > 0 && isCursor(ending[0]) && ending[0].place != start
	isBelow := len(p.lines) > 0 && p.cursor > p.lines[0].item
	if isTall && p.showing == showEnd || !isTall && isBelow && len(ending) > 0 {
		start = ending[0].place
	}
	p.goTo(t, start)
}

func (p *pager) revealMatch(t typesetter) {
	c := t.nearest(p.cursor, false)
	if c == nil {
		return
	}
	found := t.find(c, match.New(t.sought), t.width)
	if slices.ContainsFunc(p.lines, func(l textLine) bool { return l.place == found }) {
		return
	}
	earlier := t.linesBefore(found, p.height/3+1)
	if len(earlier) > p.height/3 {
		earlier = earlier[1:]
	}
	if len(earlier) > 0 {
		found = earlier[0].place
	}
	p.goTo(t, found)
}

// current returns the first line on screen of the cursor's section. A cursor that has been scrolled away is at that edge.
func (p *pager) current() (line textLine, exists bool) {
	if len(p.lines) == 0 {
		return textLine{}, false
	}
	cursor := min(p.cursor, p.lines[len(p.lines)-1].item)
	return p.lines[slices.IndexFunc(p.lines, func(l textLine) bool { return l.item >= cursor })], true
}

// step goes to the next section, or by a line while the cursor's goes on past the screen's edge.
func (p *pager) step(sign int) {
	here, exists := p.current()
	if !exists {
		return
	}
	p.cursor = here.item
	onward, beyond := slices.Clone(p.lines), p.below
	if sign < 0 {
		slices.Reverse(onward)
		beyond = p.above
	}
	if len(beyond) > 0 && beyond[0].item == here.item {
		p.shift = sign
		return
	}
	for _, l := range append(onward, beyond...) {
		if sign > 0 && l.item > here.item {
			p.show(l.item, showStart)
			return
		}
		if sign < 0 && l.item < here.item {
			p.show(l.item, showEnd)
			return
		}
	}
}

func (p *pager) show(item int64, how showing) {
	p.cursor = item
	p.showing = how
}

// move takes the motions that go up and down.
func (p *pager) move(m motion) {
	switch m {
	case up, down:
		p.step(m.sign())
	case pageUp, pageDown:
		p.shift = m.sign() * max(p.height-1, 1)
	case first:
		p.top = documentStart
		p.cursor = documentStart.item
	case last:
		p.top = documentEnd
		p.cursor = documentEnd.item
	}
}

// withFold changes a copy, since a reading may be using the original.
func withFold[F any](folds map[int64]F, item int64, to F) map[int64]F {
	changed := map[int64]F{}
	maps.Copy(changed, folds)
	changed[item] = to
	return changed
}

// holdStill keeps the cursor's first line where it is while its section folds or unfolds.
func (p *pager) holdStill(here textLine) {
	p.top = p.lines[0].place
	if p.top.item == here.item {
		p.top = place{item: here.item}
	}
	p.show(here.item, showStart)
}

func (p *pager) roll(m motion) {
	const notch = 3
	if m == up || m == down {
		p.shift = m.sign() * notch
	}
}

func (p *pager) draw(s scene, width int, withCursor bool) (lines []string) {
	here, _ := p.current()
	sought := match.New(s.sought)
	for _, shown := range p.lines {
		l := newLine(width)
		if withCursor && shown.item == here.item && shown.part >= shown.gaps {
			l.put(s.accent, "▌")
		}
		if shown.isRule {
			lines = append(lines, l.fill(s.dim, "─", 1-l.used).runs(shown.title...).noted(s.dim, joined(shown.aside)).String())
			continue
		}
		l.to("", 1)
		if shown.isFirst() {
			for _, r := range shown.title {
				l.within(r.style, r.text, shown.margin-1-l.used)
			}
		}
		l.to("", shown.margin).runs(shown.gutter).runs(marked(shown.runs, sought, s.match)...)
		if shown.isFirst() {
			l.flush(shown.aside...)
		}
		lines = append(lines, l.String())
	}
	return lines
}
