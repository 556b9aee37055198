package sessionlog

import (
	"encoding/binary"

	"github.com/brainflame/brainflame/runtime/event"
)

// Most of what a key costs in a long session is reading a block's events, and most of that was
// the way from C to Go for each row. The aggregate in pack.c makes one value of many rows: for
// each, eight numbers and a size as varints, and that many bytes. It is three times as quick as the rows, and
// twice as quick as SQLite's own group_concat.
var packRows = "SELECT brainflame_pack(" + rowColumns + ", " + smallExtra + ") FROM log WHERE seq BETWEEN ?1 AND ?2"

// packRowsAndChunks merges the two only where there are chunks, since that is slower.
var packRowsAndChunks = `SELECT CASE WHEN NOT EXISTS (SELECT 1 FROM chunks WHERE seq BETWEEN ?1 AND ?2) THEN (` + packRows + `) ELSE (
	SELECT brainflame_pack(` + rowColumns + `, payload) FROM (
		SELECT ` + rowColumns + `, ` + smallExtra + ` AS payload FROM log WHERE seq BETWEEN ?1 AND ?2
		UNION ALL SELECT ` + rowColumns + `, extra FROM chunk_rows WHERE seq BETWEEN ?1 AND ?2
		ORDER BY seq
	)
) END`

// packedSeqs bounds a value, together with the payloads that are left out of it.
const packedSeqs = 4096

type payloadReader func(*event.Event) ([]byte, error)

// eachBetween calls visit for the events from one seq to another, both included. The event is
// reused, and its payload is not. It takes the payloads over index.LargePayload from large.
func (s *source) eachBetween(from, to int64, large payloadReader, visit func(*event.Event)) error {
	if err := s.learnLayout(); err != nil {
		return err
	}
	query := packRows
	if s.isCompact {
		query = packRowsAndChunks
	}
	from = max(from, 0)
	for from != event.None && from <= to {
		last := min(from+packedSeqs-1, to)
		var packed []byte
		err := s.db.query(query, func(r row) bool {
			packed = r.bytes(0)
			return false
		}, from, last)
		if err == nil {
			err = s.unpack(packed, large, visit)
		}
		if err != nil || last == to {
			return err
		}
		from, err = s.Nearest(last+1, false) // an import's seqs may lie far apart
		if err != nil {
			return err
		}
	}
	return nil
}

// takeNumbers fills numbers from the front of packed, and returns the rest.
func takeNumbers(numbers []int64, packed []byte) []byte {
	for i := range numbers {
		if packed[0] < 0x80 { // as most are
			numbers[i] = int64(packed[0])
			packed = packed[1:]
			continue
		}
		n, size := binary.Uvarint(packed)
		numbers[i] = int64(n)
		packed = packed[size:]
	}
	return packed
}

func (s *source) unpack(packed []byte, large payloadReader, visit func(*event.Event)) error {
	var n [9]int64
	var e event.Event
	for len(packed) > 0 {
		packed = takeNumbers(n[:], packed)
		r := record{n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], nil}
		size := n[8]
		if size > 0 {
			r.extra = packed[:size:size]
			packed = packed[size:]
		}
		label, err := s.label(r.label)
		if err != nil {
			return err
		}
		e = r.event(label, s.startedMs)
		if isLeftOut(e.Extra) {
			e.Extra, err = large(&e)
		}
		if err != nil {
			return err
		}
		visit(&e)
	}
	return nil
}

// wholePayload is all that the event's row holds, which for a model call lacks its messages and its text.
func (s *source) wholePayload(e *event.Event) (payload []byte, err error) {
	err = s.db.query("SELECT extra FROM log WHERE seq = ?", func(r row) bool {
		payload = r.bytes(0)
		return false
	}, e.Seq)
	return payload, err
}
