package tui

import (
	"slices"
	"sort"
	"strings"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// transcriptPage is how many highlights are read at a time.
	transcriptPage = 256
	// maxPagesAKey ends the search among wakes in which nothing was said. The next key goes on with it.
	maxPagesAKey = 2
	// A transcript with twice this many messages forgets those far from the screen.
	keptMessages = 512
)

// A transcript is the messages of one stretch of the session: the seqs from low to before high.
// It is kept by the trace's goroutine, and grows at either end as the conversation is scrolled.
// During a replay it may go past the trace's end.
type transcript struct {
	low, high int64
	pieces    []*piece
	joiner    payload.Joiner[message]
	// messages are in the order of their first pieces.
	messages []*message
	// gaveUp means that the search back has run out of pages, and waits for a key to go on.
	gaveUp bool
}

// A message is one piece, or all the chunks of one.
type message []*piece

func (m *message) seq() int64 { return (*m)[0].seq }

// upTo returns as much of the message as had been said at a seq.
func (m *message) upTo(seq int64) message {
	return (*m)[:sort.Search(len(*m), func(i int) bool { return (*m)[i].seq > seq })]
}

// text returns the message's words, of which a very long one has only its beginning, and their whole size.
func (m message) text() (text string, size int) {
	var joined strings.Builder
	for _, p := range m {
		joined.WriteString(p.text[:min(len(p.text), max(maxWrapped-size, 0))])
		size += len(p.text)
	}
	return beginning(joined.String(), size), size
}

// from returns the place of the first message at or after a seq.
func (t *transcript) from(seq int64) int {
	return sort.Search(len(t.messages), func(i int) bool { return t.messages[i].seq() >= seq })
}

func (t *transcript) add(pieces []*piece) {
	t.pieces = append(t.pieces, pieces...)
	for _, p := range pieces {
		m, begins := t.joiner.Add(p.chunk)
		*m = append(*m, p)
		if begins {
			t.messages = append(t.messages, m)
		}
	}
}

// replace joins the messages afresh, from the pieces of another stretch.
func (t *transcript) replace(low, high int64, pieces []*piece) {
	*t = transcript{low: low, high: high}
	t.add(pieces)
}

// reach makes the stretch touch a seq.
func (t *transcript) reach(s source, seq int64) {
	if seq < t.low {
		t.replace(seq, seq, nil)
	}
	if seq > t.high {
		low, pieces := readBack(s, t.high, seq)
		if low > t.high {
			t.replace(low, seq, pieces)
		} else {
			t.high = seq
			t.add(pieces)
		}
	}
	if len(t.messages) > 2*keptMessages {
		t.forgetFarFrom(seq)
	}
}

func (t *transcript) forgetFarFrom(seq int64) {
	low, high := t.low, t.high
	at := t.from(seq)
	if at > keptMessages/2 {
		low = t.messages[at-keptMessages/2].seq()
	}
	if at+keptMessages/2 < len(t.messages) {
		high = t.messages[at+keptMessages/2].seq()
	}
	t.replace(low, high, slices.DeleteFunc(t.pieces, func(p *piece) bool { return p.seq < low || p.seq >= high }))
}

// growBack reads further towards the beginning, and reports whether there was any further.
func (t *transcript) growBack(s source) bool {
	if t.low == 0 {
		return false
	}
	low, pieces := readBack(s, 0, t.low)
	if len(pieces) == 0 {
		t.low = low
	} else {
		t.replace(low, t.high, append(pieces, t.pieces...))
	}
	return true
}

// readBack reads a page that ends before high and begins at floor or later, and returns where
// it begins. It goes on until that is not in the middle of a run of chunks.
func readBack(s source, floor, high int64) (low int64, pieces []*piece) {
	var pages [][]*piece
	low = high
	for low > floor {
		highlights, _ := s.reader.Highlights(floor-1, low, transcriptPage) // the trace reports a file that cannot be read
		pages = append(pages, s.piecesOf(highlights))
		if len(highlights) < transcriptPage {
			low = floor
			break
		}
		low = highlights[0].Seq
		if !s.isMidMessage(highlights[0]) {
			break
		}
	}
	slices.Reverse(pages)
	return low, slices.Concat(pages...)
}

// growOn is growBack towards the end.
func (t *transcript) growOn(s source) bool {
	end := s.lastSeq + 1
	if t.high >= end {
		return false
	}
	for t.high < end {
		highlights, _ := inside.Of(s.reader).FirstHighlights(t.high-1, end, transcriptPage)
		t.add(s.piecesOf(highlights))
		if len(highlights) < transcriptPage {
			t.high = end
			break
		}
		latest := highlights[len(highlights)-1]
		t.high = latest.Seq + 1
		if !s.isMidMessage(latest) {
			break
		}
	}
	return true
}

func (s source) isMidMessage(e event.Event) bool {
	return e.IsEntry() && s.pieceOf(e).chunk != nil
}
