package tui

import (
	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/runtime/event"
)

// A goal is an event to go to, and the text that it was found by, if any.
type goal struct {
	seq    int64
	sought string
}

// An arrival shows a goal where it is read best: in the reader, in the conversation, or else as its span.
type arrival struct {
	goal
	span      flame.Span
	call      *readCall
	isMessage bool
	// label is the event's.
	label event.Label
}

func (arrival) isIntent() {}

func (s source) arrivalAt(at goal) arrival {
	e := inside.Of(s.trace).Brief(at.seq)
	there := arrival{goal: at, span: s.ownerOrNext(e), isMessage: e.IsEntry() || isDifference(e), label: e.Label}
	switch {
	case there.isMessage:
		there.seq = s.firstPieceOf(e)
		there.span = or(s.spanOfMessage(e.Seq), s.lastChild(s.trace.Root()))
	case there.span.Kind != event.Engine:
	case at.sought == "" && e.Seq == there.span.Seq:
		there.call = &readCall{call: there.span}
	case at.sought != "":
		there.call = s.findInCall(there.span, at.sought, e.Seq != there.span.Seq)
	}
	return there
}

// firstPieceOf gives the seq that the conversation knows an entry's message by.
func (s source) firstPieceOf(e event.Event) int64 {
	if !s.isMidMessage(e) {
		return e.Seq
	}
	m := (&dialogue{source: s}).nearestMessage(e.Seq, true)
	if m == nil {
		return e.Seq
	}
	return m[0].seq
}

// findInCall prefers the reply, or else what is new in the prompt. It is nil if no row holds the text.
func (s source) findInCall(call flame.Span, sought string, inReply bool) *readCall {
	d := s.documentOf(call)
	starts := []int64{d.firstNews() - 1, 0}
	if inReply {
		starts = []int64{d.replyStart()}
	}
	for _, start := range starts {
		row, found := d.find(match.New(sought), start, false)
		if found {
			return &readCall{call, &row}
		}
	}
	return nil
}

func (s *session) arrive(there arrival) {
	s.sought = there.sought
	s.search.seek(there.sought)
	s.search.match = there.seq
	s.search.matched = there.span.Seq
	if there.call != nil {
		s.openReader(*there.call)
		return
	}
	s.carryOut(showSpan{there.span})
	s.details.isSeeking = there.sought != ""
	list, points := s.view().(pointer)
	if points {
		list.pointAt(there)
	}
	if there.isMessage {
		s.conversation.showMessage(there.seq, there.sought != "")
	}
}

// findNext looks through the open model call before it goes on through the session.
func (s *session) findNext(back, isNew bool) intent {
	if s.search.text == "" {
		return notice("Search with / first.")
	}
	s.sought = s.search.text
	here, hasLines := s.reader.current()
	if !s.reader.isOpen || !hasLines || s.search.running {
		return s.search.next(s.scene, back)
	}
	if isNew {
		here.item = 0
	}
	shown := s.reader.page
	goOn := result(func() intent {
		s.search.matched = s.selected.Seq
		s.search.match = s.selected.EndSeq
		if back {
			s.search.match = s.selected.Seq
		}
		return s.search.next(s.scene, back)
	})
	return lookup(func(s source) intent {
		row, found := shown.document(s).find(match.New(s.sought), here.item, back)
		if !found {
			return goOn
		}
		return readCall{s.span(shown.call), &row}
	})
}
