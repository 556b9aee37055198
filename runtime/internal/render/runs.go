package render

import (
	"slices"
	"strings"

	"github.com/brainflame/brainflame/runtime/event"
)

// A run is chunks of one message that follow each other, with neither its end nor an origin.
type run struct {
	// identities are the chunks', the last first.
	identities []any
	// last is the text of the last chunk, and text that of them all.
	last, text string
}

// runs remembers those of the latest renders, by the identity of their last chunk. A reply has
// a chunk for every word, and is shown again at each turn until it is too old.
type runs struct {
	current, older map[any]run
	renders        int
}

// rendersKept lets a brain render several histories in turn.
const rendersKept = 8

// beginRender forgets what has not been used for a while.
func (r *runs) beginRender() {
	if r.renders%rendersKept == 0 {
		r.older = r.current
		r.current = map[any]run{}
	}
	r.renders++
}

func (e entry) isOfRun() bool {
	return e.typ == event.Output && e.Chunk != nil && !e.Chunk.Final && e.From == nil
}

// endingAt returns the run that ends with an entry, which stands at a place in the history.
func (r *runs) endingAt(history History, place int, last entry) run {
	identity := history.Identity(place)
	found, ok := r.current[identity]
	if !ok {
		found, ok = r.older[identity]
	}
	if !ok || found.last != last.Text || !found.standsAt(history, place) {
		found = readRun(history, place, last)
	}
	r.current[identity] = found
	return found
}

func (r run) standsAt(history History, end int) bool {
	for i, identity := range r.identities {
		if i > end || history.Identity(end-i) != identity {
			return false
		}
	}
	return true
}

func readRun(history History, end int, last entry) run {
	identities := []any{history.Identity(end)}
	texts := []string{last.Text}
	for i := end - 1; i >= 0 && history.Type(i) == event.Output; i-- {
		e := entry{event.Output, history.Entry(i)}
		if !e.isOfRun() || e.Chunk.Of != last.Chunk.Of {
			break
		}
		identities = append(identities, history.Identity(i))
		texts = append(texts, e.Text)
	}
	slices.Reverse(texts)
	return run{identities: identities, last: last.Text, text: strings.Join(texts, "")}
}
