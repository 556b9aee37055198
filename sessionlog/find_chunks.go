package sessionlog

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A chunkQueue holds the chunks of a stretch. They are most of a chat's events, so it decodes what
// they have in common once for each stream, where the view chunk_rows would leave a payload for each.
type chunkQueue struct {
	// packed is as in pack.go, with only the seq among the numbers.
	packed []byte
	// streams begin with that of the next chunk.
	streams []decodedStream
}

type decodedStream struct {
	firstSeq int64
	// latest is reused for each of its chunks.
	latest         event.Event
	prefix, suffix string
	entry          payload.Entry
}

func readChunks(s *source, seqs stretch) (*chunkQueue, error) {
	q := new(chunkQueue)
	if !s.isCompact {
		return q, nil
	}
	err := s.db.query("SELECT brainflame_pack(seq, 0, 0, 0, 0, 0, 0, 0, text) FROM chunks WHERE seq BETWEEN ? AND ?", func(r row) bool {
		q.packed = r.bytes(0)
		return false
	}, seqs.first, seqs.last)
	if err != nil || len(q.packed) == 0 {
		return q, err
	}
	const streams = `SELECT first_seq, wake, tick, prefix, suffix FROM streams
		WHERE first_seq BETWEEN ifnull((SELECT max(first_seq) FROM streams WHERE first_seq <= ?1), ?1) AND ?2 ORDER BY first_seq`
	err = s.db.query(streams, func(r row) bool {
		output := event.Event{Label: event.Label{Type: event.Output}, Wake: int(r.int(1)), Tick: int(r.int(2))}
		entry := payload.EntryOf(event.Event{Extra: []byte(r.text(3) + r.text(4))})
		q.streams = append(q.streams, decodedStream{r.int(0), output, r.text(3), r.text(4), entry})
		return true
	}, seqs.first, seqs.last)
	return q, err
}

// takeUpTo passes on the chunks up to a seq. A piece of a message comes without its payload.
func (q *chunkQueue) takeUpTo(last int64, visit func(*event.Event, payload.Entry)) {
	var numbers [9]int64
	for len(q.packed) > 0 && len(q.streams) > 0 {
		rest := takeNumbers(numbers[:], q.packed)
		seq, size := numbers[0], numbers[8]
		if seq > last {
			return
		}
		text := string(rest[:size])
		q.packed = rest[size:]
		for len(q.streams) > 1 && q.streams[1].firstSeq <= seq {
			q.streams = q.streams[1:]
		}

		stream := &q.streams[0]
		e, entry := &stream.latest, stream.entry
		e.Seq = seq
		entry.Text = text
		if strings.Contains(text, `\`) {
			entry.Text = gjson.Parse(`"` + text + `"`).Str
		}
		if entry.Chunk == nil {
			e.Extra = []byte(stream.prefix + text + stream.suffix)
		}
		visit(e, entry)
	}
}
