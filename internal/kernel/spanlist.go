package kernel

import (
	"slices"

	"github.com/brainflame/brainflame/internal/journal"
)

// A spanList holds open spans, in the order that they joined it. Links between the spans
// themselves would make each larger for as long as it is garbage.
type spanList struct {
	// A span that leaves makes a hole. The last slot is never one.
	slots  []slot
	length int
}

type slot struct {
	span   *Span
	ticket journal.Ticket
}

func (s slot) isHole() bool { return s.span == nil }

func (list *spanList) add(s *Span, ticket journal.Ticket) {
	s.slot = int32(len(list.slots))
	list.slots = append(list.slots, slot{s, ticket})
	list.length++
}

func (list *spanList) remove(s *Span) journal.Ticket {
	const holesToSpare = 64
	ticket := list.slots[s.slot].ticket
	list.slots[s.slot].span = nil
	list.length--
	end := len(list.slots)
	for end > 0 && list.slots[end-1].isHole() {
		end--
	}
	list.slots = list.slots[:end]
	if end > 2*list.length+holesToSpare {
		list.closeHoles()
	}
	return ticket
}

func (list *spanList) closeHoles() {
	list.slots = slices.DeleteFunc(list.slots, slot.isHole)
	for i, filled := range list.slots {
		filled.span.slot = int32(i)
	}
}

// newest returns nil if the list is empty.
func (list *spanList) newest() *Span {
	if list.length == 0 {
		return nil
	}
	return list.slots[len(list.slots)-1].span
}

func (list *spanList) newestFirst(yield func(*Span) bool) {
	for _, slot := range slices.Backward(list.slots) {
		if !slot.isHole() && !yield(slot.span) {
			return
		}
	}
}

// oldest returns a copy, so that its spans may leave the list meanwhile.
func (list *spanList) oldest(atMost int) (spans []*Span) {
	for _, slot := range list.slots {
		if len(spans) == atMost {
			break
		}
		if !slot.isHole() {
			spans = append(spans, slot.span)
		}
	}
	return spans
}
