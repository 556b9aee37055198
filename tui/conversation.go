package tui

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	// conversationPage is how many highlights are read at a time.
	conversationPage = 256
	// A conversation that is not scrolled back forgets all but this many pieces.
	keptPieces = 8192
	// resultLines is how much of a result the conversation shows; the details have it all.
	resultLines = 8
)

// A conversation is the session's entries, with a line for each wake that did not complete.
type conversation struct {
	pieces []piece
	// after is the latest highlight read. Those before "before" have not been read,
	// unless that is event.None.
	after, before int64
	started       bool
	// back is how many lines the pane is scrolled up from the end.
	back, height int
	// owners holds the seq behind each line that was drawn.
	owners  []int64
	wrapped map[wrapKey][]string
}

// A piece is one event, as the conversation shows it.
type piece struct {
	seq     int64
	typ     string
	outcome event.Outcome
	text    string
	// of joins the chunks of one message.
	of string
}

type wrapKey struct {
	first, last int64
	width       int
}

func pieceOf(e event.Event) piece {
	p := piece{seq: e.Seq, typ: e.Type, text: e.Text(), outcome: event.Complete}
	var data struct {
		Chunk struct{ Of json.RawMessage }
		Error *struct{ Kind, Message string }
	}
	_ = json.Unmarshal(e.Extra, &data) // what has another shape has neither
	if p.of = string(data.Chunk.Of); e.Type == event.ActionResult && data.Error != nil {
		p.text = strings.TrimPrefix(strings.TrimRight(p.text, "\n")+"\n"+data.Error.Kind+": "+data.Error.Message, "\n")
		if p.outcome = event.Failed; data.Error.Kind == "interrupt" {
			p.outcome = event.Interrupted
		}
	}
	if p.text == "" && p.of == "" && e.IsEntry() && e.Type != event.Output && e.Type != event.Stimulus && e.Type != event.ActionResult {
		p.text = string(e.Extra)
	}
	return p
}

func piecesOf(events []event.Event) (pieces []piece) {
	for _, e := range events {
		switch kind, outcome := e.Span(); {
		case kind == event.NoSpan:
			pieces = append(pieces, pieceOf(e))
		case outcome == event.Failed || outcome == event.Interrupted:
			text := title(flame.Span{Kind: kind, Wake: e.Wake, Name: kind.String()}) + " " + outcome.String()
			if failure := e.Failure(); failure != nil {
				text += ": " + plain.Failure(failure)
			} else if strings.Contains(string(e.Extra), `"shutdown"`) {
				text += " by the unload"
			}
			pieces = append(pieces, piece{seq: e.Seq, outcome: outcome, text: text})
		case kind == event.Load && outcome == event.Running && e.Seq > 0:
			pieces = append(pieces, piece{seq: e.Seq, outcome: event.Running, text: "loaded"})
		}
	}
	return pieces
}

// catchUp reads the latest highlights. If more have come than a page, it starts afresh from them.
func (c *conversation) catchUp(reader *sessionlog.Reader) {
	if !c.started {
		c.started, c.after, c.before = true, event.None, event.None
	}
	events, _ := reader.Highlights(c.after, math.MaxInt64, conversationPage) // the trace reports a file that cannot be read
	if len(events) == 0 {
		return
	}
	if len(events) == conversationPage {
		c.pieces, c.before, c.back = nil, events[0].Seq, 0
	}
	c.pieces, c.after = append(c.pieces, piecesOf(events)...), events[len(events)-1].Seq
	if extra := len(c.pieces) - keptPieces; extra > keptPieces && c.back == 0 {
		c.pieces = slices.Clone(c.pieces[extra:])
		c.before = c.pieces[0].seq
	}
}

// readEarlier reads the page before what it has, or before the end of a replay.
func (c *conversation) readEarlier(s scene) {
	events, _ := s.reader.Highlights(event.None, min(c.before, s.trace.LastSeq()+1), conversationPage)
	if c.before > s.trace.LastSeq()+1 {
		c.pieces, c.after = nil, s.trace.LastSeq()
	}
	if c.pieces, c.before = append(piecesOf(events), c.pieces...), event.None; len(events) == conversationPage {
		c.before = events[0].Seq
	}
}

func (c *conversation) toEnd() { c.back = 0 }

func (c *conversation) draw(s scene, width, height int) []string {
	c.height = height
	if c.after < s.trace.LastSeq() && s.trace.LastSeq() < s.trace.Extent().LastSeq {
		// A replay has gone past what was read for it.
		events, _ := s.reader.Highlights(c.after, s.trace.LastSeq()+1, keptPieces)
		c.pieces, c.after = append(c.pieces, piecesOf(events)...), s.trace.LastSeq()
	}
	lines, owners, whole := c.lines(s, width, height+c.back)
	// A page of wakes in which nothing was said ends the search for this frame.
	for pages, had := 0, -1; !whole && c.before != event.None && pages < keptPieces/conversationPage && len(c.pieces) != had; pages++ {
		had = len(c.pieces)
		c.readEarlier(s)
		lines, owners, whole = c.lines(s, width, height+c.back)
	}
	if len(lines) == 0 {
		c.owners = nil
		return s.hint("Nothing has been said.", width)
	}
	c.back = max(min(c.back, len(lines)-height), 0)
	from, to := max(len(lines)-c.back-height, 0), len(lines)-c.back
	c.owners = owners[from:to]
	return lines[from:to]
}

// lines sets messages from the last backwards, until it has enough, and reports whether it has.
func (c *conversation) lines(s scene, width, wanted int) (lines []string, owners []int64, enough bool) {
	if len(c.wrapped) == 0 || len(c.wrapped) > 1024 {
		c.wrapped = map[wrapKey][]string{}
	}
	end, _ := slices.BinarySearchFunc(c.pieces, s.trace.LastSeq()+1, func(p piece, seq int64) int { return cmp.Compare(p.seq, seq) })
	// A chunked message stands where its first chunk does.
	firsts, chunks := map[string]int{}, map[string][]int{}
	for i, p := range c.pieces[:end] {
		if p.of == "" {
			continue
		}
		if _, ok := firsts[p.of]; !ok {
			firsts[p.of] = i
		}
		chunks[p.of] = append(chunks[p.of], i)
	}
	for i := end - 1; i >= 0 && len(lines) < wanted; i-- {
		p, members := c.pieces[i], []int{i}
		if p.of != "" {
			if members = chunks[p.of]; firsts[p.of] != i {
				continue
			}
		}
		key := wrapKey{p.seq, c.pieces[members[len(members)-1]].seq, width}
		set, ok := c.wrapped[key]
		if !ok {
			var text strings.Builder
			for _, member := range members {
				text.WriteString(c.pieces[member].text)
			}
			p.text = text.String()
			set = setMessage(s, p, width)
			c.wrapped[key] = set
		}
		lines, owners = append(slices.Clone(set), lines...), append(slices.Repeat([]int64{p.seq}, len(set)), owners...)
	}
	return lines, owners, len(lines) >= wanted
}

func setMessage(s scene, p piece, width int) (lines []string) {
	margin := min(max(textWidth(s.load.Name), 7), 12) + 3
	who, gutter, body := run{s.heading, cmp.Or(s.load.Name, "brain")}, run{}, s.plain
	switch {
	case p.typ == "" && p.outcome == event.Running:
		who, body, p.text = run{}, s.dim, "↻ "+p.text
	case p.typ == "":
		who, body, p.text = run{}, s.outcome[p.outcome], plain.Glyph(p.outcome)+" "+p.text
	case strings.HasPrefix(p.typ, "cognet:stimulus:"):
		who = run{s.bold, "you"}
	case p.typ == event.ActionResult:
		who, gutter, body = run{s.outcome[p.outcome], plain.Glyph(p.outcome) + " result"}, run{s.dim, "│ "}, s.dim
		p.text = cmp.Or(p.text, "(no output)")
	case strings.HasPrefix(p.typ, "cognet:action:"):
		who, gutter, body = run{s.code, "runs"}, run{s.code, "│ "}, s.code
	case p.text == "":
		return nil
	}
	parts := wrap(p.text, width-margin-textWidth(gutter.text)-1)
	if more := len(parts) - resultLines; more > 1 && p.typ == event.ActionResult {
		// The last line stays, since that is where an error is.
		parts = append(parts[:resultLines-1:resultLines-1], "… "+plain.Count(more, "more line"), parts[len(parts)-1])
	}
	for i, part := range parts {
		l := newLine(width).to("", 1)
		if i == 0 {
			l.within(who.style, who.text, margin-1)
		}
		lines = append(lines, l.to("", margin).runs(gutter).put(body, part).String())
	}
	return lines
}

func (c *conversation) move(_ scene, m motion) intent {
	delta, _ := m.vertical(max(c.height-1, 1), 2000)
	if c.back = max(c.back-delta, 0); m == last {
		c.back = 0
	}
	return nothing
}

// click selects the span that said the line.
func (c *conversation) click(s scene, _, y int) intent {
	if y >= len(c.owners) {
		return nothing
	}
	e, ok := s.trace.Event(c.owners[y])
	if !ok {
		return nothing
	}
	return or(s.owner(e), s.child(s.trace.Root(), e.Seq, 1))
}
