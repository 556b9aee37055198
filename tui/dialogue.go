package tui

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// foldedLines is how much of a long call or result the conversation shows until it is unfolded.
	foldedLines = 3
	// maxSetMessages bounds how many messages are kept as sections.
	maxSetMessages = 256
	// maxQuietCalls is how many model calls one reading looks at that have no thinking to show.
	maxQuietCalls = 128
)

// A dialogue is the conversation as a [document], for one reading. A message's item is the seq of
// its first piece. That of a model's thinking is the seq of its call.
type dialogue struct {
	source
	unfolded map[int64]bool
	// isRoomy puts an empty line before each turn.
	isRoomy bool
	// emptyPages and quietCalls count what has been read in vain.
	emptyPages, quietCalls int
}

// setMessages keeps the sections that were made of late.
type setMessages map[setKey]*section

type setKey struct {
	seq int64
	// reach is the last seq that the section has taken in.
	reach             int64
	brain             string
	unfolded, isRoomy bool
}

func (d *dialogue) nearest(item int64, back bool) *section {
	said := d.nearestSaid(item, back)
	for d.used.Calls > 0 && d.quietCalls < maxQuietCalls {
		call, found := d.callFrom(item, back)
		if !found || said != nil && back == (call.Seq < said.item) {
			break
		}
		thinking := d.cached(call.Seq, call.EndSeq, func() *section { return d.thinkingSection(call) })
		if thinking != nil {
			return thinking
		}
		d.quietCalls++
		item = past(call.Seq, back)
	}
	return said
}

// past is the next seq in a direction.
func past(seq int64, back bool) int64 {
	if back {
		return seq - 1
	}
	return seq + 1
}

// callFrom is the trace's NextCall, with a call that starts at seq itself.
func (s source) callFrom(seq int64, back bool) (flame.Span, bool) {
	return inside.Of(s.trace).NextCall(past(min(seq, s.lastSeq+1), !back), back)
}

func (d *dialogue) nearestSaid(seq int64, back bool) *section {
	for {
		m := d.nearestMessage(seq, back)
		if m == nil {
			return nil
		}
		said := d.cached(m[0].seq, m[len(m)-1].seq, func() *section { return d.messageSection(m) })
		if said != nil {
			return said
		}
		seq = past(m[0].seq, back)
	}
}

// nearestMessage returns as much as had been said of the message at a seq, or else of the next. It is nil if there is none.
func (d *dialogue) nearestMessage(seq int64, back bool) message {
	if seq < 0 && back {
		return nil
	}
	t := kept[transcript](d.source)
	if back {
		return d.messageBefore(t, min(seq, d.lastSeq)+1)
	}
	return d.messageFrom(t, min(max(seq, 0), d.lastSeq+1))
}

func (d *dialogue) messageBefore(t *transcript, seq int64) message {
	t.reach(d.source, seq)
	for t.from(seq) == 0 {
		if t.gaveUp || !t.growBack(d.source) {
			return nil
		}
		if t.from(seq) == 0 {
			d.emptyPages++
			t.gaveUp = d.emptyPages >= maxPagesAKey
		}
	}
	return d.messageFrom(t, t.messages[t.from(seq)-1].seq())
}

func (d *dialogue) messageFrom(t *transcript, seq int64) message {
	const mayStillGrow = 4
	t.reach(d.source, seq)
	for t.from(seq)+mayStillGrow >= len(t.messages) && d.emptyPages <= maxPagesAKey {
		had := len(t.messages)
		if !t.growOn(d.source) {
			break
		}
		if len(t.messages) == had {
			d.emptyPages++
		}
	}
	if t.from(seq) >= t.from(d.lastSeq+1) {
		return nil
	}
	return t.messages[t.from(seq)].upTo(d.lastSeq)
}

func (d *dialogue) cached(seq, reach int64, set func() *section) *section {
	known := kept[setMessages](d.source)
	key := setKey{seq, reach, d.speaker(), d.unfolded[seq], d.isRoomy}
	c, isKnown := (*known)[key]
	if isKnown {
		return c
	}
	if *known == nil || len(*known) >= maxSetMessages {
		*known = setMessages{}
	}
	c = set()
	(*known)[key] = c
	return c
}

// speaker is the brain's name. A remote program has no load to give one.
func (d *dialogue) speaker() string { return cmp.Or(d.load.Name, d.info.Brain, "brain") }

func (d *dialogue) newSection(item int64, name run) *section {
	margin := min(max(textWidth(d.speaker()), 8), 12) + 2
	return &section{item: item, look: look{title: []run{name}, margin: margin}}
}

// thinkingSection is nil for a call that has none.
func (d *dialogue) thinkingSection(call flame.Span) *section {
	thinking := d.thinkingOf(call)
	if strings.TrimSpace(thinking) == "" {
		return nil
	}
	c := d.newSection(call.Seq, run{d.dim, "thinks"})
	c.folds = true
	if d.unfolded[call.Seq] {
		c.gutter = run{d.dim, "│ "}
		c.addText(d.dim, beginning(thinking, len(thinking)))
	} else {
		c.gutter = run{d.dim, "▸ "}
		c.addLine(d.dim, firstWords(thinking))
	}
	return c
}

func (s source) thinkingOf(call flame.Span) string {
	if call.Outcome == event.Running || call.Outcome == event.Unfinished {
		return thinkingSoFar(s.trace, call)
	}
	end, _ := s.trace.Event(call.EndSeq)
	return gjson.GetBytes(end.Extra, "reasoning").Str
}

// messageSection is nil for a reply without words.
func (d *dialogue) messageSection(m message) *section {
	p := m[0]
	text, size := m.text()
	c := d.newSection(p.seq, run{})
	switch {
	case p.typ == "" && p.outcome == event.Running, p.typ == payload.ForkType, p.typ == payload.RerunType:
		c.addText(d.dim, "↻ "+text)
	case p.typ == "":
		c.addText(d.outcome[p.outcome], plain.Glyph(p.outcome)+" "+text)
	case p.isDifference:
		c.title[0] = run{d.heading, "differs"}
		c.gutter = run{d.dim, "│ "}
		for _, line := range d.differenceLines(text) {
			c.addText(line.style, line.text)
		}
	case p.typ == event.LogWarning:
		c.addText(d.code, "! "+text)
	case p.isPrograms:
		c.title[0] = run{d.dim, "asks"}
		d.addFolded(c, d.dim, text, size)
	case p.isStimulus():
		c.title[0] = run{d.bold, "you"}
		if d.isRoomy {
			c.gaps = 1
			c.addLine(d.plain, "")
		}
		c.addText(d.bold, text)
	case p.typ == event.ActionResult:
		d.addResult(c, p, cmp.Or(text, "(no output)"), size)
	case p.typ == event.ActionTool:
		c.title[0] = run{d.code, "calls"}
		d.addFolded(c, d.code, text, size)
	case strings.HasPrefix(p.typ, "cognet:action:"):
		c.title[0] = run{d.code, "runs"}
		c.addCode(text)
	case strings.TrimSpace(text) == "":
		return nil
	default:
		c.title[0] = run{d.heading, d.speaker()}
		c.addMarkdown(text)
	}
	return c
}

func (d *dialogue) addResult(c *section, p *piece, text string, size int) {
	c.title[0] = run{d.outcome[p.outcome], plain.Glyph(p.outcome) + " result"}
	if p.denied {
		c.title[0] = run{d.dim, "⊘ result"}
	}
	isFolded := d.addFolded(c, d.dim, text, size)
	if isFolded && p.fault != "" {
		c.addLine(d.dim, p.fault)
	}
}

func (d *dialogue) addFolded(c *section, tint style, text string, size int) (isFolded bool) {
	c.gutter = run{tint, "│ "}
	c.folds = exceeds(text, foldedLines)
	if !c.folds || d.unfolded[c.item] {
		c.addText(tint, text)
		return false
	}
	c.addGlimpse(tint, text, foldedLines-1)
	c.addLine(d.accent, moreText(size))
	return true
}

// firstHeard remembers a seq by which something had been said.
type firstHeard struct {
	isKnown bool
	seq     int64
}

// isSilent reports whether the conversation has nothing to show, as far back as it has looked.
func (s source) isSilent() bool {
	heard := kept[firstHeard](s)
	if heard.isKnown && heard.seq <= s.lastSeq {
		return false
	}
	latest := (&dialogue{source: s}).nearest(s.lastSeq, true)
	if latest != nil {
		*heard = firstHeard{true, latest.item}
	}
	return latest == nil
}
