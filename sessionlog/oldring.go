package sessionlog

import (
	"encoding/binary"
	"encoding/json"
)

// oldRingMagic marks a spool of format 1. Its records are today's varints, each after a length of
// four bytes and with no checksum. Its header has head, tail, shed and closed, in that order.
const oldRingMagic = "bflmsp01"

// examineOld puts the records of such a spool into frames.
func examineOld(page, data []byte) remains {
	head := binary.NativeEndian.Uint64(page[8:])
	tail := binary.NativeEndian.Uint64(page[16:])
	found := remains{ending: ending{status: Died}}
	found.shed = max(int64(binary.NativeEndian.Uint64(page[24:])), 0)
	if binary.NativeEndian.Uint64(page[32:]) != 0 {
		found.status = Closed
	}
	old := circleOf(data, int64(len(data)))
	pending := make([]byte, min(head-min(tail, head), uint64(len(old))))
	old.read(tail, pending)

	var frames []byte
	var sequence oldSequence
	for len(pending) > 4 {
		length := uint64(binary.LittleEndian.Uint32(pending))
		if length == 0 || length > uint64(len(pending)-4) {
			break
		}
		record := pending[4 : 4+length]
		pending = pending[4+length:]
		if !sequence.accepts(record) {
			found.damaged = true
			continue
		}
		start := len(frames)
		frames = append(append(frames, make([]byte, frameHead)...), record...)
		frame(uint64(start), frames[start:], nil)
	}
	found.data = circleOf(frames, int64(len(frames)))
	found.to = uint64(min(len(frames), len(found.data)))
	found.written = sequence.next
	found.uncounted = len(pending) > 0 || sequence.skipped > 0
	found.damaged = found.damaged || found.uncounted
	return found
}

// An oldSequence stands in for checksums: a record must parse, and an event must come in its turn.
type oldSequence struct {
	next    int64 // 0 before the first event
	skipped int64 // records since the latest event
}

func (s *oldSequence) accepts(b []byte) bool {
	if b[0] == tagLabel {
		_, _, ok := parseLabel(b[1:])
		return ok
	}
	var r record
	ok := b[0] == tagEvent && r.parse(b[1:]) && (len(r.extra) == 0 || json.Valid(r.extra))
	inTurn := s.next == 0 || r.seq >= s.next && r.seq <= s.next+s.skipped
	if !ok || !inTurn {
		s.skipped++
		return false
	}
	s.next = r.seq + 1
	s.skipped = 0
	return true
}
