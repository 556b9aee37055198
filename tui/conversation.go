package tui

import (
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

// roomyRows is the height from which the conversation can spare a line between turns.
const roomyRows = 12

// A conversation is the session's entries, with a line for each wake that did not complete.
type conversation struct{ passage }

// A passage is the part of the conversation that is on screen.
type passage struct {
	pager
	// stamp is zero after a key.
	stamp stamp
	// unfolded is replaced and never changed.
	unfolded map[int64]bool
	// selected is the selection that it is in step with. isLeading means that the next one is its own doing.
	selected  int64
	isLeading bool
	// gaveUp is the transcript's.
	gaveUp bool
}

func newConversation() *conversation {
	c := new(conversation)
	c.follow()
	return c
}

func (c *conversation) follow() {
	c.pager = pager{top: documentEnd, cursor: documentEnd.item}
	c.stamp = stamp{}
}

func (p passage) isScrolledBack() bool { return p.top != documentEnd }

func (c *conversation) reading() reading {
	return newReading(c.read, func(p passage) { c.passage = p })
}

func (p passage) read(s source, width, height int) passage {
	if p.stamp == s.stamp(width, height) {
		return p
	}
	p.stamp = s.stamp(width, height)
	d := &dialogue{source: s, unfolded: p.unfolded, isRoomy: height >= roomyRows}
	if !s.following && !p.isLeading && p.selected != s.selected.Seq && height > 0 {
		p.goToSelection(d)
	}
	p.selected = s.selected.Seq
	p.isLeading = false
	p.pager = p.pager.read(typesetter{s, d, width}, height)
	p.gaveUp = kept[transcript](s).gaveUp
	// Once it is scrolled down to the end, it goes on with what is said next.
	if len(p.below) == 0 && (s.following || !s.live()) && d.emptyPages <= maxPagesAKey {
		p.top = documentEnd
	}
	return p
}

// goToSelection puts the selected wake's message at the top, unless that hides what the selected span said.
// For a wake in which nothing was said it stays where it is.
func (p *passage) goToSelection(d *dialogue) {
	if len(d.lineage) == 0 {
		return
	}
	root := d.lineage[0]
	from := d.beginningOf(root)
	// Besides what was said, its highlights are its start and its end.
	highlights, _ := inside.Of(d.reader).FirstHighlights(from-1, root.EndSeq+1, 3) // the trace reports a file that cannot be read
	if len(d.piecesOf(highlights)) == 0 {
		return
	}
	if d.continuous() {
		from = d.selected.Seq
	}
	p.top = place{item: from}
	if d.selected.Seq != root.Seq {
		from = d.selected.Seq
	}
	until := max(d.selected.EndSeq, from)
	if d.selected.Kind == event.Engine { // the calls that it asks for come after its end
		until = max(until, d.enclosing(event.Tick).EndSeq)
	}
	said := d.nearest(from, false)
	if said == nil || said.item > until {
		said = d.nearest(from, true)
	}
	if said != nil {
		p.top.item = min(p.top.item, said.item)
		p.show(said.item, showStart)
	}
}

// showMessage puts the cursor on the message that begins at a seq, and unfolds it if a text is sought.
func (c *conversation) showMessage(seq int64, isSought bool) {
	c.stamp = stamp{}
	c.isLeading = true
	c.show(seq, showStart)
	if isSought {
		c.unfolded = withFold(c.unfolded, seq, true)
		c.show(seq, showMatch)
	}
}

func (c *conversation) draw(s scene, width, _ int) []string {
	return c.pager.draw(s, width, s.focused || !s.following)
}

// note is for the pane's title.
func (c *conversation) note(silent bool) string {
	switch {
	case silent && c.gaveUp:
		return "nothing said of late · pgup looks further"
	case silent:
		return "nothing has been said"
	case len(c.below) > 0:
		return "↓ more"
	default:
		return ""
	}
}

func (c *conversation) hints() []string {
	here, exists := c.current()
	switch {
	case !exists:
		return nil
	case here.folds:
		return []string{"enter", "fold", "y", "copy"}
	default:
		return []string{"y", "copy"}
	}
}

func (c *conversation) move(_ scene, m motion) intent {
	c.stamp = stamp{}
	c.pager.move(m)
	switch {
	case m == enter:
		return c.enter()
	case c.showing != showNothing:
		return several{lookup(lookFurther), c.pickCursor()}
	default:
		return lookup(lookFurther)
	}
}

// lookFurther lets the search for an earlier message go on from where it gave up.
func lookFurther(s source) intent {
	kept[transcript](s).gaveUp = false
	return nil
}

func (c *conversation) turnWheel(_ scene, m motion, _ int) intent {
	c.stamp = stamp{}
	c.roll(m)
	return lookup(lookFurther)
}

// enter folds a message, or else opens the model call that it came from.
func (c *conversation) enter() intent {
	here, exists := c.current()
	switch {
	case !exists:
		return nil
	case here.folds:
		c.unfolded = withFold(c.unfolded, here.item, !c.unfolded[here.item])
		c.holdStill(here)
		return nil
	}
	return lookup(func(s source) intent {
		span := s.spanOfMessage(here.item)
		if span.Kind == event.Engine {
			return readCall{call: span}
		}
		return nil
	})
}

func (c *conversation) click(_ scene, _, y int) intent {
	if y >= len(c.lines) {
		return nil
	}
	c.stamp = stamp{}
	c.cursor = c.lines[y].item
	return c.pickCursor()
}

func (c *conversation) pickCursor() intent {
	c.isLeading = true
	item := c.cursor
	return lookup(func(s source) intent { return jumpTo{s.spanOfMessage(item)} })
}

// spanOfMessage returns the model call that made a reply, the run of a tool's call, or else the span that a message lies in.
func (s source) spanOfMessage(seq int64) flame.Span {
	e := inside.Of(s.trace).Brief(seq)
	owner := s.ownerOrNext(e)
	switch {
	case owner.Kind == event.Engine: // a watched program's reply lies in its call
	case e.Type == event.Output:
		call, found := inside.Of(s.trace).NextCall(seq, true)
		if found && call.Wake == e.Wake && call.Tick == e.Tick {
			return call
		}
	case e.Type != event.ActionResult && strings.HasPrefix(e.Type, "cognet:action:"):
		run := s.child(owner, seq, 1)
		if run.Kind == event.Tool || run.Kind == event.Capsule {
			return run
		}
	}
	return owner
}

// copyMessage copies the whole of the one under the cursor.
func (c *conversation) copyMessage() intent {
	here, exists := c.current()
	if !exists {
		return notice("Nothing has been said.")
	}
	return lookup(func(s source) intent {
		call := s.span(here.item)
		if call.Kind == event.Engine {
			return setClipboard(s.replyOf(call).Reasoning, "the thinking")
		}
		var text strings.Builder
		for _, p := range (&dialogue{source: s}).nearestMessage(here.item, false) {
			text.WriteString(s.wholePiece(p).text)
		}
		return setClipboard(text.String(), "the message")
	})
}

func (s source) wholePiece(p *piece) *piece {
	if !p.mayBeExcerpt {
		return p
	}
	e, ok := s.wholeEvent(p.seq)
	if !ok {
		return p
	}
	return decodePiece(e)
}
