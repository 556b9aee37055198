package sessionlog

import (
	"cmp"
	"slices"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/runtime/event"
)

// A role says when an event's matching lines count as a hit.
type role int

const (
	// An original always counts: an entry, a model's thinking, a read or a fetch.
	original role = iota
	// A duplicate counts for a line that no original in its tick has, and no duplicate before it
	// there. It is a span that an entry may tell of too, or an error on its way up.
	duplicate
	// What is prompted counts for a line that nothing before it has.
	prompted
)

// A sighting is an event that matches, or the first piece of a message that does.
type sighting struct {
	// Hit has no Text yet.
	match.Hit
	tick  int
	role  role
	lines []line
}

func newSighting(e *event.Event, as role, lines []line) *sighting {
	return &sighting{Hit: match.Hit{Seq: e.Seq, Wake: e.Wake, Type: e.Type}, tick: e.Tick, role: as, lines: lines}
}

// An unshownHit has a line in place of its Text.
type unshownHit struct {
	match.Hit
	line line
}

// A placedLine is a line's key in a tick. Tick 0 stands for all of the wake.
type placedLine struct {
	wake, tick int
	key        string
}

// withoutRepeats sorts the sightings, and returns the hits among them.
func withoutRepeats(sightings []*sighting) (hits []unshownHit) {
	slices.SortFunc(sightings, func(a, b *sighting) int { return cmp.Compare(a.Seq, b.Seq) })
	inTick := map[placedLine]bool{}
	place := func(s *sighting) {
		for _, l := range s.lines {
			inTick[placedLine{s.Wake, s.tick, l.key}] = true
			inTick[placedLine{s.Wake, 0, l.key}] = true
		}
	}
	for _, s := range sightings {
		if s.role == original {
			place(s)
		}
	}

	earlier := map[string]bool{}
	for _, s := range sightings {
		first := slices.IndexFunc(s.lines, func(l line) bool {
			switch s.role {
			case duplicate:
				return !inTick[placedLine{s.Wake, s.tick, l.key}]
			case prompted:
				return !earlier[l.key]
			default:
				return true
			}
		})
		if first >= 0 {
			hits = append(hits, unshownHit{s.Hit, s.lines[first]})
		}
		if s.role == duplicate {
			place(s)
		}
		for _, l := range s.lines {
			earlier[l.key] = true
			earlier[l.shown] = true // an error's message has a shorter key
		}
	}
	return hits
}
