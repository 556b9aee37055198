package export

import (
	"slices"

	"github.com/brainflame/brainflame/flame"
)

// tracks puts spans on tracks that each nest like a call stack, which is all that
// Chrome's format and speedscope's can show. Concurrent siblings on one track would
// be given each other's durations.
type tracks struct {
	list []track
	open map[int64]*placed
	free vacancies
}

type track struct {
	stack []*placed
	// until is the latest time that it has been used at.
	until int64
}

func (k track) hasOnTop(p *placed) bool { return k.stack[len(k.stack)-1] == p }

// A placed span is open, on a track.
type placed struct {
	flame.Span
	track int
}

// start puts a span on its parent's track if nothing else has been above the parent there since the span began.
func (t *tracks) start(s *flame.Span) *placed {
	if t.open == nil {
		t.open = map[int64]*placed{}
	}
	p := &placed{Span: *s}
	t.open[s.Seq] = p
	parent := t.open[s.Parent]
	if parent != nil && t.list[parent.track].hasOnTop(parent) && t.list[parent.track].until <= s.Start {
		t.push(p, parent.track)
	} else {
		t.push(p, t.freeSince(s.Start))
	}
	return p
}

func (t *tracks) push(p *placed, track int) {
	if len(t.list[track].stack) == 0 {
		t.free.set(track, occupied)
	}
	p.track, t.list[track].stack = track, append(t.list[track].stack, p)
}

func (t *tracks) freeSince(ns int64) int {
	first, found := t.free.first(ns)
	if found {
		return first
	}
	t.list = append(t.list, track{})
	return len(t.list) - 1
}

// end takes a span off its track. Those above it outlive it, and are moved, outermost
// first, to a track that has been free since they began.
func (t *tracks) end(s *flame.Span) (track int, moved []*placed) {
	p := t.open[s.Seq]
	delete(t.open, s.Seq)
	k := &t.list[p.track]
	at := slices.Index(k.stack, p)
	moved, k.stack, k.until = slices.Clone(k.stack[at+1:]), k.stack[:at], max(k.until, s.End)
	if len(k.stack) == 0 {
		t.free.set(p.track, k.until)
	}
	if len(moved) > 0 {
		to := t.freeSince(moved[0].Start)
		t.list[to].until = s.End
		for _, survivor := range moved {
			t.push(survivor, to)
		}
	}
	return p.track, moved
}
